"""What every algorithm that learns a target has in common."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, override

from . import learning_params, params
from .base import Algorithm

if TYPE_CHECKING:
    from ...core.learn.training import Learned
    from ..run.call import Call
    from .training import Training


class LearningAlgorithm(Algorithm):
    """A subclass declares its own settings and calls its method. The data, validation and outputs are dealt with here.

    If it declares neighbours, lag fields or oversampling, they are read for it.
    """

    PREDICTS_NUMBERS = False
    ALLOWS_GAPS = False
    VALIDATION = 0

    def add_settings(self) -> None:
        """The parameters between the training data and the validation."""

    def add_own_outputs(self) -> None:
        """The further tables and figures of the method's `Explanation`."""

    def learn(self, call: Call, data: Training) -> Learned[Any]:
        raise NotImplementedError

    def initAlgorithm(self, config: dict[str, Any] | None = None) -> None:
        learning_params.add_training_data(self, numbers=self.PREDICTS_NUMBERS, rasters_are_rare=not self.ALLOWS_GAPS)
        self.add_settings()
        learning_params.add_validation(self, self.VALIDATION)
        (learning_params.add_number_settings if self.PREDICTS_NUMBERS else learning_params.add_class_settings)(self)
        learning_params.add_outputs(self)
        self.add_own_outputs()

    @override
    def run_on(self, call: Call) -> dict[str, Any]:
        from .training import read_training, write_trained

        data = read_training(call)
        return write_trained(call, data, self.learn(call, data))


class LinearAlgorithm(LearningAlgorithm):
    @override
    def add_settings(self) -> None:
        params.add_scale(self)

    @override
    def add_own_outputs(self) -> None:
        params.add_extra_output(
            self, "COEFFICIENTS", "Coefficients", help="A table with each term's estimate, standard error, z and p."
        )
        params.add_extra_output(
            self, "FIT", "Fit statistics", help="A table with each model's deviance, AIC, BIC and D²."
        )


class BoostingAlgorithm(LearningAlgorithm):
    ALLOWS_GAPS = True
    VALIDATION = 4

    @override
    def add_settings(self) -> None:
        params.add_flag(
            self,
            "USE_LOCATION",
            "Use the features' surroundings",
            default=True,
            help="The fields and the known values around a feature. They count only as far as held-out features show "
            "them to help.",
        )

    @override
    def add_own_outputs(self) -> None:
        params.add_extra_output(
            self,
            "IMPORTANCE",
            "Importance",
            help="A table of how much the error grows when each predictor, or location, is shuffled.",
        )
