"""SLX Classify."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, override

from .dialog import learning_params, neighbours, params
from .dialog.learning import LinearAlgorithm

if TYPE_CHECKING:
    from ..core.learn.training import Trained
    from .dialog.training import Training
    from .run.call import Call


class SlxClassify(LinearAlgorithm):
    """Predicts a class from each feature's own fields and from the average of its neighbours'.

    Use it where the surroundings matter: a house's price class depends on the houses around it as well as on its
    own size. Features whose class is empty are predicted.

    The report says how often the model is right in areas that it has not seen, and whether the neighbours helped.
    """

    ID = "slxclassify"
    TITLE = "SLX Classify"
    GROUP = "Classification"
    TAGS = "classify, predict, spatial lag, logistic, machine learning, SMOTE"

    @override
    def add_settings(self) -> None:
        neighbours.add_weights(self)
        params.add_fields(
            self,
            "LAG_FIELDS",
            "Numbers to average over the neighbours",
            optional=True,
            rare=True,
            help="If empty, all the numbers to predict from.",
        )
        learning_params.add_multiclass(self, default=1)
        learning_params.add_balance(self)
        super().add_settings()

    @override
    def learn(self, call: Call, data: Training) -> Trained[Any]:
        from ..core.models.logistic.training import MULTICLASS
        from ..core.models.slx import slx_classify

        return slx_classify(
            *data.arrays,
            data.rule,
            fields=data.direct,
            lag_fields=call.fields("LAG_FIELDS") or None,
            multiclass=call.choice("MULTICLASS", MULTICLASS),
            progress=data.progress,
            **data.options,
        )
