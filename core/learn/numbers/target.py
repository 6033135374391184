"""Numbers as what is to be learned."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ...base.arrays import Flags, Floats, Ints, as_columns
from ...base.errors import InputError, counted
from ...data.categories import Label
from .prediction import Estimates
from .scores import Errors

_STRATA = 10
_RESTATES = 0.9995  # in correlation


@dataclass(frozen=True)
class Numbers:
    """Each feature's value, and NaN where it is unlabelled. Intervals are to hold the share `coverage`."""

    name: str
    as_numbers: Floats
    coverage: float = 0.9
    warnings: tuple[str, ...] = ()

    @classmethod
    def of(cls, values: ArrayLike, name: str, coverage: float) -> Numbers:
        table = as_columns(values, gaps=True)
        if table.shape[1] != 1:
            raise InputError("The target must be one number for each feature. Give just one column.")
        if not 0.5 <= coverage < 1:
            raise InputError("The coverage of the intervals must be at least 0.5 and under 1, such as 0.9 for 90%.")
        target = cls(name, table[:, 0], coverage)
        if not target.varies:
            known = counted(int(target.is_known.sum()), "usable feature")
            raise InputError(f"The target '{name}' does not vary among the {known} with a value. Choose another field.")
        return target

    def __len__(self) -> int:
        return len(self.as_numbers)

    @cached_property
    def is_known(self) -> Flags:
        return ~np.isnan(self.as_numbers)

    @property
    def known(self) -> Floats:
        return self.as_numbers[self.is_known]

    @property
    def varies(self) -> bool:
        return bool(self.is_known.any() and np.ptp(self.known))

    def strata(self) -> Ints:
        """The groups of which each random fold gets its share; -1 where unlabelled."""
        edges = np.quantile(self.known, np.arange(1, _STRATA) / _STRATA, method="lower")
        return np.where(self.is_known, np.searchsorted(edges, self.as_numbers), -1)

    def only(self, rows: Flags) -> Numbers:
        """With all other features unlabelled."""
        return replace(self, as_numbers=np.where(rows, self.as_numbers, np.nan))

    def guess(self, count: int) -> Estimates:
        """What can be said of so many features without looking at them."""
        low, high = np.quantile(self.known, [(1 - self.coverage) / 2, (1 + self.coverage) / 2])
        return Estimates(*(np.full(count, each) for each in (self.known.mean(), low, high)))

    def scores(self, prediction: Estimates, rows: Flags) -> Errors:
        """Of a prediction for just the marked rows."""
        return Errors(self.as_numbers[rows], prediction)

    def residuals(self, prediction: Estimates) -> tuple[list[Label], Floats]:
        return [self.name], (self.as_numbers - prediction.value)[:, None]

    def is_told_by_number(self, column: Floats) -> bool:
        """Whether the number is the target in other units or on another scale, such as its logarithm."""
        rows = np.flatnonzero(self.is_known & ~np.isnan(column))
        pair = [each[rows[:: 1 + len(rows) // 2_000]] for each in (column, self.as_numbers)]
        ranks = [np.searchsorted(np.sort(each), each) for each in pair]
        return (
            len(rows) > 10 and all(map(np.ptp, ranks)) and bool(abs(np.corrcoef(ranks[0], ranks[1]).min()) > _RESTATES)
        )

    def is_told_by_category(self, levels: Ints) -> bool:
        """Whether each level has one value only."""
        _, first, level = np.unique(levels[self.is_known], return_index=True, return_inverse=True)
        return bool((self.known == self.known[first][level]).all())

    def fold_warnings(self, held_out: Sequence[Flags]) -> Iterator[str]:
        yield from ()
