"""Where each output is to go, checked before any work so that no output can destroy an input or another table."""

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
    QgsProcessingOutputLayerDefinition,
    QgsProcessingParameters,
    QgsProperty,
    QgsVectorFileWriter,
)

from ...core.base.errors import InputError
from .inputs import Input, find_inputs, table_names

STYLES_TABLE = "layer_styles"
_CONTAINERS = (".sqlite", ".db", ".xlsx", ".ods")


@dataclass(frozen=True)
class Destination:
    """A file, perhaps with a GeoPackage table named; without a path, QGIS's own sink takes the features."""

    path: Path | None
    table: str | None = None
    in_memory: bool = False
    is_temporary: bool = False
    definition: QgsProcessingOutputLayerDefinition | None = None
    holds_input: bool = False


def find_destinations(
    algorithm: QgsProcessingAlgorithm, parameters: dict[str, Any], context: QgsProcessingContext
) -> dict[str, Destination]:
    inputs = list(find_inputs(algorithm, parameters, context))
    found, taken = {}, set()
    for parameter in algorithm.destinationParameterDefinitions():
        destination = _destination(parameter, parameters.get(parameter.name()), context, inputs)
        if destination is None:
            continue
        found[parameter.name()] = destination
        # Outputs that name no table share a GeoPackage, each in a table of its own.
        if destination.path and (destination.table or destination.path.suffix.lower() != ".gpkg"):
            place = destination.path.resolve(), (destination.table or "").lower()
            if place in taken:
                raise InputError(
                    f"Two outputs are both to be written to '{destination.table or destination.path}'. Give each its "
                    "own name."
                )
            taken.add(place)
    return found


def _destination(parameter: Any, value: Any, context: QgsProcessingContext, inputs: list[Input]) -> Destination | None:
    definition = value if isinstance(value, QgsProcessingOutputLayerDefinition) else None
    asked = definition.sink if definition else value
    asked = asked.value(context.expressionContext())[0] if isinstance(asked, QgsProperty) else asked
    if not isinstance(asked, str) or not asked:
        return None
    if parameter.type() != "sink":
        path = Path(QgsProcessingParameters.parameterAsFileOutput(parameter, asked, context)).absolute()
        return Destination(path, holds_input=_holds_input(path, None, inputs))
    if asked == QgsProcessing.TEMPORARY_OUTPUT or asked.startswith("memory:"):
        return Destination(None, in_memory=True, is_temporary=not asked.startswith("memory:"), definition=definition)
    if asked.startswith("/vsi") or (definition and definition.useRemapping()):
        return Destination(None, definition=definition)

    provider = re.match(r"(\w{3,}):(?://)?(.*)", asked, re.DOTALL)
    file, _, table = (provider[2] if provider else asked).partition("|layername=")
    if provider and (provider[1] != "ogr" or QgsDataSourceUri(provider[2]).database()):
        uri = QgsDataSourceUri(provider[2])
        file, table = uri.database(), uri.table()
        if provider[1] != "ogr" or not file.lower().endswith(".gpkg"):
            if Input(file, table, uri.schema()) in inputs:
                raise InputError(
                    f"The output table '{table}' is also the input, which would be lost. Choose another name."
                )
            return Destination(None, definition=definition)
    path = _layer_path(file, table)
    return Destination(path, table or None, definition=definition, holds_input=_holds_input(path, table, inputs))


def _layer_path(file: str, table: str) -> Path:
    path = Path(file if Path(file).suffix else f"{file}.gpkg").absolute()
    suffix = path.suffix.lower()
    if suffix in (".sql", ".pdf") or not QgsVectorFileWriter.driverForExtension(suffix):
        raise InputError(f"Layers cannot be written as '{suffix}' files. Choose another format, such as .gpkg.")
    if table.lower() == STYLES_TABLE:
        raise InputError(f"A GeoPackage keeps its styles in '{STYLES_TABLE}'. Choose another name for the table.")
    if suffix != ".gpkg" and (table or (suffix in _CONTAINERS and path.exists() and len(table_names(path)) > 1)):
        raise InputError(
            f"Writing '{path.name}' would replace the whole file, with any other tables in it. Choose a new file, or "
            "a GeoPackage."
        )
    return path.with_suffix(suffix) if suffix in (".shp", ".dbf") else path


def _holds_input(path: Path, table: str | None, inputs: list[Input]) -> bool:
    """Only a GeoPackage may, and then in another table."""
    sharing = [each for each in inputs if each.is_in(path)]
    is_that_table = table and any(
        table.lower() == (each.table or "").lower() or table in each.definition for each in sharing
    )
    if sharing and (path.suffix.lower() != ".gpkg" or is_that_table):
        raise InputError(
            f"The output '{table or path.name}' is also an input, which would be lost. Choose another name."
        )
    return bool(sharing)
