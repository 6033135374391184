"""The Processing provider."""

from __future__ import annotations

from qgis.core import QgsApplication, QgsProcessingProvider, QgsVectorFileWriter
from qgis.PyQt import sip
from qgis.PyQt.QtGui import QIcon

from .algorithms import ALGORITHMS
from .algorithms.dialog.base import ICONS
from .algorithms.run.environment import use_library_folder
from .algorithms.run.files import UNFIT_FORMATS

PROVIDER_ID = "spatiallearn"
_registered: list[Provider] = []  # QGIS owns the provider, but its Python half needs a reference


class Provider(QgsProcessingProvider):  # type: ignore[misc]
    def id(self) -> str:
        return PROVIDER_ID

    def name(self) -> str:
        return "Spatial Learn"

    def svgIconPath(self) -> str:
        return str(ICONS / "spatial_learn.svg")

    def icon(self) -> QIcon:
        return QIcon(self.svgIconPath())

    def supportedOutputVectorLayerExtensions(self) -> list[str]:
        return [each for each in QgsVectorFileWriter.supportedFormatExtensions() if each not in UNFIT_FORMATS]

    def supportedOutputRasterLayerExtensions(self) -> list[str]:
        return ["tif", "tiff"]

    def defaultRasterFileExtension(self) -> str:
        return "tif"

    def loadAlgorithms(self) -> None:
        for algorithm in ALGORITHMS:
            self.addAlgorithm(algorithm())


def register() -> QgsProcessingProvider:
    """Add the provider to Processing, unless it is there already."""
    registry = QgsApplication.processingRegistry()
    if registry.providerById(PROVIDER_ID) is None:
        use_library_folder()
        _registered[:] = [Provider()]
        registry.addProvider(_registered[0])
    return registry.providerById(PROVIDER_ID)


def unregister() -> None:
    if _registered and not sip.isdeleted(_registered[0]):
        QgsApplication.processingRegistry().removeProvider(PROVIDER_ID)
    _registered.clear()
