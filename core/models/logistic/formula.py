"""What a logistic model has learned."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar, Self, override

import numpy as np
from scipy.special import log_expit

from ...base.arrays import BLOCK_CELLS, Flags, Floats
from ...base.progress import Progress, in_threads, silent, slices
from ...base.saved import Json, Saved, expect
from ...learn.classes.prediction import Prediction
from ...learn.predictors import Predictors
from ..linear.formula import LinearFormula

_FEWEST_IN_A_RUN = 10_000  # the design is made a column at a time, which needs long columns to be quick


@dataclass(frozen=True, kw_only=True)
class LogisticFormula(LinearFormula):
    """`share_correction` multiplies each class's probability, to undo oversampling."""

    KIND: ClassVar[str] = "logistic"
    TITLE: ClassVar[str] = "Logistic Regression"
    NEEDS_NEIGHBOURS: ClassVar[bool] = False
    FEELS_CATEGORIES_AROUND: ClassVar[bool] = False

    share_correction: Floats
    softmax: bool
    iterations: int

    def predict(self, predictors: Predictors, rows: Flags | None = None, progress: Progress = silent) -> Prediction:
        wanted = predictors if rows is None else predictors[rows]
        logs, is_binary = np.full((self.class_count, len(wanted)), -np.inf), self.class_count == 2

        def score(run: slice) -> None:
            scores = self.coefficients @ self.design.matrix(wanted[run]).T
            logs[list(self.modelled), run] = scores if self.softmax or is_binary else log_expit(scores)

        runs = slices(len(wanted), max(_FEWEST_IN_A_RUN, BLOCK_CELLS // self.coefficients.shape[1]))
        in_threads(score, list(runs), progress)
        if is_binary:
            logs[1 - self.modelled[0]] = 0
        return Prediction.of_logs(logs, self.share_correction)

    @override
    def to_json(self) -> Json:
        return super().to_json() | {
            "share_correction": self.share_correction.tolist(),
            "softmax": self.softmax,
            "iterations": self.iterations,
        }

    @classmethod
    def from_json(cls, saved: Saved, class_count: int) -> Self:
        shared = cls._shared_parts(saved, class_count)
        expect(saved.content["rho"] is None, "rho")
        return cls(
            **shared,
            share_correction=saved.numbers("share_correction", class_count, positive=True),
            softmax=saved.value("softmax", bool),
            iterations=abs(saved.value("iterations", int)),
        )
