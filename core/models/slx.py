"""SLX classification: logistic regression on a feature's own fields and on its neighbours' averages."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Unpack

from numpy.typing import ArrayLike

from ..base.errors import InputError
from ..base.progress import Progress, silent, steps
from ..data.locations import LocationsLike
from ..learn.fit import Explanation
from ..learn.options import Labels, Options, SharedOptions, with_shared_options
from ..learn.task import Task, prepare
from ..learn.training import Trained, train
from ..weights.build import NeighboursLike
from .linear.design import Terms
from .linear.report import Layout, linear_explanation
from .logistic.formula import LogisticFormula
from .logistic.logit import Solver
from .logistic.plain import plain_rival
from .logistic.training import LogisticFit, TrainingSet


@with_shared_options
def slx_classify(
    values: ArrayLike,
    target: Labels,
    locations: LocationsLike | None,
    neighbours: NeighboursLike | None = None,
    *,
    fields: Sequence[str] | None = None,
    lag_fields: Sequence[str] | None = None,
    progress: Progress = silent,
    **options: Unpack[SharedOptions],
) -> Trained[LogisticFit]:
    """Fit one unpenalised model for each class against the rest, and predict every feature.

    Args:
        values: A row for each feature, and a column for each number.
        target: Each feature's class. A missing or blank one marks a feature to predict.
        locations: x and y in metres, or `Locations`.
        neighbours: A `Neighbours` rule or ready-made weights; by default the 8 nearest.
        fields: The columns that enter as they are; by default all.
        lag_fields: The columns that enter as the neighbours' mean; by default `fields`.
    """
    task = prepare(values, target, locations, Options(**options), direct=fields, lagged=lag_fields)
    if not task.fields.lagged:
        raise InputError("SLX needs a field of numbers to average over the neighbours. Choose at least one.")
    Terms(task.fields).check_size(len(task.predictors) + task.added_rows)
    searching, training = steps(progress, 3, 7)
    return train(Slx(), task.among(neighbours, searching), plain_rival(), training)


@dataclass(frozen=True, kw_only=True)
class SlxFormula(LogisticFormula):
    KIND: ClassVar[str] = "slx"
    TITLE: ClassVar[str] = "SLX Classify"
    NEEDS_NEIGHBOURS: ClassVar[bool] = True


class Slx:
    def fit(self, task: Task, progress: Progress) -> LogisticFit:
        rows = TrainingSet(task, Terms(task.fields), progress)
        return rows.fit(Solver().suited_to(task), progress, method=SlxFormula)

    def explain(self, result: Trained[LogisticFit], progress: Progress) -> Explanation:
        return linear_explanation(result, "The neighbours", Layout(summarises_classes=True))
