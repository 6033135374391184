"""Putting fields on one scale."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .arrays import Flags, Floats
from .errors import InputError, listing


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
        gaps = values - values[0]
        mean = np.einsum("ij->j", gaps) / len(values)
        gaps -= mean
        spread = np.sqrt(np.einsum("ij,ij->j", gaps, gaps) / len(values))
        return cls(values[0] + mean, np.where(spread > 0, spread, 1.0))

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
