"""The steps that every learner goes through: fit, predict, and check."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from ..base.arrays import Array, Floats
from ..base.progress import Progress, side_by_side, silent, steps
from ..base.threads import single_threaded_algebra
from ..data.categories import Label
from ..data.familiarity import Familiarity
from ..explore.moran.index import GlobalMoran
from .checking.residuals import residual_moran
from .checking.validation import Validation, training_scores, validate
from .classes.prediction import Prediction
from .classes.target import Classes
from .fit import THREADED_FROM, Explanation, Fit, Fitting
from .model import Formula, Model
from .neighbourhood import Neighbourhood
from .numbers.prediction import Estimates
from .numbers.target import Numbers
from .task import Task


class Learner[F: Fit](Protocol):
    """A method with its settings."""

    def fit(self, task: Task[Any], progress: Progress) -> F:
        """Learn from the task's labelled features."""

    def explain(self, result: Any, progress: Progress) -> Explanation:
        """`result` is the `Trained` or `Regressed` that it made."""


@dataclass(frozen=True)
class Learned[F: Fit]:
    """A model, its prediction for every feature, and how good it is.

    `validations` has the one that was asked for, and any others that the report gives. It leads with the first.
    """

    learner: Learner[F]
    task: Task[Any]
    fit: F
    model: Model[Formula]
    prediction: Any
    validations: tuple[Validation[Any], ...]
    residual_moran: dict[Label, GlobalMoran]

    @property
    def validation(self) -> Validation[Any]:
        """The one that was asked for."""
        *others, last = self.validations
        return next((each for each in others if each.scheme == self.task.options.validation), last)

    @property
    def warnings(self) -> tuple[str, ...]:
        return self.task.warnings + self.fit.warnings + self.validation.warnings

    @property
    def converged(self) -> bool:
        return self.fit.converged

    def explain(self, progress: Progress = silent) -> Explanation:
        return self.learner.explain(self, progress)


@dataclass(frozen=True)
class Trained[F: Fit](Learned[F]):
    """Of classes."""

    task: Task[Classes]
    prediction: Prediction

    @property
    def predicted(self) -> Array:
        """Each feature's predicted class, as the target spells it."""
        return np.array(self.model.classes)[self.prediction.label]

    @property
    def probabilities(self) -> Floats:
        """A column for each of `model.classes`."""
        return self.prediction.probabilities

    @property
    def accuracy(self) -> float:
        return self.validation.model.accuracy

    @property
    def balanced_accuracy(self) -> float:
        return self.validation.model.balanced_accuracy

    @property
    def auc(self) -> float:
        return self.validation.model.auc

    @property
    def loss(self) -> float:
        """The mean log-loss on the labelled rows."""
        labelled = self.task.is_labelled
        return self.task.target.scores(self.prediction[labelled], labelled).log_loss


@dataclass(frozen=True)
class Regressed[F: Fit](Learned[F]):
    """Of a number. All is in its own units, and the errors are those of held-out features."""

    task: Task[Numbers]
    prediction: Estimates

    @property
    def predicted(self) -> Floats:
        return self.prediction.value

    @property
    def rmse(self) -> float:
        return self.validation.model.rmse

    @property
    def mae(self) -> float:
        return self.validation.model.mae

    @property
    def r2(self) -> float:
        return self.validation.model.r2


def train[F: Fit](
    learner: Learner[F], task: Task[Classes], rivals: Mapping[str, Fitting], progress: Progress
) -> Trained[F]:
    return learn(Trained, learner, task, rivals, progress)


def learn[Result: Learned[Any]](
    kind: type[Result],
    learner: Learner[Any],
    task: Task[Any],
    rivals: Mapping[str, Fitting],
    progress: Progress,
    *,
    fitting_cost: float = 9,
) -> Result:
    """`rivals` are simpler methods to compare with, by their titles. Validation costs 30 on the progress bar."""
    fitting, predicting, checking = steps(progress, fitting_cost, 1, 2.5 if task.options.validation == "none" else 30)
    with single_threaded_algebra():
        fit = learner.fit(task, fitting)
        prediction, cutoff = (
            fit.prediction or fit.formula.predict(task.predictors, progress=predicting),
            fit.cutoff(task),
        )
        if cutoff is not None:
            prediction = prediction.cut_at(cutoff, task.target.positive)
        validations, moran = _check(task, learner.fit, rivals, fit, prediction, checking)
        return kind(learner, task, fit, _model(task, fit.formula, cutoff), prediction, tuple(validations), moran)


def _model(task: Task[Any], formula: Formula, cutoff: float | None) -> Model[Formula]:
    known, weights = task.predictors[task.is_labelled], task.predictors.weights
    neighbourhood = None
    if weights is not None:
        neighbourhood = replace(Neighbourhood.of(weights, task.locations), lags=known.lag_statistics(formula.fields))
    familiarity = Familiarity.learn(known.values) if known.values.size else None
    classes = () if formula.PREDICTS_NUMBERS else task.target.labels
    return Model(task.target.name, classes, formula, neighbourhood, familiarity, cutoff)


def _check(
    task: Task[Any], fitting: Fitting, rivals: Mapping[str, Fitting], fit: Fit, prediction: Any, progress: Progress
) -> tuple[list[Validation[Any]], dict[Label, GlobalMoran]]:
    def score(step: Progress) -> list[Validation[Any]]:
        compared = rivals if task.options.diagnose else {}
        if task.options.validation == "none":
            return [training_scores(task, prediction, compared, step)]
        return validate(task, fitting, compared, fit.width, step)

    if not task.options.diagnose:
        return score(progress), {}
    # The second check is brief, so it only listens for a cancel, and the first has the whole bar.
    checks: list[Callable[[Progress], Any]] = [score, lambda step: residual_moran(task, prediction, lambda _: step(0))]
    threads = 2 if len(task.predictors) >= THREADED_FROM else 1
    scores, moran = side_by_side(lambda check, step: check(step), checks, lambda half: progress(2 * half), threads)
    return scores, moran
