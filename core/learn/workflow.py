"""The steps that every classifier goes through: fit, predict, validate, check the residuals."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..base.arrays import Array, Floats, inverse_order
from ..base.progress import Progress, part, side_by_side
from ..base.threads import single_threaded_algebra
from ..data.categories import Label
from ..data.familiarity import Familiarity
from ..data.locations import as_locations
from ..data.sites import spatial_order
from ..explore.moran import GlobalMoran, global_moran
from ..models.logistic.training import THREADED_FROM, Fitted, Learner
from ..weights.build import weights_by_rule
from ..weights.spec import Neighbours
from .classes.scores import Scores
from .model import Classifier, Prediction
from .neighbourhood import Neighbourhood
from .task import Task
from .validation import Validation, validate

_MORAN_ROWS = 100_000


@dataclass(frozen=True)
class Classification:
    """A trained classifier, its prediction for every feature, and how good it is."""

    task: Task
    fitted: Fitted
    model: Classifier
    prediction: Prediction
    validation: Validation
    residual_moran: dict[Label, GlobalMoran]
    warnings: tuple[str, ...]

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
    def converged(self) -> bool:
        return all(estimate.converged for estimate in self.fitted.estimates)

    @property
    def loss(self) -> float:
        """The mean log-loss on the labelled rows."""
        labelled = self.task.is_labelled
        return Scores(self.task.labels[labelled], self.prediction[labelled]).log_loss


@single_threaded_algebra()
def classify(
    task: Task, learner: Learner, plain: Learner | None, progress: Progress, *, fold_learner: Learner | None = None
) -> Classification:
    """Fit on all the labelled rows, then refit fold by fold. `plain` is the model to compare with, if any."""
    options, weights = task.options, task.predictors.weights
    fitting = 0.8 if options.validation == "none" else 0.25
    fitted = learner(task, task.is_labelled, part(progress, 0, 0.9 * fitting))
    values = task.predictors[task.is_labelled].values
    model = replace(
        fitted.model,
        familiarity=Familiarity.learn(values) if values.size else None,
        neighbourhood=None
        if weights is None
        else Neighbourhood.of(weights, as_locations(task.locations, len(weights))),
    )
    prediction = fitted.prediction or model.predict(task.predictors, progress=part(progress, 0.9 * fitting, fitting))
    baseline = plain if options.diagnose else None
    checks: list[Callable[[Progress], Any]] = [
        lambda step: validate(task, fold_learner or learner, baseline, prediction, step),
        lambda step: _residual_moran(task, model, prediction, lambda _: step(0)) if options.diagnose else {},
    ]
    threads = 2 if len(task.labels) >= THREADED_FROM else 1
    checking = part(progress, fitting, 1)
    # The second check is brief, so the first, which counts as half of the work, has the whole bar.
    validation, moran = side_by_side(lambda check, step: check(step), checks, lambda half: checking(2 * half), threads)
    warnings = task.warnings + fitted.warnings + validation.warnings
    return Classification(task, fitted, model, prediction, validation, moran, warnings)


def _residual_moran(
    task: Task, model: Classifier, prediction: Prediction, progress: Progress
) -> dict[Label, GlobalMoran]:
    """Moran's I of observed minus predicted, over the model's own neighbours or else the 8 nearest."""
    rows, weights = task.is_labelled, task.predictors.weights
    if weights is not None:
        weights = weights.among(rows)
    elif task.locations is not None:
        rows = rows & ~np.isnan(task.locations.points[:, 0])
        if rows.sum() > 2 * _MORAN_ROWS:  # patches of the map stand in for all of it
            patch = inverse_order(spatial_order(task.locations.points[rows])) // (_MORAN_ROWS // 20)
            rows[rows] = patch % (rows.sum() // _MORAN_ROWS) == 0
        if rows.sum() > Neighbours().k + 1:
            weights = weights_by_rule(task.locations[rows], Neighbours(), progress)
    if weights is None or weights.is_island.all():
        return {}
    modelled = list(model.modelled)
    residuals = (task.labels[:, None] == modelled) - prediction.probabilities[:, modelled]
    return dict(zip((model.classes[label] for label in modelled), global_moran(residuals[rows], weights)))
