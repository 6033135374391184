"""The layout of a shapefile's attribute table."""

from __future__ import annotations

import codecs
import struct
from collections import deque
from collections.abc import Sequence
from typing import Any, BinaryIO

import numpy as np

from ....core.base.arrays import Array
from ...read.bulk import PlainFile
from ..columns import Column

Field = tuple[bytes, int, int]
NOT_DELETED = np.uint8(ord(" "))  # a record's first byte
_HEADER = struct.Struct("<4xIHH20x")  # records, header bytes, record bytes
_DESCRIPTOR = struct.Struct("<11xc4xBB14x")  # type, width, decimals


def read_header(file: BinaryIO) -> tuple[int, int, list[Field]]:
    """The number of records, their width and the fields. The file is left at its first record."""
    count, size, width = _HEADER.unpack(file.read(_HEADER.size))
    descriptors = file.read(size - _HEADER.size)
    return count, width, list(_DESCRIPTOR.iter_unpack(descriptors[: len(descriptors) // 32 * 32]))


def needs_no_recoding(shapefile: PlainFile) -> bool:
    """Whether the records' bytes, taken as UTF-8, are the text that QGIS shows."""
    with shapefile.path.with_suffix(".dbf").open("rb") as file:
        blocks = iter(lambda: file.read(2**20), b"")
        try:
            read_header(file)
            deque(codecs.iterdecode(blocks, "utf-8" if shapefile.is_utf8 else "ascii"), maxlen=0)
        except (UnicodeDecodeError, struct.error):
            return False
    return True


def append(file: BinaryIO, starts: Array, columns: Sequence[Column], rows: slice, fields: Sequence[Field]) -> bool:
    """Write records that go on from `starts` with these columns. False if a value is too wide for its field."""
    parts = [starts]
    for column, field in zip(columns, fields):
        cells = _cells(column, rows, *field)
        if cells is None:
            return False
        parts.append(cells)
    file.write(np.hstack(parts).tobytes())
    return True


def finish(file: BinaryIO, count: int) -> None:
    file.write(b"\x1a")
    file.seek(4)
    file.write(struct.pack("<I", count))


def _cells(column: Column, rows: slice, kind: bytes, width: int, decimals: int) -> Array | None:
    """A row of bytes for each value, as GDAL writes them."""
    values, number = column.values[rows], (f"%{width}.{decimals}f" if decimals else f"%{width}d").encode()
    is_null = ~np.isfinite(values) if values.dtype.kind == "f" else values == -1
    present = values[~is_null].tolist()
    if column.choices is not None:
        present = [column.choices[code] for code in present]
    spell: Any = {b"C": lambda text: text.encode().ljust(width), b"L": lambda flag: b"T" if flag else b"F"}.get(kind)
    spelled = b"".join(map(spell, present)) if spell else (number * len(present)) % tuple(present)
    if len(spelled) != width * len(present):
        return None
    cells = np.full((len(values), width), ord({b"C": " ", b"L": "?"}.get(kind, "*")), np.uint8)
    cells[~is_null] = np.frombuffer(spelled, np.uint8).reshape(-1, width)
    return cells
