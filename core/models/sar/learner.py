"""SAR classification: the spatial autoregressive logit and probit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Unpack, get_args

from numpy.typing import ArrayLike

from ...base.errors import InputError
from ...base.progress import Progress, silent, steps
from ...data.locations import LocationsLike
from ...learn.fit import Explanation
from ...learn.options import Labels, Options, SharedOptions, with_shared_options
from ...learn.task import Task, prepare
from ...learn.training import Trained, train
from ...weights.build import NeighboursLike
from ..linear.design import Terms
from ..logistic.plain import plain_rival
from .fitting import SarClassFits, fit_classes
from .formula import Link
from .report import sar_explanation

Method = Literal["auto", "full", "fast"]
METHODS: tuple[Method, ...] = get_args(Method)


@with_shared_options
def sar_classify(
    values: ArrayLike,
    target: Labels,
    locations: LocationsLike | None,
    neighbours: NeighboursLike | None = None,
    *,
    fields: Sequence[str] | None = None,
    lag_fields: Sequence[str] = (),
    link: Link = "logit",
    method: Method = "auto",
    progress: Progress = silent,
    **options: Unpack[SharedOptions],
) -> Trained[SarClassFits]:
    """Fit y* = rho W y* + X b + e for each class against the rest, and predict every feature from the fields alone.

    The result's `fit.by_class` has each class's rho with its interval. There can be no oversampling.

    Args:
        values: A row for each feature, and a column for each number.
        target: Each feature's class. A missing or blank one marks a feature to predict.
        locations: x and y in metres, or `Locations`.
        neighbours: A `Neighbours` rule or ready-made weights; by default the 8 nearest.
        fields: The columns that enter as they are; by default all.
        lag_fields: The columns that enter as the neighbours' mean.
        link: "logit" has logistic errors, and "probit" normal ones.
        method: The "full" likelihood, the "fast" approximation, or by size ("auto").
    """
    task = prepare(values, target, locations, Options(**options), direct=fields, lagged=lag_fields)
    if task.options.balance != "none":
        raise InputError(
            "A SAR model cannot be oversampled, because added rows have no place on the map. Use no balancing."
        )
    Terms(task.fields).check_size(len(task.predictors))
    searching, training = steps(progress, 1, 19)
    return train(Sar(link, method), task.among(neighbours, searching), plain_rival(), training)


@dataclass(frozen=True)
class Sar:
    link: Link
    method: Method

    def fit(self, task: Task, progress: Progress) -> SarClassFits:
        return fit_classes(task, self.link, self.method, progress)

    def explain(self, result: Trained[SarClassFits], progress: Progress) -> Explanation:
        return sar_explanation(result, progress)
