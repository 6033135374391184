"""How good predictions are."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...base.arrays import Flags, Floats, Ints
from ...base.progress import in_threads
from .prediction import Prediction

_LEAST_CHANCE = 1e-15


@dataclass(frozen=True)
class Scores:
    """Predictions beside the true classes. A true class past the model's own is one that it never saw."""

    truth: Ints
    prediction: Prediction

    @cached_property
    def confusion(self) -> Ints:
        """A row for each true class, a column for each predicted one."""
        size = max(self.prediction.probabilities.shape[1], int(self.truth.max()) + 1)
        return np.bincount(self.truth * size + self.prediction.label, minlength=size**2).reshape(size, size)

    @property
    def accuracy(self) -> float:
        return float(np.trace(self.confusion) / len(self.truth))

    @property
    def recall(self) -> Floats:
        return _shares(np.diag(self.confusion), self.confusion.sum(axis=1))

    @property
    def precision(self) -> Floats:
        return _shares(np.diag(self.confusion), self.confusion.sum(axis=0))

    @property
    def balanced_accuracy(self) -> float:
        """The mean recall of the classes that are present."""
        return float(np.nanmean(self.recall))

    @cached_property
    def log_loss(self) -> float:
        chances = self.prediction.probabilities
        known = self.truth < chances.shape[1]
        of_truth = np.where(known, chances[np.arange(len(known)), self.truth * known], 0)
        return float(-np.log(np.maximum(of_truth, _LEAST_CHANCE)).mean())

    @cached_property
    def auc(self) -> float:
        """The area under the ROC curve; for several classes, the mean of each against the rest."""
        chances = self.prediction.probabilities.T
        counts = np.bincount(self.truth)[: len(chances)]
        present = np.flatnonzero((counts > 0) & (counts < len(self.truth)))
        areas = in_threads(lambda label: _area_under_curve(chances[label], self.truth == label), present.tolist())
        return float(np.mean(areas)) if areas else np.nan

    def calibration(self, label: int) -> tuple[Floats, Floats]:
        """A class's predicted and observed share, in each tenth of probability with five rows or more."""
        chance = self.prediction.probabilities[:, label]
        tenth = np.minimum(chance * 10, 9).astype(np.intp)
        rows = np.bincount(tenth)
        return tuple(_shares(np.bincount(tenth, values), rows)[rows >= 5] for values in (chance, self.truth == label))  # type: ignore[return-value]


def _area_under_curve(chance: Floats, is_inside: Flags) -> float:
    inside, outside = np.sort(chance.compress(is_inside)), np.sort(chance.compress(~is_inside))
    beaten = np.searchsorted(outside, inside, "left") + np.searchsorted(outside, inside, "right")
    return float(beaten.mean() / 2 / len(outside))


def _shares(part: Floats | Ints, whole: Ints) -> Floats:
    return np.where(whole > 0, part / np.maximum(whole, 1), np.nan)
