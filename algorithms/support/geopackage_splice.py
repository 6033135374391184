"""The bulk path from GeoPackage to GeoPackage: SQLite copies the rows and the spatial index, adding the results."""

from __future__ import annotations

import errno
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from osgeo import gdal

from ...core.arrays import Ints
from ...core.progress import Progress, part, slices
from . import rtree
from .bulk import PlainFile
from .content import Content
from .gdal_errors import gdal_dataset
from .reading import changed_meanwhile

_MOST_VARIABLES = 999  # in one statement, in any SQLite
_ROWS_AT_ONCE = 20_000
_NULL = np.nan  # SQLite stores it as NULL, and Python passes it on much quicker than None


def splice_geopackage(
    content: Content, file: PlainFile, path: Path, name: str, names: Sequence[str], progress: Progress
) -> bool:
    """Fill the empty table `name` in the new file at `path`. False, with nothing done, if the input does not suit."""
    table = content.table
    if table is None or len(content.columns) + 2 > _MOST_VARIABLES:
        return False
    counted = np.arange(1, len(content) + 1)
    try:
        with closing(sqlite3.connect(path.absolute().as_uri(), uri=True, isolation_level=None)) as database:
            # The file is still aside: if anything fails it is thrown away, so it needs no journal.
            database.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;")
            database.execute("ATTACH ? AS input", [f"{file.path.absolute().as_uri()}?mode=ro"])
            old, new = _Layout(database, "input", file.table), _Layout(database, "main", name)
            if not old.is_table or old.kind != new.kind or (table.conversion and new.key == names[0]):
                return False
            database.execute("BEGIN")
            triggers = database.execute("SELECT name, sql FROM main.sqlite_master WHERE type = 'trigger'").fetchall()
            for trigger, _ in triggers:  # they call functions that only GDAL defines
                database.execute(_sql("DROP TRIGGER main.{}", trigger))
            old_keys = counted if table.conversion else table.rows.ids
            keys = [old_keys] if new.key == names[0] or (old_keys == counted).all() else [old_keys, counted]
            if _copy_rows(database, content, old, new, names, keys, part(progress, 0, 0.9)) != len(content):
                raise changed_meanwhile(table.source)
            if old.has_index:
                _copy_index(database, old, new, None if len(keys) == 1 and len(content) == file.count else keys)
            database.execute(
                "UPDATE main.gpkg_ogr_contents SET feature_count = ? WHERE table_name = ?", [len(content), name]
            )
            for _, definition in triggers:
                database.execute(definition)
            database.execute("COMMIT")
    except sqlite3.Error as error:
        raise OSError(errno.EIO, str(error)) from error
    if new.shape is not None and not old.has_index:
        progress(0.9)
        _build_index(path, new)
    return True


def _sql(template: str, *names: str) -> str:
    """Fill a statement with names, quoted so that users' text stays a name."""
    return template.format(*map(_quoted, names))


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


class _Layout:
    """A table's key and geometry column, and what must match for its geometries to be copied byte for byte."""

    def __init__(self, database: sqlite3.Connection, schema: str, table: str) -> None:
        def first(statement: str, *values: str) -> Any:
            return database.execute(_sql(statement, schema), values).fetchone()

        def holds(name: str) -> bool:
            return first("SELECT 1 FROM {}.sqlite_master WHERE type = 'table' AND name = ?", name) is not None

        self.table, self.is_table = table, holds(table)
        self.key: str = (first("SELECT name FROM pragma_table_info(?, ?) WHERE pk", table, schema) or [""])[0]
        described = (
            "SELECT column_name, upper(geometry_type_name), srs_id, z > 0, m > 0 FROM {}.gpkg_geometry_columns WHERE "
            "table_name = ?"
        )
        geometry: Any = (holds("gpkg_geometry_columns") and first(described, table)) or [None]
        self.shape, self.kind = geometry[0], geometry[1:]
        self.index = f"rtree_{table}_{self.shape}"
        self.nodes = f"{self.index}_node"
        self.has_index = holds(self.nodes)


