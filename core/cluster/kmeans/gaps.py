"""Whether clusters are real groups, with emptier space between them, or slices of one cloud."""

from __future__ import annotations

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from ...base.arrays import Floats, Ints

_NEAREST = 5
_THINNER = 0.7
_SURE = 3  # standard errors; k-means puts its borders where chance has left a gap


def separate_groups(rows: Floats, labels: Ints, centres: Floats) -> int:
    """How many groups are left once the clusters with no gap between them are joined."""
    nearest = np.argsort(cdist(centres, centres), axis=1, kind="stable")[:, 1 : _NEAREST + 1]
    members = [rows[labels == label] for label in range(len(centres))]
    joined = sparse.lil_array((len(centres), len(centres)))
    for one, others in enumerate(nearest):
        for other in others:
            if not _has_gap(np.vstack([members[one], members[other]]), centres[one], centres[other]):
                joined[one, other] = 1
    return int(connected_components(joined.tocsr(), directed=False)[0])


def _has_gap(rows: Floats, start: Floats, end: Floats) -> bool:
    """Whether the rows thin out somewhere on the way from one centre to the other."""
    along = (rows - start) @ (end - start) / max(float((end - start) @ (end - start)), 1e-300)
    first, *between, last = (np.count_nonzero(np.abs(along - at) < 1 / 6) for at in (0, 1 / 3, 1 / 2, 2 / 3, 1))
    peak, valley = min(first, last), min(between)
    return bool(valley < _THINNER * peak and peak - valley > _SURE * np.sqrt(peak + valley))
