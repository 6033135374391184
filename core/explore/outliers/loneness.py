"""Which features with a high local outlier factor really stand alone.

The factor is high for any ordinary point beside a stack or a dense cluster, since that crowd is all its neighbours.
"""

from __future__ import annotations

import numpy as np
from scipy.spatial import cKDTree

from ...base.arrays import Flags, Floats, Ints
from ...base.progress import Progress, in_threads
from ...data.locations import Locations
from ...weights.graph import Weights

_APART = 1.5  # times the neighbours' own distance to their nearest
_FEW = 0.02  # of the features
_PEERS = 10


def stands_alone(
    is_high: Flags,
    nearest: Floats,
    weights: Weights,
    places: Locations,
    residents: int,
    threshold: float,
    progress: Progress,
) -> Flags:
    """`nearest` is each feature's distance to the nearest other. Only so many `residents` are anyone's neighbours."""
    alone = is_high & (nearest > _APART * weights.lag(nearest))
    for rows, group in places.by_group():
        asked, known = np.flatnonzero(alone[rows]), rows < residents
        if len(asked):
            alone[rows[asked]] = _is_odd_among_peers(group.points, nearest[rows], asked, known, threshold, progress)
    return alone


def _is_odd_among_peers(
    points: Floats, nearest: Floats, asked: Ints, known: Flags, threshold: float, progress: Progress
) -> Flags:
    """A feature's peers are about half as far from their nearest as it is, or more, which leaves the crowds out."""
    usual = float(np.median(nearest[asked])) * 1.01  # off the median itself, where rounding would decide
    level = np.floor(np.log2(nearest[asked] / usual))

    def judge(step: float) -> Flags:
        own = asked[level == step]
        peers = points[known & (nearest >= usual * 2**step / 1.5)]
        if len(peers) <= max(2 * _PEERS, _FEW * known.sum()):
            return np.ones(len(own), dtype=bool)
        tree = cKDTree(peers, balanced_tree=False, compact_nodes=False)
        distance, around = tree.query(points[own], _PEERS + 1)
        theirs, place = np.unique(around, return_inverse=True)
        reach = tree.query(peers[theirs], [_PEERS + 1])[0][place.reshape(around.shape), 0]
        return np.asarray(np.where(known[own], distance[:, -1], distance[:, -2]) > threshold * reach.mean(axis=1))

    is_odd, levels = nearest[asked] > np.nanquantile(nearest[known], 1 - _FEW), np.unique(level).tolist()
    for step, found in zip(levels, in_threads(judge, levels, progress)):
        is_odd[level == step] |= found
    return is_odd