def _copy_rows(
    database: sqlite3.Connection,
    content: Content,
    old: _Layout,
    new: _Layout,
    names: Sequence[str],
    keys: Sequence[Ints],
    progress: Progress,
) -> int:
    """`keys` holds the features' old keys and then, if they differ, their new ones. Returns how many were copied."""
    carried = [(name, field.name()) for name, field in zip(names, content.carried) if name != new.key]
    carried += [(new.shape, old.shape)] * (new.shape is not None)
    into = ", ".join(map(_quoted, [*(name for name, _ in carried), new.key, *names[len(content.carried) :]]))
    given = [f"given.column{len(keys) + at}" for at in range(1 + len(content.columns))]
    picked = ", ".join([*(_sql("old.{}", name) for _, name in carried), *given])
    before = " ".join([_sql("INSERT INTO main.{}", new.table), f"({into})", "SELECT", picked, "FROM ("])
    after = _sql(") AS given CROSS JOIN input.{} AS old ON old.{} = given.column1", old.table, old.key)
    copied = 0
    for rows in slices(len(content), _ROWS_AT_ONCE, progress):
        results = [column.cells(rows, _NULL) for column in content.columns]
        copied += _insert(database, before, [*(each[rows].tolist() for each in keys), *results], after)
    return copied


def _insert(database: sqlite3.Connection, before: str, columns: Sequence[list[Any]], after: str = "") -> int:
    """Run a statement around the rows' VALUES, many to a statement, which costs a third of one statement a row."""
    width, count = len(columns), len(columns[0])
    cells: list[Any] = [None] * (count * width)
    for at, column in enumerate(columns):
        cells[at::width] = column
    at_once, inserted = min(_MOST_VARIABLES // width, 250), 0
    even = count - count % at_once
    for start, stop, rows in ((0, even, at_once), (even, count, 1)):
        values = ", ".join([f"({', '.join('?' * width)})"] * rows)
        runs = (cells[row * width : (row + rows) * width] for row in range(start, stop, rows))
        inserted += database.executemany(f"{before} VALUES {values} {after}", runs).rowcount
    return inserted


def _copy_index(database: sqlite3.Connection, old: _Layout, new: _Layout, keys: Sequence[Ints] | None) -> None:
    """An R-tree is three plain tables, which stay valid while the features and their keys do: then `keys` is None."""

    def root() -> bytes:
        return bytes(database.execute(_sql("SELECT data FROM main.{} WHERE nodeno = 1", new.nodes)).fetchone()[0])

    tree = None
    if keys is not None:
        leaves = "SELECT data FROM input.{} WHERE nodeno NOT IN (SELECT parentnode FROM input.{})"
        found = database.execute(_sql(leaves, old.nodes, f"{old.index}_parent"))
        cells = rtree.rekeyed(rtree.cells_of([data for (data,) in found]), keys[0], keys[-1])
        if not len(cells):
            return
        tree = rtree.packed(cells, len(root()))
    for name in ("node", "parent", "rowid"):
        ours, theirs = f"{new.index}_{name}", f"{old.index}_{name}"
        database.execute(_sql("DELETE FROM main.{}", ours))
        if tree is None:
            database.execute(_sql("INSERT INTO main.{} SELECT * FROM input.{}", ours, theirs))
        else:
            _insert(database, _sql("INSERT INTO main.{}", ours), [column.tolist() for column in getattr(tree, name)])
    database.execute(
        "UPDATE main.gpkg_contents SET min_x = ?, max_x = ?, min_y = ?, max_y = ? WHERE table_name = ?",
        [*rtree.extent(root()), new.table],
    )


def _build_index(path: Path, layout: _Layout) -> None:
    """Let GDAL index the features, and note their extent."""
    arguments = ", ".join("'" + name.replace("'", "''") + "'" for name in (layout.table, layout.shape))
    with gdal_dataset(path, gdal.OF_UPDATE) as dataset:
        for function in ("DisableSpatialIndex", "CreateSpatialIndex"):
            dataset.ReleaseResultSet(dataset.ExecuteSQL(f"SELECT {function}({arguments})"))
        dataset.GetLayer(0).GetExtent(can_return_null=True)
