"""Telling whether a feature is like those that a model was trained on, without keeping any of them."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from ..base.arrays import Flags, Floats
from ..base.errors import InputError, counted
from ..base.progress import slices
from ..base.saved import Json, Saved, expect
from .reading.units import typical_sizes, unit_factor
from .scaling import Scaling

_MARGIN = 1.1


@dataclass(frozen=True)
class Familiarity:
    """How far the training rows reached: along each field, and by Mahalanobis distance in combination.

    `sizes` has a row of `typical_sizes` for each field.
    """

    centre: Floats
    low: Floats
    high: Floats
    whitening: Floats
    radius: float
    sizes: Floats

    @classmethod
    def learn(cls, values: Floats) -> Familiarity:
        """A gap counts as its field's mean."""
        sizes = np.array([typical_sizes(column) for column in values.T])
        if (is_gap := np.isnan(values)).any():
            values = np.where(is_gap, np.nansum(values, axis=0) / np.maximum((~is_gap).sum(axis=0), 1), values)
        scaling = Scaling.learn(values)
        scaled = scaling.apply(values)
        variances, directions = np.linalg.eigh(scaled.T @ scaled / len(values))
        whitening = directions / np.sqrt(np.maximum(variances, 1e-6)) / scaling.spread[:, None]
        low, high = (np.array([extreme(column) for column in values.T]) for extreme in (np.min, np.max))
        margin = (_MARGIN - 1) * np.maximum(high - scaling.centre, scaling.centre - low) + 1e-9 * np.abs(scaling.centre)
        radius = _distances(values, scaling.centre, whitening).max()
        return cls(scaling.centre, low - margin, high + margin, whitening, _MARGIN * float(radius) + 1e-6, sizes)

    def to_json(self) -> Json:
        return {
            "centre": self.centre.tolist(),
            "low": self.low.tolist(),
            "high": self.high.tolist(),
            "whitening": self.whitening.tolist(),
            "radius": self.radius,
            "sizes": self.sizes.tolist(),
        }

    @classmethod
    def from_json(cls, saved: Saved, size: int) -> Familiarity:
        centre, low, high = (saved.numbers(key, size) for key in ("centre", "low", "high"))
        whitening, sizes = saved.numbers("whitening", size, size), saved.numbers("sizes", size, 3)
        expect((sizes >= 0).all() and (np.diff(sizes) >= 0).all(), "sizes")
        return cls(centre, low, high, whitening, saved.number("radius"), sizes)

    @property
    def spans(self) -> Floats:
        """A row for each field, with about its lowest and highest value in training."""
        margin = np.maximum(self.high - self.centre, self.centre - self.low) * (1 - 1 / _MARGIN)
        return np.column_stack([self.low + margin, self.high - margin])

    @property
    def deviations(self) -> Floats:
        """Each field's standard deviation in training."""
        return np.linalg.norm(np.linalg.pinv(self.whitening, 0), axis=0)

    def check_units(self, values: Floats, names: Sequence[str], *, but: Collection[str] = ()) -> None:
        for name, column, sizes, span in zip(names, values.T, self.sizes, self.spans):
            if name not in but and (factor := unit_factor(column, sizes, *span)):
                times = f"{factor:.3g} times as large" if factor > 1 else f"{1 / factor:.3g} times smaller"
                raise InputError(
                    f"The field '{name}' seems to be in other units than in training: its values are about {times} "
                    f"(typically {factor * sizes[1]:.3g}, against {sizes[1]:.3g}). Convert it, or if the units are "
                    "right, choose to trust them (TRUST_UNITS)."
                )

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
        white = np.nan_to_num(values[rows] - centre, copy=False) @ whitening
        squared[rows] = np.einsum("ij,ij->i", white, white)
    return np.sqrt(squared)
