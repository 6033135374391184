"""Where each output is to go, checked before any work so that no output can overwrite an input."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsDataSourceUri,
    QgsProcessing,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingOutputLayerDefinition,
    QgsProcessingParameters,
    QgsProcessingUtils,
    QgsProperty,
    QgsProviderRegistry,
    QgsVectorLayer,
)

from ...core.errors import InputError


@dataclass(frozen=True)
class Destination:
    """A file, perhaps with a GeoPackage table named; without a path, QGIS's own sink takes the features."""

    path: Path | None
    table: str | None = None
    in_memory: bool = False
    is_temporary: bool = False
    definition: QgsProcessingOutputLayerDefinition | None = None
    holds_input: bool = False

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower() if self.path else ""


def input_layer(parameters: dict[str, Any], name: str, context: QgsProcessingContext) -> QgsVectorLayer | None:
    """The layer behind a feature source."""
    value = parameters.get(name)
    if isinstance(value, QgsProcessingFeatureSourceDefinition):
        value = value.source
    if isinstance(value, QgsProcessingOutputLayerDefinition):
        value = value.sink
    if isinstance(value, QgsProperty):
        value = value.value(context.expressionContext())[0]
    layer = QgsProcessingUtils.mapLayerFromString(value, context) if isinstance(value, str) and value else value
    return layer if isinstance(layer, QgsVectorLayer) else None


def source_parts(layer: QgsVectorLayer) -> dict[str, Any]:
    return dict(QgsProviderRegistry.instance().decodeUri(layer.providerType(), layer.source()))


def find_destinations(
    algorithm: QgsProcessingAlgorithm, parameters: dict[str, Any], context: QgsProcessingContext
) -> dict[str, Destination]:
    definitions = algorithm.parameterDefinitions()
    layers = [input_layer(parameters, each.name(), context) for each in definitions if each.type() == "source"]
    inputs = [source_parts(layer) for layer in layers if layer is not None]
    inputs += [
        {"path": algorithm.parameterAsFile(parameters, each.name(), context)}
        for each in definitions
        if each.type() == "file" and each.name() != "START_MODEL"
    ]
    found: dict[str, Destination] = {}
    for parameter in algorithm.destinationParameterDefinitions():
        destination = _destination(parameter, parameters.get(parameter.name()), context, inputs)
        if destination is None:
            continue
        twins = [
            other
            for other in found.values()
            if other.path and (other.path, other.table) == (destination.path, destination.table)
        ]
        if twins and (destination.table or destination.suffix != ".gpkg"):
            raise InputError(f"Two outputs are both to be written to '{destination.path}'. Give each its own name.")
        found[parameter.name()] = destination
    return found


def _destination(
    parameter: Any, value: Any, context: QgsProcessingContext, inputs: list[dict[str, Any]]
) -> Destination | None:
    definition = value if isinstance(value, QgsProcessingOutputLayerDefinition) else None
    asked = definition.sink if definition else value
    asked = asked.value(context.expressionContext())[0] if isinstance(asked, QgsProperty) else asked
    if not isinstance(asked, str) or not asked:
        return None
    if parameter.type() != "sink":
        path = Path(QgsProcessingParameters.parameterAsFileOutput(parameter, asked, context))
        return Destination(path.absolute(), holds_input=_check_not_input(path, None, inputs))
    if asked == QgsProcessing.TEMPORARY_OUTPUT or asked.startswith("memory:"):
        return Destination(None, in_memory=True, is_temporary=not asked.startswith("memory:"), definition=definition)
    if definition and definition.useRemapping():
        return Destination(None, definition=definition)

    provider = re.match(r"(\w{3,}):(.*)", asked, re.DOTALL)
    file, _, table = asked.partition("|layername=")
    if provider:
        uri = QgsDataSourceUri(provider[2])
        file, table = uri.database() or provider[2], uri.table()
        if provider[1] != "ogr" or not file.lower().endswith(".gpkg"):
            if any(
                (each.get("dbname") or each.get("path"), each.get("table") or each.get("layerName")) == (file, table)
                and each.get("schema", "") == uri.schema()
                for each in inputs
            ):
                raise InputError(
                    f"The output table '{table}' is also the input, which would be lost. Choose another name."
                )
            return Destination(None, definition=definition)
    path = Path(file if Path(file).suffix else f"{file}.gpkg").absolute()
    return Destination(
        path, table or None, definition=definition, holds_input=_check_not_input(path, table or None, inputs)
    )


def _check_not_input(path: Path, table: str | None, inputs: list[dict[str, Any]]) -> bool:
    """Whether the file holds an input. Only a GeoPackage may, in another table."""
    sharing = [
        each
        for each in inputs
        if path.exists() and Path(each.get("path") or "").is_file() and path.samefile(each["path"])
    ]
    if sharing and (
        path.suffix.lower() != ".gpkg" or (table and any(_table_of(each).lower() == table.lower() for each in sharing))
    ):
        raise InputError(
            f"The output '{table or path.name}' is also an input, which would be lost. Choose another name."
        )
    return bool(sharing)


def _table_of(parts: dict[str, Any]) -> str:
    if parts.get("layerName"):
        return str(parts["layerName"])
    tables = QgsProviderRegistry.instance().providerMetadata("ogr").querySublayers(parts["path"])
    return str(tables[parts.get("layerId") or 0].name())
