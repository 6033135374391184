"""Finding the sites near each site: the K nearest, or all within a distance."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from ..base.arrays import Array, Floats, Ints, run_starts
from ..base.errors import InputError, counted
from ..base.limits import check_links
from ..base.progress import Progress, each_in_threads, in_threads, interruptibly, slices
from ..data.sites import Sites
from .graph import BLOCK_LINKS, STACK_REMEDY, Weights

_ROOM = 1.2


class _Block(NamedTuple):
    """The links of a run of rows, row after row. Without ties they are tables, with one weight for all."""

    per_row: Ints
    target: Array
    length: Floats
    weight: Floats


def nearest(sites: Sites, k: int, progress: Progress, visitors: Floats | None = None) -> Weights:
    """Each site's k nearest features, those tied for the last place sharing its weight.

    `visitors` are further points that take their neighbours from the sites and are nobody's neighbour.
    """
    if len(sites.of_feature) <= k:
        raise InputError(
            f"K is {k}, but with {counted(len(sites.of_feature), 'usable feature')} there are not that many "
            "neighbours. Lower K, or use more features."
        )
    points = _with_visitors(sites, visitors)
    links = len(points) * min(k, len(sites))
    check_links(links, "Lower the number of neighbours (K).")
    interruptibly(lambda: sites.tree, lambda _: progress(0))
    runs = list(slices(len(points), max(1, BLOCK_LINKS // k)))
    blocks = each_in_threads(
        lambda rows: _nearest_block(sites, points[rows], np.arange(rows.start, rows.stop), k, k + 2), runs, progress
    )
    return _assemble(sites, blocks, len(points), links)


def within(sites: Sites, radius: float, progress: Progress, visitors: Floats | None = None) -> Weights:
    """Equal weights on all features at `radius` or nearer."""
    points = _with_visitors(sites, visitors)
    reach = float(radius + sites.slack(radius))
    links = interruptibly(lambda: estimate_links(sites.tree, points, reach), lambda _: progress(0))
    check_links(links, "Use a shorter distance or the K nearest neighbours, and check that the layer's CRS is right.")

    def search(rows: slice) -> _Block:
        found = cKDTree(points[rows]).sparse_distance_matrix(sites.tree, reach, output_type="ndarray")
        row, target, length = found["i"], found["j"], found["v"]
        others = np.flatnonzero(sites.counts[target] > (target == row + rows.start))
        order = others[np.argsort(row[others].astype(np.uint16), kind="stable")]
        per_row = np.bincount(row[order], minlength=rows.stop - rows.start)
        return _Block(per_row, target[order], length[order], np.ones(len(order)))

    rows_in_block = int(np.clip(BLOCK_LINKS * len(points) / max(links, 1), 1, 20_000))
    blocks = each_in_threads(search, list(slices(len(points), rows_in_block)), progress)
    weights = _assemble(sites, blocks, len(points), int(links))
    return weights.reweighted(weights.matrix.data)


def estimate_links(tree: cKDTree, points: Floats, radius: float) -> float:
    """About how many of the tree's points lie within `radius` of the points, in all."""
    sample = points[:: max(1, len(points) // 2_000)]
    return float(cKDTree(sample).count_neighbors(tree, radius)) * len(points) / len(sample)


def everyone(sites: Sites, progress: Progress, visitors: Floats | None = None) -> Weights:
    """Equal weights on all the other features, for a group too small to choose from."""
    return within(sites, 2 * float(np.ptp(_with_visitors(sites, visitors), axis=0).sum()), progress, visitors)


def automatic_band(groups: Sequence[Sites], progress: Progress) -> float:
    """The shortest distance that gives every feature a neighbour, leaving out features far more remote than most."""
    spread = [sites for sites in groups if len(sites) > 1]
    if not spread:
        return 0.0
    nearest_of_each = in_threads(lambda sites: sites.tree.query(sites.points, [2], workers=-1)[0], spread, progress)
    gaps, is_alone = np.vstack(nearest_of_each)[:, 0], np.concatenate([sites.counts == 1 for sites in spread])
    remote = (np.quantile(gaps, [0.95, 0.99], method="lower") * [20, 5]).min()
    return float(gaps[is_alone & (gaps <= remote)].max(initial=0))


def _with_visitors(sites: Sites, visitors: Floats | None) -> Floats:
    return sites.points if visitors is None else np.vstack([sites.points, visitors])


def _nearest_block(sites: Sites, points: Floats, own: Ints, k: int, width: int) -> _Block:
    width = min(width, len(sites))
    check_links(4.0 * len(points) * width, STACK_REMEDY)
    length, target = (found.reshape(len(points), width) for found in sites.tree.query(points, width, p=sites.norm))
    if width == k + 2 and own[-1] < len(sites) and (not sites.has_stacks or sites.counts[target].max() == 1):
        last = length[:, k]
        if (length[:, k + 1] - last > sites.slack(last)).all():
            # No stacks and no ties: the first hit is the site itself, and the next k are its neighbours.
            return _Block(np.full(len(points), k), target[:, 1:-1], length[:, 1:-1], np.array(1 / k))

    features = sites.counts[target] - (target == own[:, None])
    last = np.take_along_axis(length, (features.cumsum(axis=1) < k).sum(axis=1, keepdims=True), axis=1)
    nearer = length < last - sites.slack(last)
    tied = ~nearer & (length <= last + sites.slack(last))
    share = (k - (features * nearer).sum(axis=1, keepdims=True)) / (features * tied).sum(axis=1, keepdims=True)
    may_have_more_ties = tied[:, -1] & (width < len(sites))
    kept = (nearer | tied) & (features > 0) & ~may_have_more_ties[:, None]
    block = _Block(kept.sum(axis=1), target[kept], length[kept], np.where(nearer, 1, share)[kept] / k)
    if not may_have_more_ties.any():
        return block

    again = np.flatnonzero(may_have_more_ties)
    wider = _nearest_block(sites, points[again], own[again], k, 2 * width)
    places = np.repeat(run_starts(block.per_row)[again], wider.per_row)
    block.per_row[again] = wider.per_row
    return _Block(block.per_row, *(np.insert(old, places, new) for old, new in zip(block[1:], wider[1:])))


def _assemble(sites: Sites, blocks: Iterable[_Block], rows: int, expected_links: int) -> Weights:
    """Lay the blocks end to end as they arrive, so that the links are never held twice."""
    # Room for ties costs nothing until it is used, whereas growing touches all of it.
    target, length, weight = (np.empty(int(_ROOM * expected_links), dtype=kind) for kind in (np.int32, float, float))
    per_row, filled, evenly_weighted = [], 0, []
    for block in blocks:
        links = slice(filled, filled + block.target.size)
        check_links(links.stop, "Use fewer neighbours.")
        for column in (target, length, weight) if links.stop > len(target) else ():
            column.resize(int(_ROOM * links.stop), refcheck=False)
        target[links].reshape(block.target.shape)[:] = block.target
        length[links].reshape(block.target.shape)[:] = block.length
        if block.weight.ndim:
            weight[links] = block.weight
        else:
            evenly_weighted.append((links, block.weight))
        per_row.append(block.per_row)
        filled = links.stop
    if len(evenly_weighted) == len(per_row):
        weight = np.broadcast_to(evenly_weighted[0][1], filled)
    else:
        in_threads(lambda even: weight[even[0]].fill(even[1]), evenly_weighted)
    starts = run_starts(np.concatenate(per_row)).astype(np.int32)
    site = np.concatenate([sites.of_feature, np.arange(len(sites), rows)])
    matrix = sparse.csr_array((weight[:filled], target[:filled], starts), shape=(rows, rows))
    return Weights(matrix, site, length[:filled])
