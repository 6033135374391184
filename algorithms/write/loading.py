"""Getting a finished output onto the map, styled."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from qgis.core import (
    QgsFeatureRenderer,
    QgsMapLayer,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingLayerPostProcessorInterface,
    QgsProcessingUtils,
)
from qgis.PyQt import sip
from qgis.PyQt.QtXml import QDomDocument

from ..run.call import Call

# QGIS owns a post-processor, but its Python half dies with its last reference, and the layer then loads unstyled.
_WAITING: set[_Styler] = set()


class _Styler(QgsProcessingLayerPostProcessorInterface):  # type: ignore[misc]
    def __init__(self, style: Callable[[QgsMapLayer], object]) -> None:
        super().__init__()
        self._style = style

    def postProcessLayer(
        self, layer: QgsMapLayer, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> None:
        self._style(layer)
        layer.triggerRepaint()
        _WAITING.discard(self)


def load_when_done(call: Call, output: str, location: str, renderer: QgsFeatureRenderer | None) -> str:
    """Have QGIS load the output if the caller asked for that. Returns `location`."""
    style = None if renderer is None else lambda layer: layer.setRenderer(renderer.clone())
    return _load(call, output, location, QgsProcessingUtils.LayerHint.Vector, style)


def load_raster_when_done(call: Call, output: str, location: str, qml: str) -> str:
    def style(layer: QgsMapLayer) -> None:
        document = QDomDocument()
        document.setContent(qml)
        layer.importNamedStyle(document, QgsMapLayer.StyleCategory.Symbology)

    return _load(call, output, location, QgsProcessingUtils.LayerHint.Raster, style)


def _load(call: Call, output: str, location: str, kind: Any, style: Callable[[QgsMapLayer], object] | None) -> str:
    definition, context = call.destinations[output].definition, call.context
    if definition is None or definition.destinationProject is None:
        return location
    if not context.willLoadLayerOnCompletion(location):
        name = definition.destinationName or call.algorithm.parameterDefinition(output).description()
        details = QgsProcessingContext.LayerDetails(name, definition.destinationProject, output, kind)
        details.forceName = call.destinations[output].in_memory
        context.addLayerToLoadOnCompletion(location, details)
    if style is not None:
        _WAITING.difference_update([styler for styler in list(_WAITING) if sip.isdeleted(styler)])
        styler = _Styler(style)
        _WAITING.add(styler)
        context.layerToLoadOnCompletionDetails(location).setPostProcessor(styler)
    return location
