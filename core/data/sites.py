"""The distinct points among the features.

Neighbours are found between sites, so a stack of coincident features costs as much as one. Sites are sorted along a
space-filling curve, which keeps neighbours close in memory and makes every result independent of row order.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import cKDTree

from ..base.arrays import Array, Floats, Ints
from ..base.progress import in_threads, slices

_BLOCK_POINTS = 65_000


@dataclass(frozen=True)
class Sites:
    points: Floats
    of_feature: Ints
    counts: Ints
    norm: int = 2  # 2 Euclidean, 1 Manhattan

    @classmethod
    def of(cls, points: Floats, *, norm: int = 2) -> Sites:
        # Points that differ only in their last bits are one site; apart, they would all tie with each other.
        snapped = points / (rounding_of(points) / 4 or 1)
        np.rint(snapped, out=snapped)
        order = spatial_order(snapped, points)
        is_new = np.zeros(len(points), dtype=bool)
        is_new[0] = True

        def mark_new(rows: slice) -> None:
            for axis in snapped.take(order[rows.start : rows.stop + 1], axis=0).T:
                is_new[rows.start + 1 : rows.stop + 1] |= axis[1:] != axis[:-1]

        in_threads(mark_new, list(slices(len(points), _BLOCK_POINTS)))
        of_feature = np.empty(len(points), dtype=np.intp)
        of_feature[order] = np.cumsum(is_new) - 1
        return cls(points.take(order[is_new], axis=0), of_feature, np.bincount(of_feature), norm)

    def __len__(self) -> int:
        return len(self.points)

    @property
    def has_stacks(self) -> bool:
        return len(self.points) < len(self.of_feature)

    @cached_property
    def tree(self) -> cKDTree:
        return cKDTree(self.points, leafsize=24, balanced_tree=False, compact_nodes=False)

    @cached_property
    def spacing(self) -> float:
        """The usual distance from a site to the nearest other one; 0 if there is no other."""
        return float(np.median(self.tree.query(self.points[:: 1 + len(self) // 2_000], [2])[0])) if len(self) > 1 else 0

    @cached_property
    def rounding(self) -> float:
        return rounding_of(self.points)

    def slack(self, distance: Floats | float) -> Floats:
        """Distances that differ by no more than this are equal."""
        return np.asarray(self.rounding + 1e-9 * distance)


def rounding_of(points: Array) -> float:
    """How far rounding in the coordinates can move a distance."""
    return float(64 * np.finfo(float).eps * max(abs(points.min()), abs(points.max())))


def spatial_order(points: Floats, tie_break: Array | None = None) -> Ints:
    """An order that keeps near points near (a Z curve over the two widest axes) and equal points together."""
    axes = sorted(points.T, key=np.ptp)[-2:]
    width = max(float(np.ptp(axes[-1])), np.finfo(float).tiny)
    key = np.zeros(len(points), dtype=np.uint64)
    lowest = [axis.min() for axis in axes]

    def interleave(rows: slice) -> None:
        for place, (axis, low) in enumerate(zip(axes, lowest)):
            key[rows] |= _spread_bits(((axis[rows] - low) / width * (2**32 - 1)).astype(np.uint64)) << np.uint64(place)

    in_threads(interleave, list(slices(len(points), _BLOCK_POINTS)))
    order = np.argsort(key)
    ordered = key[order]
    repeats = np.flatnonzero(ordered[1:] == ordered[:-1])
    shared = np.union1d(repeats, repeats + 1)
    rows = order[shared]
    last_resort = [] if tie_break is None else list(np.atleast_2d(tie_break[rows].T))
    order[shared] = rows[np.lexsort([*last_resort, *points[rows].T, key[rows]])]
    return order


def _spread_bits(numbers: Array) -> Array:
    """Put a zero bit before each of the low 32 bits."""
    masks = (0x0000FFFF0000FFFF, 0x00FF00FF00FF00FF, 0x0F0F0F0F0F0F0F0F, 0x3333333333333333, 0x5555555555555555)
    for shift, mask in zip((16, 8, 4, 2, 1), masks):
        numbers |= numbers << np.uint64(shift)
        numbers &= np.uint64(mask)
    return numbers
