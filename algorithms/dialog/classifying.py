"""Reading a classifier's data and writing its results, the same way for all of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from qgis.core import QgsField

from ...core.base.arrays import Ints
from ...core.base.errors import InputError
from ...core.learn.classes.balance import BALANCES
from ...core.learn.model import Classifier, Prediction
from ...core.learn.report import classification_report
from ...core.learn.task import VALIDATIONS
from ...core.learn.workflow import Classification
from ...core.models.linear.tables import Rows, coefficient_table, fit_table
from ...core.weights.spec import Neighbours
from ..read import reading
from ..read.reading import Needs, Place, Table
from ..run.call import Call
from ..style import styles
from ..write import documents, writing
from ..write.columns import Column


@dataclass(frozen=True)
class Training:
    """`options` are the keyword arguments that every classifier takes."""

    table: Table
    options: dict[str, Any]


def read_training(call: Call, rule: Neighbours | None = None, lag_fields: Sequence[str] = ()) -> Training:
    target, categories = call.field("TARGET") or "", call.fields("CATEGORY_FIELDS")
    numbers = list(dict.fromkeys([*call.fields("FIELDS"), *lag_fields]))
    if target in numbers + categories:
        raise InputError(
            f"'{target}' is the target, so it cannot also be a field to predict from. Take it out of those."
        )
    for name in set(numbers) & set(categories):
        raise InputError(f"'{name}' is chosen both as a number and as a category. Choose one of the two.")
    validation = call.choice("VALIDATION", VALIDATIONS)
    place = Place.IF_THERE if rule or validation == "blocks" or call.wants("REPORT") else Place.NO
    table = reading.read(call, Needs(numbers, categories, target, rule, place))
    options = {
        "names": numbers,
        "categories": table.categories,
        "positive_class": call.text("POSITIVE_CLASS"),
        "scale": call.flag("SCALE"),
        "validation": validation,
        "folds": call.integer("FOLDS"),
        "test_size": call.number("TEST_SIZE"),
        "diagnose": call.wants("REPORT"),
        "seed": call.integer("SEED"),
        "progress": call.progress(12, 70),
    }
    if call.algorithm.parameterDefinition("BALANCE"):
        options |= {"balance": call.choice("BALANCE", BALANCES), "balance_ratio": call.number("BALANCE_RATIO")}
    return Training(table, options)


def prediction_columns(
    model: Classifier, prediction: Prediction, truth: Ints | None, like: QgsField | None = None
) -> list[Column]:
    columns = [
        Column.labels("pred", prediction.label, model.classes, like),
        Column("pred_prob", prediction.confidence),
        *(Column(f"p_{label}", chances) for label, chances in zip(model.classes, prediction.probabilities.T)),
    ]
    return (
        columns
        if truth is None
        else [*columns, Column.whole("correct", np.where(truth < 0, -1, truth == prediction.label))]
    )


def write_classification(
    call: Call, table: Table, result: Classification, effects: Rows | None = None
) -> dict[str, Any]:
    model, target = result.model, table.field(result.model.target)
    columns = prediction_columns(model, result.prediction, result.task.labels, target)
    columns.append(Column.labels("cv_pred", result.validation.held_out_label, model.classes, target))
    writing.write(call, table, columns, styles.classes(columns[0]))
    writing.write_table(call, "COEFFICIENTS", coefficient_table(result))
    writing.write_table(call, "FIT", fit_table(result))
    documents.save_model(call, model)
    documents.report(call, table, classification_report(result, effects))
    return {"ACCURACY": result.accuracy, "BALANCED_ACCURACY": result.balanced_accuracy}
