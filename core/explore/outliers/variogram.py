"""The variogram cloud: how unlike pairs of features are, against how far apart."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ...base import limits
from ...base.arrays import Flags, Floats, Ints, inverse_order, row_hashes
from ...base.errors import InputError, counted
from ...base.progress import Progress, silent, steps
from ...data.compass import Compass
from ...data.features import named_columns
from ...data.locations import Locations, LocationsLike, as_locations
from ...data.sites import rounding_of, spatial_order
from ...weights.caveats import stack_caveats
from .pairs import PairFinder, Pairs, ScaledValues
from .suspects import blame, unlike_pairs

NEAR = 8
_TINY = 50
_NEAR_SHARE = 0.8  # of a sampled cloud, at most


@dataclass(frozen=True)
class Bins:
    """`edges` has one more entry than there are bins. An empty bin has NaN means."""

    edges: Floats
    pairs: Ints
    gamma: Floats
    distance: Floats
    root_diff: Floats


@dataclass(frozen=True)
class VariogramCloud:
    """`suspects` are the near yet unlike pairs. `pairs_in_range` is an estimate where the cloud `is_sample`."""

    cloud: Pairs
    suspects: Pairs
    bins: Bins
    n_suspect: Ints
    is_outlier: Flags
    is_sample: bool
    pairs_in_range: int
    fields: tuple[str, ...]
    warnings: tuple[str, ...]


def variogram_cloud(
    values: ArrayLike,
    locations: LocationsLike,
    *,
    names: Sequence[str] | None = None,
    directions: Collection[str] = (),
    max_distance: float | None = None,
    bins: int = 15,
    max_pairs: int = 1_000_000,
    scale: bool = True,
    seed: int = 0,
    progress: Progress = silent,
) -> VariogramCloud:
    """Compare pairs of features, and flag the features that are unlike most of those near them.

    Args:
        values: A row for each feature, and a column for each field.
        locations: `Locations`, or x and y in metres. If they have groups, no pair joins two groups.
        names: A name for each column; by default a data frame's own.
        directions: The names of the columns that are compass directions in degrees, where 359 is next to 1.
        max_distance: The longest pair, in metres; by default a third of the layer's diagonal.
        bins: The number of distance bins in the variogram.
        max_pairs: Beyond so many, the cloud is a sample that keeps each feature's nearest pairs.
        scale: Standardise several fields, so that none counts more just for its units.
        seed: The same input and seed give the same result.
        progress: Called with the fraction done. It may raise to cancel.
    """
    table, fields = named_columns(values, names)
    places = as_locations(locations, len(table))
    if not 1 <= max_pairs <= limits.PAIRS or not 1 <= bins <= 1_000:
        raise InputError(f"The limits are {limits.PAIRS:,} pairs and 1,000 bins. Ask for fewer.")
    if len(table) < 3:
        raise InputError(f"A variogram cloud needs three features or more, not {len(table)}. Use more features.")
    compass = Compass.learn(table, fields, directions)
    warnings = compass.check_variation(table)
    diagonal = _diagonal(places)
    order = spatial_order(places.points, row_hashes(compass.comparable(table)))
    layer = _Layer(places[order], ScaledValues.of(table, compass, order, scale=scale and len(fields) > 1))
    searching, judging, pairing = steps(progress, 3, 2, 5)

    near_keys, rank = layer.finder.nearest(min(NEAR, len(table) - 1), searching)
    near = layer.pairs(near_keys)
    if not len(near):
        raise InputError("No two features are in the same group, so there are no pairs. Choose another group field.")
    warnings += stack_caveats(float((near.distance <= rounding_of(places.points)).mean()))
    reach, reach_warnings = _reach(near, max_distance, diagonal)
    in_range = near.are_within(reach)
    # In a tiny layer, a third of the diagonal leaves too few pairs to judge any feature by.
    judged = in_range | (not max_distance and len(table) < _TINY)
    suspect = unlike_pairs(near, layer.values) & judged
    n_suspect, is_outlier = blame(near[judged], suspect[judged], len(table))
    judging(1)

    priority = np.where(suspect, -1, rank)
    cloud = layer.cloud(reach, max_pairs, near_keys[in_range], priority[in_range], seed, pairing)
    back = inverse_order(order)
    return VariogramCloud(
        cloud=_by_row(cloud.pairs, order),
        suspects=_by_row(near[suspect], order),
        bins=_binned(cloud.pairs, cloud.stands_for, np.linspace(0, reach, bins + 1)),
        n_suspect=n_suspect[back],
        is_outlier=is_outlier[back],
        is_sample=cloud.is_sample,
        pairs_in_range=round(cloud.total),
        fields=fields,
        warnings=warnings + reach_warnings + cloud.warnings,
    )


@dataclass(frozen=True)
class _Cloud:
    """All of the `total` pairs in range, or a sample in which each pair `stands_for` several."""

    pairs: Pairs
    stands_for: Floats
    total: float
    is_sample: bool

    @property
    def warnings(self) -> tuple[str, ...]:
        if not self.is_sample:
            return ()
        return (
            f"About {self.total:,.0f} pairs are in range, so a sample of {counted(len(self.pairs), 'pair')} is used: "
            "each feature's nearest pairs, and others at random.",
        )


class _Layer:
    """The features' places and scaled values, from which pairs are drawn and measured."""

    def __init__(self, places: Locations, values: ScaledValues) -> None:
        self.places, self.values = places, values
        self.finder = PairFinder(places.points, None if places.groups is None else places.groups.codes)

    def pairs(self, keys: Ints) -> Pairs:
        first, second = self.finder.ends(keys)
        gaps = self.values.gaps(first, second)
        root_diff = np.sqrt(np.sqrt(np.einsum("ij,ij->i", gaps, gaps)))
        return Pairs(first, second, self.places.between(first, second), root_diff)

    def cloud(self, reach: float, most: int, near_keys: Ints, priority: Ints, seed: int, progress: Progress) -> _Cloud:
        """The pairs within `reach`. A sample takes near pairs first, by rising `priority`, and then any at random."""
        rng, radius = np.random.default_rng(seed), self.places.straight(reach)
        total = self.finder.estimate_within(radius)
        if total <= 1.5 * most:
            pairs = self.pairs(self.finder.within(radius, 1, rng, progress))
            pairs = pairs[pairs.are_within(reach)]
            total = len(pairs)
            if total <= most:
                return _Cloud(pairs, np.ones(len(pairs)), total, is_sample=False)
        kept = near_keys[np.sort(np.argsort(priority + rng.random(len(priority)))[: int(_NEAR_SHARE * most)])]
        room = most - len(kept)
        keys = self.finder.within(radius, max(1, min(int(total / room), len(self.places) // 2)), rng, progress)
        keys = keys[~np.isin(keys, kept, assume_unique=True)]
        keys = keys if len(keys) <= room else keys[np.sort(rng.choice(len(keys), room, replace=False))]
        pairs = self.pairs(np.concatenate([kept, keys]))
        stands_for = np.repeat([1, max(total - len(kept), 1) / max(len(keys), 1)], [len(kept), len(keys)])
        inside = pairs.are_within(reach)
        return _Cloud(pairs[inside], stands_for[inside], total, is_sample=True)


def _reach(near: Pairs, max_distance: float | None, diagonal: float) -> tuple[float, tuple[str, ...]]:
    """The length of the longest pair to compare, with a warning if the default had to be raised."""
    reach = max_distance or diagonal / 3
    if near.distance.min() <= reach:
        return reach, ()
    if max_distance:
        raise InputError(f"No two features are within {reach:,.6g} m of each other. Raise the maximum distance.")
    return diagonal, ("No pair lies within a third of the layer's diagonal, so all pairs are used.",)


def _diagonal(places: Locations) -> float:
    diagonal = float(np.hypot(*np.ptp(places.flat(), axis=0)))
    if diagonal == 0:
        raise InputError("All the features are at the same location, so there are no distances. Check the layer.")
    return diagonal


def _binned(cloud: Pairs, stands_for: Floats, edges: Floats) -> Bins:
    """Bins include their upper edge. Sampled pairs count for as many as they stand for."""
    count = len(edges) - 1
    which = np.searchsorted(edges[1:-1] * (1 + 1e-12), cloud.distance)
    weight = np.bincount(which, stands_for, count)
    with np.errstate(invalid="ignore"):
        means = [
            np.bincount(which, stands_for * column, count) / weight
            for column in ((cloud.root_diff**2) ** 2 / 2, cloud.distance, cloud.root_diff)
        ]
    return Bins(edges, np.bincount(which, minlength=count), *means)


def _by_row(pairs: Pairs, order: Ints) -> Pairs:
    first, second = order[pairs.first], order[pairs.second]
    return Pairs(np.minimum(first, second), np.maximum(first, second), pairs.distance, pairs.root_diff)
