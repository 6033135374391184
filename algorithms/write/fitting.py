"""Making the output's fields and geometry type fit what the features really hold.

A source may hold more than it declares, and a writer then rounds, cuts or refuses it.
"""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from itertools import chain
from typing import Any

from qgis.core import Qgis, QgsFeature, QgsField, QgsWkbTypes
from qgis.PyQt.QtCore import QVariant

from ...core.base.errors import InputError
from ...core.base.progress import Progress, slices
from .columns import Column, Type


def present_values(features: Sequence[QgsFeature], at: int) -> list[Any]:
    return [value for feature in features if (value := feature[at]) is not None and type(value) is not QVariant]


def widen_text(fields: Sequence[QgsField], features: Sequence[QgsFeature]) -> None:
    for at, field in enumerate(fields):
        if field.type() == Type.QString and field.length() > 0:
            field.setLength(max(field.length(), *map(len, map(str, set(present_values(features, at)))), 0))


def check_encodable(
    fields: Sequence[QgsField], columns: Sequence[Column], features: Sequence[QgsFeature], encoding: str
) -> None:
    """A writer would put a question mark for each letter that the encoding lacks."""
    carried = (present_values(features, at) for at in range(len(fields) - len(columns)))
    for field, values in zip(fields, chain(carried, (column.choices or () for column in columns))):
        try:
            "".join([field.name(), *(value for value in values if isinstance(value, str))]).encode(encoding)
        except UnicodeEncodeError as error:
            raise InputError(
                f"The output's encoding, {encoding}, has no '{error.object[error.start]}' for the field "
                f"'{field.name()}'. Choose UTF-8."
            ) from error


def drop_endless_geometries(features: Sequence[QgsFeature], progress: Progress) -> int:
    """Remove those with a coordinate that is infinite or not a number, and count them."""
    dropped = 0
    for rows in slices(len(features), 200, progress):
        for feature in features[rows]:
            geometry = feature.geometry()
            if not all(math.isfinite(vertex.x() + vertex.y()) for vertex in geometry.vertices()):
                feature.clearGeometry()
                dropped += 1
    return dropped


def settle_json(fields: Sequence[QgsField], features: Sequence[QgsFeature]) -> None:
    """A memory layer takes a JSON field to hold objects alone. Lists get their own type, and a mixture becomes text."""
    for at, field in enumerate(fields):
        kinds = set(map(type, present_values(features, at))) if field.type() == Type.QVariantMap else set()
        if kinds == {list}:
            field.setType(Type.QVariantList)
        elif kinds - {dict}:
            field.setType(Type.QString)
            for feature in features:
                for value in present_values([feature], at):
                    feature.setAttribute(at, json.dumps(value, ensure_ascii=False, default=lambda _: None))


def other_geometry_types(declared: Qgis.WkbType, features: Sequence[QgsFeature]) -> set[Qgis.WkbType]:
    """Where a file allows any geometry, QGIS declares the type of its first feature."""
    found = {feature.geometry().wkbType() for feature in features} if declared != Qgis.WkbType.NoGeometry else set()
    return found - {declared, Qgis.WkbType.Unknown}


def are_one_family(declared: Qgis.WkbType, others: set[Qgis.WkbType]) -> bool:
    """Whether all are points, all lines or all polygons."""
    return all(QgsWkbTypes.geometryType(other) == QgsWkbTypes.geometryType(declared) for other in others)
