"""The parameters for predictors from other layers, and for a map of every cell."""

from __future__ import annotations

from qgis.core import (
    Qgis,
    QgsProcessingAlgorithm,
    QgsProcessingParameterExtent,
    QgsProcessingParameterMultipleLayers,
    QgsProcessingParameterRasterDestination,
)

from ..run.translation import tr
from . import params


def add_predictors(algorithm: QgsProcessingAlgorithm, *, rare: bool = False, others_rare: bool = True) -> None:
    raster, vector = Qgis.ProcessingSourceType.Raster, Qgis.ProcessingSourceType.VectorAnyGeometry
    for name, label, kind, is_rare, help in (
        (
            "RASTERS",
            "Rasters of numbers",
            raster,
            rare,
            "Each band is a predictor, named by its description, or else by its layer and number. "
            "Any grid and CRS will do.",
        ),
        (
            "CATEGORY_RASTERS",
            "Rasters of categories",
            raster,
            others_rare,
            "Such as land cover. If a file holds both kinds, choose it in both lists: "
            "its bands of whole numbers are then categories.",
        ),
        (
            "DISTANCE_LAYERS",
            "Layers to measure the distance to",
            vector,
            others_rare,
            "Such as rivers or roads. The metres to the nearest feature of each are a predictor.",
        ),
    ):
        params.add(algorithm, QgsProcessingParameterMultipleLayers(name, tr(label), kind, optional=True), help, is_rare)


def add_grid(algorithm: QgsProcessingAlgorithm) -> None:
    params.add_number(
        algorithm,
        "CELL_SIZE",
        "Cell size of the surface, in metres",
        rare=True,
        help="If not set, that of the first raster; without one, about a 300th of the extent.",
    )
    params.add(
        algorithm,
        QgsProcessingParameterExtent("EXTENT", tr("Extent of the surface"), optional=True),
        "If not set, that of the first raster, or else of the features.",
        rare=True,
    )


def add_surface(
    algorithm: QgsProcessingAlgorithm, name: str = "SURFACE", *, optional: bool = True, by_default: bool = False
) -> None:
    params.add(
        algorithm,
        QgsProcessingParameterRasterDestination(name, tr("Surface"), optional=optional, createByDefault=by_default),
        "A GeoTIFF with the prediction for every cell, already styled. No predictor may be a field.",
    )
