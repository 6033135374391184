"""A boosted model while it is fresh: the final one, and that of a fold."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ...base.arrays import Flags
from ...base.progress import Progress
from ...learn.numbers.prediction import Estimates
from ...learn.task import Task
from .formula import BoostedFormula
from .trials import Trial, Trials
from .tuning import without_location

type View = Literal["whole", "plain", "linear"]


class _Fresh:
    warnings: tuple[str, ...] = ()
    converged = True
    width = 100
    chosen_cutoff: float | None

    def cutoff(self, task: Task[Any]) -> float | None:
        return self.chosen_cutoff


@dataclass(frozen=True)
class BoostedFit(_Fresh):
    formula: Any
    prediction: Any
    chosen_cutoff: float | None
    trials: Trials

    def predict(self, task: Task[Any], rows: Flags, progress: Progress) -> Any:
        return self.prediction[rows]


@dataclass(frozen=True)
class TrialFit(_Fresh):
    """The `view` makes a rival of it: without location, or just its linear part."""

    formula: Any
    chosen_cutoff: float | None
    trials: Trials
    trial: Trial
    view: View
    prediction: None = None

    def predict(self, task: Task[Any], rows: Flags, progress: Progress) -> Any:
        found = self._predict(rows, progress)
        if self.view == "linear" and isinstance(found, Estimates):  # the intervals were not made for it
            return Estimates(found.value, *np.full((2, len(found.value)), np.nan))
        return found

    def _predict(self, rows: Flags, progress: Progress) -> Any:
        formula: BoostedFormula[Any] = self.formula
        ground, trial = self.trials.ground, self.trial
        places = ground.place_of[rows]
        if not np.array_equal(np.sort(places), trial.rows):
            return formula.predict_on(
                ground, self.trials.lags, trial.known if self.view == "whole" else None, places, progress
            )
        parts = trial.held_out.parts if self.view == "whole" else without_location(trial.held_out.parts)
        return formula.finish(formula.blend.mixed(parts), parts.distance)[np.searchsorted(trial.rows, places)]
