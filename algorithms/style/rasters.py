"""The styles of surfaces, which show their first band."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np
from qgis.core import (
    QgsColorRampShader,
    QgsGradientColorRamp,
    QgsGradientStop,
    QgsMapLayer,
    QgsPalettedRasterRenderer,
    QgsRasterDataProvider,
    QgsRasterLayer,
    QgsRasterRenderer,
    QgsRasterShader,
    QgsReadWriteContext,
    QgsSingleBandPseudoColorRenderer,
)
from qgis.PyQt.QtGui import QColor
from qgis.PyQt.QtXml import QDomDocument

from ...core.base.arrays import Floats
from ...core.data.categories import Label
from ...core.report import palette
from ...core.report.blocks import shown

_STAND_IN = '<VRTDataset rasterXSize="1" rasterYSize="1"><VRTRasterBand dataType="Byte" band="1"/></VRTDataset>'
type RasterStyle = Callable[[QgsRasterDataProvider], QgsRasterRenderer]


def classes(codes: Sequence[float], labels: Sequence[Label]) -> RasterStyle:
    entries = [
        QgsPalettedRasterRenderer.Class(code, QColor(palette.category_colour(at)), str(label))
        for at, (code, label) in enumerate(zip(codes, labels))
    ]
    return lambda provider: QgsPalettedRasterRenderer(provider, 1, entries)


def rising(some_values: Floats) -> RasterStyle:
    """From pale to dark, over all but the most extreme values."""
    low, high = np.quantile(some_values, [0.01, 0.99]).tolist()
    high = high if high > low else low + (abs(low) or 1)
    low, high = (round(end, 1 - math.floor(math.log10(high - low))) for end in (low, high))  # for the legend

    def renderer(provider: QgsRasterDataProvider) -> QgsRasterRenderer:
        colours, shader = list(map(QColor, palette.RISING)), QgsRasterShader(low, high)
        stops = [QgsGradientStop(at / 4, colours[at]) for at in (1, 2, 3)]
        ramp = QgsColorRampShader(low, high, QgsGradientColorRamp(colours[0], colours[-1], False, stops))
        values = np.linspace(low, high, len(colours)).tolist()
        ramp.setColorRampItemList(
            [QgsColorRampShader.ColorRampItem(at, colour, shown(at)) for at, colour in zip(values, colours)]
        )
        shader.setRasterShaderFunction(ramp)
        found = QgsSingleBandPseudoColorRenderer(provider, 1, shader)
        found.setClassificationMin(low)
        found.setClassificationMax(high)
        return found

    return renderer


def raster_qml(style: RasterStyle) -> str:
    """Made on a stand-in, since QGIS works out the statistics of a raster that it opens, and leaves them beside it."""
    layer, document = QgsRasterLayer(_STAND_IN, "style", "gdal", QgsRasterLayer.LayerOptions(False)), QDomDocument()
    layer.setRenderer(style(layer.dataProvider()))
    layer.exportNamedStyle(document, QgsReadWriteContext(), QgsMapLayer.StyleCategory.Symbology)
    return str(document.toString())
