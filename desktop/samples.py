"""The bundled sample layers and example model."""

from __future__ import annotations

import shutil
from pathlib import Path

from qgis.core import (
    QgsMapLayer,
    QgsMarkerSymbol,
    QgsProcessingModelAlgorithm,
    QgsProcessingUtils,
    QgsProject,
    QgsRasterLayer,
    QgsVectorLayer,
)

FOLDER = Path(__file__).resolve().parents[1] / "samples"
FIRST = "lucas_houses"
FILES = {FIRST: ".gpkg", "meuse": ".gpkg", "meuse_grid": ".tif", "world": ".gpkg"}


def sample_layer(name: str) -> QgsMapLayer:
    """The sample's layer in the project, loaded if need be. It is a copy, so the plugin's folder is never locked."""
    project = QgsProject.instance()
    for layer in project.mapLayersByName(name):
        if layer.customProperty("spatial_learn/sample"):
            return layer
    file = name + FILES[name]
    copy = str(shutil.copyfile(FOLDER / file, QgsProcessingUtils.generateTempFilename(file)))
    layer = QgsRasterLayer(copy, name) if FILES[name] == ".tif" else QgsVectorLayer(copy, name, "ogr")
    layer.setCustomProperty("spatial_learn/sample", True)
    if name == FIRST:  # faint, so that results stand out on top of it
        layer.renderer().setSymbol(
            QgsMarkerSymbol.createSimple({"color": "#b0b0b0", "size": "0.6", "outline_style": "no"})
        )
    if not project.crs().isValid() or not project.count():
        project.setCrs(layer.crs())
    project.addMapLayer(layer, False)
    project.layerTreeRoot().addLayer(layer).setItemVisibilityChecked(name == FIRST)
    return layer


def load_samples() -> None:
    for name in FILES:
        sample_layer(name)


def open_first_analysis() -> None:
    import processing

    processing.execAlgorithmDialog("spatiallearn:localmoran", {"INPUT": sample_layer(FIRST), "FIELD": "price"})


def open_example_model() -> None:
    import processing

    model = QgsProcessingModelAlgorithm()
    model.fromFile(str(FOLDER / "house_prices.model3"))
    processing.execAlgorithmDialog(model, {"houses": sample_layer(FIRST)})
