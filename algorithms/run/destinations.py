"""Where each output is to go, checked before any work so that no output can destroy an input or another table."""

from __future__ import annotations

import codecs
import re
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsDataSourceUri,
    QgsProcessing,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingOutputLayerDefinition,
    QgsProcessingParameters,
    QgsProcessingUtils,
    QgsProperty,
    QgsVectorFileWriter,
)

from ...core.base.errors import InputError
from .files import UNFIT_FORMATS, files_of, folded, is_file, names_of
from .inputs import Origin
from .opening import table_names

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
    is_layer: bool = True
    is_database: bool = False

    @property
    def encoding(self) -> str:
        """The one chosen for this output. QGIS says 'System' where none was."""
        chosen = self.definition.createOptions.get("fileEncoding") if self.definition else None
        if not chosen or str(chosen).lower() == "system":
            return "UTF-8"
        try:
            return "UTF-8" if codecs.lookup(chosen).name == "utf-8" else str(chosen)
        except LookupError as error:
            raise InputError(f"Text cannot be written in the encoding '{chosen}'. Choose UTF-8.") from error


def find_destinations(
    algorithm: QgsProcessingAlgorithm, parameters: dict[str, Any], context: QgsProcessingContext, inputs: list[Origin]
) -> dict[str, Destination]:
    found = {}
    for parameter in algorithm.destinationParameterDefinitions():
        if destination := _destination(parameter, parameters.get(parameter.name()), context, inputs):
            found[parameter.name()] = destination
    for one, other in combinations(found.values(), 2):
        if name := _collision(one, other):
            raise InputError(f"Two outputs are both to be written to '{name}'. Give each its own name.")
    return found


def _collision(one: Destination, other: Destination) -> str | None:
    """The file or table that both would take, on any system."""
    if one.path is None or other.path is None:
        return None
    if one.path == other.path and one.is_layer and other.is_layer and one.path.suffix.lower() == ".gpkg":
        # Outputs that name no table each get one of their own.
        return one.table if (one.table or "").lower() == (other.table or "").lower() else None
    taken = set(map(folded, names_of(one.path)))
    return next((file.name for file in names_of(other.path) if folded(file) in taken), None)


def _destination(parameter: Any, value: Any, context: QgsProcessingContext, inputs: list[Origin]) -> Destination | None:
    definition = value if isinstance(value, QgsProcessingOutputLayerDefinition) else None
    asked = definition.sink if definition else value
    asked = asked.value(context.expressionContext())[0] if isinstance(asked, QgsProperty) else asked
    if not isinstance(asked, str) or not asked:
        return None
    if parameter.type() == "rasterDestination":
        if asked == QgsProcessing.TEMPORARY_OUTPUT:
            asked = QgsProcessingUtils.generateTempFilename("surface.tif", context)
        path = Path(asked if Path(asked).suffix else f"{asked}.tif").absolute()
        if path.suffix.lower() not in (".tif", ".tiff"):
            raise InputError(f"A surface is a GeoTIFF, so it cannot be '{path.name}'. End its name in .tif.")
        _check_replaceable(path, None, inputs, is_shared=False)
        return Destination(path, definition=definition, is_layer=False)
    if parameter.type() != "sink":
        path = Path(QgsProcessingParameters.parameterAsFileOutput(parameter, asked, context)).absolute()
        _check_replaceable(path, None, inputs, is_shared=False)
        return Destination(path, is_layer=False)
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
            if Origin(file, table, uri.schema()) in inputs:
                raise InputError(
                    f"The output table '{table}' is also the input, which would be lost. Choose another name."
                )
            return Destination(None, definition=definition, is_database=provider[1] != "ogr")
    path = _layer_path(file, table)
    _check_replaceable(path, table, inputs, is_shared=path.suffix.lower() == ".gpkg")
    holds_input = any(each.is_in(path) for each in inputs)
    return Destination(path, table or None, definition=definition, holds_input=holds_input)


def _layer_path(file: str, table: str) -> Path:
    path = Path(file if Path(file).suffix else f"{file}.gpkg").absolute()
    suffix = path.suffix.lower()
    if suffix[1:] in UNFIT_FORMATS or not QgsVectorFileWriter.driverForExtension(suffix):
        raise InputError(f"Layers cannot be written as '{suffix}' files. Choose another format, such as .gpkg.")
    if table.lower() == STYLES_TABLE:
        raise InputError(f"A GeoPackage keeps its styles in '{STYLES_TABLE}'. Choose another name for the table.")
    if suffix != ".gpkg" and (table or (suffix in _CONTAINERS and is_file(path) and len(table_names(path)) > 1)):
        raise InputError(
            f"Writing '{path.name}' would replace the whole file, with any other tables in it. Choose a new file, or "
            "a GeoPackage."
        )
    return path.with_suffix(suffix) if suffix in (".shp", ".dbf") else path


def _check_replaceable(path: Path, table: str | None, inputs: list[Origin], *, is_shared: bool) -> None:
    """Only a GeoPackage `is_shared` with an input, which must then be in another table."""
    if (table or not is_shared) and any(each.is_in(path, table) for each in inputs):
        raise InputError(
            f"The output '{table or path.name}' is also an input, or part of one, which would be lost. Choose another "
            "name."
        )
    if path.suffix.lower() == ".dbf" and any(file.suffix.lower() == ".shp" for file in files_of(path)):
        raise InputError(f"'{path.name}' holds the fields of the shapefile of that name. Choose another name.")
