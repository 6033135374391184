"""What every algorithm that learns a target has in common."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, override

from . import learning_params
from .base import Algorithm

if TYPE_CHECKING:
    from ...core.learn.training import Trained
    from ..run.call import Call
    from .training import Training


class LearningAlgorithm(Algorithm):
    """A subclass declares its own settings and calls its method. The data, validation and outputs are dealt with here.

    If it declares neighbours, lag fields or oversampling, they are read for it.
    """

    def add_settings(self) -> None:
        """The parameters between the training data and the validation."""

    def add_own_outputs(self) -> None:
        """The further tables and figures of the method's `Explanation`."""

    def learn(self, call: Call, data: Training) -> Trained[Any]:
        raise NotImplementedError

    def initAlgorithm(self, config: dict[str, Any] | None = None) -> None:
        learning_params.add_training_data(self)
        self.add_settings()
        learning_params.add_validation_and_outputs(self)
        self.add_own_outputs()

    @override
    def run_on(self, call: Call) -> dict[str, Any]:
        from .training import read_training, write_trained

        data = read_training(call)
        return write_trained(call, data.table, self.learn(call, data))
