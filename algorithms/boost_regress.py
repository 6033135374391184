"""Boosted Regression."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, override

from .dialog.learning import BoostingAlgorithm

if TYPE_CHECKING:
    from ..core.learn.training import Learned
    from .dialog.training import Training
    from .run.call import Call


class BoostRegress(BoostingAlgorithm):
    """Predicts a number as accurately as can be, from a feature's fields and from what is known around it.

    There is nothing to tune. Features whose number is empty are predicted, and so is a second layer, each with an
    interval. Missing values and a skewed target such as a price are no obstacle, and with no fields at all it
    interpolates.

    The report says how good the model is, among the labelled features and in a new area, what matters, and where it
    errs.
    """

    ID = "boostregress"
    TITLE = "Boosted Regression"
    GROUP = "Prediction"
    TAGS = "regression, predict, gradient boosting, random forest, trees, machine learning, interpolate, price"
    PREDICTS_NUMBERS = True

    @override
    def learn(self, call: Call, data: Training) -> Learned[Any]:
        from ..core.models.boosted.learner import boosted_regression

        return boosted_regression(
            *data.arrays,
            use_location=call.flag("USE_LOCATION"),
            coverage=call.number("COVERAGE"),
            progress=data.progress,
            **data.number_options,
        )
