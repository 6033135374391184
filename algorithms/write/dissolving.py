"""Writing one feature for each group of the input's features."""

from __future__ import annotations

from collections.abc import Sequence

from qgis.core import Qgis, QgsGeometry, QgsWkbTypes

from ...core.base.arrays import Ints
from ...core.base.progress import in_threads
from ..read.reading import Table
from ..run.call import Call
from ..style.styles import Style
from .columns import Column
from .content import Content
from .writing import write_layer


def write_dissolved(
    call: Call, output: str, table: Table, group: Ints, columns: Sequence[Column], style: Style
) -> None:
    """`columns` have a row for each group."""
    members: list[list[QgsGeometry]] = [[] for _ in columns[0].values]
    groups = Column.whole("group", group).spread_over(table.used)
    for feature, number in zip(table.features(call.progress(90, 91)), groups.cells(slice(None))):
        if number is not None and feature.hasGeometry():
            members[number].append(feature.geometry())
    shapes = in_threads(_merged, members, call.progress(91, 94))
    wkb_type = QgsWkbTypes.multiType(QgsWkbTypes.linearType(QgsWkbTypes.flatType(table.source.wkb_type)))
    write_layer(
        call,
        output,
        Content(columns, shapes=shapes.__getitem__, wkb_type=wkb_type, crs=table.source.crs),
        style,
        call.progress(94, 94),
    )


def _merged(geometries: list[QgsGeometry]) -> QgsGeometry:
    if not geometries:
        return QgsGeometry()
    if geometries[0].type() == Qgis.GeometryType.Polygon:
        merged = QgsGeometry.unaryUnion([each if each.isGeosValid() else each.makeValid() for each in geometries])
        if QgsWkbTypes.flatType(merged.wkbType()) == Qgis.WkbType.GeometryCollection:
            merged.convertGeometryCollectionToSubclass(Qgis.GeometryType.Polygon)
    else:
        merged = QgsGeometry.collectGeometry(geometries)
    if not merged.isNull():
        merged.convertToStraightSegment()
        merged.get().dropZValue()
        merged.get().dropMValue()
        merged.convertToMultiType()
    return merged
