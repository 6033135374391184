"""What a run reads, taken on QGIS's main thread as it starts. The worker never touches a layer, which may be edited
or removed meanwhile."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Generator, Iterable
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from qgis.core import (
    Qgis,
    QgsFeature,
    QgsFeatureRequest,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingOutputLayerDefinition,
    QgsProcessingUtils,
    QgsProject,
    QgsProperty,
    QgsProviderRegistry,
    QgsRasterLayer,
    QgsRectangle,
    QgsVectorLayer,
    QgsVectorLayerFeatureSource,
)
from qgis.PyQt.QtCore import QThread

from .files import Stamp, files_of, is_file, is_same_file, stamp
from .opening import in_its_turn, table_names

WHOLE_INPUT = "INPUT without its selection"


@dataclass(frozen=True)
class Origin:
    """`place` is a file or a database. `definition` is the text of a virtual layer, which names its files."""

    place: str
    table: str | None = None
    schema: str = ""
    definition: str = ""

    def is_in(self, path: Path, table: str | None = None) -> bool:
        """Whether the two share a file, and the `table` too if one is given."""
        if table and table.lower() != (self.table or "").lower() and table not in self.definition:
            return False
        own = files_of(Path(self.place))
        return any(
            file.name in self.definition or any(is_same_file(file, each) for each in own) for file in files_of(path)
        )


class Snapshot:
    """A layer as it was. QGIS copies its unsaved edits and any features in memory, but not its files."""

    def __init__(
        self, layer: QgsVectorLayer, part: QgsProcessingFeatureSourceDefinition, origins: list[Origin]
    ) -> None:
        provider = layer.dataProvider()
        self.name, self.fields, self.crs, self.wkb_type = layer.name(), layer.fields(), layer.crs(), layer.wkbType()
        self.provider, self.storage, self.encoding = layer.providerType(), layer.storageType(), provider.encoding()
        self.parts, self.condition = _source_parts(layer), layer.subsetString()
        self.stored_fields, self.keys = provider.fields().names(), layer.primaryKeyAttributes()
        self.count, self.is_editable = layer.featureCount(), layer.isEditable()
        self.selected: list[int] | None = layer.selectedFeatureIds() if part.selectedFeaturesOnly else None
        self.expression: str = part.filterExpression
        self.limit: int | None = part.featureLimit if part.featureLimit >= 0 else None
        self.extent: QgsRectangle | None = None
        if not self.crs.isValid() and self.selected is not None:
            self.extent = layer.boundingBoxOfSelected()
        elif not (self.crs.isValid() and self.condition):  # after a filter it is slow to find, and seldom needed
            self.extent = layer.extent()
        self.files = [Path(origin.place) for origin in origins if files_of(Path(origin.place))]
        self.first_stamp = self.stamp()
        self.is_selection = bool(self.expression) or (self.selected, self.limit) != (None, None)
        self.is_part = self.is_selection or bool(self.condition)
        self._source = _detached(layer, self._request())
        self._whole = _detached(_unfiltered(layer), QgsFeatureRequest()) if self.is_part else self._source
        # Edits that are saved before they have been read would come twice.
        self.edits_saved = saved = threading.Event()
        if layer.isModified():
            layer.beforeCommitChanges.connect(lambda *_: saved.set())

    def features(self, ids: list[int] | None = None) -> Generator[QgsFeature]:
        """At least those with the `ids`, or else those `selected`. The caller cuts a selection to the `limit`."""
        return self._source(self._request() if ids is None else QgsFeatureRequest().setFilterFids(ids))

    def whole_column(self, name: str) -> Generator[Any]:
        """A field's values, whatever is selected or filtered. Nothing if the filter is a query that made the field."""
        request = QgsFeatureRequest().setFlags(Qgis.FeatureRequestFlag.NoGeometry)
        with closing(self._whole(request)) as features, suppress(KeyError):
            yield from (feature[name] for feature in features)

    def _request(self) -> QgsFeatureRequest:
        request = QgsFeatureRequest()
        if self.expression:
            request.setFilterExpression(self.expression)
        elif self.selected is not None:
            request.setFilterFids(self.selected)
        if self.selected is None and self.limit is not None:
            request.setLimit(self.limit)
        return request

    def stamp(self) -> list[Stamp]:
        return list(map(stamp, self.files))


