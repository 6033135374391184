"""The result fields, map and figures of a prediction, whether from training or from a saved model."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from qgis.core import QgsField

from ...core.base.arrays import Floats, Ints
from ...core.data.categories import Label
from ...core.learn.applying.apply import Applied, AppliedNumbers
from ...core.learn.classes.prediction import Prediction
from ...core.learn.classes.scores import Scores
from ...core.learn.model import Model
from ...core.learn.numbers.prediction import Estimates
from ...core.learn.numbers.scores import Errors
from ..read.reading import Table
from ..run.call import Call
from ..style import legends, styles
from ..write import writing
from ..write.columns import Column

CERTAINTY, ERROR = 1, 2  # of STYLE


def class_columns(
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


def number_columns(prediction: Estimates, truth: Floats | None) -> list[Column]:
    columns = [
        Column("pred", prediction.value),
        Column("pred_low", prediction.low),
        Column("pred_high", prediction.high),
    ]
    columns = columns if prediction.has_intervals else columns[:1]
    return columns if truth is None else [*columns, Column("residual", truth - prediction.value)]


def write_applied(
    call: Call, table: Table, result: Applied | AppliedNumbers, output: str = "OUTPUT", like: QgsField | None = None
) -> None:
    if isinstance(result, Applied):
        columns = class_columns(
            result.model.classes, result.prediction, result.truth.codes if result.truth else None, like
        )
    else:
        columns = number_columns(result.prediction, result.truth)
    columns.append(Column.whole("unfamiliar", result.is_unfamiliar))
    style = prediction_style(call, result.model, columns, has_truth=result.scores is not None)
    writing.write(call, table, columns, styles.marking_unfamiliar(style, columns[-1]), output)


def prediction_style(call: Call, model: Model[Any], columns: Sequence[Column], *, has_truth: bool) -> styles.Style:
    """The probability is that of the positive one of two classes, and otherwise that of the predicted class."""
    asked = call.integer("STYLE")
    if asked == ERROR and has_truth:
        return (
            legends.residuals(next(each for each in columns if each.name == "residual"))
            if model.formula.PREDICTS_NUMBERS
            else legends.right_or_wrong()
        )
    if model.formula.PREDICTS_NUMBERS:
        return (
            legends.interval_widths(columns[1], columns[2])
            if asked == CERTAINTY and columns[1].name == "pred_low"
            else styles.rising(columns[0])
        )
    if asked == CERTAINTY and len(model.classes) == 2:
        positive = model.formula.modelled[0]
        return legends.probability(columns[2 + positive], str(model.classes[positive]))
    return legends.probability(columns[1]) if asked == CERTAINTY else styles.classes(columns[0])


def score_outputs(scores: Scores | Errors | None) -> dict[str, float]:
    """There is no AUC or R² where the features all have one value."""
    if scores is None:
        return {}
    if isinstance(scores, Errors):
        figures = {"RMSE": scores.rmse, "MAE": scores.mae, "R2": scores.r2}
    else:
        figures = {"ACCURACY": scores.accuracy, "BALANCED_ACCURACY": scores.balanced_accuracy, "AUC": scores.auc}
    return {name: figure for name, figure in figures.items() if not np.isnan(figure)}
