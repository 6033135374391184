"""Reading a learner's data and writing its results, the same way for all of them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ...core.base.arrays import Floats
from ...core.base.errors import InputError
from ...core.base.progress import Progress
from ...core.data.categories import Categories
from ...core.data.locations import Locations
from ...core.learn.options import BALANCES, SCHEMES, SharedOptions
from ...core.learn.report import training_report
from ...core.learn.training import Trained
from ...core.weights.spec import Neighbours
from ..read.reading import Needs, Place, Table, read
from ..run.call import Call
from ..write import documents, writing
from ..write.columns import Column
from . import neighbours
from .predictions import prediction_columns, prediction_style, score_outputs


@dataclass(frozen=True)
class Training:
    """`arrays` are the values, target and locations, with which every learner's arguments begin."""

    table: Table
    arrays: tuple[Floats, Categories, Locations]
    rule: Neighbours | None
    options: SharedOptions
    progress: Progress


def read_training(call: Call) -> Training:
    has = call.algorithm.parameterDefinition
    rule = neighbours.read_weights(call) if has("WEIGHTS") else None
    target, categories = call.field("TARGET") or "", call.fields("CATEGORY_FIELDS")
    numbers = list(dict.fromkeys(call.fields("FIELDS") + (call.fields("LAG_FIELDS") if has("LAG_FIELDS") else [])))
    if target in numbers + categories:
        raise InputError(
            f"'{target}' is the target, so it cannot also be a field to predict from. Take it out of those."
        )
    for name in set(numbers) & set(categories):
        raise InputError(f"'{name}' is chosen both as a number and as a category. Choose one of the two.")
    validation = call.choice("VALIDATION", SCHEMES)
    place = Place.IF_THERE if rule or validation in ("blocks", "matched") or call.wants("REPORT") else Place.NO
    table = read(call, Needs(numbers, categories, target, rule, place))
    if table.target is None:
        raise InputError("There is no target. Choose the field to predict.")
    options = SharedOptions(
        names=numbers,
        categories=table.categories,
        directions=call.fields("DIRECTION_FIELDS"),
        positive_class=call.text("POSITIVE_CLASS"),
        cutoff=call.optional_number("CUTOFF"),
        scale=call.flag("SCALE"),
        validation=validation,
        folds=call.integer("FOLDS"),
        test_size=call.number("TEST_SIZE"),
        diagnose=call.wants("REPORT"),
        seed=call.integer("SEED"),
    )
    if has("BALANCE"):
        options |= SharedOptions(balance=call.choice("BALANCE", BALANCES), balance_ratio=call.number("BALANCE_RATIO"))
    return Training(table, (table.values, table.target, table.locations), rule, options, call.progress(12, 70))


def write_trained(call: Call, table: Table, result: Trained[Any]) -> dict[str, Any]:
    classes, target = result.model.classes, table.field(result.model.target)
    columns = prediction_columns(classes, result.prediction, result.task.target.codes, target)
    columns.append(Column.labels("cv_pred", result.validation.held_out_label, classes, target))
    writing.write(call, table, columns, prediction_style(call, result.model, columns))
    explanation = result.explain(call.progress(90, 94))
    for name, rows in explanation.tables.items():
        if call.wants(name.upper()):
            writing.write_table(call, name.upper(), rows())
    documents.save_model(call, table, result.model)
    documents.report(call, table, training_report(result, explanation))
    figures = {name.upper(): value for name, value in explanation.outputs.items()}
    if len(classes) == 2:
        figures["CUTOFF"] = 0.5 if result.model.cutoff is None else result.model.cutoff
    return score_outputs(result.validation.model) | figures
