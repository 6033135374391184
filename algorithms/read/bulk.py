"""Reading a GeoPackage or shapefile through GDAL's Arrow stream, where that gives just what QGIS would."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from osgeo import gdal, ogr
from qgis.core import QgsVectorLayer

from ...core.base.arrays import Array, Ints
from ...core.base.progress import Progress
from ..run.gdal_errors import gdal_dataset
from ..run.inputs import source_parts

_OLDEST_GDAL = 3_08_03_00  # earlier ones mishandle ignored fields in a stream
# QGIS runs queries and strips comments itself, and the stream ignores a clause that follows the condition.
_MORE_THAN_A_CONDITION = re.compile(r"\b(select|values|by|limit|having|window)\b|--|/\*|;", re.IGNORECASE)
RawColumn = Array | list[Any]


@dataclass(frozen=True)
class PlainFile:
    """A file's layer whose features QGIS shows as they are stored. `count` is before any selection or `condition`."""

    path: Path
    table: str
    condition: str
    count: int
    is_geopackage: bool
    is_utf8: bool
    is_generic: bool  # its geometry column allows any type


def plain_file(layer: QgsVectorLayer) -> PlainFile | None:
    """None for edits, joins, virtual fields, other formats, and filters other than a GeoPackage's plain condition."""
    if layer.providerType() != "ogr" or layer.isEditable() or int(gdal.VersionInfo()) < _OLDEST_GDAL:
        return None
    parts, is_geopackage, condition = source_parts(layer), layer.storageType() == "GPKG", layer.subsetString()
    if (
        not (is_geopackage or (layer.storageType() == "ESRI Shapefile" and not condition))
        or _MORE_THAN_A_CONDITION.search(condition)
        or not {key for key, value in parts.items() if value} <= {"path", "layerName", "layerId", "subset"}
        or not Path(parts["path"]).is_file()
    ):
        return None
    with gdal_dataset(parts["path"]) as dataset:
        table = dataset.GetLayer(parts.get("layerName") or parts.get("layerId") or 0)
        if table is None:
            return None
        names = [table.GetFIDColumn()] * is_geopackage + [field.GetName() for field in table.schema]
        if layer.fields().names() != names or len(set(map(str.lower, names))) < len(names):  # GDAL ignores their case
            return None
        # QGIS as a rule tells GDAL to leave a shapefile's text as it is, and decodes it itself.
        encodings = table.GetMetadataItem("SOURCE_ENCODING", "SHAPEFILE") or "UTF-8", layer.dataProvider().encoding()
        return PlainFile(
            Path(parts["path"]),
            table.GetName(),
            condition,
            table.GetFeatureCount(),
            is_geopackage,
            is_utf8=is_geopackage or encodings == ("UTF-8", "UTF-8"),
            is_generic=ogr.GT_Flatten(table.GetGeomType()) == ogr.wkbUnknown,
        )


def read_bulk(
    file: PlainFile,
    names: Sequence[str],
    geometry: bool,
    selected: list[int] | None,
    progress: Progress,
) -> tuple[Ints, list[RawColumn], Array | None] | None:
    """The ids, the named columns and the WKB. None where the stream might differ from what QGIS would show."""
    with gdal_dataset(file.path) as dataset:
        table = dataset.GetLayerByName(file.table)
        stored = {field.GetName(): field for field in table.schema}
        key, shape = table.GetFIDColumn() or "OGC_FID", table.GetGeometryColumn() or "wkb_geometry"
        if {key, shape} & set(stored) or not all(name == key or _streams_alike(stored[name]) for name in names):
            return None
        table.SetAttributeFilter(file.condition or None)
        table.SetIgnoredFields([name for name in stored if name not in names] + ["OGR_GEOMETRY"] * (not geometry))
        pieces = _streamed(table, [key, *names, *[shape] * geometry], file.count, progress)
        ids = np.concatenate([np.zeros(0, np.int64), *pieces[key]])
        if not 0 < len(ids) == table.GetFeatureCount() or (np.diff(ids, prepend=-1) <= 0).any():
            return None
    rows = slice(None) if selected is None else np.isin(ids, selected)
    columns = [_joined_column(pieces[name], rows, file.is_utf8) for name in names]
    if any(column is None for column in columns):
        return None
    wkb = _joined_wkb(pieces[shape])[rows] if geometry else None
    return ids[rows], [column for column in columns if column is not None], wkb


def _streams_alike(field: ogr.FieldDefn) -> bool:
    simple = field.GetType() in (ogr.OFTInteger, ogr.OFTInteger64, ogr.OFTReal, ogr.OFTString)
    return bool(simple and field.GetSubType() not in (ogr.OFSTFloat32, ogr.OFSTJSON) and not field.GetDomainName())


def _streamed(table: ogr.Layer, names: Sequence[str], expected: int, progress: Progress) -> dict[str, list[Array]]:
    pieces: dict[str, list[Array]] = {name: [] for name in names}
    with table.GetArrowStreamAsNumPy() as stream:
        for batch in stream:
            progress(min(sum(map(len, pieces[names[0]])) / max(expected, 1), 1))
            for name, kept in pieces.items():
                kept.append(batch[name].copy())
    return pieces


def _joined_column(pieces: list[Array], rows: Array | slice, is_utf8: bool) -> RawColumn | None:
    """None for text that QGIS may read in another encoding."""
    if pieces[0].dtype.kind in "biuf":
        numbers: Array = np.ma.concatenate(pieces)[rows]
        return numbers
    texts = np.ma.concatenate([piece.astype(object) for piece in pieces])[rows].tolist()
    decoded = {text: text.decode("utf-8", "replace") if isinstance(text, bytes) else text for text in set(texts)}
    if not is_utf8 and not all(text is None or text.isascii() for text in decoded.values()):
        return None
    return [decoded[text] for text in texts]


def _joined_wkb(pieces: list[Array]) -> Array:
    """Geometries of one length, as points are, stay one block of bytes."""
    if all(
        piece.dtype == pieces[0].dtype and piece.dtype.kind == "V" and not np.ma.is_masked(piece) for piece in pieces
    ):
        return np.concatenate([np.asarray(piece) for piece in pieces])
    return np.array([wkb or b"" for piece in pieces for wkb in piece.tolist()], dtype=object)
