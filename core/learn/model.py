"""A fitted classifier: all that is needed to predict, and no training rows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import log_expit

from ..base.arrays import BLOCK_CELLS, Flags, Floats, Ints, inverse_order
from ..base.progress import Progress, in_threads, silent, slices
from ..data.categories import Label
from ..data.familiarity import Familiarity
from ..models.linear.design import Design
from ..models.sar.kernel import sar_probability
from .neighbourhood import Neighbourhood
from .predictors import Predictors

_FEWEST_IN_A_RUN = 10_000  # the design is made a column at a time, which needs long columns to be quick


@dataclass(frozen=True)
class Prediction:
    """`label` is each row's place among the classes. `probabilities` has a column a class, and rows that sum to 1."""

    label: Ints
    probabilities: Floats

    def __getitem__(self, rows: Flags | Ints) -> Prediction:
        return Prediction(self.label[rows], self.probabilities[rows])

    @property
    def confidence(self) -> Floats:
        """The probability of the predicted class."""
        return np.take_along_axis(self.probabilities, self.label[:, None], axis=1)[:, 0]


@dataclass(frozen=True)
class Classifier:
    """`coefficients` has a row for each `modelled` class; with two classes only one is modelled.

    `share_correction` multiplies each class's probability, to undo oversampling.
    """

    kind: str
    target: str
    classes: tuple[Label, ...]
    modelled: tuple[int, ...]
    design: Design
    coefficients: Floats
    share_correction: Floats
    softmax: bool = False
    iterations: int = 0
    rho: Floats | None = None
    link: str = "logit"
    neighbourhood: Neighbourhood | None = None
    familiarity: Familiarity | None = None

    def predict(self, predictors: Predictors, rows: Flags | None = None, progress: Progress = silent) -> Prediction:
        return self.prediction_from(
            self.log_chances(predictors, np.ones(len(predictors), dtype=bool) if rows is None else rows, progress)
        )

    def prediction_from(self, logs: Floats) -> Prediction:
        """The class follows the model as fitted; the probabilities are corrected to the real class shares."""
        label = logs.argmax(axis=0)
        chances = logs - logs.max(axis=0)
        np.exp(chances, out=chances)
        chances *= self.share_correction[:, None]
        chances /= chances.sum(axis=0)
        return Prediction(label, chances.T)

    def log_chances(self, predictors: Predictors, rows: Flags, progress: Progress) -> Floats:
        """A row for each class, not yet normalised."""
        logs = np.full((len(self.classes), int(rows.sum())), -np.inf)
        is_binary = len(self.classes) == 2
        if self.rho is None:
            wanted = predictors[rows]

            def score(run: slice) -> None:
                scores = self.coefficients @ self.design.matrix(wanted[run]).T
                logs[list(self.modelled), run] = scores if self.softmax or is_binary else log_expit(scores)

            runs = slices(len(wanted), max(_FEWEST_IN_A_RUN, BLOCK_CELLS // self.coefficients.shape[1]))
            in_threads(score, list(runs), progress)
            if is_binary:
                logs[1 - self.modelled[0]] = 0
            return logs
        order, weights = predictors.graph
        matrix, back = self.design.matrix(predictors)[order], inverse_order(order)[rows]
        for label, coefficients, rho in zip(self.modelled, self.coefficients, self.rho):
            chance = sar_probability(
                matrix, weights, rho=rho, coefficients=coefficients, link=self.link, progress=progress
            )
            chance = np.clip(chance[back], 1e-300, 1 - 1e-16)
            logs[label] = np.log(chance)
            if is_binary:
                logs[1 - label] = np.log1p(-chance)
        return logs
