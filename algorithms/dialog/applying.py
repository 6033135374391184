"""Running a saved model on a layer."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...core.base.errors import InputError
from ...core.cluster.model import ClusterModel, apply_clusters
from ...core.data.features import Features
from ...core.learn.applying.apply import apply_classifier, apply_regression
from ...core.learn.applying.report import applied_report, surface_report
from ...core.learn.model import Model
from ...core.learn.predictors import Fields
from ...core.weights.spec import Neighbours
from ..read.reading import Needs, Place, Table, read, read_with_reference
from ..read.sampled.layers import Sampled, layers_of
from ..read.sources import source_of
from ..read.stand_ins import input_names, reference_names
from ..read.values import Known
from ..run.call import Call
from ..run.inputs import WHOLE_INPUT
from ..style import styles
from ..write import documents, writing
from ..write.columns import Column
from .predictions import ERROR, score_outputs, write_applied
from .samples import samples_of
from .surfaces import Cells, check_mappable, grid_for, predict_surface


def assign_clusters(call: Call, model: ClusterModel) -> dict[str, Any]:
    if call.field("TARGET"):
        call.warn("Clusters have no true classes to be scored against, so the target is not used.")
    levels = {field.name: field.levels for field in model.space.categories}
    names = input_names(call, model.fields, list(levels))
    known = _known(model, model.space.compass.part_names, names)
    known = replace(known, labels={names[name]: labels for name, labels in levels.items()})
    table = read(call, Needs([names[name] for name in model.fields], list(known.labels), known=known))
    result = apply_clusters(
        model,
        table.values,
        categories=dict(zip(levels, table.categories.values())),
        trust_units=call.flag("TRUST_UNITS"),
        progress=call.progress(12, 70),
    )
    columns = [
        Column.whole("cluster", result.cluster),
        Column("clust_dist", result.distance),
        Column.whole("unfamiliar", result.is_unfamiliar),
    ]
    style = styles.clusters(columns[0], "Cluster", model.descriptions)
    writing.write(call, table, columns, styles.marking_unfamiliar(style, columns[-1]))
    documents.report(call, table, applied_report(result, file=_file_name(call)))
    return {"N_UNFAMILIAR": int(result.is_unfamiliar.sum())}


def predict(call: Call, model: Model[Any]) -> dict[str, Any]:
    if call.integer("STYLE") == ERROR and not call.field("TARGET"):
        raise InputError("A map of the errors needs the true values. Choose their field, or another style.")
    model = _with_chosen_rule(call, model)
    rule = model.neighbourhood.rule if model.neighbourhood else None
    table, around, others = _read(call, model, rule)
    result = (apply_regression if model.formula.PREDICTS_NUMBERS else apply_classifier)(
        model,
        _features(table, model.fields),
        reference=others if call.is_set("REFERENCE") else None,
        whole=others,
        target=table.target if call.field("TARGET") else None,
        neighbours=replace(rule, k=k) if rule and (k := call.optional_integer("K")) else None,
        trust_units=call.flag("TRUST_UNITS"),
        progress=call.progress(12, 70),
    )
    write_applied(call, table, result)
    which = "the reference layer" if call.is_set("REFERENCE") else "the whole of the layer" if around else "the layer"
    pool = f"{which} '{(around or table).source.name}'"
    documents.report(call, table, applied_report(result, file=_file_name(call), pool=pool))
    return {"N_UNFAMILIAR": int(result.is_unfamiliar.sum()), **score_outputs(result.scores)}


def map_with(call: Call, model: Model[Any] | ClusterModel) -> dict[str, Any]:
    if isinstance(model, ClusterModel):
        raise InputError("A K-Means model predicts no target, so it makes no surface. Use Apply Model on points.")
    fields, rule = model.fields, model.neighbourhood.rule if model.neighbourhood else None
    categories = [field.name for field in fields.categories]
    sampled = layers_of(call).matching([*fields.inputs, *categories])
    check_mappable([name for name in (*fields.inputs, *categories) if name not in sampled], rule)
    if not call.is_set("REFERENCE") and (model.neighbourhood is not None or not sampled):
        raise InputError("This model needs the training features around each cell. Give their layer as REFERENCE.")
    table, reference = None, None
    if call.is_set("REFERENCE") and (model.neighbourhood is not None or model.formula.uses_targets):
        needs = _reference_needs(call, model, {name: name for name in sampled}, rule)
        table = read(call, needs, "REFERENCE")
        reference = _as_reference(call, model, table, needs)
    cells = Cells(call, grid_for(call, table), sampled, fields.inputs, categories, table)
    mapped = predict_surface(call, "OUTPUT", cells, model, reference, call.progress(12, 92))
    apply = apply_regression if model.formula.PREDICTS_NUMBERS else apply_classifier
    some = apply(model, cells.glimpse(), reference=reference, trust_units=True)
    documents.report(call, table, surface_report(some, mapped.sentence, mapped.figures, file=_file_name(call)))
    return {"N_UNFAMILIAR": mapped.unfamiliar}


def _file_name(call: Call) -> str:
    return Path(call.file("MODEL") or "").name


def _with_chosen_rule(call: Call, model: Model[Any]) -> Model[Any]:
    """The group field and a weights file, or its stand-in, may be chosen anew."""
    if model.neighbourhood is None:
        return model
    trained = model.neighbourhood.rule
    rule = trained or Neighbours(use_file_values=True)
    rule = replace(rule, group_field=call.field("GROUP_FIELD") or rule.group_field)
    if trained is None or trained.kind == "file":
        path, id_field = call.file("WEIGHTS_FILE") or rule.path, call.field("ID_FIELD") or rule.id_field
        rule = replace(rule, kind="file", path=path, id_field=id_field)
        call.log(f"A feature's neighbours are {rule}.")
    return replace(model, neighbourhood=replace(model.neighbourhood, rule=rule))


def _read(call: Call, model: Model[Any], rule: Neighbours | None) -> tuple[Table, Table | None, Features | None]:
    """The input, and the layer that its neighbours come from if that is another: the reference, or all of it."""
    fields, asked = model.fields, call.field("TARGET")
    categories = [field.name for field in fields.categories]
    sampled = layers_of(call).matching([*fields.inputs, *categories])
    names = input_names(call, *([name for name in each if name not in sampled] for each in (fields.inputs, categories)))
    names |= {name: name for name in sampled}
    known = None if rule is None or call.is_set("REFERENCE") else _known_targets(call, model, "INPUT")
    needs = _needs(model, fields, names, rule, asked or known, sampled)
    if (rule or model.formula.uses_targets) and call.is_set("REFERENCE"):
        theirs = _reference_needs(call, model, reference_names(call, names), rule)
        table, around = read_with_reference(call, replace(needs, place=theirs.place), theirs)
        return table, around, _as_reference(call, model, around, theirs) if around else None
    if rule is None:
        return read(call, needs), None, None
    table, around = read_with_reference(
        call, needs, _needs(model, _felt(model), names, rule, known, sampled), WHOLE_INPUT
    )
    return table, around, _features(around, fields) if around else None


def _felt(model: Model[Any]) -> Fields:
    """The fields that the model needs of a feature's neighbours."""
    return model.fields if model.formula.FEELS_CATEGORIES_AROUND else replace(model.fields, categories=())


