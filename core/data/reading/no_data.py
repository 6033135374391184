"""Numbers that stand for no value."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...base.arrays import Flags, Floats
from ...base.errors import InputError

_NINES = [10**digits - 1 for digits in range(3, 11)]
_WELL_KNOWN = np.array(
    [
        *_NINES,
        *(-nines for nines in (99, *_NINES)),
        *(99.99, 999.9, 9999.9, -99.9, -99.99, -999.9, -999.99, -9999.9, -9999.99, -999.25, -888, -8888, -88888),
        *(-111_111_111 * digit for digit in (2, 3, 5, 6, 8)),  # the American Community Survey's
        *(-(2**15), 1 - 2**15, 2**15 - 1, 2**16 - 1, -(2**31), 1 - 2**31, 2**31 - 1, 2**32 - 1),  # integer rasters'
    ],
    dtype=float,
)
# The ends of single and double precision, and the fill values of netCDF, Surfer and climate models, in either sign.
_HUGE = np.array([3.4028e38, 1.7976e308, 9.96921e36, 1.70141e38, 1e20, 1e30, 1e32, 1e35, 1e36, 1e38])
_CODE = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?", re.ASCII)


@dataclass(frozen=True)
class NoData:
    """The user's own codes, which are missing wherever they are, and whether the well-known ones count too."""

    codes: tuple[str, ...] = ()
    well_known: bool = True

    @classmethod
    def parse(cls, text: str) -> NoData:
        """From a list as people type it.

        >>> NoData.parse("-1, 0; None")
        NoData(codes=('-1', '0'), well_known=False)
        """
        words = re.sub(r";|,(?!\d)", " ", text.replace("\u2212", "-").lower()).split()
        if unclear := next((word for word in words if "," in word), None):
            raise InputError(
                f"The no-data code '{unclear}' could be one number or two. Separate the codes with spaces, and write "
                "decimals with a point."
            )
        return cls(tuple(word for word in words if word != "none"), "none" not in words)

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(code for code in self.codes if not _CODE.fullmatch(code))

    def is_own_code(self, numbers: Floats) -> Flags:
        return _is_among(numbers, np.array([code for code in self.codes if code not in self.words], dtype=float))


def far_codes(numbers: Floats, elsewhere: Floats | None = None) -> Floats:
    """The well-known codes among the numbers that lie far outside the others, and outside any from `elsewhere`.

    A code is far if the gap is wider than the others' range, and a negative one also if they go nowhere near as low.

    >>> far_codes(np.array([20_000, 90_000, -9999.0])).tolist(), far_codes(np.array([400, 950, 999.0])).tolist()
    ([-9999.0], [])
    """
    ends = np.array([np.fmin.reduce(numbers), np.fmax.reduce(numbers)])
    if not _is_well_known(ends).any():  # which settles almost every field
        return ends[:0]
    is_code = _is_well_known(numbers)
    codes = np.unique(numbers[is_code])
    others = (
        numbers[~is_code] if elsewhere is None else np.append(numbers[~is_code], elsewhere[~_is_well_known(elsewhere)])
    )
    others = others[~np.isnan(others)]
    if not len(others):
        return codes[(codes < 0) | (codes > 1e19)]
    low, high = others.min(), others.max()
    gap = np.maximum(low - codes, codes - high)
    return codes[(gap > np.maximum(high - low, np.abs(codes) / 3)) | ((codes < 0) & (codes / 3 < low))]


def _is_well_known(numbers: Floats) -> Flags:
    found = _is_among(numbers, _WELL_KNOWN)
    huge = np.abs(numbers) > 1e19
    found[huge] = (np.abs(np.abs(numbers[huge, None]) / _HUGE - 1) < 0.005).any(axis=1)
    return found


def _is_among(numbers: Floats, codes: Floats) -> Flags:
    """Also after single precision has rounded a code."""
    with np.errstate(over="ignore"):
        return np.isin(numbers, np.append(codes, codes.astype(np.float32)))
