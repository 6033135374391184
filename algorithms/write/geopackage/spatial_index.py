"""Giving a spliced GeoPackage table its spatial index: the input's, if that is sound, or else a new one."""

from __future__ import annotations

import sqlite3
from pathlib import Path

from osgeo import gdal
from qgis.core import QgsSqliteUtils

from ....core.base.arrays import Ints
from ...run.gdal_errors import gdal_dataset
from . import rtree
from .sql import Layout, insert, sql

_PARTS = ("node", "parent", "rowid")  # an R-tree is three plain tables


def copy_index(database: sqlite3.Connection, old: Layout, new: Layout) -> None:
    """For a table with all the input's features, under the same keys."""
    for part in _PARTS:
        database.execute(sql("DELETE FROM main.{}", f"{new.index}_{part}"))
        database.execute(
            sql("INSERT INTO main.{} SELECT * FROM input.{}", f"{new.index}_{part}", f"{old.index}_{part}")
        )


def repack_index(database: sqlite3.Connection, old: Layout, new: Layout, old_keys: Ints, new_keys: Ints) -> None:
    leaves = "SELECT data FROM input.{} WHERE nodeno NOT IN (SELECT parentnode FROM input.{})"
    nodes = [data for (data,) in database.execute(sql(leaves, f"{old.index}_node", f"{old.index}_parent"))]
    cells = rtree.rekeyed(rtree.cells_of(nodes), old_keys, new_keys)
    if not len(cells):
        return
    tree = rtree.packed(cells, len(_root(database, new)))
    for part in _PARTS:
        database.execute(sql("DELETE FROM main.{}", f"{new.index}_{part}"))
        columns = [column.tolist() for column in getattr(tree, part)]
        insert(database, sql("INSERT INTO main.{}", f"{new.index}_{part}"), columns)


def is_complete(database: sqlite3.Connection, table: Layout, count: int) -> bool:
    """Whether the index has an entry for each geometry. Some programs change a table and not its index."""
    indexed = database.execute(sql("SELECT count(*) FROM main.{}", f"{table.index}_rowid")).fetchone()[0]
    # The fourth byte of a geometry has a flag for being empty.
    present = sql("SELECT count(*) FROM main.{} WHERE hex(substr({}, 4, 1)) GLOB '[02]?'", table.table, table.shape)
    return bool(indexed == count or indexed == database.execute(present).fetchone()[0])


def note_extent(database: sqlite3.Connection, table: Layout) -> None:
    database.execute(
        "UPDATE main.gpkg_contents SET min_x = ?, max_x = ?, min_y = ?, max_y = ? WHERE table_name = ?",
        [*rtree.extent(_root(database, table)), table.table],
    )


def build_index(path: Path, table: Layout) -> None:
    """Let GDAL index the features, and note their extent."""
    arguments = ", ".join(map(QgsSqliteUtils.quotedString, (table.table, table.shape)))
    with gdal_dataset(path, gdal.OF_UPDATE) as dataset:
        for function in ("DisableSpatialIndex", "CreateSpatialIndex"):
            dataset.ReleaseResultSet(dataset.ExecuteSQL(f"SELECT {function}({arguments})"))
        dataset.GetLayer(0).GetExtent(can_return_null=True)


def _root(database: sqlite3.Connection, table: Layout) -> bytes:
    return bytes(
        database.execute(sql("SELECT data FROM main.{} WHERE nodeno = 1", f"{table.index}_node")).fetchone()[0]
    )
