"""Writing to a GeoPackage with SQLite alone."""

from __future__ import annotations

import errno
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import quote

from qgis.core import QgsSqliteUtils

MOST_VARIABLES = 999  # in one statement, in any SQLite


def sql(template: str, *names: str) -> str:
    """Fill a statement with names, quoted so that users' text stays a name."""
    return template.format(*map(QgsSqliteUtils.quotedIdentifier, names))


def uri(path: PurePath) -> str:
    """With the slashes escaped too: SQLite rejects the server in the usual URI of a network path."""
    return f"file:{quote(os.fsencode(path), safe='')}"


@contextmanager
def connected(output: Path | None, source: Path) -> Iterator[sqlite3.Connection]:
    """`output` as the schema `main`, and `source`, read-only, as `input`."""
    try:
        with closing(
            sqlite3.connect(uri(output) if output else ":memory:", uri=True, isolation_level=None)
        ) as database:
            database.execute("ATTACH ? AS input", [f"{uri(source)}?mode=ro"])
            yield database
    except sqlite3.Error as error:
        raise OSError(errno.EIO, str(error)) from error


def insert(database: sqlite3.Connection, before: str, columns: Sequence[list[Any]], after: str = "") -> int:
    """Run a statement around the rows' VALUES, many to a statement, which costs a third of one statement a row."""
    width, count = len(columns), len(columns[0])
    cells: list[Any] = [None] * (count * width)
    for at, column in enumerate(columns):
        cells[at::width] = column
    at_once, inserted = min(MOST_VARIABLES // width, 250), 0
    even = count - count % at_once
    for start, stop, rows in ((0, even, at_once), (even, count, 1)):
        values = ", ".join([f"({', '.join('?' * width)})"] * rows)
        runs = (cells[row * width : (row + rows) * width] for row in range(start, stop, rows))
        inserted += database.executemany(f"{before} VALUES {values} {after}", runs).rowcount
    return inserted


class Layout:
    """A table's key and geometry column, and what must match for its geometries to be copied byte for byte."""

    def __init__(self, database: sqlite3.Connection, schema: str, table: str) -> None:
        def first(statement: str, *values: str) -> Any:
            return database.execute(sql(statement, schema), values).fetchone()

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
        self.has_extensions = holds("gpkg_extensions")
