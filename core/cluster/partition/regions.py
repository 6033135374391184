"""Regions that change one move at a time and stay connected. Plain lists, which beat numpy on single items."""

from __future__ import annotations

from collections.abc import Sequence
from math import dist
from typing import NamedTuple

import numpy as np

from ...base.arrays import Ints
from .graph import Graph


class Piece(NamedTuple):
    """Connected nodes that move together."""

    nodes: list[int]
    features: float
    mean: Sequence[float]
    size: float


class _Neighbours(dict[int, list[int]]):
    """Each node's neighbours, listed on first use, since most nodes are far from any border."""

    def __init__(self, graph: Graph) -> None:
        self._starts: list[int] = graph.link_starts.tolist()
        self._targets = graph.targets

    def __missing__(self, node: int) -> list[int]:
        found: list[int] = self._targets[self._starts[node] : self._starts[node + 1]].tolist()
        self[node] = found
        return found


class Regions:
    """The region of each node of a graph, with each region's number of features, mean and size."""

    def __init__(self, graph: Graph, labels: Ints) -> None:
        self.graph = graph
        self.neighbours = _Neighbours(graph)
        self.labels: list[int] = labels.tolist()
        self.node_counts: list[float] = graph.counts.tolist()
        self.node_means: list[tuple[float, ...]] = list(zip(*graph.means.T.tolist()))
        self.node_sizes: list[float] = graph.sizes.tolist()
        counts, means, sizes = graph.totals(labels)
        self.counts: list[float] = counts.tolist()
        self.means: list[tuple[float, ...]] = list(zip(*means.T.tolist()))
        self.sizes: list[float] = sizes.tolist()

    def label_array(self) -> Ints:
        """The region of each node."""
        return np.array(self.labels, dtype=np.int64)

    def rise(self, count: float, mean: Sequence[float], origin: int, destination: int) -> float:
        """The rise in WCSS if `count` features with this mean change region; infinite if none would remain."""
        leaving, joining = self.counts[origin], self.counts[destination]
        if count >= leaving:
            return np.inf
        added = joining / (joining + count) * dist(mean, self.means[destination]) ** 2
        return count * (added - leaving / (leaving - count) * dist(mean, self.means[origin]) ** 2)

    def piece(self, node: int, reach: int) -> Piece | None:
        """The node with whatever its leaving would cut off, or None if following `reach` links does not tell."""
        branches = self._branches(node, reach)
        if branches is None:
            return None
        if not branches:
            return Piece([node], self.node_counts[node], self.node_means[node], self.node_sizes[node])
        nodes = [node, *branches]
        counts = self.graph.counts.take(nodes)
        count = float(counts.sum())
        mean = counts @ self.graph.means.take(nodes, axis=0) / count
        return Piece(nodes, count, mean.tolist(), sum(self.node_sizes[each] for each in nodes))

    def move(self, piece: Piece, destination: int) -> None:
        """Hand a piece to a region that it touches."""
        for region, sign in (self.labels[piece.nodes[0]], -1), (destination, 1):
            self.counts[region] += sign * piece.features
            self.sizes[region] += sign * piece.size
            pull = sign * piece.features / self.counts[region]
            self.means[region] = tuple([old + pull * (new - old) for old, new in zip(self.means[region], piece.mean)])
        for node in piece.nodes:
            self.labels[node] = destination

    def _branches(self, node: int, reach: int) -> list[int] | None:
        """Search outwards from all the node's neighbours in its region at once, until one search is left.

        Searches that meet become one. A search that runs out of nodes has found a branch that hangs on the node.
        """
        labels, neighbours = self.labels, self.neighbours
        region = labels[node]
        queue = [other for other in neighbours[node] if labels[other] == region]
        running = len(queue)
        if running <= 1:
            return []
        finder = {other: search for search, other in enumerate(queue)}
        leader = list(range(running))
        waiting = [1] * running
        reach += 4 * running
        for current in queue:
            search = leader[finder[current]]
            for other in neighbours[current]:
                if labels[other] != region or other == node:
                    continue
                if other not in finder:
                    finder[other] = search
                    waiting[search] += 1
                    queue.append(other)
                elif (met := leader[finder[other]]) != search:
                    leader = [search if each == met else each for each in leader]
                    waiting[search] += waiting[met]
                    running -= 1
                    if running == 1:
                        break
            else:
                waiting[search] -= 1
                running -= not waiting[search]
            if running == 1:
                return [other for other in queue if not waiting[leader[finder[other]]]]
            reach -= len(neighbours[current])
            if reach < 0:
                break
        return None
