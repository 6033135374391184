"""Logistic Regression."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, override

from .dialog import learning_params, params
from .dialog.learning import LinearAlgorithm

if TYPE_CHECKING:
    from ..core.learn.training import Trained
    from .dialog.training import Training
    from .run.call import Call


class LogisticRegression(LinearAlgorithm):
    """Predicts a class from each feature's own fields, with a probability for each class.

    It needs no neighbours, so it runs on plain tables too. Raise the degree for curved boundaries between the
    classes, and add a penalty when there are many fields for few features.

    The report says how often the model is right on features that it has not seen, and what drives it.
    """

    ID = "logisticregression"
    TITLE = "Logistic Regression"
    GROUP = "Classification"
    TAGS = "classify, predict, logit, softmax, lasso, ridge, elastic net, machine learning"

    @override
    def add_settings(self) -> None:
        params.add_number(
            self,
            "DEGREE",
            "Polynomial degree",
            default=1,
            low=1,
            whole=True,
            help="1 draws straight boundaries. 2 adds squares and products of the numbers, and so on.",
        )
        params.add_choice(
            self,
            "PENALTY",
            "Penalty",
            ["None", "L2 (shrinks all weights)", "L1 (drops weak terms)", "Elastic net (both)"],
            help="Guards against fitting noise when there are many terms.",
        )
        params.add_number(
            self,
            "STRENGTH",
            "Strength of the penalty",
            decimals=8,
            rare=True,
            help="Multiplies the penalty that is added to the mean log-loss. If not set, it is chosen by "
            "cross-validation.",
        )
        params.add_number(
            self,
            "L1_RATIO",
            "Share of L1 in the elastic net",
            default=0.5,
            high=1,
            rare=True,
            help="0 is all L2, and 1 is all L1.",
        )
        learning_params.add_multiclass(self, default=0)
        params.add_flag(
            self,
            "INTERCEPT",
            "Fit a constant",
            default=True,
            help="The constant lets the classes differ in how common they are. It is never penalised.",
        )
        params.add_choice(
            self,
            "SOLVER",
            "Solver",
            ["Automatic", "Gradient descent"],
            rare=True,
            help="Automatic is Newton's method, which is quick and exact. Gradient descent takes steps at the "
            "learning rate.",
        )
        params.add_number(
            self,
            "LEARNING_RATE",
            "Learning rate",
            default=0.5,
            decimals=8,
            rare=True,
            help="The size of a step of gradient descent. If the loss grows, lower it.",
        )
        params.add_number(
            self,
            "MAX_ITER",
            "Most iterations",
            default=1000,
            low=1,
            whole=True,
            rare=True,
            help="A fit that has not converged by then stops, and says so.",
        )
        params.add_number(
            self,
            "TOLERANCE",
            "Tolerance",
            default=1e-6,
            decimals=12,
            rare=True,
            help="The fit has converged when no weight moves by more than this; for gradient descent, when no slope "
            "is steeper.",
        )
        params.add_file(
            self,
            "START_MODEL",
            "Saved model to continue from",
            files=params.MODEL_FILES,
            help="Training starts at its weights and keeps its scaling. The fields, classes and degree must be the "
            "same.",
        )
        learning_params.add_balance(self)
        super().add_settings()

    @override
    def add_own_outputs(self) -> None:
        super().add_own_outputs()
        params.add_figures(self, LOSS="Mean log-loss on the training rows")

    @override
    def learn(self, call: Call, data: Training) -> Trained[Any]:
        from ..core.model_file import load_model
        from ..core.models.logistic.regression import PENALTIES, SOLVERS, logistic_regression
        from ..core.models.logistic.training import MULTICLASS

        start = call.file("START_MODEL")
        result = logistic_regression(
            *data.arrays,
            penalty=call.choice("PENALTY", PENALTIES),
            strength=call.optional_number("STRENGTH"),
            l1_ratio=call.number("L1_RATIO"),
            degree=call.integer("DEGREE"),
            multiclass=call.choice("MULTICLASS", MULTICLASS),
            intercept=call.flag("INTERCEPT"),
            solver=call.choice("SOLVER", SOLVERS),
            learning_rate=call.number("LEARNING_RATE"),
            max_iter=call.integer("MAX_ITER"),
            tolerance=call.number("TOLERANCE"),
            start_model=load_model(start) if start else None,
            progress=data.progress,
            **data.options,
        )
        if result.fit.penalty.tried is not None:
            call.log(f"Cross-validation chose a penalty strength of {result.fit.penalty.strength:.3g}.")
        return result
