"""Choosing pairs of features for the variogram cloud, without ever listing them all."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from ...base.arrays import Flags, Floats, Ints
from ...base.progress import Progress, in_threads, interruptibly, slices
from ...weights.search import estimate_links


@dataclass(frozen=True)
class Pairs:
    """Pairs of features by row, with their distance and the square root of their difference."""

    first: Ints
    second: Ints
    distance: Floats
    root_diff: Floats

    def __len__(self) -> int:
        return len(self.first)

    def __getitem__(self, rows: Flags | Ints) -> Pairs:
        return Pairs(self.first[rows], self.second[rows], self.distance[rows], self.root_diff[rows])

    def are_within(self, metres: float) -> Flags:
        return self.distance <= metres * (1 + 1e-12)


@dataclass(frozen=True)
class ScaledValues:
    """The features' values on one scale. `units` are what 1 on that scale is in each field."""

    scaled: Floats
    units: Floats

    def gaps(self, first: Ints, second: Ints) -> Floats:
        return self.scaled.take(first, axis=0) - self.scaled.take(second, axis=0)


class PairFinder:
    """Pairs are keyed as first * n + second, with first < second."""

    def __init__(self, points: Floats) -> None:
        self.points, self.count = points, len(points)
        # A fixed, tiny shake settles ties and lets the tree divide a stack of coincident points.
        self._shake = max(1e-9 * float(np.ptp(points, axis=0).max()), 1e-13 * float(np.abs(points).max()))
        self._shaken = points + np.random.default_rng(0).uniform(-self._shake, self._shake, points.shape)
        self._tree = cKDTree(self._shaken, balanced_tree=False)

    def ends(self, keys: Ints) -> tuple[Ints, Ints]:
        return np.divmod(keys, self.count)

    def nearest(self, k: int, progress: Progress) -> tuple[Ints, Ints]:
        """The sorted keys of each feature's k nearest pairs, and the better of each pair's two ranks."""
        runs = list(slices(self.count, 20_000))
        others = np.vstack(
            in_threads(lambda rows: self._tree.query(self._shaken[rows], k + 1)[1][:, 1:], runs, progress)
        )
        own = np.arange(self.count)[:, None]
        ranked = np.sort(((np.minimum(own, others) * self.count + np.maximum(own, others)) * k + np.arange(k)).ravel())
        keys, ranks = np.divmod(ranked, k)
        first = np.diff(keys, prepend=-1) > 0
        return keys[first], ranks[first]

    def estimate_within(self, radius: float) -> float:
        return max(0, (estimate_links(self._tree, self._shaken, self._reach(radius)) - self.count) / 2)

    def within(self, radius: float, groups: int, rng: np.random.Generator, progress: Progress) -> Ints:
        """Keys of the pairs within about `radius`, each with a chance of one in `groups`.

        The features are dealt into groups that lie apart along a further axis, so only a group's own pairs are met.
        """
        reach = min(self._reach(radius), 2 * float(np.ptp(self._shaken, axis=0).max()))
        dealt = np.column_stack([self._shaken, rng.permutation(self.count) % groups * 2 * reach])
        found = interruptibly(lambda: cKDTree(dealt).query_pairs(reach, output_type="ndarray"), progress)
        return np.sort(found[:, 0] * self.count + found[:, 1])

    def _reach(self, radius: float) -> float:
        return radius * (1 + 1e-9) + 4 * self._shake
