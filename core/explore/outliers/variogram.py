"""The variogram cloud: how unlike pairs of features are, against how far apart."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from ...base import limits
from ...base.arrays import Flags, Floats, Ints, as_columns, column_names, inverse_order, row_hashes
from ...base.errors import InputError, counted
from ...base.progress import Progress, part, silent
from ...data.locations import Locations, as_locations
from ...data.robust import MAD_TO_SD, distance_cutoff, robust_spread
from ...data.scaling import check_variation, standardised
from ...data.sites import spatial_order
from .pairs import PairFinder

NEAR = 8
_TINY = 50
_UNLIKE = 2.5  # standard deviations of the differences between near features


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
    locations: Locations | ArrayLike,
    *,
    names: Sequence[str] | None = None,
    max_distance: float | None = None,
    bins: int = 15,
    max_pairs: int = 1_000_000,
    scale: bool = True,
    seed: int = 0,
    progress: Progress = silent,
) -> VariogramCloud:
    """Compare all pairs within `max_distance` (by default a third of the diagonal), or a sample of `max_pairs`."""
    table = as_columns(values)
    fields, places = column_names(names, table.shape[1]), as_locations(locations, len(table))
    if not 1 <= max_pairs <= limits.PAIRS or not 1 <= bins <= 1_000:
        raise InputError(f"The limits are {limits.PAIRS:,} pairs and 1,000 bins. Ask for fewer.")
    if len(table) < 3:
        raise InputError(f"A variogram cloud needs three features or more, not {len(table)}. Use more features.")
    warnings = check_variation(table, fields)
    diagonal = _diagonal(places)
    order = spatial_order(places.points, row_hashes(table))
    places, scaled = places[order], standardised(table, enabled=scale and len(fields) > 1)[order]
    finder = PairFinder(places.points)

    def measured(keys: Ints) -> Pairs:
        first, second = finder.ends(keys)
        gaps = scaled.take(first, axis=0) - scaled.take(second, axis=0)
        return Pairs(first, second, places.between(first, second), np.sqrt(np.sqrt(np.einsum("ij,ij->i", gaps, gaps))))

    near_keys, rank = finder.nearest(min(NEAR, len(table) - 1), part(progress, 0, 0.3))
    near = measured(near_keys)
    reach = max_distance or diagonal / 3
    if near.distance.min() > reach:
        if max_distance:
            raise InputError(f"No two features are within {reach:,.6g} m of each other. Raise the maximum distance.")
        reach = diagonal
        warnings += ("No pair lies within a third of the layer's diagonal, so all pairs are used.",)
    in_range = near.distance <= reach * (1 + 1e-12)
    # In a tiny layer, a third of the diagonal leaves too few pairs to judge any feature by.
    judged = in_range | (not max_distance and len(table) < _TINY)
    suspect = _unlike(near, scaled) & judged
    n_suspect, is_outlier = _blame(near[judged], suspect[judged], len(table))
    progress(0.45)

    rng, radius = np.random.default_rng(seed), places.straight(reach)
    total = finder.estimate_within(radius)
    far = None
    if total <= 1.5 * max_pairs:
        far = measured(finder.within(radius, 1, rng, part(progress, 0.5, 0.9)))
        far = far[far.distance <= reach * (1 + 1e-12)]
        total = len(far)
    is_sample = far is None or total > max_pairs
    if far is not None and not is_sample:
        cloud, stands_for = far, np.ones(len(far))
    else:
        # Suspect pairs first, then every feature's nearest, and so on; random pairs fill the rest.
        candidates = np.flatnonzero(in_range)
        priority = np.where(suspect, -1, rank)[candidates] + rng.random(len(candidates))
        kept = near_keys[np.sort(candidates[np.argsort(priority)[: int(0.8 * max_pairs)]])]
        room = max_pairs - len(kept)
        keys = finder.within(radius, max(1, min(int(total / room), len(table) // 2)), rng, part(progress, 0.5, 0.9))
        keys = keys[~np.isin(keys, kept, assume_unique=True)]
        keys = keys if len(keys) <= room else keys[np.sort(rng.choice(len(keys), room, replace=False))]
        cloud = measured(np.concatenate([kept, keys]))
        stands_for = np.repeat([1, max(total - len(kept), 1) / max(len(keys), 1)], [len(kept), len(keys)])
        inside = cloud.distance <= reach * (1 + 1e-12)
        cloud, stands_for = cloud[inside], stands_for[inside]
        warnings += (
            f"About {total:,.0f} pairs are in range, so a sample of {counted(len(cloud), 'pair')} is used: each "
            "feature's nearest pairs, and others at random.",
        )

    back = inverse_order(order)
    return VariogramCloud(
        cloud=_by_row(cloud, order),
        suspects=_by_row(near[suspect], order),
        bins=_binned(cloud, stands_for, np.linspace(0, reach, bins + 1)),
        n_suspect=n_suspect[back],
        is_outlier=is_outlier[back],
        is_sample=is_sample,
        pairs_in_range=round(total),
        fields=tuple(fields),
        warnings=warnings,
    )


def _diagonal(places: Locations) -> float:
    diagonal = float(np.hypot(*np.ptp(places.flat(), axis=0)))
    if diagonal == 0:
        raise InputError("All the features are at the same location, so there are no distances. Check the layer.")
    return diagonal


def _unlike(near: Pairs, scaled: Floats) -> Flags:
    """Which near pairs differ far more than is usual for near pairs so far apart."""
    difference = near.root_diff**2
    dimensions = 1.0
    if scaled.shape[1] > 1:
        # Fields that move together, or of which one is much noisier, count as fewer.
        usual = near[np.flatnonzero(difference <= np.quantile(difference, 0.9))[:: 1 + len(near) // 100_000]]
        gaps = scaled[usual.first] - scaled[usual.second]
        products = gaps.T @ gaps
        dimensions = float(np.trace(products) ** 2 / (products**2).sum()) if products.any() else 1.0
    times_median = distance_cutoff(_UNLIKE, dimensions) / np.sqrt(special.chdtri(dimensions, 0.5))
    groups = int(np.clip(len(near) // 500, 1, 10))
    group = np.searchsorted(np.quantile(near.distance, np.arange(1, groups) / groups) * (1 + 1e-6), near.distance)
    rounding = 1e-12 * float(np.median(np.abs(scaled)))
    typical = [robust_spread(difference[group == at], rounding=rounding) / MAD_TO_SD for at in range(groups)]
    # The very nearest pairs are held to no stricter a standard than near pairs in general.
    floor = robust_spread(difference, rounding=rounding) / MAD_TO_SD
    return np.asarray(difference > np.maximum(times_median * np.maximum(typical, floor), rounding)[group])


def _blame(near: Pairs, suspect: Flags, count: int) -> tuple[Ints, Flags]:
    """Flag the features that are unlike most of their near partners, not counting partners that are worse."""
    own, partner = np.append(near.first, near.second), np.append(near.second, near.first)
    unlike = np.tile(suspect, 2)
    partners, n_suspect = np.bincount(own, minlength=count), np.bincount(own[unlike], minlength=count)
    share = n_suspect / np.maximum(partners, 1)
    own, partner = own[unlike], partner[unlike]
    partner_is_worse = share[partner] > np.maximum(share[own], 0.5)
    excused = np.bincount(own[partner_is_worse], minlength=count)
    return n_suspect, (n_suspect - excused >= 2) & (n_suspect - excused > (partners - excused) / 2)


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