def _detached(layer: QgsVectorLayer, wanted: QgsFeatureRequest) -> Callable[[QgsFeatureRequest], Generator[QgsFeature]]:
    """A way to ask for the `wanted` features, or some of them, that outlasts the layer."""
    if layer.providerType() == "virtual":  # its source still depends on it, and on the layers that it queries
        held = list(layer.getFeatures(wanted))
        return lambda _: (QgsFeature(feature) for feature in held)
    source = QgsVectorLayerFeatureSource(layer)
    return lambda request: in_its_turn(source.getFeatures, request)


def _unfiltered(layer: QgsVectorLayer) -> QgsVectorLayer:
    if not layer.subsetString():
        return layer
    whole = in_its_turn(layer.clone)
    in_its_turn(whole.setSubsetString, "")
    return whole


class RasterSnapshot:
    """`no_data` has, for each band, the ranges that the user has made no-data in the layer's properties."""

    def __init__(self, layer: QgsRasterLayer) -> None:
        self.name, self.source, self.provider, self.crs = (
            layer.name(),
            layer.source(),
            layer.providerType(),
            layer.crs(),
        )
        ranges = (layer.dataProvider().userNoDataValues(band + 1) for band in range(layer.bandCount()))
        self.no_data = [[(each.min(), each.max()) for each in band] for band in ranges]
        self.origin = Origin(_source_parts(layer).get("path") or "")
        self._stamp = self._stamp_now()

    def has_changed(self) -> bool:
        """Not told for a GeoPackage, whose other tables may change."""
        return self._stamp_now() != self._stamp

    def _stamp_now(self) -> Stamp:
        path = Path(self.origin.place)
        return [] if path.suffix.lower() == ".gpkg" else [each for each in stamp(path) if each[0] == path.name]


class Inputs:
    """`layers` are by parameter; `origins` are all that must not be overwritten."""

    def __init__(
        self, algorithm: QgsProcessingAlgorithm, parameters: dict[str, Any], context: QgsProcessingContext
    ) -> None:
        self.layers: dict[str, Snapshot] = {}
        self.origins: list[Origin] = []
        self.rasters: dict[str, list[RasterSnapshot]] = {}
        self.distance_layers: list[str] = []  # their keys in `layers`
        self.unopened: list[str] = []
        for parameter in algorithm.parameterDefinitions():
            name = parameter.name()
            value = native(parameters.get(name))
            if parameter.type() == "file" and name != "START_MODEL":  # a model may be continued in its own file
                self.origins.append(Origin(algorithm.parameterAsFile({name: value}, name, context)))
            elif parameter.type() == "multilayer":
                self._take_several(algorithm, name, value, context)
            elif parameter.type() == "source" and (layer := _layer(value, context)) is not None:
                behind = [join.joinLayer() for join in layer.vectorJoins()]
                behind += [context.getMapLayer(each.layerId()) for each in layer.dependencies()]
                origins = [_origin(each) for each in [layer, *behind] if isinstance(each, QgsVectorLayer)]
                is_part = isinstance(value, QgsProcessingFeatureSourceDefinition)
                part = value if is_part else QgsProcessingFeatureSourceDefinition()
                self.layers[name] = Snapshot(layer, part, origins)
                self.origins += origins
                if name == "INPUT" and self.layers[name].is_selection and algorithm.parameterDefinition("REFERENCE"):
                    self.layers[WHOLE_INPUT] = Snapshot(layer, QgsProcessingFeatureSourceDefinition(), origins)
        self.with_unsaved_edits = [_origin(layer) for layer in _file_layers(context.project()) if layer.isModified()]

    def _take_several(
        self, algorithm: QgsProcessingAlgorithm, name: str, value: Any, context: QgsProcessingContext
    ) -> None:
        """One at a time, since QGIS would pass over any that it cannot open."""
        for each in filter(None, map(native, value if isinstance(value, list | tuple) else [value])):
            found = in_its_turn(algorithm.parameterAsLayerList, {name: [each]}, name, context)
            kind = QgsVectorLayer if name == "DISTANCE_LAYERS" else QgsRasterLayer
            if not found or not all(isinstance(layer, kind) and layer.isValid() for layer in found):
                self.unopened.append(f"'{each if isinstance(each, str) else each.name()}' for {name}")
                continue
            for layer in found:
                if kind is QgsRasterLayer:
                    self.rasters.setdefault(name, []).append(snapshot := RasterSnapshot(layer))
                    self.origins.append(snapshot.origin)
                else:
                    self.distance_layers.append(key := f"{name} {len(self.distance_layers)}")
                    self.origins.append(_origin(layer))
                    self.layers[key] = Snapshot(layer, QgsProcessingFeatureSourceDefinition(), self.origins[-1:])


