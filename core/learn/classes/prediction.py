"""Predicted classes with their probabilities."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...base.arrays import Flags, Floats, Ints


@dataclass(frozen=True)
class Prediction:
    """`label` is each row's place among the classes. `probabilities` has a column a class, and rows that sum to 1."""

    label: Ints
    probabilities: Floats

    @classmethod
    def of_logs(cls, logs: Floats, factors: Floats | None = None) -> Prediction:
        """From a row of log chances for each class. `factors` multiply the probabilities, but do not move the class."""
        chances = logs - logs.max(axis=0)
        np.exp(chances, out=chances)
        if factors is not None:
            chances *= factors[:, None]
        chances /= chances.sum(axis=0)
        return cls(logs.argmax(axis=0), chances.T)

    @classmethod
    def gathered(cls, parts: Sequence[Prediction], places: Sequence[Ints]) -> Prediction:
        """The parts' rows, each put in its place."""
        count = sum(map(len, places))
        label, chances = np.zeros(count, dtype=np.intp), np.zeros((parts[0].probabilities.shape[1], count))
        for part, into in zip(parts, places):
            label[into], chances[:, into] = part.label, part.probabilities.T
        return cls(label, chances.T)

    def __getitem__(self, rows: Flags | Ints) -> Prediction:
        return Prediction(self.label[rows], self.probabilities[rows])

    def cut_at(self, cutoff: float | None, positive: int) -> Prediction:
        """Of two classes, the positive one from this probability on. With no cutoff, the classes stay as they are."""
        if cutoff is None:
            return self
        is_positive = self.probabilities[:, positive] >= cutoff
        return Prediction(np.where(is_positive, positive, 1 - positive), self.probabilities)

    @property
    def confidence(self) -> Floats:
        """The probability of the predicted class."""
        return np.take_along_axis(self.probabilities, self.label[:, None], axis=1)[:, 0]
