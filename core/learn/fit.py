"""What a learner gives back: a formula, and its own part of the report."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from ..base.arrays import Flags
from ..base.progress import Progress
from ..report.blocks import Block
from .classes.cutoff import automatic_cutoff
from .classes.prediction import Prediction
from .model import Formula
from .task import Task

THREADED_FROM = 10_000  # rows; on fewer, threads gain nothing
type Rows = list[dict[str, Any]]


class Fit(Protocol):
    """A formula, with what is known only while it is fresh."""

    @property
    def formula(self) -> Formula: ...

    @property
    def warnings(self) -> tuple[str, ...]: ...

    @property
    def converged(self) -> bool: ...

    @property
    def prediction(self) -> Prediction | None:
        """For every feature, if fitting has found it anyway."""

    @property
    def width(self) -> int:
        """How many numbers fitting holds for each row, which bounds the folds that run at once."""


type Fitting = Callable[[Task, Progress], Fit]


def predicted_by(fit: Fit, task: Task, rows: Flags) -> Prediction:
    """For the marked rows, with the cutoff that the task's labelled ones call for."""

    def predict(wanted: Flags) -> Prediction:
        return fit.prediction[wanted] if fit.prediction else fit.formula.predict(task.predictors, wanted)

    return predict(rows).cut_at(cutoff_for(task, predict), task.target.positive)


def cutoff_for(task: Task, predict: Callable[[Flags], Prediction]) -> float | None:
    asked = task.options.cutoff
    return automatic_cutoff(task.target, lambda: predict(task.is_labelled)) if asked is None else asked


@dataclass(frozen=True, kw_only=True)
class Explanation:
    """A fit's own words and figures, which the shared report is built around. What is callable is made only if wanted.

    The `finding` opens the report after the score, and the `aside` does where there is no rival to compare with.
    `addition` is what the learner has that its first rival lacks, such as "The neighbours". The `leading` blocks come
    before the scores, and the `following` ones after them. `tables` and `outputs` are named as the algorithm's are.
    `alternatives` says, by their titles, how to choose the rivals that might do better.
    """

    addition: str
    following: Callable[[], Iterable[Block]]
    leading: Callable[[], Iterable[Block]] = tuple
    finding: str = ""
    aside: str = ""
    size: str = ""
    why_errors_cluster: str = ""
    alternatives: Mapping[str, str] = field(default_factory=dict)
    figures: Mapping[str, str] = field(default_factory=dict)
    data_blocks: Sequence[Block] = ()
    tables: Mapping[str, Callable[[], Rows]] = field(default_factory=dict)
    outputs: Mapping[str, float] = field(default_factory=dict)
