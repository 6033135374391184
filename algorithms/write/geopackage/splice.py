"""The bulk path from GeoPackage to GeoPackage: SQLite copies the rows and the spatial index, adding the results."""

from __future__ import annotations

import errno
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import numpy as np

from ....core.base.arrays import Ints
from ....core.base.progress import Progress, slices, steps
from ...read.bulk import PlainFile
from ...read.reading import Table
from ...run.background import in_background
from ..new_file import NewFile
from . import spatial_index
from .sql import MOST_VARIABLES, Layout, connected, insert, sql

_ROWS_AT_ONCE = 20_000
_NULL = np.nan  # SQLite stores it as NULL, and Python passes it on much quicker than None


@dataclass(frozen=True)
class _Side:
    """The table that is read or the one that is written, and the features' keys in it."""

    layout: Layout
    keys: Ints


def splice_geopackage(file: NewFile, table: Table, source: PlainFile, progress: Progress) -> bool:
    """Fill the new file's empty table from `source`, the input or its conversion. False if that does not suit."""
    if len(file.content.columns) + 2 > MOST_VARIABLES:
        return False
    copying, indexing = steps(progress, 9, 1)
    with connected(file.path, source.path) as database:
        layouts = Layout(database, "input", source.table), Layout(database, "main", file.table)
        is_converted, keeps_keys = source != table.rows.file, layouts[1].key == file.names[0]
        if not layouts[0].is_table or layouts[0].kind != layouts[1].kind or (is_converted and keeps_keys):
            return False
        counted = np.arange(1, len(file.content) + 1)
        old = _Side(layouts[0], counted if is_converted else table.rows.ids)
        new = _Side(layouts[1], old.keys if keeps_keys else counted)
        checked_extent = None
        if old.layout.has_index and len(old.keys) == source.count and np.array_equal(old.keys, new.keys):
            check = partial(spatial_index.extent_if_sound, source.path, old.layout, old.keys)
            checked_extent = in_background(file.call.staging, check)

        with _without_triggers(database):
            _copy_rows(database, file, old, new, copying)
            _describe(database, old.layout, new)
            if extent := checked_extent and checked_extent(indexing):
                spatial_index.copy_index(database, old.layout, new.layout, extent)
    if new.layout.shape is not None and not extent:
        in_background(file.call.staging, lambda _: spatial_index.build_index(file.path, new.layout))(indexing)
    return True


@contextmanager
def _without_triggers(database: sqlite3.Connection) -> Iterator[None]:
    """One transaction, with the triggers set aside: they call functions that only GDAL defines."""
    # The file is still aside: if anything fails it is thrown away, so it needs no journal.
    database.executescript("PRAGMA main.journal_mode = OFF; PRAGMA main.synchronous = OFF; BEGIN")
    triggers = database.execute("SELECT name, sql FROM main.sqlite_master WHERE type = 'trigger'").fetchall()
    for name, _ in triggers:
        database.execute(sql("DROP TRIGGER main.{}", name))
    yield
    for _, definition in triggers:
        database.execute(definition)
    database.execute("COMMIT")


def _copy_rows(database: sqlite3.Connection, file: NewFile, old: _Side, new: _Side, progress: Progress) -> None:
    content, key = file.content, new.layout.key
    keys = [old.keys] if np.array_equal(old.keys, new.keys) else [old.keys, new.keys]
    carried = {name: field.name() for name, field in zip(file.names, content.carried) if name != key}
    if new.layout.shape is not None:
        carried[new.layout.shape] = old.layout.shape
    into = ", ".join(sql("{}", name) for name in [*carried, key, *file.names[len(content.carried) :]])
    given = [f"given.column{len(keys) + at}" for at in range(1 + len(content.columns))]
    picked = ", ".join([*(sql("old.{}", name) for name in carried.values()), *given])
    before = " ".join([sql("INSERT INTO main.{}", new.layout.table), f"({into})", "SELECT", picked, "FROM ("])
    after = sql(") AS given CROSS JOIN input.{} AS old ON old.{} = given.column1", old.layout.table, old.layout.key)
    for rows in slices(len(content), _ROWS_AT_ONCE, progress):
        results = [column.cells(rows, _NULL) for column in content.columns]
        copied = insert(database, before, [*(each[rows].tolist() for each in keys), *results], after)
        if copied != rows.stop - rows.start:
            raise OSError(errno.EIO, "some of the input's rows are gone")


def _describe(database: sqlite3.Connection, old: Layout, new: _Side) -> None:
    """What GDAL notes as it adds features: their count, and the kinds of curve among them."""
    table = new.layout.table
    database.execute("UPDATE main.gpkg_ogr_contents SET feature_count = ? WHERE table_name = ?", [len(new.keys), table])
    if old.has_extensions and new.layout.shape is not None:
        database.execute(
            "INSERT OR IGNORE INTO main.gpkg_extensions (table_name, column_name, extension_name, definition, scope) "
            "SELECT ?, ?, extension_name, definition, scope FROM input.gpkg_extensions "
            "WHERE lower(table_name) = lower(?) AND extension_name GLOB 'gpkg_geom_*'",
            [table, new.layout.shape, old.table],
        )
