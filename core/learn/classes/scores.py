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
        areas = in_threads(lambda label: _area_under_curve(chances[label], self.truth == label), self._ranked)
        return float(np.mean(areas)) if areas else np.nan

    @property
    def _ranked(self) -> list[int]:
        """The classes that have an AUC. Of two, each has the other's."""
        size = self.prediction.probabilities.shape[1]
        counts = np.bincount(self.truth)
        present: list[int] = np.flatnonzero(((counts > 0) & (counts < len(self.truth)))[:size]).tolist()
        return present[:1] if size == len(counts) == 2 else present

    def auc_by_feature(self) -> Floats:
        """Each feature's part in the AUC, whose mean it is and whose error it gives (DeLong's method)."""
        parts = np.zeros(len(self.truth))
        for label in self._ranked:
            chance, is_inside = self.prediction.probabilities[:, label], self.truth == label
            above = _share_below(chance[is_inside], np.sort(chance[~is_inside]))
            below = 1 - _share_below(chance[~is_inside], np.sort(chance[is_inside]))
            parts += above.mean()
            parts[is_inside] += (above - above.mean()) / is_inside.mean()
            parts[~is_inside] += (below - above.mean()) / (~is_inside).mean()
        return parts / len(self._ranked)

    def roc(self, label: int) -> tuple[Floats, Floats]:
        """As the cutoff falls: the share of the other features that are taken for this class, and of its own found."""
        chance, is_inside = self.prediction.probabilities[:, label], self.truth == label
        sides = np.sort(chance.compress(~is_inside)), np.sort(chance.compress(is_inside))
        cutoffs = np.unique(np.concatenate([[np.inf, 0], *(side[:: 1 + len(side) // 200] for side in sides)]))
        mistaken, found = (1 - np.searchsorted(side, cutoffs) / len(side) for side in sides)
        return mistaken, found

    def gains_over(self, other: Scores, *, balanced: bool) -> Floats:
        """Each feature's part in the gain in accuracy, or in balanced accuracy."""
        gains = (self.prediction.label == self.truth).astype(float) - (other.prediction.label == self.truth)
        counts = np.bincount(self.truth)
        return gains * len(gains) / np.count_nonzero(counts) / counts[self.truth] if balanced else gains

    def calibration(self, label: int) -> tuple[Floats, Floats]:
        """A class's predicted and observed share, in each tenth of probability with five rows or more."""
        chance = self.prediction.probabilities[:, label]
        tenth = np.minimum(chance * 10, 9).astype(np.intp)
        rows = np.bincount(tenth)
        return tuple(_shares(np.bincount(tenth, values), rows)[rows >= 5] for values in (chance, self.truth == label))  # type: ignore[return-value]


def _area_under_curve(chance: Floats, is_inside: Flags) -> float:
    inside, outside = np.sort(chance.compress(is_inside)), np.sort(chance.compress(~is_inside))
    return float(_share_below(inside, outside).mean())


def _share_below(values: Floats, ordered: Floats) -> Floats:
    """A tie counts as half."""
    return (np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right")) / (2 * len(ordered))


def _shares(part: Floats | Ints, whole: Ints) -> Floats:
    return np.where(whole > 0, part / np.maximum(whole, 1), np.nan)
