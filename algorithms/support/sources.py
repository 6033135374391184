"""Getting a layer's columns and geometries: in bulk from a plain file, and feature by feature from anything else."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from osgeo import gdal, ogr
from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsFeature,
    QgsFeatureRequest,
    QgsProcessingFeatureSource,
    QgsProcessingFeatureSourceDefinition,
    QgsRectangle,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QByteArray, QDate, QDateTime, Qt, QTime, QVariant

from ...core.arrays import Array, Ints
from ...core.errors import InputError
from ...core.progress import Progress, slices
from .call import Call
from .gdal_errors import gdal_failures
from .inputs import input_layer, source_parts

BATCH = 10_000
BULK_FROM = 2_000
_OLDEST_BULK_GDAL = 3_08_03_00  # earlier ones mishandle ignored fields in a stream
_PLAIN = {float, int, str, bool, type(None)}
RawColumn = Array | list[Any]


@dataclass(frozen=True)
class PlainFile:
    """A file's layer that QGIS shows just as it is stored, or a selection from it."""

    path: Path
    table: str
    count: int
    is_utf8: bool
    is_generic: bool  # its geometry column allows any type


@dataclass
class Rows:
    """What was read. `wkb` has an entry for every feature, empty for one without geometry.

    After reading in bulk there are no `features` until something asks for them.
    """

    ids: Ints
    columns: dict[int, RawColumn]
    wkb: Array | None
    features: list[QgsFeature] | None = None
    file: PlainFile | None = None


class Source:
    """One input parameter's features."""

    def __init__(self, call: Call, parameter: str) -> None:
        self._call, self._parameter = call, parameter
        self._layer = input_layer(call.parameters, parameter, call.context)
        known = self._source if self._layer is None else self._layer
        self.fields, self.crs, self.wkb_type, self.name = (
            known.fields(),
            known.sourceCrs(),
            known.wkbType(),
            known.sourceName(),
        )
        self.is_in_memory = self._layer is not None and self._layer.providerType() == "memory"
        value = call.parameters.get(parameter)
        definition = value if isinstance(value, QgsProcessingFeatureSourceDefinition) else None
        self._is_selection = bool(definition and definition.selectedFeaturesOnly)
        self._is_cut = bool(definition and (definition.featureLimit >= 0 or definition.filterExpression))

    @cached_property
    def _source(self) -> QgsProcessingFeatureSource:
        """Made only if needed, since for a selection QGIS reads every feature to make it."""
        source = self._call.algorithm.parameterAsSource(self._call.parameters, self._parameter, self._call.context)
        if source is None:
            raise InputError(f"The layer for {self._parameter} cannot be opened. Check its path.")
        return source

    def extent(self) -> QgsRectangle:
        return self._source.sourceExtent()

    def primary_key(self) -> str | None:
        keys = self._layer.primaryKeyAttributes() if self._layer else []
        return str(self.fields[keys[0]].name()) if len(keys) == 1 else None

    def read(
        self, fields: Sequence[int], geometry: bool, crs: QgsCoordinateReferenceSystem | None, progress: Progress
    ) -> Rows:
        """With a `crs`, the geometries come in that one."""
        moved = geometry and crs is not None and crs != self.crs
        if self._layer is not None and not moved and self._suits_bulk(self._layer):
            with suppress(OSError), gdal_failures():
                rows = _read_bulk(self._layer, fields, geometry, self._is_selection, progress)
                if rows is not None:
                    return rows
        features = self.features(progress)
        return Rows(
            np.array([feature.id() for feature in features], dtype=np.int64),
            {at: _plain([feature[at] for feature in features], progress) for at in fields},
            self._wkb(features, crs if moved else None, progress) if geometry else None,
            features,
        )

    def features(self, progress: Progress) -> list[QgsFeature]:
        """The features in the layer's order. Invalid geometries pass: a centroid needs no valid ring."""
        features = self._source.getFeatures(
            QgsFeatureRequest(), Qgis.ProcessingFeatureSourceFlag.SkipGeometryValidityChecks
        )
        if self._is_selection:  # a selection comes in any order; unsaved features count down from -1
            features = iter(sorted(features, key=lambda feature: (feature.id() < 0, abs(feature.id()))))
        expected = max(self._source.featureCount(), 1)
        found: list[QgsFeature] = []
        while batch := list(islice(features, BATCH)):
            progress(min(len(found) / expected, 1))
            found += batch
        return found

    def _wkb(self, features: list[QgsFeature], crs: QgsCoordinateReferenceSystem | None, progress: Progress) -> Array:
        transform = crs and QgsCoordinateTransform(self.crs, crs, self._call.context.transformContext())
        wkb = np.empty(len(features), dtype=object)
        for rows in slices(len(features), BATCH, lambda _: progress(1)):
            geometries = [feature.geometry() for feature in features[rows]]
            for geometry in geometries if transform else ():
                geometry.transform(transform)
            wkb[rows] = [geometry.asWkb().data() for geometry in geometries]
        return wkb

    def _suits_bulk(self, layer: QgsVectorLayer) -> bool:
        if self._is_cut or layer.providerType() != "ogr" or layer.isEditable() or layer.subsetString():
            return False
        parts = source_parts(layer)
        return bool(
            int(gdal.VersionInfo()) >= _OLDEST_BULK_GDAL
            and layer.storageType() in ("GPKG", "ESRI Shapefile")
            and {key for key, value in parts.items() if value} <= {"path", "layerName", "layerId"}
            and Path(parts["path"]).is_file()
            and layer.fields().count() == layer.dataProvider().fields().count()
            and (layer.selectedFeatureCount() if self._is_selection else layer.featureCount())
            >= max(BULK_FROM, layer.featureCount() / 20)
        )


