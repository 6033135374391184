"""A style as QML, and the file of it that QGIS loads with a layer of the same name."""

from __future__ import annotations

from pathlib import Path

from qgis.core import Qgis, QgsFeatureRenderer, QgsFields, QgsMapLayer, QgsMemoryProviderUtils, QgsReadWriteContext
from qgis.PyQt.QtXml import QDomDocument

from ..run.call import Call
from ..run.files import folded

_SIGNATURE = "<!-- Made by Spatial Learn -->\n"
_MAPS = (
    ".shp",
    ".gpkg",
    ".geojson",
    ".geojsonl",
    ".fgb",
    ".gml",
    ".kml",
    ".tab",
    ".mif",
    ".sqlite",
    ".parquet",
    ".tif",
)


def as_qml(renderer: QgsFeatureRenderer, wkb_type: Qgis.WkbType) -> str:
    layer = QgsMemoryProviderUtils.createMemoryLayer("style", QgsFields(), wkb_type)
    layer.setRenderer(renderer.clone())
    document = QDomDocument()
    layer.exportNamedStyle(document, QgsReadWriteContext(), QgsMapLayer.StyleCategory.Symbology)
    return str(document.toString())


def save_beside(call: Call, qml: str, staged: Path) -> None:
    """Write the style file that is to go with the staged file, unless it would replace a user's or restyle a layer."""
    path = call.staging.destination(staged)
    file = path.with_suffix(".qml")
    if file.is_file() and _SIGNATURE.encode() not in file.read_bytes():
        call.warn(f"The style is not saved, so as not to replace your own '{file.name}'.")
    elif namesake := _namesake(call, path):
        call.warn(f"The style is not saved, since '{file.name}' would also be taken for that of '{namesake.name}'.")
    else:
        staged.with_suffix(".qml").write_text(qml + _SIGNATURE, encoding="utf-8")


def _namesake(call: Call, path: Path) -> Path | None:
    """Another layer's file whose name differs only in its suffix."""
    outputs = [each.path for each in call.destinations.values() if each.path]
    others = [
        *(file for layer in call.inputs.layers.values() for file in layer.files),
        *(file for file in outputs if file.suffix.lower() in (*_MAPS, ".qml")),
        *filter(Path.is_file, (path.with_suffix(each) for suffix in _MAPS for each in (suffix, suffix.upper()))),
    ]
    style = folded(path.with_suffix(".qml"))
    if path.suffix.lower() in (".tif", ".tiff"):  # a GeoPackage that we write has its style inside, which comes first
        others = [other for other in others if other.suffix.lower() != ".gpkg" or other not in outputs]
    return next(
        (other for other in others if folded(other.with_suffix(".qml")) == style and folded(other) != folded(path)),
        None,
    )
