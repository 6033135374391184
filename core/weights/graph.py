"""Spatial weights: who is whose neighbour, and how much each counts."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ..base.arrays import BLOCK_CELLS, Array, Flags, Floats, Ints, content_order
from ..base.errors import InputError, counted
from ..base.libraries import require
from ..base.limits import check_links
from ..base.progress import in_threads, slices
from .spec import Neighbours

if TYPE_CHECKING:
    from libpysal.graph import Graph

BLOCK_LINKS = 200_000  # for one thread at a time
TALL_STACK = 16  # more features than this at one site are too many to handle pair by pair
STACK_REMEDY = "Many features share one spot. Merge or remove the duplicates, or use fewer neighbours."


@dataclass(frozen=True)
class Weights:
    """Row-standardised weights, held between sites so that coincident features are not listed pair by pair.

    `matrix[a, b]` is the weight that a feature at site a gives to each feature at site b, itself left out.
    `lengths` lines up with `matrix.data`: each link's metres, or its value in a weights file. Where all the
    weights are equal, `matrix.data` may be one number repeated, which takes no memory and cannot be written to.
    """

    matrix: sparse.csr_array
    site: Ints
    lengths: Floats | None = None
    rule: Neighbours | None = None
    notes: tuple[str, ...] = ()
    ids: Array | None = None

    @classmethod
    def from_links(cls, site: Ints, source: Array, target: Array, *, site_count: int | None = None) -> Weights:
        """Equal weights on these links between sites; repeats count once."""
        count = site_count or len(site)
        matrix = sparse.csr_array((np.ones(len(source)), (source, target)), shape=(count, count))
        return cls(matrix, site).reweighted(np.ones(matrix.nnz))

    @classmethod
    def from_matrix(cls, weights: object) -> Weights:
        """From a scipy sparse matrix, or a libpysal `Graph` or `W`, with rows in the order of the features."""
        matrix = sparse.csr_array(getattr(weights, "sparse", weights), dtype=float)
        if matrix.shape[0] != matrix.shape[1] or not (matrix.data >= 0).all():
            raise InputError("Weights must be a square matrix without negative or missing values.")
        matrix = sparse.csr_array(sparse.triu(matrix, 1) + sparse.tril(matrix, -1))
        return cls(matrix, np.arange(matrix.shape[0])).reweighted(matrix.data)

    def __len__(self) -> int:
        return len(self.site)

    def __str__(self) -> str:
        return str(self.rule or "the given neighbours")

    @cached_property
    def counts(self) -> Ints:
        """The number of features at each site."""
        return np.bincount(self.site, minlength=self.matrix.shape[0])

    @property
    def has_stacks(self) -> bool:
        return bool(self.matrix.shape[0] < len(self.site))

    @cached_property
    def mate_weight(self) -> Floats:
        """The weight that each feature gives to each other feature at its own site."""
        return np.asarray(self.matrix.diagonal()[self.site]) if self.has_stacks else np.zeros(len(self))

    def share_at_own_spot(self) -> float:
        """The share of all the weight that goes to features at the very place of the one that gives it."""
        return float(self.mate_weight @ (self.counts[self.site] - 1)) / len(self) if self.has_stacks else 0

    @cached_property
    def is_island(self) -> Flags:
        return np.asarray((np.diff(self.matrix.indptr) == 0)[self.site])

    @cached_property
    def neighbour_counts(self) -> Ints:
        return np.asarray(self.site_sums(self.reached())[self.site], dtype=np.int64)

    @property
    def warnings(self) -> tuple[str, ...]:
        islands = int(self.is_island.sum())
        if not islands:
            return self.notes
        return (*self.notes, f"{counted(islands, 'island')} (features with no neighbours) found.")

    def for_links(self, by_site: Array) -> Array:
        """Each site's value, repeated for each of its links."""
        return np.repeat(by_site, np.diff(self.matrix.indptr))

    def link_sources(self) -> Ints:
        return self.for_links(np.arange(self.matrix.shape[0], dtype=np.int32))

    def reached(self) -> Array:
        """The number of features that each link leads to."""
        counts = self.counts.astype(np.int32)[self.matrix.indices] if self.has_stacks else np.int32(1)
        return np.asarray(counts - (self.matrix.indices == self.link_sources()))

    def site_sums(self, by_link: Array) -> Floats:
        return self.site_reduce(np.add, by_link)

    def site_means(self, on_links: Callable[[slice], Floats]) -> Floats:
        """The weighted mean of a value on each site's links; 0 for islands.

        `on_links` gives the values for a run of links, so that they are never all held at once.
        """
        counts = self.counts.astype(float)

        def means(rows: sparse.csr_array, first: int) -> Floats:
            return np.asarray(rows @ counts - (rows.diagonal(first) if self.has_stacks else 0))

        return self._in_blocks(means, lambda links: on_links(links) * self.matrix.data[links])

    def _in_blocks(
        self, work: Callable[[sparse.csr_array, int], Floats], data: Callable[[slice], Floats], *columns: int
    ) -> Floats:
        """A row for each site: what `work` makes of each run of the matrix's rows, with this data, and its start."""
        matrix, count = self.matrix, self.matrix.shape[0]
        result = np.empty((count, *columns))

        def block(sites: slice) -> None:
            starts = matrix.indptr[sites.start : sites.stop + 1]
            links = slice(starts[0], starts[-1])
            parts = data(links), matrix.indices[links], starts - starts[0]
            result[sites] = work(sparse.csr_array(parts, shape=(len(starts) - 1, count)), sites.start)

        in_threads(block, list(slices(count, 1 + BLOCK_LINKS * count // (matrix.nnz + 1))))
        return result

    def site_reduce(self, operation: np.ufunc, by_link: Array) -> Floats:
        """Sum, or take the largest or smallest of, each site's links; 0 for a site with none."""
        linked = np.diff(self.matrix.indptr) > 0
        result = np.zeros(len(linked))
        result[linked] = operation.reduceat(by_link, self.matrix.indptr[:-1][linked])
        return result

    def with_data(self, by_link: Array) -> sparse.csr_array:
        """A site matrix with the same links and other values."""
        return sparse.csr_array((by_link, self.matrix.indices, self.matrix.indptr), shape=self.matrix.shape)

    def reweighted(self, by_link: Floats) -> Weights:
        """The same links with these weights, row-standardised."""
        totals = self.site_sums(by_link * self.reached())
        return replace(self, matrix=self.with_data(by_link / self.for_links(np.where(totals > 0, totals, 1))))

    def keeping(self, links: Flags) -> Weights:
        """Only the marked links, row-standardised again."""
        starts = np.concatenate([[0], np.cumsum(links)])[self.matrix.indptr]
        matrix = sparse.csr_array((self.matrix.data[links], self.matrix.indices[links], starts), self.matrix.shape)
        lengths = None if self.lengths is None else self.lengths[links]
        return replace(self, matrix=matrix, lengths=lengths).reweighted(matrix.data)

    def among(self, features: Flags) -> Weights:
        """The weights between the marked features alone."""
        if features.all():
            return self
        sites, site = np.unique(self.site[features], return_inverse=True)
        subset = Weights(sparse.csr_array(self.matrix[sites][:, sites]), site, rule=self.rule)
        return subset.keeping(subset.reached() > 0)

    def members(self, columns: Array | None = None) -> sparse.csr_array:
        """A site by feature matrix of who is where; `columns` renumbers or groups the features."""
        columns = np.arange(len(self)) if columns is None else columns
        shape = (self.matrix.shape[0], int(columns.max()) + 1)
        return sparse.csr_array((np.ones(len(self)), (self.site, columns)), shape=shape)

    def lag(self, values: Floats) -> Floats:
        """The neighbours' weighted mean of each column; NaN for islands."""
        columns = values.reshape(len(self), -1)
        if self.has_stacks:
            totals = self.members() @ columns
        else:
            totals = np.empty(columns.shape)
            totals[self.site] = columns
        by_site = self._in_blocks(lambda rows, _: rows @ totals, self.matrix.data.__getitem__, totals.shape[1])
        lag = np.empty_like(columns, dtype=float)

        def hand_out(rows: slice) -> None:
            lag[rows] = by_site.take(self.site[rows], axis=0)

        in_threads(hand_out, list(slices(len(self), 1 + BLOCK_CELLS // (1 + columns.shape[1]))))
        if self.has_stacks:
            lag -= self.mate_weight[:, None] * columns
        lag[self.is_island] = np.nan
        return np.asarray(lag.reshape(values.shape))

    def content_order(self, values: Floats) -> Ints:
        """A shuffle that follows the features' values, and their neighbours' where those are equal."""
        around = np.nan_to_num(self.lag(values))
        return content_order(values, around, np.nan_to_num(self.lag(around)))

    def listed_links(self) -> sparse.csr_array:
        """The n by n matrix with every link between features, holding its place among the links between sites."""
        check_links(float(self.neighbour_counts.sum()), STACK_REMEDY)
        numbered = self.with_data(np.arange(1.0, self.matrix.nnz + 1))
        listed = sparse.csr_array((numbered @ self.members())[self.site])
        if self.has_stacks:
            listed.data[listed.indices == np.repeat(np.arange(len(self)), np.diff(listed.indptr))] = 0
            listed.eliminate_zeros()
        listed.sort_indices()
        listed.data = listed.data.astype(np.intp) - 1
        return listed

    def to_sparse(self) -> sparse.csr_array:
        """The n by n matrix of weights, with every link listed."""
        listed = self.listed_links()
        listed.data = self.matrix.data[listed.data]
        return listed

    def to_libpysal(self) -> Graph:
        """A row-standardised libpysal `Graph`, indexed by the locations' ids or else by row. Islands are isolates."""
        graph = require("libpysal.graph", "handing weights to it")
        ids = None if self.ids is None else self.ids.tolist()
        if ids is not None and len(set(ids)) < len(ids):
            raise InputError("A libpysal Graph needs an id for each feature, and some are repeated. Give unique ids.")
        return graph.Graph.from_sparse(self.to_sparse(), ids).transform("r")

    def component_count(self) -> int:
        """The number of groups with no link between them; each island is one."""
        count, group = connected_components(self.matrix, directed=False)
        unlinked_stack = (np.bincount(group)[group] == 1) & (np.diff(self.matrix.indptr) == 0)
        return int(count + (self.counts[unlinked_stack] - 1).sum())