def _plain(values: list[Any], progress: Progress) -> list[Any]:
    progress(1)
    return (
        values
        if set(map(type, values)) <= _PLAIN
        else [value if type(value) in _PLAIN else _from_qt(value) for value in values]
    )


def _from_qt(value: Any) -> str | None:
    if isinstance(value, QVariant):
        return None
    if isinstance(value, QDate | QDateTime | QTime):
        return str(value.toString(Qt.DateFormat.ISODate))
    return str(value.data().hex() if isinstance(value, QByteArray) else value)


def _read_bulk(
    layer: QgsVectorLayer, fields: Sequence[int], geometry: bool, selected: bool, progress: Progress
) -> Rows | None:
    """None where GDAL's stream might differ from what QGIS would show."""
    parts = source_parts(layer)
    dataset = gdal.OpenEx(parts["path"], gdal.OF_VECTOR | gdal.OF_READONLY)
    table = dataset.GetLayer(parts.get("layerName") or parts.get("layerId") or 0)
    if table is None:
        return None
    stored, key = {field.GetName(): field for field in table.schema}, table.GetFIDColumn()
    is_geopackage, names = layer.storageType() == "GPKG", layer.fields().names()
    wanted = [names[at] for at in fields]
    if names != [key] * is_geopackage + list(stored) or not all(
        name == key or _streams_alike(stored[name]) for name in wanted
    ):
        return None
    table.SetIgnoredFields([name for name in stored if name not in wanted] + ["OGR_GEOMETRY"] * (not geometry))
    key, shape = key or "OGC_FID", table.GetGeometryColumn() or "wkb_geometry"
    if not is_geopackage and {key, shape} & set(stored):
        return None
    pieces: dict[str, list[Array]] = {name: [] for name in [key, *wanted, *[shape] * geometry]}
    count = layer.featureCount()
    is_utf8 = (
        is_geopackage
        or (table.GetMetadataItem("SOURCE_ENCODING", "SHAPEFILE"), layer.dataProvider().encoding()) == ("UTF-8",) * 2
    )
    with table.GetArrowStreamAsNumPy() as stream:
        for batch in stream:
            progress(sum(map(len, pieces[key])) / count)
            for name, kept in pieces.items():
                kept.append(batch[name].copy())
    ids = np.concatenate(pieces[key])
    if len(ids) != count or (np.diff(ids) <= 0).any():
        return None
    rows = np.isin(ids, layer.selectedFeatureIds()) if selected else slice(None)
    columns: dict[int, RawColumn] = {}
    for at, name in zip(fields, wanted):
        if pieces[name][0].dtype.kind in "biuf":
            columns[at] = np.ma.concatenate(pieces[name])[rows]
            continue
        texts = np.ma.concatenate([piece.astype(object) for piece in pieces[name]])[rows].tolist()
        decoded = {text: text.decode("utf-8", "replace") if isinstance(text, bytes) else text for text in set(texts)}
        if not is_utf8 and not all(text is None or text.isascii() for text in decoded.values()):
            return None  # QGIS may read a shapefile in another encoding
        columns[at] = [decoded[text] for text in texts]
    file = PlainFile(
        Path(parts["path"]),
        table.GetName(),
        count,
        is_utf8,
        is_geopackage and ogr.GT_Flatten(table.GetGeomType()) == ogr.wkbUnknown,
    )
    return Rows(ids[rows], columns, _joined_wkb(pieces[shape])[rows] if geometry else None, file=file)


def _streams_alike(field: ogr.FieldDefn) -> bool:
    simple = field.GetType() in (ogr.OFTInteger, ogr.OFTInteger64, ogr.OFTReal, ogr.OFTString)
    return bool(simple and field.GetSubType() not in (ogr.OFSTFloat32, ogr.OFSTJSON) and not field.GetDomainName())


def _joined_wkb(pieces: list[Array]) -> Array:
    """Geometries of one length, as points are, stay one block of bytes."""
    if all(
        piece.dtype == pieces[0].dtype and piece.dtype.kind == "V" and not np.ma.is_masked(piece) for piece in pieces
    ):
        return np.concatenate([np.asarray(piece) for piece in pieces])
    return np.array([wkb or b"" for piece in pieces for wkb in piece.tolist()], dtype=object)
