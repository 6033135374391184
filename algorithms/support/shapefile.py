"""Shapefiles: fields wide enough to lose nothing, and the bulk path from one shapefile to another."""

from __future__ import annotations

import math
import shutil
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from qgis.core import QgsFeature, QgsField

from ...core.arrays import Array
from ...core.errors import InputError
from ...core.progress import Progress, slices
from .bulk import PlainFile
from .columns import Column, Type
from .content import Content
from .dbase import needs_no_recoding, read_header
from .fitting import present_values
from .sources import BATCH

SUFFIXES = (".shp", ".dbf")
NAME_BYTES, _TEXT_BYTES, _MOST_FIELDS = 10, 254, 255


def fit_results(fields: Sequence[QgsField], columns: Sequence[Column]) -> None:
    """Size the last fields, which are these columns'."""
    if len(fields) > _MOST_FIELDS:
        raise InputError(
            f"A shapefile holds {_MOST_FIELDS} fields, and the output has {len(fields)}. Write a GeoPackage."
        )
    for field, column in zip(fields[-len(columns) :], columns):
        _fit(field, column.values if column.choices is None else column.choices)


def fit_carried(fields: Sequence[QgsField], features: Sequence[QgsFeature]) -> None:
    for at, field in enumerate(fields):
        if field.type() == Type.QByteArray:
            raise InputError(f"A shapefile cannot hold the binary field '{field.name()}'. Write a GeoPackage.")
        if field.type() in (Type.Double, Type.QString):
            _fit(field, present_values(features, at))


def _fit(field: QgsField, values: Array | Sequence[Any]) -> None:
    """A shapefile keeps everything as text of a set width, so 1e-20 needs twenty decimals."""
    if field.type() == Type.Double:
        sizes = np.abs(np.asarray(values, dtype=float))
        sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
        digits = 1 + math.floor(math.log10(sizes.max(initial=1)))
        if field.length() <= digits or not np.allclose(
            np.round(sizes, max(field.precision(), 0)), sizes, rtol=1e-12, atol=0
        ):
            # 15 decimals, and ten digits of the smallest value down to 1e-50.
            field.setPrecision(min(max(15, 9 - math.floor(math.log10(sizes.min(initial=1)))), 60))
            field.setLength(min(field.precision() + digits + 3, _TEXT_BYTES))
    elif field.type() == Type.QString:
        field.setLength(max(1, min(field.length(), _TEXT_BYTES), *(len(str(text).encode()) for text in set(values))))
        if field.length() > _TEXT_BYTES:
            raise InputError(
                f"A shapefile would cut the text in '{field.name()}' to {_TEXT_BYTES} bytes. Write a GeoPackage."
            )


def splice_shapefile(content: Content, file: PlainFile, path: Path, progress: Progress) -> bool:
    """Fill the new, empty shapefile at `path`: the input's shapes as they are, and its records with the results added.

    False if the input does not suit; the file must then be made anew.
    """
    old_table, new_table = file.path.with_suffix(".dbf"), path.with_suffix(".dbf")
    if len(content) != file.count or not old_table.is_file() or not file.path.with_suffix(".shx").is_file():
        return False
    if not needs_no_recoding(file):
        return False
    with old_table.open("rb") as old, new_table.open("r+b") as new:
        (count, width, old_fields), (_, _, new_fields) = read_header(old), read_header(new)
        if (
            count != file.count
            or new_fields[: len(old_fields)] != old_fields
            or width != 1 + sum(field[1] for field in old_fields)
        ):
            return False
        for rows in slices(count, BATCH, progress):
            records: Array = np.frombuffer(old.read(width * (rows.stop - rows.start)), np.uint8)
            if records.size < width * (rows.stop - rows.start):
                return False
            records = records.reshape(-1, width)
            if (records[:, 0] != ord(" ")).any():  # deleted records
                return False
            added = [
                _cells(column, rows, *field) for column, field in zip(content.columns, new_fields[len(old_fields) :])
            ]
            new.write(np.hstack([records, *added]).tobytes())
        new.write(b"\x1a")
        new.seek(4)
        new.write(struct.pack("<I", count))
    for suffix in (".shp", ".shx"):
        shutil.copyfile(file.path.with_suffix(suffix), path.with_suffix(suffix))
    return True


def _cells(column: Column, rows: slice, kind: bytes, width: int, decimals: int) -> Array:
    """A row of bytes for each value, as GDAL writes them."""
    values, number = column.values[rows], f"%{width}.{decimals}f" if decimals else f"%{width}d"
    if column.choices is not None:
        spell: Any = {b"C": lambda text: text.encode().ljust(width), b"L": lambda flag: b"T" if flag else b"F"}.get(
            kind, number.encode().__mod__
        )
        texts = [*map(spell, column.choices), {b"C": b" ", b"L": b"?"}.get(kind, b"*") * width]
        return np.frombuffer(b"".join(texts), np.uint8).reshape(-1, width)[values]
    is_null = ~np.isfinite(values) if values.dtype.kind == "f" else values == -1
    cells: Array = np.frombuffer(
        bytearray((number * len(values)).encode() % tuple(np.where(is_null, 0, values).tolist())), np.uint8
    )
    cells = cells.reshape(-1, width)
    cells[is_null] = ord("*")
    return cells
