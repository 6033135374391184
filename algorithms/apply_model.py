"""Apply Model."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, override

from .dialog import learning_params, neighbours, params, raster_params
from .dialog.base import Algorithm

if TYPE_CHECKING:
    from .run.call import Call


class ApplyModel(Algorithm):
    """Uses a saved model on other features.

    The layer needs the fields that the model was trained on, and may be in any CRS. For a handful of new features,
    give the training layer as the reference, so that they have neighbours. A boosted model needs it to use location.

    Features unlike anything that the model was trained on are flagged as unfamiliar, and marked on the map.
    """

    ID = "applymodel"
    TITLE = "Apply Model"
    GROUP = "Classification"
    TAGS = "predict, score, saved model, new data, machine learning"

    def initAlgorithm(self, config: dict[str, Any] | None = None) -> None:
        params.add_layer(
            self, help="The features to predict. Selected ones take their neighbours from the whole layer."
        )
        params.add_file(
            self,
            "MODEL",
            "Saved model",
            files=params.MODEL_FILES,
            rare=False,
            help="From any algorithm that predicts, or from K-Means Cluster.",
        )
        params.add_layer(
            self,
            "REFERENCE",
            "Layer to draw neighbours from",
            optional=True,
            help="Such as the training layer. A boosted model needs it to use location, and any other where the "
            "input is too sparse to be its own neighbours.",
        )
        params.add_fields(
            self,
            "TARGET",
            "Field with the true values",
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
        neighbours.add_group_field(self, if_empty="If empty, the field used in training.")
        raster_params.add_predictors(self, rare=True)
        learning_params.add_trust_units(self)
        params.add_number(
            self,
            "K",
            "Number of neighbours (K)",
            low=1,
            whole=True,
            rare=True,
            help="If not set, as in training; on a denser layer, as many as span the same ground as in training.",
        )
        learning_params.add_style(
            self, ["Prediction", "Probability, or width of the interval", "Right or wrong, or error"]
        )
        params.add_no_data(self)
        params.add_outputs(self, "Predictions")
        learning_params.add_class_scores(self)
        learning_params.add_number_scores(self)
        params.add_figures(self, N_UNFAMILIAR="Number of unfamiliar features")

    @override
    def run_on(self, call: Call) -> dict[str, Any]:
        from ..core.cluster.model import ClusterModel
        from ..core.model_file import load_model
        from .dialog.applying import assign_clusters, predict

        model = load_model(call.file("MODEL") or "")
        return assign_clusters(call, model) if isinstance(model, ClusterModel) else predict(call, model)
