"""Bringing regions within their size bounds by handing nodes across borders.

Each bound of each region has a price, and a move is made if it lowers the priced total of the violations. A bound
that stays broken grows dearer, until it pays to break a neighbour's instead. A surplus thus travels through full
regions to one with room, and a large node can be traded for several small ones.
"""

from __future__ import annotations

import heapq
from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np

from ...base.progress import Progress
from .bounds import Bounds
from .regions import Regions

# The links followed to learn what must move along with a node.
REACH = 2000

Move = tuple[float, float, int, int]  # rise in WCSS per size, a random tie-breaker, node, destination


def balance(regions: Regions, bounds: Bounds, effort: int, rng: np.random.Generator, progress: Progress) -> None:
    """Move nodes until every region is within bounds, or about `effort` nodes have been looked at."""
    queue = deque(np.flatnonzero(bounds.violations(np.array(regions.sizes))).tolist())
    if not queue:
        return
    market = _Market(regions, bounds, rng, progress)
    queued = set(queue)
    while queue and market.work < effort:
        region = queue.popleft()
        queued.remove(region)
        for changed in market.relieve(region):
            if changed not in queued and market.penalty(changed):
                queued.add(changed)
                queue.append(changed)


class _Market:
    def __init__(self, regions: Regions, bounds: Bounds, rng: np.random.Generator, progress: Progress) -> None:
        self.regions, self.low, self.high = regions, bounds.low, bounds.high
        self.rng, self.progress = rng.random, progress
        self.shortfall_prices = [1.0] * len(regions.sizes)
        self.surplus_prices = [1.0] * len(regions.sizes)
        self.members: list[set[int]] = [set() for _ in regions.sizes]
        for node, region in enumerate(regions.labels):
            self.members[region].add(node)
        self.work = 0

    def penalty(self, region: int, change: float = 0.0) -> float:
        """The priced violation of a region if its size changed by this much."""
        size = self.regions.sizes[region] + change
        if size < self.low:
            return (self.low - size) * self.shortfall_prices[region]
        return (size - self.high) * self.surplus_prices[region] if size > self.high else 0.0

    def relieve(self, region: int) -> list[int]:
        """Shrink or grow a region by the moves that cost least fit, and return the regions affected."""
        regions = self.regions
        affected = [region]
        if not self.penalty(region):
            return affected
        shrinking = regions.sizes[region] > self.high
        moves = sorted(self._moves(region, self.members[region], shrinking))
        while moves and (regions.sizes[region] > self.high if shrinking else regions.sizes[region] < self.low):
            *_, node, destination = heapq.heappop(moves)
            origin = regions.labels[node]
            if (origin == region) != shrinking or not (moved := self._move_if_cheaper(node, destination)):
                continue
            affected.append(destination if shrinking else origin)
            if shrinking:
                moved = [
                    other for each in moved for other in regions.neighbours[each] if regions.labels[other] == region
                ]
            for move in self._moves(region, moved, shrinking):
                heapq.heappush(moves, move)
        if self.penalty(region):
            prices = self.surplus_prices if regions.sizes[region] > self.high else self.shortfall_prices
            prices[region] += 0.5 + self.rng()
        return affected

    def _moves(self, region: int, members: Iterable[int], shrinking: bool) -> Iterator[Move]:
        """The moves out of, or into, the region along the border of these members."""
        regions, labels = self.regions, self.regions.labels
        seen = set()
        for member in members:
            self._count_work()
            for other in regions.neighbours[member]:
                if labels[other] == region:
                    continue
                node, destination = (member, labels[other]) if shrinking else (other, region)
                if (node, destination) in seen:
                    continue
                seen.add((node, destination))
                size = regions.node_sizes[node]
                if self._pays(labels[node], destination, size):
                    rise = regions.rise(regions.node_counts[node], regions.node_means[node], labels[node], destination)
                    yield rise / size if size else 0.0, self.rng(), node, destination

    def _pays(self, origin: int, destination: int, size: float) -> bool:
        # A node of no size may move too, or a row of them would wall a region in.
        before = self.penalty(origin) + self.penalty(destination)
        return not size or self.penalty(origin, -size) + self.penalty(destination, size) < before

    def _move_if_cheaper(self, node: int, destination: int) -> list[int]:
        regions = self.regions
        origin = regions.labels[node]
        self._count_work()
        if not self._pays(origin, destination, regions.node_sizes[node]) or len(self.members[origin]) == 1:
            return []
        if all(regions.labels[other] != destination for other in regions.neighbours[node]):
            return []
        piece = regions.piece(node, REACH)
        if piece is None or not self._pays(origin, destination, piece.size):
            return []
        regions.move(piece, destination)
        self.members[origin].difference_update(piece.nodes)
        self.members[destination].update(piece.nodes)
        return piece.nodes

    def _count_work(self) -> None:
        self.work += 1
        if self.work % 256 == 0:
            self.progress(0.0)
