"""Choosing pairs of features for the variogram cloud, without ever listing them all."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from ...base.arrays import Flags, Floats, Ints
from ...base.progress import Progress, in_threads, interruptibly, slices
from ...data.compass import Compass, turn
from ...data.scaling import Scaling
from ...weights.search import estimate_links

_UNRELATED = 90  # degrees between level ground and a direction, as between two at random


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
    """The features' values on one scale. `units` are what 1 on that scale is in each field.

    `is_level` marks level ground in each column that is a direction.
    """

    scaled: Floats
    units: Floats
    is_level: Mapping[int, Flags]

    @classmethod
    def of(cls, values: Floats, compass: Compass, order: Ints, *, scale: bool) -> ScaledValues:
        turned = compass.turned(values)
        is_level = {at: np.isnan(turned[order, at]) for at in compass.places}
        turned = np.nan_to_num(turned) if is_level else turned
        scaling = Scaling.learn(turned, enabled=scale)
        return cls(scaling.apply(turned)[order], scaling.spread, is_level)

    def gaps(self, first: Ints, second: Ints) -> Floats:
        gaps = self.scaled.take(first, axis=0) - self.scaled.take(second, axis=0)
        for at, is_level in self.is_level.items():
            degrees = np.where(is_level[first] == is_level[second], turn(gaps[:, at] * self.units[at]), _UNRELATED)
            gaps[:, at] = degrees / self.units[at]
        return gaps


class PairFinder:
    """Pairs are keyed as first * n + second, with first < second. With `groups`, no pair joins two of them."""

    def __init__(self, points: Floats, groups: Ints | None = None) -> None:
        self.points, self.count, self._groups = points, len(points), groups
        # A fixed, tiny shake settles ties and lets the tree divide a stack of coincident points.
        self._shake = max(1e-9 * float(np.ptp(points, axis=0).max()), 1e-13 * float(np.abs(points).max()))
        self._shaken = points + np.random.default_rng(0).uniform(-self._shake, self._shake, points.shape)
        self._longest = 2 * float(np.ptp(self._shaken, axis=0).max())
        if groups is not None:  # they lie out of reach along a further axis
            self._shaken = np.column_stack([self._shaken, groups * 2 * self._longest])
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
        if self._groups is not None:  # a small group's nearest lie beyond it
            first &= np.equal(*self._groups[np.array(self.ends(keys))])
        return keys[first], ranks[first]

    def estimate_within(self, radius: float) -> float:
        return max(0, (estimate_links(self._tree, self._shaken, self._reach(radius)) - self.count) / 2)

    def within(self, radius: float, hands: int, rng: np.random.Generator, progress: Progress) -> Ints:
        """Keys of the pairs within about `radius`, each with a chance of one in `hands`.

        The features are dealt into hands that lie apart along a further axis, so only a hand's own pairs are met.
        """
        reach = self._reach(radius)
        dealt = np.column_stack([self._shaken, rng.permutation(self.count) % hands * 2 * reach])
        found = interruptibly(lambda: cKDTree(dealt).query_pairs(reach, output_type="ndarray"), progress)
        return np.sort(found[:, 0] * self.count + found[:, 1])

    def _reach(self, radius: float) -> float:
        return min(radius * (1 + 1e-9) + 4 * self._shake, self._longest)
