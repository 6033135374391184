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
from .content import Content
from .gdal_errors import gdal_dataset
from .reading import Table, changed_meanwhile

_MOST_VARIABLES = 999  # in one statement, in any SQLite
_NULL = np.nan  # SQLite stores it as NULL, and Python passes it on much quicker than None


def splice_geopackage(
    content: Content, table: Table, path: Path, name: str, names: Sequence[str], progress: Progress
) -> bool:
    """Fill the empty table `name` in the new file at `path`. False, with nothing done, if the input does not suit."""
    file = table.rows.file
    if file is None or len(content.columns) + 2 > _MOST_VARIABLES:
        return False
    try:
        with closing(sqlite3.connect(path.absolute().as_uri(), uri=True, isolation_level=None)) as database:
            # The file is still aside: if anything fails it is thrown away, so it needs no journal.
            database.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;")
            database.execute("ATTACH ? AS input", [f"{file.path.absolute().as_uri()}?mode=ro"])
            old, new = _Layout(database, "input", file.table), _Layout(database, "main", name)
            if not old.is_table or old.kind != new.kind:
                return False
            database.execute("BEGIN")
            triggers = database.execute("SELECT name, sql FROM main.sqlite_master WHERE type = 'trigger'").fetchall()
            for trigger, _ in triggers:  # they call functions that only GDAL defines
                database.execute(_sql("DROP TRIGGER main.{}", trigger))
            keeps_ids = new.key == names[0]
            keys = table.rows.ids if keeps_ids else np.arange(1, len(content) + 1)
            _copy_rows(database, content, table, old, new, names, keys, part(progress, 0, 0.9))
            is_whole = len(content) == file.count and (keys == table.rows.ids).all()
            is_indexed = new.shape is None or (is_whole and _copy_index(database, old, new))
            database.execute(
                "UPDATE main.gpkg_ogr_contents SET feature_count = ? WHERE table_name = ?", [len(content), name]
            )
            for _, definition in triggers:
                database.execute(definition)
            database.execute("COMMIT")
    except sqlite3.Error as error:
        raise OSError(errno.EIO, str(error)) from error
    if new.shape is not None:
        progress(0.9)
        _finish_index(path, new, rebuild=not is_indexed)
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
        self.has_index = holds(f"{self.index}_node")


def _copy_rows(
    database: sqlite3.Connection,
    content: Content,
    table: Table,
    old: _Layout,
    new: _Layout,
    names: Sequence[str],
    keys: Ints,
    progress: Progress,
) -> None:
    carried = [(name, field.name()) for name, field in zip(names, content.carried) if name != new.key]
    carried += [(new.shape, old.shape)] * (new.shape is not None)
    into = ", ".join(map(_quoted, [*(name for name, _ in carried), new.key, *names[len(content.carried) :]]))
    leading = [table.rows.ids] if (keys == table.rows.ids).all() else [table.rows.ids, keys]
    width = len(leading) + len(content.columns)
    picked = ", ".join(
        [
            *(_sql("old.{}", name) for _, name in carried),
            *(f"given.column{at}" for at in range(len(leading), width + 1)),
        ]
    )
    # Many rows to a statement, which costs a third of one statement a row.
    at_once = min(_MOST_VARIABLES // width, 100)

    def insert(cells: list[Any], rows_each: int) -> int:
        given = ", ".join([f"({', '.join('?' * width)})"] * rows_each)
        statement = (
            "INSERT INTO main.{} ({}) SELECT {} FROM (VALUES {}) AS given CROSS JOIN input.{} AS old ON old.{} = "
            "given.column1"
        )
        statement = statement.format(_quoted(new.table), into, picked, given, _quoted(old.table), _quoted(old.key))
        return database.executemany(statement, (cells[run] for run in slices(len(cells), rows_each * width))).rowcount

    copied = 0
    for rows in slices(len(content), 200 * at_once, progress):
        cells: list[Any] = [None] * ((rows.stop - rows.start) * width)
        for at, column in enumerate(
            [*(each[rows].tolist() for each in leading), *(column.cells(rows, _NULL) for column in content.columns)]
        ):
            cells[at::width] = column
        even = len(cells) - len(cells) % (at_once * width)
        copied += insert(cells[:even], at_once) + insert(cells[even:], 1)
    if copied != len(content):
        raise changed_meanwhile(table.source)


def _copy_index(database: sqlite3.Connection, old: _Layout, new: _Layout) -> bool:
    """An R-tree is three plain tables, and stays valid while the keys and geometries do."""
    for part_name in ("node", "parent", "rowid") if old.has_index else ():
        database.execute(_sql("DELETE FROM main.{}", f"{new.index}_{part_name}"))
        database.execute(
            _sql("INSERT INTO main.{} SELECT * FROM input.{}", f"{new.index}_{part_name}", f"{old.index}_{part_name}")
        )
    return old.has_index


def _finish_index(path: Path, layout: _Layout, *, rebuild: bool) -> None:
    """Let GDAL build the index if it could not be copied, and note the extent."""
    arguments = ", ".join("'" + name.replace("'", "''") + "'" for name in (layout.table, layout.shape))
    with gdal_dataset(path, gdal.OF_UPDATE) as dataset:
        for function in ("DisableSpatialIndex", "CreateSpatialIndex") if rebuild else ():
            dataset.ReleaseResultSet(dataset.ExecuteSQL(f"SELECT {function}({arguments})"))
        dataset.GetLayer(0).GetExtent(can_return_null=True)