def native(value: Any) -> Any:
    """QGIS would take a script's numpy number or Path for no value at all."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.tolist() if type(value).__module__ == "numpy" else value


def reload_layers(project: QgsProject | None, written: Iterable[tuple[Path, str | None]]) -> None:
    """A layer that shows an earlier output would go on with that one's fields and count."""
    for path, table in written:
        for layer in _file_layers(project, ("gdal",)):
            if Origin(_source_parts(layer).get("path") or "").is_in(path) and table is None:
                layer.reload()
                layer.triggerRepaint()
        for layer in _file_layers(project):
            if Origin(_source_parts(layer)["path"]).is_in(path) and _origin(layer).is_in(path, table):
                in_its_turn(layer.reload)
                layer.updateExtents()
                layer.triggerRepaint()


def _file_layers(project: QgsProject | None, providers: tuple[str, ...] = ("ogr", "delimitedtext")) -> list[Any]:
    """None for a script that runs in a worker, from which the project is out of bounds."""
    if project is None or project.thread() != QThread.currentThread():
        return []
    layers = project.mapLayers(validOnly=True).values()
    return [layer for layer in layers if layer.providerType() in providers]


def _layer(value: Any, context: QgsProcessingContext) -> QgsVectorLayer | None:
    """The layer behind a feature source."""
    if isinstance(value, QgsProcessingFeatureSourceDefinition):
        value = value.source
    if isinstance(value, QgsProcessingOutputLayerDefinition):
        value = value.sink
    if isinstance(value, QgsProperty):
        value = value.value(context.expressionContext())[0]
    if isinstance(value, str) and value:
        value = in_its_turn(QgsProcessingUtils.mapLayerFromString, value, context)
    return value if isinstance(value, QgsVectorLayer) and value.isValid() else None


def _source_parts(layer: QgsVectorLayer) -> dict[str, Any]:
    return dict(QgsProviderRegistry.instance().decodeUri(layer.providerType(), layer.source()))


def _origin(layer: QgsVectorLayer) -> Origin:
    parts = _source_parts(layer)
    place, table = parts.get("dbname") or parts.get("path") or "", parts.get("table") or parts.get("layerName")
    definition = unquote(unquote(layer.source())) if layer.providerType() == "virtual" else ""
    storage = layer.storageType() if layer.providerType() == "ogr" else None
    is_folder_of_shapefiles = storage == "ESRI Shapefile" and Path(place).is_dir()
    if not table and (is_folder_of_shapefiles or storage in ("GPKG", "SQLite")):
        table = next(iter(table_names(place)[parts.get("layerId") or 0 :]), None)
    if is_folder_of_shapefiles:
        place = str(Path(place, f"{table}.shp"))
    elif place.lower().endswith(".vrt") and is_file(place):
        definition = Path(place).read_text(encoding="utf-8", errors="replace")
    return Origin(place, table, parts.get("schema") or "", definition)
