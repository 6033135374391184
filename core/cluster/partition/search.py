"""The search for a given number of regions: merge, refine on the way back down, and try again from the best."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from ...base.arrays import Ints
from ...base.progress import Progress, steps
from .balancing import balance
from .borders import improve_borders
from .bounds import Bounds
from .graph import Graph
from .merging import Level, merge
from .regions import Regions

# Later tries multiply each merging cost by a random factor between 1 and e to this power, so that they differ.
JITTER = 1.0
# How often, on average, a node may be looked at before balancing is given up.
EFFORT = 30


@dataclass(frozen=True, order=True)
class Solution:
    """Connected regions. Of two, the lesser breaks the bounds less or, failing that, fits better."""

    violation: float
    wcss: float
    labels: Ints = field(compare=False)


@dataclass(frozen=True)
class Search:
    """A graph to be cut into a number of regions that its bounds do not rule out."""

    graph: Graph
    n_regions: int
    bounds: Bounds
    rng: np.random.Generator

    def best_of(self, tries: int, progress: Progress, start: Solution | None = None) -> Solution:
        """The best that this many tries reach, from `start` or from nothing."""
        shares = steps(progress, *[1] * tries)
        best = start or self.fresh(0.0, shares[0])
        for number in range(0 if start else 1, tries):
            step = shares[number]
            if number == tries - 1:
                # The last try risks nothing, so it gains even where the others could not get back within bounds.
                attempt = self.recut(best.labels, 0, step, loosely=False)
            elif number % 4 == 3:
                attempt = self.fresh(JITTER, step)
            else:
                extra = int(self.rng.integers(1, 4 + self.n_regions // 4))
                attempt = self.recut(best.labels, extra, step, loosely=True)
            best = min(best, attempt)
        return best

    def within_bounds(self, best: Solution, tries: int, progress: Progress) -> Solution:
        """Look for any regions that meet the bounds. Ignoring the values gives plump shapes that trade easily."""
        blind = replace(self, graph=replace(self.graph, means=np.zeros((len(self.graph), 1))))
        latest = best
        for number in range(tries):
            if not best.violation:
                break
            if number % 4 == 1:
                latest = blind.fresh(JITTER, progress)
            else:
                broken = np.count_nonzero(self.bounds.violations(self.graph.totals(latest.labels)[2]))
                latest = blind.recut(latest.labels, int(self.rng.integers(broken + 1)), progress, loosely=False)
            best = min(best, self.judged(latest.labels))
        return best

    def fresh(self, jitter: float, progress: Progress) -> Solution:
        """Merge all the way, then refine."""
        merging, refining = steps(progress, 2, 3)
        levels, _ = merge(self.graph, self.n_regions, self.bounds, self.rng, merging, jitter=jitter)
        return self.refined(levels, np.arange(self.n_regions), refining)

    def recut(self, labels: Ints, extra: int, progress: Progress, *, loosely: bool) -> Solution:
        """Regroup the nodes inside each region, leaving `extra` pieces that may join any neighbour, then refine."""
        n_pieces = min(self.n_regions + extra, len(self.graph))
        merging, joining, refining = steps(progress, 2, 0, 3)
        inner, pieces = merge(self.graph, n_pieces, self.bounds, self.rng, merging, within=labels, jitter=JITTER)
        outer, _ = merge(pieces, self.n_regions, self.bounds, self.rng, joining, jitter=JITTER)
        return self.refined(inner + outer, np.arange(self.n_regions), refining, loosely=loosely)

    def refined(self, levels: list[Level], labels: Ints, progress: Progress, *, loosely: bool = True) -> Solution:
        """Carry the labels of the coarsest graph down the levels, moving ever smaller nodes across the borders.

        `loosely` widens tight bounds until the end, since they would otherwise forbid every move.
        """
        *on_levels, tightening = steps(progress, *(len(level.graph) for level in reversed(levels)), len(self.graph) / 5)
        for level, step in zip(reversed(levels), on_levels):
            regions = Regions(level.graph, labels[level.parents])
            roomy = self.bounds.with_room(level.graph, self.n_regions)
            balance(regions, roomy, 3 * len(level.graph) + 100, self.rng, step)
            improve_borders(regions, roomy if loosely else self.bounds, step)
            labels = regions.label_array()
        if self.bounds.binding:
            regions = Regions(self.graph, labels)
            balance(regions, self.bounds, EFFORT * len(self.graph) + 500, self.rng, tightening)
            improve_borders(regions, self.bounds, tightening)
            labels = regions.label_array()
        return self.judged(labels)

    def judged(self, labels: Ints) -> Solution:
        """The labels with their score."""
        violation = self.bounds.violations(self.graph.totals(labels)[2]).sum()
        return Solution(float(violation), self.graph.wcss(labels), labels)
