"""The result fields, map and figures of a prediction, whether from training or from a saved model."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from qgis.core import QgsField

from ...core.base.arrays import Ints
from ...core.data.categories import Label
from ...core.learn.classes.prediction import Prediction
from ...core.learn.classes.scores import Scores
from ...core.learn.model import Model
from ..run.call import Call
from ..style import legends, styles
from ..write.columns import Column

PROBABILITY, RIGHT_OR_WRONG = 1, 2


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


def prediction_style(call: Call, model: Model[Any], columns: Sequence[Column]) -> styles.Style:
    """The probability is that of the positive one of two classes, and otherwise that of the predicted class."""
    if call.integer("STYLE") == PROBABILITY and len(model.classes) == 2:
        positive = model.formula.modelled[0]
        return legends.probability(columns[2 + positive], str(model.classes[positive]))
    if call.integer("STYLE") == PROBABILITY:
        return legends.probability(columns[1])
    return legends.right_or_wrong() if call.integer("STYLE") == RIGHT_OR_WRONG else styles.classes(columns[0])


def score_outputs(scores: Scores) -> dict[str, float]:
    """There is no AUC where the features all have one class."""
    auc = {} if np.isnan(scores.auc) else {"AUC": scores.auc}
    return {"ACCURACY": scores.accuracy, "BALANCED_ACCURACY": scores.balanced_accuracy, **auc}
