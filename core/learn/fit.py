"""What a learner gives back: a formula, and its own part of the report."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from ..base.arrays import Flags
from ..base.progress import Progress
from ..report.blocks import Block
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
    def prediction(self) -> Any:
        """For every feature, if fitting has found it anyway; otherwise None."""

    @property
    def width(self) -> int:
        """How many numbers fitting holds for each row, which bounds the folds that run at once."""

    def predict(self, task: Task[Any], rows: Flags, progress: Progress) -> Any:
        """For the marked features of the task that was fitted, before any cutoff."""

    def cutoff(self, task: Task[Any]) -> float | None:
        """The probability from which the positive one of two classes is predicted, if not just the likelier is."""


type Fitting = Callable[[Task[Any], Progress], Fit]


def predicted_by(fit: Fit, task: Task[Any], rows: Flags, progress: Progress) -> Any:
    prediction, cutoff = fit.predict(task, rows, progress), fit.cutoff(task)
    return prediction if cutoff is None else prediction.cut_at(cutoff, task.target.positive)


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
