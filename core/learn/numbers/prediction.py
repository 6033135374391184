"""Predicted numbers with their intervals."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...base.arrays import Flags, Floats, Ints


@dataclass(frozen=True)
class Estimates:
    """In the target's own units."""

    value: Floats
    low: Floats
    high: Floats

    @classmethod
    def gathered(cls, parts: Sequence[Estimates], places: Sequence[Ints]) -> Estimates:
        """The parts' rows, each put in its place."""
        whole = np.zeros((3, sum(map(len, places))))
        for part, into in zip(parts, places):
            whole[:, into] = part.value, part.low, part.high
        return cls(*whole)

    @property
    def has_intervals(self) -> bool:
        return not np.isnan(self.low).all()

    def __getitem__(self, rows: Flags | Ints) -> Estimates:
        return Estimates(self.value[rows], self.low[rows], self.high[rows])
