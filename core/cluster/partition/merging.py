"""Ward's merging of neighbours, many pairs at a time, so that the work grows in step with the graph."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...base.arrays import Flags, Floats, Ints
from ...base.progress import Progress
from .bounds import Bounds
from .graph import Graph, lifted, squared_gaps

# Added to a logarithmic cost, this outweighs any difference in values.
TIER = 1000.0
# The share of the nodes that may propose a merge in one round. Less is slower and nearer to one pair at a time.
PROPOSING = 0.5
# A node this many times heavier than its neighbours hardly changes by absorbing one, so it may take many a round.
HUB = 4


@dataclass(frozen=True)
class Level:
    """A graph, and for each of its nodes the node that holds it in the next coarser graph."""

    graph: Graph
    parents: Ints


def merge(
    graph: Graph,
    n_nodes: int,
    bounds: Bounds,
    rng: np.random.Generator,
    progress: Progress,
    *,
    within: Ints | None = None,
    jitter: float = 0.0,
) -> tuple[list[Level], Graph]:
    """Merge down to `n_nodes`, returning the graphs on the way, each about half the last, and the final graph.

    With `within`, only nodes of one label merge. `jitter` is the spread of random factors on the costs.
    """
    levels: list[Level] = []
    n_start = len(graph)
    # A component may hold more nodes than it may hold regions, until the nodes are the regions.
    most = bounds.most if within is None and n_nodes <= bounds.most.sum() else np.bincount(graph.components)
    while len(graph) > n_nodes:
        progress(1 - len(graph) / n_start)
        quota = _Quota(graph, n_nodes, bounds.fewest, most)
        costs = _link_costs(graph, bounds, rng, jitter)
        costs[~quota.open_components()[graph.components[graph.sources]]] = np.inf
        if within is not None:
            costs[within[graph.sources] != within[graph.targets]] = np.inf
        parents = _merge_round(graph, costs, quota, bounds.high, (len(graph) - n_nodes + 1) // 2)
        if levels and 2 * len(graph) > len(levels[-1].graph):
            levels[-1] = Level(levels[-1].graph, parents[levels[-1].parents])
        else:
            levels.append(Level(graph, parents))
        progress(1 - len(graph) / n_start)
        graph = graph.contracted(parents)
        within = None if within is None else lifted(within, parents)
    return levels, graph


class _Quota:
    """Shares out the merges so that each component ends with a number of nodes that its size allows."""

    def __init__(self, graph: Graph, n_nodes: int, fewest: Ints, most: Ints) -> None:
        nodes = np.bincount(graph.components)
        self.possible: list[int] = (nodes - fewest).tolist()
        self.required: list[int] = np.maximum(nodes - most, 0).tolist()
        self.optional = len(graph) - n_nodes - sum(self.required)

    def open_components(self) -> Flags:
        return np.array(self.possible if self.optional > 0 else self.required) > 0

    def take(self, component: int) -> bool:
        if self.required[component]:
            self.required[component] -= 1
        elif self.optional > 0 and self.possible[component]:
            self.optional -= 1
        else:
            return False
        self.possible[component] -= 1
        return True


def _link_costs(graph: Graph, bounds: Bounds, rng: np.random.Generator, jitter: float) -> Floats:
    """The logarithm of the rise in WCSS. Nodes below the minimum go first, and merges above the maximum last."""
    left, right = graph.counts[graph.sources], graph.counts[graph.targets]
    rises = left * right / (left + right) * squared_gaps(graph.means, graph.sources, graph.means, graph.targets)
    # Among equal values the lightest pair wins, so that they grow evenly.
    costs: Floats = np.log(rises + 1e-14 * (left + right))
    if bounds.binding:
        own = graph.sizes[graph.sources]
        joint = own + graph.sizes[graph.targets]
        costs[own < bounds.low] -= TIER
        over = joint > bounds.high
        costs[over] = 2 * TIER + 4 * np.log(joint[over] / bounds.high)
    costs += (jitter + 1e-6) * rng.random(len(costs))
    return costs


def _merge_round(graph: Graph, costs: Floats, quota: _Quota, high: float, most_merges: int) -> Ints:
    """Let the nodes with the cheapest links join those neighbours, and number the groups that result."""
    linked = np.flatnonzero(np.diff(graph.link_starts))
    cheapest = np.full(len(graph), np.inf)
    cheapest[linked] = np.minimum.reduceat(costs, graph.link_starts[linked])
    overfilling = cheapest.min() > TIER
    links = np.flatnonzero((costs == cheapest[graph.sources]) & (costs < (np.inf if overfilling else TIER)))
    links = links[np.argsort(costs[links], kind="stable")[: min(int(PROPOSING * len(links)) + 1, most_merges)]]

    counts, sizes = graph.counts.tolist(), graph.sizes.tolist()
    joined: dict[int, int] = {}
    grown: set[int] = set()
    nodes, hosts = graph.sources[links], graph.targets[links]
    for node, host, component in zip(nodes.tolist(), hosts.tolist(), graph.components[nodes].tolist()):
        if node in joined or node in grown or host in joined:
            continue
        if host in grown and (counts[host] < HUB * counts[node] or (sizes[host] + sizes[node] > high) != overfilling):
            continue
        if quota.take(component):
            joined[node] = host
            grown.add(host)
            counts[host] += counts[node]
            sizes[host] += sizes[node]
    stays = np.ones(len(graph), dtype=bool)
    stays[list(joined)] = False
    parents = np.cumsum(stays, dtype=np.int64) - 1
    parents[list(joined)] = parents[list(joined.values())]
    return parents
