"""The layers and files that a run reads."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from qgis.core import (
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingOutputLayerDefinition,
    QgsProcessingUtils,
    QgsProperty,
    QgsProviderRegistry,
    QgsVectorLayer,
)

_OPENING = threading.Lock()  # QGIS can deadlock when two threads open one GeoPackage at once


@dataclass(frozen=True)
class Input:
    """`place` is a file or a database. `definition` is the text of a virtual layer, which names its files."""

    place: str
    table: str | None = None
    schema: str = ""
    definition: str = ""

    def is_in(self, path: Path) -> bool:
        # A shapefile's parts go together.
        parts = [path.with_suffix(suffix) for suffix in (".shp", ".dbf")] if path.suffix in (".shp", ".dbf") else [path]
        return any(
            each.exists()
            and (each.name in self.definition or (Path(self.place).is_file() and each.samefile(self.place)))
            for each in parts
        )


def input_layer(parameters: dict[str, Any], name: str, context: QgsProcessingContext) -> QgsVectorLayer | None:
    """The layer behind a feature source."""
    value = parameters.get(name)
    if isinstance(value, QgsProcessingFeatureSourceDefinition):
        value = value.source
    if isinstance(value, QgsProcessingOutputLayerDefinition):
        value = value.sink
    if isinstance(value, QgsProperty):
        value = value.value(context.expressionContext())[0]
    with _OPENING:
        layer = QgsProcessingUtils.mapLayerFromString(value, context) if isinstance(value, str) and value else value
    return layer if isinstance(layer, QgsVectorLayer) else None


def source_parts(layer: QgsVectorLayer) -> dict[str, Any]:
    return dict(QgsProviderRegistry.instance().decodeUri(layer.providerType(), layer.source()))


def table_names(path: Path | str) -> list[str]:
    return [table.name() for table in QgsProviderRegistry.instance().providerMetadata("ogr").querySublayers(str(path))]


def find_inputs(
    algorithm: QgsProcessingAlgorithm, parameters: dict[str, Any], context: QgsProcessingContext
) -> Iterator[Input]:
    for parameter in algorithm.parameterDefinitions():
        name = parameter.name()
        if parameter.type() == "file" and name != "START_MODEL":  # a model may be continued in its own file
            yield Input(algorithm.parameterAsFile(parameters, name, context))
        elif parameter.type() == "source" and (layer := input_layer(parameters, name, context)) is not None:
            behind = [join.joinLayer() for join in layer.vectorJoins()]
            behind += [context.getMapLayer(each.layerId()) for each in layer.dependencies()]
            yield from (_described(each) for each in [layer, *behind] if isinstance(each, QgsVectorLayer))


def _described(layer: QgsVectorLayer) -> Input:
    parts = source_parts(layer)
    place, table = parts.get("dbname") or parts.get("path") or "", parts.get("table") or parts.get("layerName")
    definition = unquote(unquote(layer.source())) if layer.providerType() == "virtual" else ""
    if Path(place).suffix.lower() == ".vrt" and Path(place).is_file():
        definition = Path(place).read_text(encoding="utf-8", errors="replace")
    elif not table and layer.providerType() == "ogr" and layer.storageType() in ("GPKG", "SQLite"):
        table = next(iter(table_names(place)[parts.get("layerId") or 0 :]), None)
    return Input(place, table, parts.get("schema") or "", definition)
