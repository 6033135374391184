"""Folds whose held-out features lie as far from the training ones as the features to be predicted do.

This is nearest-neighbour distance matching (kNNDM): the map is cut into patches, which are dealt into the folds, and
the size of patch is the one whose distances agree best.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy.spatial import cKDTree

from ...base.arrays import Floats, Ints, inverse_order
from ...data.locations import Locations
from ...data.sites import Sites

_SAMPLED = 3_000
_QUANTILES = np.linspace(0.025, 0.975, 20)
_CLOSE_ENOUGH = 0.1  # in the mean logarithm of the distance


def best_matched(locations: Locations, wanted: Floats, random: Ints, blocks: Callable[[], Ints]) -> Ints:
    """Folds from among the `random` ones, patches of any size, and the `blocks`.

    `wanted` are the points to predict. Unlabelled features are in fold -1.
    """
    points, count = locations.points, int(random.max()) + 1
    known, wanted = np.flatnonzero(~np.isnan(points[:, 0]) & (random >= 0)), wanted[~np.isnan(wanted[:, 0])]
    if not len(wanted):
        return random
    sites, targets = Sites.of(points[known]), Sites.of(wanted)
    # Distances well under the usual spacing are all alike to a model.
    least = sites.spacing / 2
    probed = known[np.argsort(sites.of_feature, kind="stable")][:: 1 + len(known) // _SAMPLED]
    gaps = sites.tree.query(np.repeat(targets.points, targets.counts, axis=0)[:: 1 + len(wanted) // _SAMPLED])[0]
    aim = np.log(np.quantile(gaps, _QUANTILES) + least)

    def excess(fold: Ints) -> Floats:
        return np.log(np.quantile(_held_out_gaps(points, known, probed, fold), _QUANTILES) + least) - aim

    tried = [(excess(random), random)]
    if tried[0][0].mean() > -_CLOSE_ENOUGH:
        return random
    place = inverse_order(cKDTree(sites.points, leafsize=2).indices)[sites.of_feature]
    # Halving again and again gives compact patches, and the distances shrink steadily with them.
    low, high = (2 * count - 1).bit_length(), len(sites).bit_length()
    while low <= high:
        halvings = (low + high) // 2
        fold = random.copy()
        fold[known] = (place * min(2**halvings, len(sites)) // len(sites)) % count
        tried.append((excess(fold), fold))
        low, high = (halvings + 1, high) if tried[-1][0].mean() > 0 else (low, halvings - 1)
    if all(difference.mean() < 0 for difference, _ in tried):
        fold = blocks()
        tried.append((excess(fold), fold))
    return min(tried, key=lambda each: float(np.abs(each[0]).mean()))[1]


def _held_out_gaps(points: Floats, known: Ints, probed: Ints, fold: Ints) -> Floats:
    """From each probed feature to the nearest known one in another fold."""
    gaps = []
    for number in np.unique(fold[probed]):
        others = cKDTree(points[known[fold[known] != number]], balanced_tree=False, compact_nodes=False)
        gaps.append(others.query(points[probed[fold[probed] == number]])[0])
    return np.minimum(np.concatenate(gaps), np.finfo(np.float32).max)
