"""Making layers, running algorithms and reading their results, in real QGIS."""

import numpy as np
import processing
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsFeature,
    QgsField,
    QgsGeometry,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingFeedback,
    QgsProject,
    QgsRenderContext,
    QgsVectorFileWriter,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QMetaType, QVariant

_TYPES = {
    float: QMetaType.Type.Double,
    int: QMetaType.Type.LongLong,
    str: QMetaType.Type.QString,
    bool: QMetaType.Type.Bool,
}


class Log(QgsProcessingFeedback):
    def __init__(self):
        super().__init__()
        self.lines = []

    def pushInfo(self, text):
        self.lines.append(text)

    pushWarning = pushInfo

    def __contains__(self, words):
        return any(words in line for line in self.lines)


def run(algorithm, layer, log=None, **parameters):
    parameters = {"INPUT": layer, "OUTPUT": "TEMPORARY_OUTPUT"} | parameters
    parameters = {name: str(value) if hasattr(value, "suffix") else value for name, value in parameters.items()}
    return processing.run(f"spatiallearn:{algorithm}", parameters, feedback=log or Log())


def points(xy):
    return [f"Point ({x!r} {y!r})" for x, y in np.asarray(xy, dtype=float).tolist()]


def memory_layer(columns, shapes=None, kind="Point", crs="EPSG:32632"):
    """`shapes` are WKT, or None for a feature without geometry; with none at all, the layer is a table."""
    layer = QgsVectorLayer(kind if shapes is not None else "None", "scene", "memory")
    layer.setCrs(QgsCoordinateReferenceSystem(crs))
    columns = {name: values.tolist() if isinstance(values, np.ndarray) else values for name, values in columns.items()}
    kinds = [next((type(value) for value in values if value is not None), float) for values in columns.values()]
    layer.dataProvider().addAttributes([QgsField(name, _TYPES[kind]) for name, kind in zip(columns, kinds)])
    layer.updateFields()
    features = []
    for row, values in enumerate(zip(*columns.values())):
        features.append(QgsFeature(layer.fields()))
        features[-1].setAttributes(list(values))
        if shapes is not None and shapes[row] is not None:
            features[-1].setGeometry(QgsGeometry.fromWkt(shapes[row]))
    assert not features or layer.dataProvider().addFeatures(features)[0]
    return layer


def saved(layer, path, table=None, layer_options=()):
    options = QgsVectorFileWriter.SaveVectorOptions()
    options.driverName, options.layerOptions = QgsVectorFileWriter.driverForExtension(path.suffix), list(layer_options)
    options.layerName = table or path.stem
    if path.exists():
        options.actionOnExistingFile = QgsVectorFileWriter.ActionOnExistingFile.CreateOrOverwriteLayer
    assert not QgsVectorFileWriter.writeAsVectorFormatV3(
        layer, str(path), QgsProject.instance().transformContext(), options
    )[0]
    return f"{path}|layername={table}" if table else str(path)


def opened(layer):
    layer = layer if isinstance(layer, QgsVectorLayer) else QgsVectorLayer(str(layer))
    assert layer.isValid()
    return layer


def columns(layer):
    """Each field's values, with None for NULL."""
    layer = opened(layer)
    rows = [
        [None if isinstance(value, QVariant) else value for value in feature.attributes()]
        for feature in layer.getFeatures()
    ]
    return {name: [row[at] for row in rows] for at, name in enumerate(layer.fields().names())}


def contents(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in folder.iterdir()}


def numbers(layer, field):
    return np.array(columns(layer)[field], dtype=float)


def selection(layer, expression):
    QgsProject.instance().addMapLayer(layer).selectByExpression(expression)
    return QgsProcessingFeatureSourceDefinition(layer.id(), selectedFeaturesOnly=True)


def filtered(path, *fields):
    """The layer without the rows that lack any of these fields, as the reference values were made."""
    layer = QgsVectorLayer(path)
    assert layer.setSubsetString(" AND ".join(f'"{name}" IS NOT NULL' for name in fields))
    return layer


def drawn(layer):
    """Each feature's one symbol, as its colour and the pass in which it is drawn."""
    renderer, context, symbols = layer.renderer().clone(), QgsRenderContext(), []
    context.expressionContext().setFields(layer.fields())
    renderer.startRender(context, layer.fields())
    for feature in layer.getFeatures():
        context.expressionContext().setFeature(feature)
        (symbol,) = renderer.originalSymbolsForFeature(feature, context)
        symbols.append((symbol.color().name(), symbol.symbolLayer(0).renderingPass()))
    renderer.stopRender(context)
    return symbols
