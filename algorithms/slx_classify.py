"""SLX Classify."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .dialog import classifier_params, neighbours, params
from .dialog.base import Algorithm

if TYPE_CHECKING:
    from .run.call import Call


class SlxClassify(Algorithm):
    """Predicts a class from each feature's own fields and from the average of its neighbours'.

    Use it where the surroundings matter: a house's price class depends on the houses around it as well as on its
    own size. Features whose class is empty are predicted.

    The report says how often the model is right in areas that it has not seen, and whether the neighbours helped.
    """

    ID = "slxclassify"
    TITLE = "SLX Classify"
    GROUP = "Classification"
    TAGS = "classify, predict, spatial lag, logistic, machine learning, SMOTE"

    def initAlgorithm(self, config: dict[str, Any] | None = None) -> None:
        classifier_params.add_training_data(self)
        neighbours.add_weights(self)
        params.add_fields(
            self,
            "LAG_FIELDS",
            "Numbers to average over the neighbours",
            optional=True,
            rare=True,
            help="If empty, all the numbers to predict from.",
        )
        classifier_params.add_balance(self)
        classifier_params.add_validation_and_outputs(self)

    def run_on(self, call: Call) -> dict[str, Any]:
        from ..core.models.logistic.slx import slx_classify
        from .dialog.classifying import read_training, write_classification

        rule, lagged = neighbours.read_weights(call), call.fields("LAG_FIELDS")
        data = read_training(call, rule, lagged)
        result = slx_classify(
            data.table.values,
            data.table.target,
            data.table.locations,
            rule,
            fields=call.fields("FIELDS"),
            lag_fields=lagged or None,
            **data.options,
        )
        return write_classification(call, data.table, result)
