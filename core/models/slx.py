"""SLX classification: logistic regression on a feature's own fields and on its neighbours' averages."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Unpack

from numpy.typing import ArrayLike

from ..base.errors import InputError, listing
from ..base.progress import Progress, silent, steps
from ..data.categories import Labels
from ..data.locations import LocationsLike
from ..learn.classes.target import Classes
from ..learn.fit import Explanation
from ..learn.options import Options, SharedOptions, with_shared_options
from ..learn.task import Task, prepare
from ..learn.training import Trained, train
from ..weights.build import NeighboursLike
from .linear.design import Terms
from .linear.report import Layout, linear_explanation
from .logistic.formula import LogisticFormula
from .logistic.logit import Solver
from .logistic.plain import plain_rival, thinned
from .logistic.training import MULTICLASS, LogisticFit, Multiclass, TrainingSet

_SOFTMAX = "One model for all the classes (softmax)"
_QUICK_WEIGHTS = 400  # a softmax fit slows with their square, and is not tried unasked on more


@with_shared_options
def slx_classify(
    values: ArrayLike,
    target: Labels,
    locations: LocationsLike | None,
    neighbours: NeighboursLike | None = None,
    *,
    fields: Sequence[str] | None = None,
    lag_fields: Sequence[str] | None = None,
    multiclass: Multiclass = "ovr",
    progress: Progress = silent,
    **options: Unpack[SharedOptions],
) -> Trained[LogisticFit]:
    """Fit an unpenalised model, and predict every feature.

    Args:
        values: A row for each feature, and a column for each number.
        target: Each feature's class. A missing or blank one marks a feature to predict.
        locations: x and y in metres, or `Locations`.
        neighbours: A `Neighbours` rule or ready-made weights; by default the 8 nearest.
        fields: The columns that enter as they are; by default all.
        lag_fields: The columns that enter as the neighbours' mean; by default `fields`.
        multiclass: Each class against the rest ("ovr"), or one "softmax" model for all the classes.
    """
    if multiclass not in MULTICLASS:
        raise InputError(f"Multiclass must be one of {listing(MULTICLASS)}.")
    task = prepare(values, target, locations, Options(**options), direct=fields, lagged=lag_fields)
    if not task.fields.lagged:
        raise InputError("SLX needs a field of numbers to average over the neighbours. Choose at least one.")
    terms, softmax, class_count = Terms(task.fields), multiclass == "softmax", len(task.target.labels)
    terms.check_size(len(task.predictors) + task.added_rows)
    rivals = plain_rival(softmax=softmax)
    if not softmax and class_count > 2 and class_count * len(terms.names) <= _QUICK_WEIGHTS:
        rivals[_SOFTMAX] = lambda fold, step: Slx(softmax=True).fit(thinned(fold, terms), step)
    searching, training = steps(progress, 3, 7)
    return train(Slx(softmax), task.among(neighbours, searching), rivals, training)


@dataclass(frozen=True, kw_only=True)
class SlxFormula(LogisticFormula):
    KIND: ClassVar[str] = "slx"
    TITLE: ClassVar[str] = "SLX Classify"
    NEEDS_NEIGHBOURS: ClassVar[bool] = True


@dataclass(frozen=True)
class Slx:
    softmax: bool

    def fit(self, task: Task[Classes], progress: Progress) -> LogisticFit:
        rows = TrainingSet(task, Terms(task.fields), progress)
        return rows.fit(Solver().suited_to(task), progress, softmax=self.softmax, method=SlxFormula)

    def explain(self, result: Trained[LogisticFit], progress: Progress) -> Explanation:
        shared = linear_explanation(result, "The neighbours", Layout(summarises_classes=True))
        return replace(shared, alternatives={_SOFTMAX: "Choose it under 'Several classes' (MULTICLASS)."})
