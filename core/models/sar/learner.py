"""SAR classification: the spatial autoregressive logit and probit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Unpack, get_args

from numpy.typing import ArrayLike

from ...base import limits
from ...base.errors import InputError, listing
from ...base.progress import Progress, silent, steps
from ...data.categories import Labels
from ...data.locations import LocationsLike
from ...learn.classes.target import Classes
from ...learn.fit import Explanation
from ...learn.options import Options, SharedOptions, with_shared_options
from ...learn.predictors import Fields
from ...learn.task import Task, prepare
from ...learn.training import Trained, train
from ...weights.build import NeighboursLike
from ..linear.design import Terms
from ..logistic.plain import plain_rival
from .fitting import SarClassFits, SarProblem
from .formula import Link
from .kernel import FULL_UP_TO
from .lags import calls_for_lags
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
    auto_lags: bool = True,
    use_labels: bool = True,
    link: Link = "logit",
    method: Method = "auto",
    progress: Progress = silent,
    **options: Unpack[SharedOptions],
) -> Trained[SarClassFits]:
    """Fit y* = rho W y* + X b + e for each class against the rest, and predict every feature.

    The result's `fit.by_class` has each class's rho with its interval. There can be no oversampling.

    Args:
        values: A row for each feature, and a column for each number.
        target: Each feature's class. A missing or blank one marks a feature to predict.
        locations: x and y in metres, or `Locations`.
        neighbours: A `Neighbours` rule or ready-made weights; by default the 8 nearest.
        fields: The columns that enter as they are; by default all.
        lag_fields: The columns that enter as the neighbours' mean.
        auto_lags: Whether the other fields' lags are added where the data call for them.
        use_labels: Whether an unlabelled feature is predicted given the known labels, or from the fields alone.
        link: "logit" has logistic errors, and "probit" normal ones.
        method: The "full" likelihood, the "fast" approximation, or by size ("auto").
    """
    task = prepare(values, target, locations, Options(**options), direct=fields, lagged=lag_fields)
    if task.options.balance != "none":
        raise InputError(
            "A SAR model cannot be oversampled, because added rows have no place on the map. Use no balancing."
        )
    if method not in METHODS:
        raise InputError(f"The method must be one of {listing(METHODS)}.")
    asked = task.fields
    if auto_lags and 2 * len(Terms(asked).names) <= limits.TERMS:
        lagged = tuple(dict.fromkeys(asked.lagged + asked.direct))
        task = replace(task, fields=replace(asked, lagged=lagged, lagged_categories=True))
    Terms(task.fields).check_size(len(task.predictors))
    searching, training = steps(progress, 1, 19)
    return train(Sar(asked, link, method, use_labels), task.among(neighbours, searching), plain_rival(), training)


@dataclass(frozen=True)
class Sar:
    """The task's fields may have more lags than were `asked` for. Those stay if the data call for them."""

    asked: Fields
    link: Link
    method: Method
    use_labels: bool

    def fit(self, task: Task[Classes], progress: Progress) -> SarClassFits:
        # A fold needs estimates and no intervals, and the two methods agree on those.
        is_fast = task.is_fold or self.method == "fast" or (self.method == "auto" and len(task.predictors) > FULL_UP_TO)
        trying, fitting, predicting = steps(progress, 3, 6, 1)
        problem, asked = SarProblem(task, task.fields, self.link), Terms(self.asked)
        optional = {
            own: lag for own, lag in problem.terms.lag_of.items() if problem.terms.names[lag] not in asked.names
        }
        solved = problem.solve("fast", trying) if optional else []
        added_lags = any(calls_for_lags(fit, optional) for fit in solved)
        if optional and not added_lags:
            problem = SarProblem(task, self.asked, self.link)
        if not (added_lags and is_fast):
            solved = problem.solve("fast" if is_fast else "full", fitting)
        return replace(problem.finish(solved, self.use_labels, predicting), added_lags=added_lags)

    def explain(self, result: Trained[SarClassFits], progress: Progress) -> Explanation:
        return sar_explanation(result, progress)
