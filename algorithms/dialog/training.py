"""Reading a learner's data and writing its results, the same way for all of them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from ...core.base.arrays import Floats
from ...core.base.errors import InputError, counted
from ...core.base.progress import Progress
from ...core.data.features import Features
from ...core.data.locations import Locations
from ...core.learn.applying.alongside import apply_alongside
from ...core.learn.options import BALANCES, SCHEMES, NumberOptions, SharedOptions
from ...core.learn.report import training_report
from ...core.learn.training import Learned, Regressed
from ...core.report.blocks import shown
from ...core.weights.spec import Neighbours
from ..read.reading import Needs, Place, Table, read, read_beside
from ..read.sampled.layers import layers_of
from ..read.values import Known
from ..run.call import Call
from ..write import documents, writing
from ..write.columns import Column
from . import neighbours
from .predictions import class_columns, number_columns, prediction_style, score_outputs, write_applied
from .samples import Samples, samples_of
from .surfaces import Cells, check_mappable, grid_for, predict_surface


@dataclass(frozen=True)
class Training:
    """`arrays` are the values, target and locations, with which every learner's arguments begin.

    `options` are a classifier's, and `number_options` those of any learner. `further` is the layer TO_PREDICT, and
    `cells` are those of the SURFACE. `direct` names the numbers that are not only to be lagged.
    """

    table: Table
    samples: Samples
    further: Table | None
    cells: Cells | None
    direct: list[str]
    arrays: tuple[Floats, Any, Locations]
    rule: Neighbours | None
    number_options: NumberOptions
    options: SharedOptions
    progress: Progress


def read_training(call: Call) -> Training:
    has, validation = call.algorithm.parameterDefinition, call.choice("VALIDATION", SCHEMES)
    needs = _needs(call)
    uses_place = needs.rule or has("USE_LOCATION") or validation in ("blocks", "matched") or call.wants("REPORT")
    needs = replace(needs, place=Place.IF_THERE if uses_place else Place.NO)
    if has("USE_LOCATION") and call.flag("USE_LOCATION"):
        needs = replace(needs, place=Place.USED)
    fields = [name for name in (*needs.numbers, *needs.categories) if name not in needs.sampled]
    if call.wants("SURFACE"):
        check_mappable(fields, needs.rule)
        needs = replace(needs, place=Place.USED)
    table, cells = read(call, needs), None
    if call.wants("SURFACE"):
        cells = Cells(call, grid_for(call, table), needs.sampled, needs.numbers, needs.categories, table)
    samples, further = samples_of(call, table, needs), _read_further(call, needs, table)
    general = NumberOptions(
        names=needs.numbers,
        categories=samples.categories,
        directions=call.fields("DIRECTION_FIELDS"),
        target_name=needs.target,
        validation=validation,
        folds=call.integer("FOLDS"),
        test_size=call.number("TEST_SIZE"),
        wanted_at=cells.glimpse().locations if cells else None if further is None else further.locations,
        for_cells=not fields,
        units=samples.owner,
        diagnose=call.wants("REPORT"),
        seed=call.integer("SEED"),
    )
    options = cast("SharedOptions", general.copy())
    if has("CUTOFF"):
        options |= SharedOptions(positive_class=call.text("POSITIVE_CLASS"), cutoff=call.optional_number("CUTOFF"))
    if has("SCALE"):
        options["scale"] = call.flag("SCALE")
    if has("BALANCE"):
        options |= SharedOptions(balance=call.choice("BALANCE", BALANCES), balance_ratio=call.number("BALANCE_RATIO"))
    arrays, end = (samples.values, samples.target, samples.locations), 35 if cells else 62 if further else 70
    direct = [name for name in needs.numbers if name in needs.sampled or name in call.fields("FIELDS")]
    return Training(
        table, samples, further, cells, direct, arrays, needs.rule, general, options, call.progress(12, end)
    )


def _needs(call: Call) -> Needs:
    algorithm, target, categories = call.algorithm, call.field("TARGET"), call.fields("CATEGORY_FIELDS")
    lagged = call.fields("LAG_FIELDS") if algorithm.parameterDefinition("LAG_FIELDS") else []
    numbers = list(dict.fromkeys(call.fields("FIELDS") + lagged))
    if target is None:
        raise InputError("There is no target. Choose the field to predict.")
    if target in numbers + categories:
        raise InputError(
            f"'{target}' is the target, so it cannot also be a field to predict from. Take it out of those."
        )
    for name in set(numbers) & set(categories):
        raise InputError(f"'{name}' is chosen both as a number and as a category. Choose one of the two.")
    sampled = layers_of(call).named([*numbers, *categories, target])
    for name, each in sampled.items():
        (categories if each.is_category else numbers).append(name)
    rule = neighbours.read_weights(call) if algorithm.parameterDefinition("WEIGHTS") else None
    return Needs(
        numbers,
        categories,
        target,
        rule,
        allows_gaps=algorithm.ALLOWS_GAPS,
        target_is_number=algorithm.PREDICTS_NUMBERS,
        sampled=sampled,
    )


def _read_further(call: Call, needs: Needs, table: Table) -> Table | None:
    """Before any training, so that a fault in it shows at once. It is read as the training layer was."""
    if not call.is_set("TO_PREDICT"):
        return None
    if not call.wants("PREDICTED"):
        call.warn("The second layer's predictions are not kept. To have them, choose an output for them (PREDICTED).")
    spans = {name: np.nanquantile(column, [0, 1]) for name, column in zip(needs.numbers, table.values.T)}
    labels = {name: field.labels for name, field in table.categories.items()}
    return read_beside(
        call, "TO_PREDICT", replace(needs, target=None, known=Known(table.conventions, spans, labels)), table
    )


def write_trained(call: Call, data: Training, result: Learned[Any]) -> dict[str, Any]:
    table, samples, validation, figures = data.table, data.samples, result.validation, dict[str, Any]()
    report = training_report(result, explanation := result.explain(call.progress(90, 94)))
    if data.cells is not None:
        uses_reference = result.model.neighbourhood is not None or result.model.formula.uses_targets
        reference = samples.as_features() if uses_reference else None
        mapped = predict_surface(call, "SURFACE", data.cells, result.model, reference, call.progress(35, 68))
        report = replace(report, opening=f"{report.opening} {mapped.sentence}", figures=report.figures | mapped.figures)
    if data.further is not None and call.wants("PREDICTED"):
        told = _predict_further(call, data, data.further, result)
        report = replace(report, figures={**report.figures, **told})
    if isinstance(result, Regressed):
        columns = number_columns(result.prediction, result.task.target.as_numbers)
        columns.append(Column("cv_pred", validation.held_out(validation.model.prediction.value, np.nan)))
    else:
        classes, target = result.model.classes, table.field(result.model.target)
        columns = class_columns(
            classes, samples.by_feature(result.prediction), samples.commonest(result.task.target.codes), target
        )
        columns.append(
            Column.labels(
                "cv_pred",
                samples.commonest(validation.held_out(validation.model.prediction.label, -1)),
                classes,
                target,
            )
        )
        if len(classes) == 2:
            figures["CUTOFF"] = 0.5 if result.model.cutoff is None else result.model.cutoff
    writing.write(call, table, columns, prediction_style(call, result.model, columns, has_truth=True))
    for name, rows in explanation.tables.items():
        if call.wants(name.upper()):
            writing.write_table(call, name.upper(), rows())
    documents.save_model(call, table, result.model)
    documents.report(call, table, report)
    return (
        score_outputs(validation.model) | figures | {name.upper(): value for name, value in explanation.outputs.items()}
    )


def _predict_further(call: Call, data: Training, further: Table, result: Learned[Any]) -> dict[str, str]:
    """Returns the figures for the report."""
    table = data.table
    applied = apply_alongside(
        result.model,
        Features(further.values, further.locations, further.categories),
        data.samples.as_features(),
        trust_units=call.flag("TRUST_UNITS"),
        progress=call.progress(62, 70),
    )
    call.warn(*(f"In '{further.source.name}': {warning}" for warning in applied.warnings))
    call.log(f"Predicted in '{further.source.name}': {counted(len(further.values), 'feature')}.")
    write_applied(call, further, applied, "PREDICTED", table.field(result.model.target))
    return {"Predicted in the second layer": shown(len(further.values))}
