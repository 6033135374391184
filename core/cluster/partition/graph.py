"""The neighbour graph, whose nodes are features or connected groups of them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ...base.arrays import Floats, Ints, run_starts


@dataclass(frozen=True)
class Graph:
    """Nodes and the links between them. Each link is held in both directions, sorted by its source."""

    counts: Floats  # features in each node
    means: Floats
    sizes: Floats
    components: Ints
    sources: Ints
    targets: Ints

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def link_starts(self) -> Ints:
        """Where each node's links start, and where the last node's end."""
        return run_starts(np.bincount(self.sources, minlength=len(self)))

    def totals(self, labels: Ints) -> tuple[Floats, Floats, Floats]:
        """The number of features, the mean and the size of each labelled group of nodes."""
        counts = np.bincount(labels, self.counts).astype(float)
        sums = np.column_stack([np.bincount(labels, self.counts * column) for column in self.means.T])
        return counts, sums / counts[:, None], np.bincount(labels, self.sizes).astype(float)

    def wcss(self, labels: Ints) -> float:
        """The sum of squares within the labelled groups, less what lies within single nodes."""
        return float(self.counts @ squared_lengths(self.means - self.totals(labels)[1][labels]))

    def contracted(self, labels: Ints) -> Graph:
        """The graph with one node for each labelled group."""
        counts, means, sizes = self.totals(labels)
        sources, targets = labels[self.sources], labels[self.targets]
        between = sources != targets
        links = distinct_pairs(sources[between], targets[between], len(counts))
        return Graph(counts, means, sizes, lifted(self.components, labels), *links)


def feature_graph(values: Floats, adjacency: sparse.sparray, sizes: Floats) -> Graph:
    """A node for each feature. Any stored entry of `adjacency` links its two features both ways."""
    stored = sparse.csr_matrix(adjacency)
    pattern = sparse.csr_matrix((np.ones(len(stored.indices), bool), stored.indices, stored.indptr), stored.shape)
    links = (pattern + pattern.T).tocsr()
    links.sum_duplicates()
    sources, targets = (ends.astype(np.int64) for ends in links.nonzero())
    components = connected_components(links, directed=False)[1]
    between = sources != targets
    return Graph(np.ones(len(values)), values, sizes, components, sources[between], targets[between])


def distinct_pairs(firsts: Ints, seconds: Ints, limit: int) -> tuple[Ints, Ints]:
    """The pairs, sorted and without repeats. The seconds are below `limit`."""
    keys = np.sort(firsts.astype(np.int64) * limit + seconds)
    keys = keys[np.diff(keys, prepend=-1) > 0]
    return keys // limit, keys % limit


def lifted(labels: Ints, parents: Ints) -> Ints:
    """The label of each parent, whose children all have the same one."""
    result = np.empty(parents.max() + 1, dtype=np.int64)
    result[parents] = labels
    return result


def squared_lengths(rows: Floats) -> Floats:
    """The squared length of each row."""
    lengths: Floats = np.einsum("ij,ij->i", rows, rows)
    return lengths


def squared_gaps(left: Floats, left_rows: Ints, right: Floats, right_rows: Ints) -> Floats:
    """The squared distance between each pair of rows, in batches that stay in the processor's cache."""
    gaps = np.empty(len(left_rows))
    for start in range(0, len(gaps), 8192):
        batch = slice(start, start + 8192)
        gaps[batch] = squared_lengths(left.take(left_rows[batch], axis=0) - right.take(right_rows[batch], axis=0))
    return gaps
