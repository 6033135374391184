"""Which features a region may join, with a bounded number of links for each however tall the stacks are."""

from __future__ import annotations

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from ...base.arrays import Floats, Ints, concatenated_ranges, inverse_order
from ...base.limits import check_links
from ...base.progress import Progress, slices
from ...weights.graph import STACK_REMEDY, TALL_STACK, Weights

_MOST_ALIKE = 8
_AXES = 6  # a tree is slow on more


def feature_links(weights: Weights, values: Floats, order: Ints, progress: Progress) -> sparse.csr_array:
    """The links between features, which are numbered by their place in `order`.

    A feature is linked with only the few most like it in a tall stack. Those are real links and they connect the
    same groups, so a region that is whole under them is whole under `weights`.
    """
    is_tall = (weights.counts > TALL_STACK) & (weights.matrix.diagonal() > 0)
    if not is_tall.any():
        return weights.to_sparse()[order][:, order]
    place = inverse_order(order)
    apart = ~is_tall[weights.site]
    sources, targets = [], []
    if apart.any():
        listed = weights.among(apart).listed_links().tocoo()
        sources.append(place[apart][listed.row])
        targets.append(place[apart][listed.col])

    members, linked = weights.members(place), sparse.csr_array(weights.matrix + weights.matrix.T)
    members.sort_indices()
    stacks, points = np.flatnonzero(is_tall), _principal_axes(values[order])
    check_links(_MOST_ALIKE * float(weights.counts[linked[stacks].indices].sum()) / 2, STACK_REMEDY)
    for at in slices(len(stacks), 1, progress):
        stack = stacks[at.start]
        own = members.indices[members.indptr[stack] : members.indptr[stack + 1]]
        around = linked.indices[linked.indptr[stack] : linked.indptr[stack + 1]]
        # Of two stacks, the lower one's features do the seeking.
        around = around[~is_tall[around] | (weights.counts[around] <= len(own))]
        seekers = members.indices[concatenated_ranges(members.indptr[around], weights.counts[around])]
        alike = own[cKDTree(points[own]).query(points[seekers], _MOST_ALIKE, eps=0.5)[1]]
        chain = own[np.argsort(points[own, 0])]  # keeps the stack in one piece
        sources += [np.repeat(seekers, _MOST_ALIKE), chain[:-1]]
        targets += [alike.ravel(), chain[1:]]
    ends = np.concatenate(sources), np.concatenate(targets)
    return sparse.csr_array((np.ones(len(ends[0]), dtype=bool), ends), shape=(len(order), len(order)))


def _principal_axes(values: Floats) -> Floats:
    """The rows along their widest axes, the widest first. A fixed, tiny shake lets a tree divide equal rows."""
    centred = values - values.mean(axis=0)
    points = centred @ np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :_AXES]
    return points + np.random.default_rng(0).normal(0, 1e-6 * points[:, 0].std(), points.shape)
