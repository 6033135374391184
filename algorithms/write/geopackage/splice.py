"""The bulk path from GeoPackage to GeoPackage: SQLite copies the rows and the spatial index, adding the results."""

from __future__ import annotations

import errno
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from ....core.base.arrays import Ints
from ....core.base.progress import Progress, part, slices
from ...read.bulk import PlainFile
from ...read.reading import changed_meanwhile
from ..content import Content
from . import spatial_index
from .sql import MOST_VARIABLES, Layout, insert, sql

_ROWS_AT_ONCE = 20_000
_NULL = np.nan  # SQLite stores it as NULL, and Python passes it on much quicker than None


def splice_geopackage(
    content: Content, file: PlainFile, path: Path, name: str, names: Sequence[str], progress: Progress
) -> bool:
    """Fill the empty table `name` in the new file at `path`. False, with nothing done, if the input does not suit."""
    table = content.table
    if table is None or len(content.columns) + 2 > MOST_VARIABLES:
        return False
    is_converted = file != table.rows.file
    counted = np.arange(1, len(content) + 1)
    try:
        with closing(sqlite3.connect(path.absolute().as_uri(), uri=True, isolation_level=None)) as database:
            # The file is still aside: if anything fails it is thrown away, so it needs no journal.
            database.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;")
            database.execute("ATTACH ? AS input", [f"{file.path.absolute().as_uri()}?mode=ro"])
            old, new = Layout(database, "input", file.table), Layout(database, "main", name)
            if not old.is_table or old.kind != new.kind or (is_converted and new.key == names[0]):
                return False
            database.execute("BEGIN")
            triggers = database.execute("SELECT name, sql FROM main.sqlite_master WHERE type = 'trigger'").fetchall()
            for trigger, _ in triggers:  # they call functions that only GDAL defines
                database.execute(sql("DROP TRIGGER main.{}", trigger))
            old_keys = counted if is_converted else table.rows.ids
            new_keys = old_keys if new.key == names[0] else counted
            keys = [old_keys] if (old_keys == new_keys).all() else [old_keys, new_keys]
            if _copy_rows(database, content, old, new, names, keys, part(progress, 0, 0.9)) != len(content):
                raise changed_meanwhile(table.source)
            if old.has_index and (table.source.is_selection or file.condition or len(keys) > 1):
                spatial_index.repack_index(database, old, new, old_keys, new_keys)
            elif old.has_index:
                spatial_index.copy_index(database, old, new)
            is_indexed = old.has_index and spatial_index.is_complete(database, new, len(content))
            if is_indexed:
                spatial_index.note_extent(database, new)
            database.execute(
                "UPDATE main.gpkg_ogr_contents SET feature_count = ? WHERE table_name = ?", [len(content), name]
            )
            for _, definition in triggers:
                database.execute(definition)
            database.execute("COMMIT")
    except sqlite3.Error as error:
        raise OSError(errno.EIO, str(error)) from error
    if new.shape is not None and not is_indexed:
        progress(0.9)
        spatial_index.build_index(path, new)
    return True


def _copy_rows(
    database: sqlite3.Connection,
    content: Content,
    old: Layout,
    new: Layout,
    names: Sequence[str],
    keys: Sequence[Ints],
    progress: Progress,
) -> int:
    """`keys` holds the features' old keys and then, if they differ, their new ones. Returns how many were copied."""
    carried = [(name, field.name()) for name, field in zip(names, content.carried) if name != new.key]
    carried += [(new.shape, old.shape)] * (new.shape is not None)
    filled = [*(name for name, _ in carried), new.key, *names[len(content.carried) :]]
    into = ", ".join(sql("{}", name) for name in filled)
    given = [f"given.column{len(keys) + at}" for at in range(1 + len(content.columns))]
    picked = ", ".join([*(sql("old.{}", name) for _, name in carried), *given])
    before = " ".join([sql("INSERT INTO main.{}", new.table), f"({into})", "SELECT", picked, "FROM ("])
    after = sql(") AS given CROSS JOIN input.{} AS old ON old.{} = given.column1", old.table, old.key)
    copied = 0
    for rows in slices(len(content), _ROWS_AT_ONCE, progress):
        results = [column.cells(rows, _NULL) for column in content.columns]
        copied += insert(database, before, [*(each[rows].tolist() for each in keys), *results], after)
    return copied