def _reference_needs(call: Call, model: Model[Any], names: Mapping[str, str], rule: Neighbours | None) -> Needs:
    """Its values come from where they did in training: from rasters if those are given, or from its fields."""
    own = source_of(call, "REFERENCE").fields
    given = layers_of(call).matching(list(names)).items()
    sampled = {name: each for name, each in given if name in model.conventions.sampled or own.lookupField(name) < 0}
    needs = _needs(model, _felt(model), names, rule, _known_targets(call, model, "REFERENCE"), sampled)
    return replace(needs, place=Place.IF_THERE if rule else Place.USED)


def _as_reference(call: Call, model: Model[Any], table: Table, needs: Needs) -> Features:
    return samples_of(call, table, needs).as_features([field.name for field in model.fields.categories])


def _known_targets(call: Call, model: Model[Any], parameter: str) -> str | None:
    """The layer's field of true values, if it has one and the model has a use for it."""
    names = [call.field("TARGET") if call.algorithm.parameterDefinition("TARGET") else None, model.target][
        :: 1 if parameter == "INPUT" else -1
    ]
    fields = source_of(call, parameter).fields
    found = next((name for name in names if name and fields.lookupField(name) >= 0), None)
    # Labelled polygons give their cells as neighbours, as they did in training.
    gives_cells = parameter == "REFERENCE" and model.conventions.sampled
    return found if model.formula.uses_targets or gives_cells else None


def _needs(
    model: Model[Any],
    fields: Fields,
    names: Mapping[str, str],
    rule: Neighbours | None,
    target: str | None,
    sampled: Mapping[str, Sampled],
) -> Needs:
    """`names` are the layer's for the model's fields."""
    levels = {names[field.name]: field.levels for field in fields.categories}
    known = replace(_known(model, fields.numbers, names), labels=levels | ({target: model.classes} if target else {}))
    place = Place.IF_THERE if rule else Place.NO
    return Needs(
        [names[name] for name in fields.inputs],
        list(levels),
        target,
        rule,
        place,
        allows_gaps=model.formula.ALLOWS_GAPS,
        target_is_number=model.formula.PREDICTS_NUMBERS,
        sampled={name: each for name, each in sampled.items() if name in fields.inputs or name in levels},
        known=known,
    )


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
    return Features(table.values, table.locations, categories, target=table.target)
