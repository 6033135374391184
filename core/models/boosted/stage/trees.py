"""Decision trees as plain arrays, and a quick way to add up their leaves.

A split that a row passes to the right rules out the leaves on its left. The row ends in the first leaf that is left.
With a bit for each leaf, that is one AND for each column, over all the trees at once.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ....base.arrays import Array, Floats, Ints
from ....base.progress import slices
from ....base.saved import Json, Saved, expect

MOST_LEAVES = 64
MOST_TREES = 1_000
_CELLS_AT_ONCE = 100_000


class Sorted:
    """Rows of inputs, each column sorted once. Finding a few thresholds in it is quicker than each value among them."""

    def __init__(self, inputs: Floats) -> None:
        self.count, self._orders = len(inputs), np.argsort(inputs.T, axis=1)
        self._values = np.take_along_axis(inputs.T, self._orders, axis=1).astype(float)

    def bins(self, column: int, thresholds: Floats) -> Ints:
        """How many of the thresholds each row is above."""
        edges, found = np.zeros(len(thresholds) + 2, dtype=np.intp), np.empty(self.count, dtype=np.intp)
        edges[1:-1], edges[-1] = self._values[column].searchsorted(thresholds, "right"), self.count
        found[self._orders[column]] = np.arange(len(thresholds) + 1).repeat(edges[1:] - edges[:-1])
        return found


@dataclass(frozen=True)
class Trees:
    """The nodes of all the trees in preorder: a split, all on its left, then all on its right. So none can loop.

    `columns` has each node's column, or -1 for a leaf. `thresholds` has an entry for each split, above which a row goes
    right, and `values` a row for each leaf.
    """

    columns: Ints
    thresholds: Floats
    values: Floats

    @classmethod
    def of_boosting(cls, predictors: Sequence[Any]) -> Trees:
        """From the trees of one output of scikit-learn's histogram boosting."""
        if not predictors:
            return cls(np.zeros(0, dtype=np.intp), np.zeros(0), np.zeros((0, 1)))
        nodes = np.concatenate([tree.nodes for tree in predictors])
        is_leaf = nodes["is_leaf"].astype(bool)
        columns = np.where(is_leaf, -1, nodes["feature_idx"].astype(np.intp))
        return cls(columns, nodes["num_threshold"][~is_leaf], nodes["value"][is_leaf, None])

    @classmethod
    def of_forest(cls, trees: Sequence[Any]) -> Trees:
        """From the `tree_` of each of scikit-learn's regression trees, whose mean these give."""
        orders = [_preorder(tree.children_left.tolist(), tree.children_right.tolist()) for tree in trees]
        columns, thresholds, values = (
            np.concatenate([getattr(tree, name)[order] for tree, order in zip(trees, orders)])
            for name in ("feature", "threshold", "value")
        )
        return cls(np.maximum(columns, -1), thresholds[columns >= 0], values[columns < 0, :, 0] / len(trees))

    def sums(self, inputs: Sorted) -> Floats:
        """For each row, the sum of its leaves' values."""
        (first_leaves, everything, tables), total = self._tables, np.zeros((inputs.count, self.values.shape[1]))
        if not len(first_leaves):
            return total
        bins = [inputs.bins(column, thresholds) for column, thresholds, _ in tables]
        for rows in slices(inputs.count, 1 + _CELLS_AT_ONCE // len(first_leaves)):
            left = np.full((rows.stop - rows.start, len(first_leaves)), everything)
            for (_, _, masks), place in zip(tables, bins):
                left &= masks.take(place[rows], axis=0)
            # The lowest bit alone is a power of two, whose exponent a float holds.
            leaves = ((left & -left).astype(np.float32).view(np.int32) >> 23) + first_leaves
            for output, values in zip(total.T, self._by_output):
                output[rows] = values.take(leaves).sum(axis=1)
        return total

    @property
    def cells(self) -> int:
        """At most so many masks are held."""
        return (len(self.values) - len(self.thresholds)) * len(self.thresholds)

    @cached_property
    def _by_output(self) -> Floats:
        return np.ascontiguousarray(self.values.T)

    @cached_property
    def _tables(self) -> tuple[Ints, Any, list[tuple[int, Floats, Array]]]:
        """Each tree's first leaf, less a float's bias; a full mask; and each column's thresholds with their masks."""
        is_leaf, (open_ends, ends) = self.columns < 0, _structure(self.columns)
        splits, leaves_to = np.flatnonzero(~is_leaf), np.cumsum(is_leaf)
        first_leaves = np.append(0, leaves_to[ends])
        kind = np.uint32 if np.diff(first_leaves).max(initial=0) <= 32 else np.uint64
        # A split's left side ends where the count of open ends first falls below its own.
        keys = np.sort(open_ends * len(is_leaf) + np.arange(len(is_leaf)))
        left_end = keys[np.searchsorted(keys, (open_ends[splits] - 1) * len(is_leaf) + splits)] % max(len(is_leaf), 1)
        tree = np.searchsorted(ends, splits)
        start, stop = ((leaves_to[at] - first_leaves[tree]).astype(kind) for at in (splits, left_end))
        kept, everything, tables = ~((kind(1) << stop) - (kind(1) << start)), ~kind(0), []
        for column in np.unique(self.columns[splits]).tolist():
            own = self.columns[splits] == column
            thresholds, place = np.unique(self.thresholds[own], return_inverse=True)
            masks = np.full((len(thresholds) + 1, len(ends)), everything)
            np.bitwise_and.at(masks, (place + 1, tree[own]), kept[own])
            tables.append((column, thresholds, np.bitwise_and.accumulate(masks)))
        return first_leaves[:-1] - 127, everything, tables

    def to_json(self) -> Json:
        return {
            "columns": self.columns.tolist(),
            "thresholds": self.thresholds.tolist(),
            "values": self.values.ravel().tolist(),
        }

    @classmethod
    def from_json(cls, saved: Saved, inputs: int, outputs: int) -> Trees:
        listed = saved.values("columns", int)
        expect(all(-1 <= column < inputs for column in listed), "columns")
        columns = np.array(listed, dtype=np.intp)
        ends, leaves = _structure(columns)[1], int((columns < 0).sum())
        sizes = np.diff(ends, prepend=-1)
        expect(sizes.sum() == len(columns) and (sizes < 2 * MOST_LEAVES).all() and len(ends) <= MOST_TREES, "columns")
        values = saved.numbers("values", leaves * outputs).reshape(leaves, outputs)
        expect((np.abs(values) < 1e30).all(), "values")
        return cls(columns, saved.numbers("thresholds", len(columns) - leaves), values)


def _structure(columns: Ints) -> tuple[Ints, Ints]:
    """The splits less the leaves up to each node, and each tree's last node: where that reaches a new low."""
    open_ends = np.cumsum(np.where(columns < 0, -1, 1))
    return open_ends, np.flatnonzero(np.diff(np.minimum.accumulate(np.append(0, open_ends))))


def _preorder(left: list[int], right: list[int]) -> list[int]:
    order, waiting = [], [0]
    while waiting:
        order.append(node := waiting.pop())
        if left[node] >= 0:
            waiting += right[node], left[node]
    return order
