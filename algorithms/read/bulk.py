"""Reading a GeoPackage or shapefile through GDAL's Arrow stream, where that gives just what QGIS would."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from osgeo import gdal, ogr
from qgis.core import QgsSqliteUtils

from ...core.base.arrays import Array, Ints
from ...core.base.progress import Progress
from ..run.inputs import Snapshot
from ..run.opening import gdal_dataset, has_gdal_arrays

_STREAMS_SAFELY_FROM = 3_11_04_00
# QGIS runs queries and strips comments itself, and the stream ignores a clause that follows the condition.
_MORE_THAN_A_CONDITION = re.compile(r"\b(select|values|by|limit|having|window)\b|--|/\*|;", re.IGNORECASE)
RawColumn = Array | list[Any]


@dataclass(frozen=True)
class PlainFile:
    """A file's layer whose features QGIS shows as they are stored. `count` is before any selection or `condition`."""

    path: Path
    table: str
    key: str  # a GeoPackage's key and geometry columns; empty where there is none
    shape: str
    condition: str
    count: int
    is_geopackage: bool
    is_utf8: bool
    is_generic: bool  # its geometry column allows any type


def plain_file(layer: Snapshot) -> PlainFile | None:
    """None for edits, joins, virtual fields, other formats, and filters other than a GeoPackage's plain condition."""
    is_geopackage, names = layer.storage == "GPKG", layer.fields.names()
    if (
        layer.provider != "ogr"
        or layer.is_editable
        or layer.expression
        or layer.limit is not None
        or not (is_geopackage or (layer.storage == "ESRI Shapefile" and not layer.condition))
        or _MORE_THAN_A_CONDITION.search(layer.condition)
        or not {key for key, value in layer.parts.items() if value} <= {"path", "layerName", "layerId", "subset"}
        or not Path(layer.parts["path"]).is_file()
        or len(set(map(str.lower, names))) < len(names)  # GDAL ignores their case
        or (is_geopackage and layer.encoding != "UTF-8")
        or not has_gdal_arrays()
    ):
        return None
    with gdal_dataset(layer.parts["path"]) as dataset:
        table = _table_of(layer, dataset)
        if table is None or _field_names(table) != names:
            return None
        # QGIS as a rule tells GDAL to leave a shapefile's text as it is, and decodes it itself.
        encodings = table.GetMetadataItem("SOURCE_ENCODING", "SHAPEFILE") or "UTF-8", layer.encoding
        return PlainFile(
            Path(layer.parts["path"]),
            table.GetName(),
            table.GetFIDColumn(),
            table.GetGeometryColumn(),
            layer.condition,
            table.GetFeatureCount(),
            is_geopackage,
            is_utf8=encodings == ("UTF-8", "UTF-8"),
            is_generic=ogr.GT_Flatten(table.GetGeomType()) == ogr.wkbUnknown,
        )


def has_its_fields(layer: Snapshot) -> bool:
    """Whether the file's table still has just the fields that it had."""
    with suppress(OSError), gdal_dataset(layer.parts["path"]) as dataset:
        table = _table_of(layer, dataset)
        return table is not None and _field_names(table) == layer.stored_fields
    return False


def _table_of(layer: Snapshot, dataset: gdal.Dataset) -> ogr.Layer | None:
    return dataset.GetLayer(layer.parts.get("layerName") or layer.parts.get("layerId") or 0)


def _field_names(table: ogr.Layer) -> list[str]:
    """As QGIS lists them, with the key first."""
    return list(filter(None, [table.GetFIDColumn(), *(field.GetName() for field in table.schema)]))


def safe_streams(dataset: gdal.Dataset, table: ogr.Layer, condition: str = "") -> AbstractContextManager[object]:
    """Before 3.11.4, the thread with which GDAL streams a filtered GeoPackage, or one with gaps in its keys, can hang
    or abort (GDAL issue 12934). Its plain stream is slower, and has no thread."""
    is_at_risk = int(gdal.VersionInfo()) < _STREAMS_SAFELY_FROM and dataset.GetDriver().ShortName == "GPKG"
    if is_at_risk and not condition and table.GetFIDColumn():
        key = QgsSqliteUtils.quotedIdentifier(table.GetFIDColumn())
        table.SetAttributeFilter(f"{key} < 1 OR {key} > {table.GetFeatureCount()}")
        is_at_risk = table.GetNextFeature() is not None
        table.SetAttributeFilter(None)
    return gdal.config_options({"OGR_GPKG_STREAM_BASE_IMPL": "YES"} if is_at_risk else {})


def read_bulk(
    file: PlainFile,
    names: Sequence[str],
    geometry: bool,
    selected: list[int] | None,
    progress: Progress,
) -> tuple[Ints, list[RawColumn], Array | None] | None:
    """The ids, the named columns and the WKB. None where the stream might differ from what QGIS would show."""
    with gdal_dataset(file.path, open_options=[] if file.is_geopackage else ["ENCODING="]) as dataset:
        table = dataset.GetLayerByName(file.table)
        if table is None:
            return None
        stored = {field.GetName(): field for field in table.schema}
        key, shape = file.key or "OGC_FID", file.shape or "wkb_geometry"
        streamable = {key, *(name for name, field in stored.items() if _streams_alike(field))}
        if {key, shape} & set(stored) or not streamable.issuperset(names):
            return None
        table.SetAttributeFilter(file.condition or None)
        unwanted = [name for name in stored if name not in names]
        table.SetIgnoredFields(unwanted if geometry else [*unwanted, "OGR_GEOMETRY"])
        with safe_streams(dataset, table, file.condition):
            pieces = _streamed(table, [key, *names, shape] if geometry else [key, *names], file.count, progress)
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
