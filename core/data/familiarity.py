"""Telling whether a feature is like those that a model was trained on, without keeping any of them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..base.arrays import Flags, Floats
from ..base.errors import counted
from ..base.progress import slices
from ..base.saved import Json, Saved
from .scaling import Scaling

_MARGIN = 1.1


@dataclass(frozen=True)
class Familiarity:
    """How far the training rows reached: along each field, and by Mahalanobis distance in combination."""

    centre: Floats
    low: Floats
    high: Floats
    whitening: Floats
    radius: float

    @classmethod
    def learn(cls, values: Floats) -> Familiarity:
        scaling = Scaling.learn(values)
        scaled = scaling.apply(values)
        variances, directions = np.linalg.eigh(scaled.T @ scaled / len(values))
        whitening = directions / np.sqrt(np.maximum(variances, 1e-6)) / scaling.spread[:, None]
        # The margin also keeps the extreme rows' own values out of the model.
        low, high = (np.array([extreme(column) for column in values.T]) for extreme in (np.min, np.max))
        margin = (_MARGIN - 1) * np.maximum(high - scaling.centre, scaling.centre - low) + 1e-9 * np.abs(scaling.centre)
        radius = _distances(values, scaling.centre, whitening).max()
        return cls(scaling.centre, low - margin, high + margin, whitening, _MARGIN * float(radius) + 1e-6)

    def to_json(self) -> Json:
        return {
            "centre": self.centre.tolist(),
            "low": self.low.tolist(),
            "high": self.high.tolist(),
            "whitening": self.whitening.tolist(),
            "radius": self.radius,
        }

    @classmethod
    def from_json(cls, saved: Saved, size: int) -> Familiarity:
        centre, low, high = (saved.numbers(key, size) for key in ("centre", "low", "high"))
        return cls(centre, low, high, saved.numbers("whitening", size, size), saved.number("radius"))

    def is_unfamiliar(self, values: Floats) -> Flags:
        outside = ((values < self.low) | (values > self.high)).any(axis=1)
        return np.asarray(outside | (_distances(values, self.centre, self.whitening) > self.radius))


def unfamiliar_note(is_unfamiliar: Flags) -> tuple[str, ...]:
    """The warning about unfamiliar features, if there are any."""
    count = int(is_unfamiliar.sum())
    if not count:
        return ()
    return (f"Unfamiliar, that is unlike anything in training: {counted(count, 'feature')}. Trust their results less.",)


def _distances(values: Floats, centre: Floats, whitening: Floats) -> Floats:
    squared = np.empty(len(values))
    for rows in slices(len(values), 8192):
        white = (values[rows] - centre) @ whitening
        squared[rows] = np.einsum("ij,ij->i", white, white)
    return np.sqrt(squared)
