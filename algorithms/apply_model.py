"""Apply Model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ..core.base.errors import InputError, listing
from ..core.weights.spec import Neighbours
from .dialog import neighbours, params
from .dialog.base import Algorithm

if TYPE_CHECKING:
    from ..core.cluster.model import ClusterModel
    from ..core.learn.model import Classifier
    from .run.call import Call


class ApplyModel(Algorithm):
    """Uses a model saved by a classifier or by K-Means Cluster on other features.

    The layer needs the fields that the model was trained on, and may be in any CRS. For a handful of new features,
    give the training layer as the reference, so that they have neighbours.

    Features unlike anything that the model was trained on are flagged as unfamiliar.
    """

    ID = "applymodel"
    TITLE = "Apply Model"
    GROUP = "Classification"
    TAGS = "predict, score, saved model, new data, machine learning"

    def initAlgorithm(self, config: dict[str, Any] | None = None) -> None:
        params.add_layer(self, help="The features to predict.")
        params.add_file(
            self,
            "MODEL",
            "Saved model",
            files=params.MODEL_FILES,
            rare=False,
            help="From SLX Classify, Logistic Regression, SAR Classify or K-Means Cluster.",
        )
        params.add_layer(
            self,
            "REFERENCE",
            "Layer to draw neighbours from",
            optional=True,
            help="Such as the training layer. Needed where the input is too sparse to be its own neighbours.",
        )
        params.add_fields(
            self,
            "TARGET",
            "Field with the true classes",
            several=False,
            optional=True,
            help="If given, the predictions are scored against it.",
        )
        params.add_fields(
            self,
            "FIELDS",
            "Stand-ins for the model's fields",
            optional=True,
            rare=True,
            help="Where the names differ: in the model's order, numbers first and then categories.",
        )
        params.add_file(
            self,
            "WEIGHTS_FILE",
            "Weights file",
            files=neighbours.WEIGHTS_FILES,
            help="Only for a model trained with a weights file: the file for these features. If empty, the same file.",
        )
        params.add_fields(
            self,
            "ID_FIELD",
            "Id field",
            several=False,
            optional=True,
            rare=True,
            help="Joins the weights file to the features. If empty, the field used in training.",
        )
        params.add_outputs(self, "Predictions")
        params.add_figures(self, ACCURACY="Accuracy", BALANCED_ACCURACY="Balanced accuracy")

    def run_on(self, call: Call) -> dict[str, Any]:
        from ..core.cluster.model import ClusterModel
        from ..core.model_file import load_model

        model = load_model(call.file("MODEL") or "")
        return _assign(call, model) if isinstance(model, ClusterModel) else _predict(call, model)


def _assign(call: Call, model: ClusterModel) -> dict[str, Any]:
    from ..core.cluster.model import apply_clusters
    from ..core.learn.apply_report import applied_report
    from .read import reading
    from .style import styles
    from .write import documents, writing
    from .write.columns import Column

    if call.field("TARGET"):
        call.warn("Clusters have no true classes to be scored against, so the target is not used.")
    table = reading.read(call, reading.Needs(_stand_ins(call, model.fields, ())[0]))
    result = apply_clusters(model, table.values, progress=call.progress(12, 70))
    columns = [
        Column.whole("cluster", result.cluster),
        Column("clust_dist", result.distance),
        Column.whole("unfamiliar", result.is_unfamiliar),
    ]
    writing.write(call, table, columns, styles.clusters(columns[0], "Cluster", model.descriptions))
    documents.report(call, table, applied_report(result))
    return {}


def _predict(call: Call, model: Classifier) -> dict[str, Any]:
    from ..core.learn.apply import Features, apply_classifier
    from ..core.learn.apply_report import applied_report
    from .dialog.classifying import prediction_columns
    from .read import reading
    from .read.sources import source_of
    from .style import styles
    from .write import documents, writing
    from .write.columns import Column

    trained = model.design.terms.fields.numbers, [field.name for field in model.design.terms.fields.categories]
    numbers, categories = _stand_ins(call, *trained)
    rule = model.neighbourhood.rule if model.neighbourhood else None
    if model.neighbourhood and (rule is None or rule.kind == "file"):
        rule = rule or Neighbours(use_file_values=True)
        rule = replace(
            rule,
            kind="file",
            path=call.file("WEIGHTS_FILE") or rule.path,
            id_field=call.field("ID_FIELD") or rule.id_field,
        )
        call.log(f"A feature's neighbours are {rule}.")

    def features(table: reading.Table) -> Features:
        return Features(table.values, table.locations, dict(zip(trained[1], table.categories.values())))

    place = reading.Place.IF_THERE if rule else reading.Place.NO
    needs = reading.Needs(numbers, categories, call.field("TARGET"), rule, place)
    if rule and call.is_set("REFERENCE"):
        # The reference is often the training layer, with the fields under their first names.
        has = source_of(call, "REFERENCE").fields.lookupField
        names = [
            [new if has(new) >= 0 else old for old, new in zip(*pair)] for pair in zip(trained, (numbers, categories))
        ]
        kept = [name for name in names[1] if has(name) >= 0 or model.rho is not None]
        table, reference = reading.read_with_reference(call, needs, reading.Needs(names[0], kept, None, rule, place))
    else:
        table, reference = reading.read(call, needs), None
    result = apply_classifier(
        model,
        features(table),
        reference=features(reference) if reference else None,
        target=table.target,
        neighbours=rule,
        progress=call.progress(12, 70),
    )
    columns = [
        *prediction_columns(model, result.prediction, result.truth),
        Column.whole("unfamiliar", result.is_unfamiliar),
    ]
    writing.write(call, table, columns, styles.classes(columns[0]))
    documents.report(call, table, applied_report(result))
    scores = result.scores
    return {} if scores is None else {"ACCURACY": scores.accuracy, "BALANCED_ACCURACY": scores.balanced_accuracy}


def _stand_ins(call: Call, numbers: Sequence[str], categories: Sequence[str]) -> tuple[list[str], list[str]]:
    """The input's names for the model's numbers and categories."""
    from .read.sources import source_of

    needed, given = [*numbers, *categories], call.fields("FIELDS")
    if given and len(given) not in (len(numbers), len(needed)):
        raise InputError(
            f"The model uses {len(needed)} fields, and {len(given)} stand-ins are given. Give one for each of "
            f"{listing(needed, 30)}, in that order."
        )
    # The dialog lists fields in the layer's order, so the model's own names in any order mean themselves.
    names = needed if set(given) <= set(needed) else given + needed[len(given) :]
    for old, new in zip(needed, names):
        if old != new:
            (call.warn if new in needed else call.log)(f"'{new}' stands in for '{old}'.")
    fields = source_of(call, "INPUT").fields
    missing = [name for name in names if fields.lookupField(name) < 0]
    if missing:
        raise InputError(
            f"The layer lacks the model's fields {listing(missing)}. Choose stand-ins (FIELDS) for "
            f"{listing(needed, 30)}, in that order."
        )
    return names[: len(numbers)], names[len(numbers) :]
