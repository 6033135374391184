"""Drawing styled layers to a PNG, with their legend."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from qgis.core import (
    QgsLayerTree,
    QgsLayerTreeModel,
    QgsLegendRenderer,
    QgsLegendSettings,
    QgsMapLayer,
    QgsMapRendererSequentialJob,
    QgsMapSettings,
    QgsRenderContext,
)
from qgis.PyQt.QtCore import QSize
from qgis.PyQt.QtGui import QColor, QImage, QPainter

_WIDTH, _HEIGHT, _PIXELS_PER_MM = 1100, 800, 4.4


def draw_map(layers: Sequence[QgsMapLayer], path: Path) -> None:
    """The first layer is on top."""
    settings = QgsMapSettings()
    settings.setLayers(layers)
    settings.setDestinationCrs(layers[0].crs())
    settings.setOutputSize(QSize(_WIDTH, _HEIGHT))
    settings.setOutputDpi(25.4 * _PIXELS_PER_MM)
    settings.setExtent(settings.fullExtent().buffered(0.03 * settings.fullExtent().width()))
    job = QgsMapRendererSequentialJob(settings)
    job.start()
    job.waitForFinished()

    tree = QgsLayerTree()
    for layer in layers:
        tree.addLayer(layer)
    model = QgsLayerTreeModel(tree)
    legend = QgsLegendRenderer(model, QgsLegendSettings())
    image = QImage(
        _WIDTH + int(_PIXELS_PER_MM * (legend.minimumSize().width() + 6)), _HEIGHT, QImage.Format.Format_RGB32
    )
    image.setDotsPerMeterX(int(1000 * _PIXELS_PER_MM))
    image.setDotsPerMeterY(int(1000 * _PIXELS_PER_MM))
    image.fill(QColor("white"))
    painter = QPainter(image)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.drawImage(0, 0, job.renderedImage())
    painter.translate(_WIDTH, 20)
    context = QgsRenderContext.fromQPainter(painter)
    painter.scale(context.scaleFactor(), context.scaleFactor())
    legend.drawLegend(context)
    painter.end()
    image.save(str(path))
