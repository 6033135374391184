"""A GeoPackage's spatial index, as SQLite stores it.

Packing the input's boxes into a new tree is several times quicker than letting GDAL index the features again.
The format is the one described at the top of SQLite's rtree.c.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ....core.base.arrays import Array, Ints
from ....core.data.sites import spatial_order

# In a leaf the key is a feature's, and above that a node's. A box is least x, greatest x, least y, greatest y.
_CELL = np.dtype([("key", ">i8"), ("box", ">f4", 4)])
_ROOT = 1


@dataclass(frozen=True)
class Tree:
    """The columns of an index's three tables."""

    node: tuple[Ints, Array]
    parent: tuple[Ints, Ints]
    rowid: tuple[Ints, Ints]


def cells_of(nodes: Sequence[bytes]) -> Array:
    table = np.frombuffer(b"".join(nodes), _node_type(len(nodes[0])))
    cells, counts = table["cells"], table["count"]
    is_used = np.arange(cells.shape[1]) < counts[:, None]
    return np.asarray(cells[is_used])


def rekeyed(cells: Array, old_keys: Ints, new_keys: Ints) -> Array:
    """The cells of the features with `old_keys`, which must rise, under their new ones."""
    cells = cells.take(np.argsort(cells["key"].astype(np.int64)))
    place = np.searchsorted(old_keys, cells["key"]).clip(max=len(old_keys) - 1)
    is_kept = old_keys[place] == cells["key"]
    cells = cells.compress(is_kept)
    cells["key"] = new_keys[place[is_kept]]
    return cells


def packed(cells: Array, node_bytes: int) -> Tree:
    """Near boxes share a node. There must be at least one."""
    kind = _node_type(node_bytes)
    room = kind["cells"].shape[0]
    cells = cells.take(spatial_order(np.nan_to_num(cells["box"][:, ::2]).astype(float)))
    levels: list[tuple[Ints, Array]] = []
    holders, first = [], _ROOT + 1
    while not levels or len(cells) > 1:
        starts = np.arange(0, len(cells), room)
        numbers = first + np.arange(len(starts)) if len(starts) > 1 else np.array([_ROOT])
        nodes = np.zeros(len(starts), kind)
        nodes["count"] = np.minimum(len(cells) - starts, room)
        nodes["depth"][numbers == _ROOT] = len(levels)
        nodes["cells"] = (
            np.pad(cells.view(np.uint8), (0, -len(cells) % room * _CELL.itemsize)).view(_CELL).reshape(-1, room)
        )
        levels.append((numbers, nodes.view(f"V{node_bytes}")))
        holders.append((cells["key"].astype(np.int64), np.repeat(numbers, nodes["count"])))
        cells, first = _enclosing(cells, starts, numbers), first + len(starts)
    return Tree(_table(levels), _table(holders[1:]), _table(holders[:1]))


def extent(root: bytes) -> list[float | None]:
    """The box around all the features; four Nones if none has a geometry."""
    cells = cells_of([root])
    return _enclosing(cells, np.array([0]), np.array([_ROOT]))["box"][0].tolist() if len(cells) else [None] * 4


def _node_type(size: int) -> np.dtype[np.void]:
    formats = [">u2", ">u2", (_CELL, ((size - 4) // _CELL.itemsize,))]
    return np.dtype({"names": ["depth", "count", "cells"], "formats": formats, "itemsize": size})


def _enclosing(cells: Array, starts: Ints, keys: Ints) -> Array:
    """A cell around each run of cells."""
    above = np.empty(len(starts), _CELL)
    above["key"] = keys
    above["box"][:, 0::2] = np.minimum.reduceat(cells["box"][:, 0::2], starts)
    above["box"][:, 1::2] = np.maximum.reduceat(cells["box"][:, 1::2], starts)
    return above


def _table(pieces: Sequence[tuple[Ints, Array]]) -> tuple[Ints, Array]:
    """The rows in the order of their keys, in which SQLite adds them quickest."""
    if not pieces:
        return np.zeros(0, int), np.zeros(0, int)
    keys, values = map(np.concatenate, zip(*pieces))
    order = np.argsort(keys)
    return keys[order], values[order]
