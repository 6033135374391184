"""Giving a spliced GeoPackage table its spatial index: the input's, if that is sound, or else a new one."""

from __future__ import annotations

import sqlite3
from pathlib import Path

import numpy as np
from osgeo import gdal
from qgis.core import QgsSqliteUtils

from ....core.base.arrays import Array, Floats, Ints
from ....core.base.progress import slices
from ...run.background import GdalCallback
from ...run.opening import gdal_dataset
from .sql import Layout, connected, sql

# A box is least x, greatest x, least y, greatest y. The layouts are those of SQLite's rtree.c and of the standard.
_CELL = np.dtype([("key", ">i8"), ("box", ">f4", 4)])
_HEAD = np.dtype(
    {"names": ["flags", "box", "type", "xy"], "formats": ["u1", "4<f8", "<u4", "2<f8"], "offsets": [3, 8, 9, 13]}
)
_LITTLE_ENDIAN, _HAS_BOX, _EMPTY = 0b1, 0b1110, 0b10000
_ROWS_AT_ONCE = 100_000


def extent_if_sound(path: Path, table: Layout, keys: Ints, goes_on: GdalCallback) -> list[float] | None:
    """The box around the features with these rising keys, if the index lists just them, each where it lies.

    Some programs change a table and not its index, and features then vanish from the map.
    """
    try:
        with connected(None, path) as database:
            cells, extents = _leaves(database, table), []
            for rows in slices(len(keys), _ROWS_AT_ONCE):
                boxed, boxes = _boxes(database, table, keys[rows])
                listed, cells = cells[: len(boxed)], cells[len(boxed) :]
                if not (goes_on() and np.array_equal(listed["key"], boxed) and _enclose(listed["box"], boxes)):
                    return None
                if len(boxed):
                    extents.append(_around(boxes))
    except (OSError, ValueError):  # a damaged index
        return None
    return _around(np.array(extents)) if extents and not len(cells) else None


def _leaves(database: sqlite3.Connection, table: Layout) -> Array:
    """The index's entries by key, from its nodes' bytes: asking for them as rows takes ten times as long."""
    query = "SELECT data FROM input.{} WHERE nodeno NOT IN (SELECT parentnode FROM input.{})"
    data = [node for (node,) in database.execute(sql(query, f"{table.index}_node", f"{table.index}_parent"))]
    room = (max(map(len, data)) - 4) // _CELL.itemsize
    nodes = np.frombuffer(b"".join(data), [("depth", ">u2"), ("count", ">u2"), ("cells", f"V{_CELL.itemsize}", room)])
    cells = nodes["cells"][np.arange(room) < nodes["count"][:, None]].view(_CELL)
    return np.asarray(cells.take(np.argsort(cells["key"].astype(np.int64))))


def _boxes(database: sqlite3.Connection, table: Layout, keys: Ints) -> tuple[Ints, Floats]:
    """Those of the keys that have a geometry, and the box that each states; NaN where it cannot be told."""
    query = (
        "SELECT CAST(group_concat(substr(CAST(ifnull(substr({}, 1, ?1), '') || zeroblob(?1) AS BLOB), 1, ?1), '') "
        "AS BLOB) FROM input.{} WHERE {} BETWEEN ?2 AND ?3"
    )
    given = _HEAD.itemsize, int(keys[0]), int(keys[-1])
    (data,) = database.execute(sql(query, table.shape, table.table, table.key), given).fetchone()
    heads = np.frombuffer(data or b"", _HEAD).reshape(len(keys))
    flags = heads["flags"]
    boxes = np.where((flags & _HAS_BOX)[:, None] > 0, heads["box"], heads["xy"].repeat(2, axis=1))
    is_told = (flags & _LITTLE_ENDIAN > 0) & ((flags & _HAS_BOX > 0) | (heads["type"] % 1000 == 1))
    boxes[~is_told] = np.nan
    is_present = (flags > 0) & (flags & _EMPTY == 0)
    return keys[is_present], boxes[is_present]


def _enclose(outer: Array, inner: Floats) -> bool:
    is_inside = (outer[:, 0::2] <= inner[:, 0::2]).all() and (outer[:, 1::2] >= inner[:, 1::2]).all()
    return bool(is_inside and np.isfinite(inner).all())


def _around(boxes: Floats) -> list[float]:
    return [float(edge) for edge in (boxes[:, 0].min(), boxes[:, 1].max(), boxes[:, 2].min(), boxes[:, 3].max())]


def copy_index(database: sqlite3.Connection, old: Layout, new: Layout, extent: list[float]) -> None:
    """For a table with all the input's features, under the same keys."""
    for part in ("node", "parent", "rowid"):  # an R-tree is three plain tables
        database.execute(sql("DELETE FROM main.{}", f"{new.index}_{part}"))
        database.execute(
            sql("INSERT INTO main.{} SELECT * FROM input.{}", f"{new.index}_{part}", f"{old.index}_{part}")
        )
    database.execute(
        "UPDATE main.gpkg_contents SET min_x = ?, max_x = ?, min_y = ?, max_y = ? WHERE table_name = ?",
        [*extent, new.table],
    )


def build_index(path: Path, table: Layout) -> None:
    """Let GDAL index the features, and note their extent."""
    arguments = ", ".join(map(QgsSqliteUtils.quotedString, (table.table, table.shape)))
    # GDAL would take a large table's index, which is still empty, for a broken one, and refuse to touch it.
    trusting = gdal.config_option("OGR_GPKG_THRESHOLD_DETECT_BROKEN_RTREE", str(2**31 - 1))
    with trusting, gdal_dataset(path, gdal.OF_UPDATE) as dataset:
        for function in ("DisableSpatialIndex", "CreateSpatialIndex"):
            dataset.ReleaseResultSet(dataset.ExecuteSQL(f"SELECT {function}({arguments})"))
        dataset.GetLayer(0).GetExtent(can_return_null=True)
