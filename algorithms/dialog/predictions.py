"""The result fields of a prediction, whether from training or from a saved model."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from qgis.core import QgsField

from ...core.base.arrays import Ints
from ...core.data.categories import Label
from ...core.learn.classes.prediction import Prediction
from ..write.columns import Column


def prediction_columns(
    classes: Sequence[Label], prediction: Prediction, truth: Ints | None, like: QgsField | None = None
) -> list[Column]:
    columns = [
        Column.labels("pred", prediction.label, classes, like),
        Column("pred_prob", prediction.confidence),
        *(Column(f"p_{label}", chances) for label, chances in zip(classes, prediction.probabilities.T)),
    ]
    if truth is not None:
        columns.append(Column.whole("correct", np.where(truth < 0, -1, truth == prediction.label)))
    return columns
