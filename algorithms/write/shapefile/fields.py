"""Shapefile fields that are wide enough to lose nothing."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from qgis.core import QgsFeature, QgsField

from ....core.base.arrays import Array
from ....core.base.errors import InputError
from ..columns import Column, Type
from ..fitting import present_values

SUFFIXES = (".shp", ".dbf")
NAME_BYTES, _TEXT_BYTES, _MOST_FIELDS = 10, 254, 255


def fit_columns(fields: Sequence[QgsField], columns: Sequence[Column], encoding: str) -> None:
    """Size the last fields, which are these columns'."""
    if len(fields) > _MOST_FIELDS:
        raise InputError(
            f"A shapefile holds {_MOST_FIELDS} fields, and the output has {len(fields)}. Write a GeoPackage."
        )
    for field, column in zip(fields[-len(columns) :], columns):
        _fit(field, column.values if column.choices is None else column.choices, encoding)


def fit_carried(fields: Sequence[QgsField], features: Sequence[QgsFeature], encoding: str) -> None:
    for at, field in enumerate(fields):
        if field.type() == Type.QByteArray:
            raise InputError(f"A shapefile cannot hold the binary field '{field.name()}'. Write a GeoPackage.")
        if field.type() in (Type.Double, Type.QString):
            _fit(field, present_values(features, at), encoding)


def _fit(field: QgsField, values: Array | Sequence[Any], encoding: str) -> None:
    """A shapefile keeps everything as text of a set width, so 1e-20 needs twenty decimals."""
    if field.type() == Type.Double:
        sizes = np.abs(np.asarray(values, dtype=float))
        sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
        digits = 1 + math.floor(math.log10(sizes.max(initial=1)))
        if field.length() <= digits or not np.allclose(
            np.round(sizes, max(field.precision(), 0)), sizes, rtol=1e-12, atol=0
        ):
            field.setPrecision(_decimals(sizes, digits))
            field.setLength(min(field.precision() + digits + 3, _TEXT_BYTES))
    elif field.type() == Type.QString:
        lengths = (len(str(text).encode(encoding, "replace")) for text in set(values))
        field.setLength(max(1, min(field.length(), _TEXT_BYTES), *lengths))
        if field.length() > _TEXT_BYTES:
            raise InputError(
                f"A shapefile would cut the text in '{field.name()}' to {_TEXT_BYTES} bytes. Write a GeoPackage."
            )


def _decimals(sizes: Array, digits: int) -> int:
    # Past 15 digits in all, QGIS's rounding makes 885806.0000000001 of 885806, so typed numbers get no more.
    typed = max(15 - digits, 1)
    if np.array_equal(np.round(sizes, typed), sizes):
        return typed
    # 15 decimals, and ten digits of the smallest value down to 1e-50.
    return min(max(15, 9 - math.floor(math.log10(sizes.min(initial=1)))), 60)
