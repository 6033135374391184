"""Putting fields on one scale."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..base.arrays import BLOCK_CELLS, Flags, Floats
from ..base.errors import InputError, listing
from ..base.progress import slices
from ..base.saved import Json, Saved

_JITTER = 1e-9  # of a field's size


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


def without_jitter(values: Floats) -> Floats:
    """The values, with a column made constant if it differs only in its last digits, as equal cells' areas do.

    Standardising would make such noise count as much as a real field. Whole numbers are exact, however large.

    >>> without_jitter(np.array([[900.00000001, 1], [900, 2]])).tolist()
    [[900.0, 1.0], [900.0, 2.0]]
    """
    jittery = [at for at, column in enumerate(values.T) if _is_flat(column[:100]) and _is_jitter(column)]
    if jittery:
        values = values.copy(order="K")
        values[:, jittery] = values[:, jittery].min(axis=0)
    return values


def _is_flat(column: Floats) -> bool:
    return bool(len(column) and np.ptp(column) <= _JITTER * abs(column[0]))


def _is_jitter(column: Floats) -> bool:
    return _is_flat(column) and bool((column != np.rint(column)).any())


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
