"""Lowering the WCSS by handing nodes across borders."""

from __future__ import annotations

from collections import deque

import numpy as np

from ...base.progress import Progress
from .bounds import Bounds
from .graph import distinct_pairs, squared_gaps
from .regions import Regions

# Gains below this are rounding error; the values have a mean square of 1.
LEAST_GAIN = 1e-9
# The links followed to learn whether a region stays whole without a node.
REACH = 300
SWEEPS = 3
# Caps a sweep, in visits per node, so that a slowly creeping border cannot make it quadratic.
VISITS = 2


def improve_borders(regions: Regions, bounds: Bounds, progress: Progress) -> None:
    """Make the moves that lower the WCSS and take no region out of bounds."""
    for sweep in range(SWEEPS):
        progress(sweep / SWEEPS)
        queue = deque(_misplaced(regions))
        queued = set(queue)
        moves = 0
        for visit in range(VISITS * len(regions.graph)):
            if not queue:
                break
            if visit % 128 == 127:
                progress(sweep / SWEEPS)
            node = queue.popleft()
            queued.remove(node)
            for moved in _move_if_better(regions, node, bounds):
                moves += 1
                for other in regions.neighbours[moved]:
                    if other not in queued and regions.labels[other] != regions.labels[moved]:
                        queued.add(other)
                        queue.append(other)
        if moves <= len(regions.graph) // 200:
            break


def _misplaced(regions: Regions) -> list[int]:
    """The nodes that would fit a neighbouring region better than their own, those that gain most first."""
    graph, labels = regions.graph, regions.label_array()
    counts, means = np.array(regions.counts), np.array(regions.means)
    across = labels[graph.sources] != labels[graph.targets]
    nodes, destinations = distinct_pairs(graph.sources[across], labels[graph.targets[across]], len(counts))
    moving, leaving, joining = graph.counts[nodes], counts[labels[nodes]], counts[destinations]
    added = joining / (joining + moving) * squared_gaps(graph.means, nodes, means, destinations)
    saved = leaving / np.maximum(leaving - moving, 1) * squared_gaps(graph.means, nodes, means, labels[nodes])
    gains = moving * (saved - added)
    order = np.argsort(-gains, kind="stable")[: np.count_nonzero(gains > LEAST_GAIN)]
    return list(dict.fromkeys(nodes[order].tolist()))


def _move_if_better(regions: Regions, node: int, bounds: Bounds) -> list[int]:
    """Move the node to the neighbouring region that suits it best, and return the nodes that moved."""
    labels, sizes = regions.labels, regions.sizes
    origin, size = labels[node], regions.node_sizes[node]
    if size and sizes[origin] - size < bounds.low:
        return []
    least, destination = -LEAST_GAIN, origin
    for region in {labels[other] for other in regions.neighbours[node]}:
        if region != origin and sizes[region] + size <= bounds.high:
            rise = regions.rise(regions.node_counts[node], regions.node_means[node], origin, region)
            if rise < least:
                least, destination = rise, region
    piece = regions.piece(node, REACH) if destination != origin else None
    if piece is None:
        return []
    if len(piece.nodes) > 1 and (
        sizes[origin] - piece.size < bounds.low
        or sizes[destination] + piece.size > bounds.high
        or regions.rise(piece.features, piece.mean, origin, destination) > -LEAST_GAIN
    ):
        return []
    regions.move(piece, destination)
    return piece.nodes
