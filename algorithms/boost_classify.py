"""Boosted Classify."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, override

from .dialog import learning_params
from .dialog.learning import BoostingAlgorithm

if TYPE_CHECKING:
    from ..core.learn.training import Learned
    from .dialog.training import Training
    from .run.call import Call


class BoostClassify(BoostingAlgorithm):
    """Predicts a class as accurately as can be, from a feature's fields and from what is known around it.

    There is nothing to tune. Features whose class is empty are predicted, and so is a second layer. Missing values are
    no obstacle, and with no fields at all it interpolates.

    The report says how good the model is, among the labelled features and in a new area, what matters, and where it
    errs.
    """

    ID = "boostclassify"
    TITLE = "Boosted Classify"
    GROUP = "Prediction"
    TAGS = "classify, predict, gradient boosting, random forest, trees, machine learning, interpolate"

    @override
    def add_settings(self) -> None:
        super().add_settings()
        learning_params.add_balance(self, how="Either kind counts the class as if it were that much commoner.")

    @override
    def learn(self, call: Call, data: Training) -> Learned[Any]:
        from ..core.models.boosted.learner import boosted_classify

        return boosted_classify(
            *data.arrays, use_location=call.flag("USE_LOCATION"), progress=data.progress, **data.options
        )
