"""Running a saved model on a layer."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ...core.cluster.model import ClusterModel, apply_clusters
from ...core.data.features import Features
from ...core.learn.applying.apply import apply_classifier
from ...core.learn.applying.report import applied_report
from ...core.learn.model import Model
from ...core.learn.predictors import Fields
from ...core.weights.spec import Neighbours
from ..read.reading import Needs, Place, Table, read, read_with_reference
from ..read.stand_ins import input_names, reference_names
from ..read.values import Known
from ..run.call import Call
from ..style import styles
from ..write import documents, writing
from ..write.columns import Column
from .predictions import prediction_columns


def assign_clusters(call: Call, model: ClusterModel) -> dict[str, Any]:
    if call.field("TARGET"):
        call.warn("Clusters have no true classes to be scored against, so the target is not used.")
    names = input_names(call, model.fields)
    table = read(call, Needs(list(names.values()), known=_known(model, model.compass.part_names, names)))
    result = apply_clusters(model, table.values, trust_units=call.flag("TRUST_UNITS"), progress=call.progress(12, 70))
    columns = [
        Column.whole("cluster", result.cluster),
        Column("clust_dist", result.distance),
        Column.whole("unfamiliar", result.is_unfamiliar),
    ]
    writing.write(call, table, columns, styles.clusters(columns[0], "Cluster", model.descriptions))
    documents.report(call, table, applied_report(result))
    return {}


def predict_classes(call: Call, model: Model[Any]) -> dict[str, Any]:
    rule = _rule(call, model)
    table, reference = _read(call, model, rule)
    result = apply_classifier(
        model,
        _features(table, model.fields),
        reference=_features(reference, model.fields) if reference else None,
        target=table.target,
        neighbours=rule,
        trust_units=call.flag("TRUST_UNITS"),
        progress=call.progress(12, 70),
    )
    columns = prediction_columns(model.classes, result.prediction, result.truth.codes if result.truth else None)
    columns.append(Column.whole("unfamiliar", result.is_unfamiliar))
    writing.write(call, table, columns, styles.classes(columns[0]))
    documents.report(call, table, applied_report(result))
    scores = result.scores
    return {} if scores is None else {"ACCURACY": scores.accuracy, "BALANCED_ACCURACY": scores.balanced_accuracy}


def _rule(call: Call, model: Model[Any]) -> Neighbours | None:
    """The model's own, except that the group field and a weights file, or its stand-in, may be chosen anew."""
    if model.neighbourhood is None:
        return None
    trained = model.neighbourhood.rule
    rule = trained or Neighbours(use_file_values=True)
    rule = replace(rule, group_field=call.field("GROUP_FIELD") or rule.group_field)
    if trained and trained.kind != "file":
        return rule
    path, id_field = call.file("WEIGHTS_FILE") or rule.path, call.field("ID_FIELD") or rule.id_field
    rule = replace(rule, kind="file", path=path, id_field=id_field)
    call.log(f"A feature's neighbours are {rule}.")
    return rule


def _read(call: Call, model: Model[Any], rule: Neighbours | None) -> tuple[Table, Table | None]:
    fields = model.fields
    names = input_names(call, fields.inputs, [field.name for field in fields.categories])
    needs = _needs(model, fields, names, rule, call.field("TARGET"))
    if not (rule and call.is_set("REFERENCE")):
        return read(call, needs), None
    around = fields if model.formula.FEELS_CATEGORIES_AROUND else replace(fields, categories=())
    return read_with_reference(call, needs, _needs(model, around, reference_names(call, names), rule))


def _needs(
    model: Model[Any], fields: Fields, names: Mapping[str, str], rule: Neighbours | None, target: str | None = None
) -> Needs:
    """`names` are the layer's for the model's fields."""
    levels = {names[field.name]: field.levels for field in fields.categories}
    known = replace(_known(model, fields.numbers, names), labels=levels | ({target: model.classes} if target else {}))
    place = Place.IF_THERE if rule else Place.NO
    return Needs([names[name] for name in fields.inputs], list(levels), target, rule, place, known=known)


def _known(model: Model[Any] | ClusterModel, columns: Sequence[str], names: Mapping[str, str]) -> Known:
    spans = zip(columns, model.familiarity.spans if model.familiarity else ())
    notations = model.conventions.notations.items()
    return Known(
        replace(model.conventions, notations={names[name]: notation for name, notation in notations if name in names}),
        {names[name]: span for name, span in spans if name in names},
    )


def _features(table: Table, fields: Fields) -> Features:
    """Under the model's names."""
    categories = dict(zip((field.name for field in fields.categories), table.categories.values()))
    return Features(table.values, table.locations, categories)
