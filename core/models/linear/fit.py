"""A linear model's estimates."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...base.arrays import Flags, Floats, Ints
from ...base.progress import Progress, silent
from ...learn.checking.areas import Areas
from ...learn.classes.cutoff import automatic_cutoff
from ...learn.classes.prediction import Prediction
from ...learn.classes.target import Classes
from ...learn.task import Task
from .columns import Columns
from .formula import LinearFormula


@dataclass(frozen=True)
class Estimate:
    """One fitted model: a row of coefficients for one class against the rest, or a row a class for softmax.

    A standard error that would not be valid is NaN. `others` holds the name, estimate and error of each parameter that
    is not a coefficient.
    """

    coefficients: Floats
    std_errors: Floats
    n: int
    free_terms: int
    llf: float
    null_llf: float
    converged: bool
    losses: tuple[float, ...] = ()
    warnings: tuple[str, ...] = ()
    others: tuple[tuple[str, float, float], ...] = ()


@dataclass(frozen=True, kw_only=True)
class LinearFit[F: LinearFormula]:
    """There is an estimate for each modelled class, or one in all where they are fitted jointly."""

    formula: F
    estimates: tuple[Estimate, ...]
    inflation: Floats  # as `Columns` has it
    warnings: tuple[str, ...]
    prediction: Prediction | None = None

    @property
    def converged(self) -> bool:
        return all(estimate.converged for estimate in self.estimates)

    @property
    def width(self) -> int:
        return len(self.formula.design.terms.names)

    @property
    def is_joint(self) -> bool:
        return len(self.estimates) < len(self.formula.modelled)

    def predict(self, task: Task[Classes], rows: Flags, progress: Progress = silent) -> Prediction:
        formula: Any = self.formula
        return self.prediction[rows] if self.prediction else formula.predict(task.predictors, rows, progress)

    def cutoff(self, task: Task[Classes]) -> float | None:
        asked = task.options.cutoff
        return automatic_cutoff(task.target, lambda: self.predict(task, task.is_labelled)) if asked is None else asked

    def variances_by_area(self, columns: Columns, labels: Ints, areas: Areas) -> Floats:
        """Each coefficient's variance by a jackknife over the areas, from the labelled rows."""
        raise NotImplementedError


def null_llf(labels: Ints) -> float:
    """The log-likelihood of knowing only the class shares."""
    counts = np.bincount(labels)
    return float(counts[counts > 0] @ np.log(counts[counts > 0] / len(labels)))
