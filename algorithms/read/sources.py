"""Getting a layer's columns and geometries: in bulk from a plain file, and feature by feature from anything else."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsFeature,
    QgsFeatureRequest,
    QgsGeometry,
    QgsProcessingFeatureSource,
    QgsProcessingFeatureSourceDefinition,
    QgsRectangle,
)
from qgis.PyQt.QtCore import QByteArray, QDate, QDateTime, Qt, QTime, QVariant

from ...core.base.arrays import Array, Ints
from ...core.base.errors import InputError
from ...core.base.progress import Progress, silent, slices
from ..run.call import Call
from ..run.inputs import input_layer
from .bulk import PlainFile, RawColumn, plain_file, read_bulk

BATCH = 10_000
BULK_FROM = 2_000
_PLAIN = {float, int, str, bool, type(None)}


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
        self.is_selection = bool(definition and definition.selectedFeaturesOnly)
        self._is_cut = bool(definition and (definition.featureLimit >= 0 or definition.filterExpression))

    @cached_property
    def _source(self) -> QgsProcessingFeatureSource:
        """Made only if needed, since for a selection QGIS reads every feature to make it."""
        source = self._call.algorithm.parameterAsSource(self._call.parameters, self._parameter, self._call.context)
        if source is None:
            raise InputError(f"The layer for {self._parameter} cannot be opened. Check its path.")
        return source

    @cached_property
    def file(self) -> PlainFile | None:
        """The file behind the layer, if it can be read in bulk and enough of it is wanted."""
        layer = self._layer
        if layer is None or self._is_cut or layer.providerType() != "ogr":
            return None
        wanted = layer.selectedFeatureCount() if self.is_selection else layer.featureCount()
        with suppress(OSError):
            return plain_file(layer) if wanted >= max(BULK_FROM, layer.featureCount() / 20) else None
        return None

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
        if self._layer is not None and self.file and not moved:
            names = [self.fields[at].name() for at in fields]
            selected = self._layer.selectedFeatureIds() if self.is_selection else None
            with suppress(OSError):
                if found := read_bulk(self.file, names, geometry, selected, progress):
                    ids, columns, wkb = found
                    return Rows(ids, dict(zip(fields, columns)), wkb, file=self.file)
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
        if self.is_selection:  # a selection comes in any order; unsaved features count down from -1
            features = iter(sorted(features, key=lambda feature: (feature.id() < 0, abs(feature.id()))))
        expected = max(self._source.featureCount(), 1)
        found: list[QgsFeature] = []
        while batch := list(islice(features, BATCH)):
            progress(min(len(found) / expected, 1))
            found += batch
        return found

    def attributes(self, ids: Ints, progress: Progress) -> dict[str, list[Any]]:
        """Every field of a few features."""
        request = QgsFeatureRequest().setFilterFids(ids.tolist()).setFlags(Qgis.FeatureRequestFlag.NoGeometry)
        features = self._source.getFeatures(request, Qgis.ProcessingFeatureSourceFlag.SkipGeometryValidityChecks)
        found = {feature.id(): feature.attributes() for feature in features}
        rows = [found.get(each, [None] * len(self.fields)) for each in ids.tolist()]
        return {name: _plain(list(column), progress) for name, column in zip(self.fields.names(), zip(*rows))}

    def whole_column(self, name: str) -> list[Any]:
        """A field's values in the whole layer, if a selection or a filter hides some; otherwise none."""
        layer = self._layer
        if layer is None or not (self.is_selection or self._is_cut or layer.subsetString()):
            return []
        if layer.subsetString():
            layer = layer.clone()
            layer.setSubsetString("")
        return _plain(list(layer.uniqueValues(layer.fields().lookupField(name))), silent)

    def _wkb(self, features: list[QgsFeature], crs: QgsCoordinateReferenceSystem | None, progress: Progress) -> Array:
        transform = crs and QgsCoordinateTransform(self.crs, crs, self._call.context.transformContext())
        wkb = np.empty(len(features), dtype=object)
        for rows in slices(len(features), BATCH, lambda _: progress(1)):
            # One at a time: in a list they would set off the garbage collector, which then takes longer than they do.
            geometries: Iterable[QgsGeometry] = map(QgsFeature.geometry, features[rows])
            if transform:
                geometries = (_transformed(geometry, transform) for geometry in geometries)
            wkb[rows] = [geometry.asWkb().data() for geometry in geometries]
        return wkb


def source_of(call: Call, parameter: str) -> Source:
    return call.once(Source, parameter)


def _transformed(geometry: QgsGeometry, transform: QgsCoordinateTransform) -> QgsGeometry:
    geometry.transform(transform)
    return geometry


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
