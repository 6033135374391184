"""Writing a shapefile's attribute table as bytes."""

from __future__ import annotations

import struct
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ....core.base.arrays import Array
from ....core.base.progress import Progress, slices
from ...read.sources import BATCH
from ..columns import Column
from .dbase import Field, read_header


def append_records(path: Path, starts: Callable[[int], Array], columns: Sequence[Column], progress: Progress) -> bool:
    """Fill the empty table, whose last fields are these columns'. False if a value is too wide for its field.

    `starts` gives the bytes that come before the columns, for the next so many records.
    """
    count = len(columns[0].values)
    with path.open("r+b") as file:
        fields = read_header(file).fields[-len(columns) :]
        for rows in slices(count, BATCH, progress):
            parts = [starts(rows.stop - rows.start)]
            for column, field in zip(columns, fields):
                if (cells := _cells(column, rows, field)) is None:
                    return False
                parts.append(cells)
            file.write(np.hstack(parts).tobytes())
        file.write(b"\x1a")
        file.seek(4)
        file.write(struct.pack("<I", count))
    return True


def _cells(column: Column, rows: slice, field: Field) -> Array | None:
    """A row of bytes for each value, as GDAL writes them."""
    values = column.values[rows]
    is_null = ~np.isfinite(values) if values.dtype.kind == "f" else values == -1
    which: slice | Array
    if column.choices is None:
        distinct, which = values[~is_null].tolist(), slice(None)
    else:
        codes, which = np.unique(values[~is_null], return_inverse=True)
        distinct = [column.choices[code] for code in codes.tolist()]
    spelled = _spelled(distinct, field)
    if len(spelled) != field.width * len(distinct):
        return None
    cells = np.full((len(values), field.width), ord({b"C": " ", b"L": "?"}.get(field.kind, "*")), np.uint8)
    cells[~is_null] = np.frombuffer(spelled, np.uint8).reshape(-1, field.width)[which]
    return cells


def _spelled(values: list[Any], field: Field) -> bytes:
    if field.kind == b"C":
        return b"".join([text.encode().ljust(field.width) for text in values])
    if field.kind == b"L":
        return b"".join([b"T" if flag else b"F" for flag in values])
    number = f"%{field.width}.{field.decimals}f" if field.decimals else f"%{field.width}d"
    return number.encode() * len(values) % tuple(values)
