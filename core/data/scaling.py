"""Putting fields on one scale."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..base.arrays import BLOCK_CELLS, Flags, Floats
from ..base.errors import InputError, listing
from ..base.progress import slices
from ..base.saved import Json, Saved


@dataclass(frozen=True)
class Scaling:
    centre: Floats
    spread: Floats

    @classmethod
    def learn(cls, values: Floats, *, enabled: bool = True) -> Scaling:
        """The mean and standard deviation (ddof 0) of each column; a constant column is only centred."""
        if not enabled:
            return cls(np.zeros(values.shape[1]), np.ones(values.shape[1]))
        # Measured from the first row, so that a constant column has exactly no spread.
        runs = list(slices(len(values), 1 + BLOCK_CELLS // (1 + values.shape[1])))
        centre = values[0] + sum(np.einsum("ij->j", values[rows] - values[0]) for rows in runs) / len(values)
        gaps = (values[rows] - centre for rows in runs)
        spread = np.sqrt(sum(np.einsum("ij,ij->j", each, each) for each in gaps) / len(values))
        return cls(centre, np.where(spread > 0, spread, 1.0))

    def to_json(self) -> Json:
        return {"centre": self.centre.tolist(), "spread": self.spread.tolist()}

    @classmethod
    def from_json(cls, saved: Saved, size: int) -> Scaling:
        return cls(saved.numbers("centre", size), saved.numbers("spread", size, positive=True))

    def apply(self, values: Floats) -> Floats:
        scaled = values - self.centre
        scaled /= self.spread
        return scaled

    def undo(self, scaled: Floats) -> Floats:
        return scaled * self.spread + self.centre


def standardised(values: Floats, *, enabled: bool = True) -> Floats:
    return Scaling.learn(values, enabled=enabled).apply(values)


def constant_columns(values: Floats) -> Flags:
    return np.array([(column == column[0]).all() for column in values.T], dtype=bool)


def check_variation(values: Floats, names: Sequence[str]) -> tuple[str, ...]:
    """Refuse fields that are all constant; warn where only some are."""
    constant = [name for name, flat in zip(names, constant_columns(values)) if flat]
    if len(constant) == len(names):
        raise InputError(
            f"Every feature has the same value of {listing(constant)} (constant). Choose a field that varies."
        )
    return tuple(f"The field '{name}' is constant, so it plays no part." for name in constant)
