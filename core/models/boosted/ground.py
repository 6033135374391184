"""What a feature's surroundings say: the fields around it, and the known outcomes near it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import cKDTree

from ...base.arrays import Flags, Floats, Ints, inverse_order, row_hashes
from ...base.progress import Progress, in_threads, slices
from ...data.sites import spatial_order
from ...learn.predictors import Predictors
from .encoding import Encoding
from .stage.models import free_outputs

LAG_NEIGHBOURS = 20
SCALES = (3, 10, 50)
_FEW_OUTPUTS = 6
_DENSER = 1.3  # in distance
_ROWS_AT_ONCE = 8_000


class Ground:
    """All the features, in an `order` that keeps near ones near and does not depend on how they arrived."""

    def __init__(self, encoding: Encoding, predictors: Predictors) -> None:
        places, count = predictors.places, len(predictors)
        points = places.points if places is not None and places.has_points else np.full((count, 2), np.nan)
        targets = np.zeros(count) if predictors.targets is None else predictors.targets
        hashes = row_hashes(np.nan_to_num(predictors.values), predictors.codes, np.nan_to_num(targets, nan=-1e30))
        self.order = spatial_order(np.nan_to_num(points), tie_break=hashes)
        self.place_of = inverse_order(self.order)
        self.points, self.codes = points[self.order], predictors.codes[self.order]
        self.is_placed: Flags = ~np.isnan(self.points[:, 0])
        self.is_resident: Flags = self.order < (predictors.residents or count)
        self.are_apart = predictors.are_apart
        self.values = predictors.values[self.order]
        self.columns = encoding.columns(self.values, self.codes)

    def lags(self, progress: Progress, *, wanted: bool) -> Floats:
        """The mean of each column over the nearest features. The residents' are among themselves, as in training."""
        lags, residents = (
            self.columns[:, : None if wanted else 0].copy(),
            np.flatnonzero(self.is_placed & self.is_resident),
        )
        if not lags.shape[1] or len(residents) < 2:
            return lags
        visitors = np.flatnonzero(self.is_placed & ~self.is_resident)
        pools = [(residents, Search(self.points, residents))]
        if len(visitors):
            pools.append((visitors, pools[0][1] if self.are_apart else self._with_visitors(pools[0][1], visitors)))
        for rows, search in pools:
            lags[rows] = search.each(
                rows, LAG_NEIGHBOURS, lambda _, __, near: self.columns[near].mean(axis=1), progress
            )
        return lags

    def _with_visitors(self, residents: Search, visitors: Ints) -> Search:
        """They are neighbours too, as they must be in a new area; but just so many that the scale stays the same."""
        everyone = Search(self.points, np.union1d(residents.members, visitors))
        usual, now = residents.reach(residents.members), everyone.reach(visitors)
        if now * _DENSER >= usual:
            return everyone
        kept = visitors[:: int(min((usual / max(now, 1e-9)) ** 2, len(visitors)))]
        kept = kept[residents.nearest(kept, 1)[0][:, 0] > usual]
        return Search(self.points, np.union1d(residents.members, kept))


class Search:
    """Among some of the points, its `members`. No point finds itself."""

    def __init__(self, points: Floats, members: Ints) -> None:
        self.points, self.members = points, members
        self._tree = cKDTree(points[members], leafsize=24, balanced_tree=False)

    def nearest(self, rows: Ints, k: int) -> tuple[Floats, Ints]:
        k = min(k, len(self.members) - 1)
        distance, found = self._tree.query(self.points[rows], k + 1)
        found = self.members[found]
        # From the point itself on, each takes the next one's place. If it is not among them, the last is dropped.
        is_after = np.logical_or.accumulate(found[:, :-1] == rows[:, None], axis=1)
        return np.where(is_after, distance[:, 1:], distance[:, :-1]), np.where(is_after, found[:, 1:], found[:, :-1])

    def each(self, rows: Ints, k: int, summary: Callable[[Ints, Floats, Ints], Floats], progress: Progress) -> Floats:
        """The `summary` of the rows, their distances and their neighbours, a block at a time."""
        blocks = [rows[run] for run in slices(len(rows), _ROWS_AT_ONCE)] or [rows]
        return np.vstack(in_threads(lambda block: summary(block, *self.nearest(block, k)), blocks, progress))

    def reach(self, rows: Ints, k: int = LAG_NEIGHBOURS) -> float:
        """The usual distance to the k-th nearest."""
        return float(np.median(self.nearest(rows[:: 1 + len(rows) // 2_000], k)[0][:, -1]))


@dataclass(frozen=True)
class Known:
    """The labelled features. `outcomes` and `expected`, a linear model's for them, have a row for every feature."""

    ground: Ground
    members: Ints
    outcomes: Floats
    expected: Floats

    @staticmethod
    def width(columns: int, outputs: int) -> int:
        return (len(SCALES) + 2) * free_outputs(outputs) * (2 if outputs <= _FEW_OUTPUTS else 1) + 2 + columns

    @staticmethod
    def corrected(expected: Floats, around: Floats) -> Floats:
        """What is expected, plus how far off that is at the very nearest: much what regression kriging gives."""
        free = free_outputs(expected.shape[1])
        return (
            expected[:, -free:] + around[:, free : 2 * free] if expected.shape[1] <= _FEW_OUTPUTS else around[:, :free]
        )

    @cached_property
    def search(self) -> Search:
        return Search(self.ground.points, self.members)

    @cached_property
    def _told(self) -> Floats:
        """The outcomes, and how far they are from what the fields suggest."""
        free = -free_outputs(self.outcomes.shape[1])
        both = self.outcomes[:, free:], (self.outcomes - self.expected)[:, free:]
        return np.hstack(both[: 2 if self.outcomes.shape[1] <= _FEW_OUTPUTS else 1]).astype(np.float32)

    @cached_property
    def _profile(self) -> Floats:
        """A number that is alike for comparable features."""
        expected = (
            self.expected[:, 0] if self.expected.shape[1] == 1 else self.expected @ np.arange(self.expected.shape[1])
        )
        return expected / (expected[self.members].std() or 1)

    def around(self, rows: Ints, spacing: float, progress: Progress) -> Floats:
        """For placed rows: means by a high power of the inverse distance, by its first at each scale, and among
        comparable features; the mean columns of the ten nearest; and the distances to the first and third nearest."""
        told, profile, columns = self._told, self._profile, self.ground.columns

        def summary(block: Ints, distance: Floats, near: Ints) -> Floats:
            third, tenth = (distance[:, :k][:, -1:] for k in SCALES[:2])
            weights, theirs = 1 / (distance + spacing / 4 + tenth / 10), told[near]
            alike = weights / (0.05 + np.square(profile[block, None] - profile[near]))
            sharp = (distance / spacing + 0.1) ** -2.5
            means = [_mean(weights[:, :k], theirs[:, :k]) for k in SCALES]
            near_columns = _mean(weights[:, : SCALES[1]], columns[near[:, : SCALES[1]]])
            return np.hstack([_mean(sharp, theirs), *means, _mean(alike, theirs), near_columns, distance[:, :1], third])

        return self.search.each(rows, SCALES[-1], summary, progress)


def _mean(weights: Floats, values: Floats) -> Floats:
    return ((weights / weights.sum(axis=1, keepdims=True)).astype(values.dtype)[:, None, :] @ values)[:, 0]
