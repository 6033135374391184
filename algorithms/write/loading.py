"""Getting a finished output onto the map, styled."""

from __future__ import annotations

from qgis.core import (
    QgsFeatureRenderer,
    QgsMapLayer,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingLayerPostProcessorInterface,
    QgsProcessingUtils,
)
from qgis.PyQt import sip

from ..run.call import Call

# QGIS owns a post-processor, but its Python half dies with its last reference, and the layer then loads unstyled.
_WAITING: set[_Styler] = set()


class _Styler(QgsProcessingLayerPostProcessorInterface):  # type: ignore[misc]
    def __init__(self, renderer: QgsFeatureRenderer) -> None:
        super().__init__()
        self._renderer = renderer

    def postProcessLayer(
        self, layer: QgsMapLayer, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> None:
        layer.setRenderer(self._renderer.clone())
        layer.triggerRepaint()
        _WAITING.discard(self)


def load_when_done(call: Call, output: str, location: str, renderer: QgsFeatureRenderer | None) -> str:
    """Have QGIS load the output if the caller asked for that. Returns `location`."""
    definition, context = call.destinations[output].definition, call.context
    if definition is None or definition.destinationProject is None:
        return location
    if not context.willLoadLayerOnCompletion(location):
        name = definition.destinationName or call.algorithm.parameterDefinition(output).description()
        details = QgsProcessingContext.LayerDetails(
            name, definition.destinationProject, output, QgsProcessingUtils.LayerHint.Vector
        )
        details.forceName = call.destinations[output].in_memory
        context.addLayerToLoadOnCompletion(location, details)
    if renderer is not None:
        _WAITING.difference_update([styler for styler in list(_WAITING) if sip.isdeleted(styler)])
        styler = _Styler(renderer)
        _WAITING.add(styler)
        context.layerToLoadOnCompletionDetails(location).setPostProcessor(styler)
    return location
