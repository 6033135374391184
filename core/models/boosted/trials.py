"""Quick fits with features held out, scattered and in whole areas. They tune the model, and then validate it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...base.arrays import Flags, Floats, Ints
from ...base.progress import Progress, cores, side_by_side, steps
from ...learn.checking.folds import assign_folds, has_distinct_places, held_out_rows
from ...learn.task import Task
from .blend import HeldOut
from .encoding import Encoding
from .ground import Ground, Known
from .stage.growing import FOREST_UP_TO, Effort, evenly
from .stages import Inputs, Stages

QUICK, QUICKEST, FINAL = (
    Effort(0.2, 20, 40_000),
    Effort(0.3, 20, 8_000),
    Effort(0.05, 100, 150_000, None, is_final=True),
)
_SCORED_ROWS = 10_000  # of each fold
_MOST_FOLDS = 10
_FEWEST_PLACED = 20
_AT_ONCE = 4


@dataclass(frozen=True)
class Trial:
    """`rows` are the held-out ones that were scored, as places in the ground's order."""

    stages: Stages
    known: Known | None
    rows: Ints
    inputs: Inputs
    held_out: HeldOut


class Trials:
    """`outcomes` have a row for each of the task's features."""

    def __init__(self, task: Task[Any], outcomes: Floats, *, use_location: bool, progress: Progress) -> None:
        known = task.is_labelled
        self.is_small = bool(known.sum() <= FOREST_UP_TO)
        self.task, self.encoding = (
            task,
            Encoding.learn(task.fields, task.predictors.values[known], with_ranks=self.is_small),
        )
        self.ground = Ground(self.encoding, task.predictors.knowing(task.target.as_numbers))
        self.outcomes, self._made = outcomes[self.ground.order], dict[bytes, Trial]()
        is_spatial = has_distinct_places(task.locations, known)
        placed = int((self.ground.is_placed & known[self.ground.order]).sum())
        lagging, scattering, blocking = steps(progress, 1, 6, 3)
        self.lags = (
            self.ground.lags(lagging, wanted=not task.options.for_cells)
            if use_location and is_spatial and placed >= _FEWEST_PLACED
            else None
        )
        count = task.options.folds if task.options.folds <= min(_MOST_FOLDS, int(known.sum())) else 5
        self.scattered = self._each(assign_folds(task, "random", count), QUICK, scattering)
        self.areas = self._each(assign_folds(task, "blocks", count), QUICKEST, blocking) if is_spatial else []

    def _each(self, fold: Ints, effort: Effort, progress: Progress) -> list[Trial]:
        threads = min(_AT_ONCE, cores()) if len(fold) > FOREST_UP_TO else 1
        return side_by_side(lambda rows, step: self.without(rows, step, effort), held_out_rows(fold), progress, threads)

    def without(self, held_out: Flags, progress: Progress, effort: Effort = QUICK) -> Trial:
        """The trial that does not know these features' targets."""
        key = np.packbits(held_out).tobytes()
        if key not in self._made:
            hidden, (fitting, scoring) = held_out[self.ground.order], steps(progress, 4, 1)
            stages, known = self.fit(np.where(hidden[:, None], np.nan, self.outcomes), effort, fitting)
            rows = evenly(np.flatnonzero(hidden), _SCORED_ROWS)
            inputs = stages.inputs(self.ground, self.lags, known, rows, scoring)
            self._made[key] = Trial(stages, known, rows, inputs, HeldOut(stages.parts(inputs), self.outcomes[rows]))
        return self._made[key]

    def fit(self, outcomes: Floats, effort: Effort, progress: Progress) -> tuple[Stages, Known | None]:
        if not self.is_small:
            share = 1 if effort.is_final else min(2 / outcomes.shape[1], 1)
            effort = replace(effort, forest_trees=0, rows=max(int(effort.rows * share), FOREST_UP_TO))
        else:
            effort = replace(effort, rate=max(effort.rate, 0.1), threads=1)
        return Stages.fit(
            self.encoding, self.ground, self.lags, outcomes, effort, self.task.options.seed % 2**32, progress
        )
