"""Predicting other features with a saved model."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...base import limits
from ...base.arrays import Array, Floats, Ints
from ...base.errors import InputError, listing
from ...base.progress import Progress, silent
from ...cluster.model import ClusterModel
from ...data.categories import Label, Labels, places_among
from ...data.features import Features
from ...weights.build import NeighboursLike
from ..classes.prediction import Prediction
from ..classes.scores import Scores
from ..model import Model
from ..numbers.prediction import Estimates
from ..numbers.scores import Errors
from .predicting import Application, known_classes, known_numbers, predict_with


@dataclass(frozen=True)
class Truth:
    """`codes` holds places in `classes`, which are the model's and then any new ones; -1 for no label."""

    classes: tuple[Label, ...]
    codes: Ints
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class Applied(Application):
    prediction: Prediction
    truth: Truth | None = None

    @property
    def predicted(self) -> Array:
        return np.array(self.model.classes)[self.prediction.label]

    @property
    def probabilities(self) -> Floats:
        """A column for each of `model.classes`."""
        return self.prediction.probabilities

    @cached_property
    def scores(self) -> Scores | None:
        """On the features whose class is known, if there are any."""
        if self.truth is None or not (known := self.truth.codes >= 0).any():
            return None
        return Scores(self.truth.codes[known], self.prediction[known])


@dataclass(frozen=True)
class AppliedNumbers(Application):
    """`truth` has NaN where a feature's value is not known."""

    prediction: Estimates
    truth: Floats | None = None

    @property
    def predicted(self) -> Floats:
        return self.prediction.value

    @cached_property
    def scores(self) -> Errors | None:
        """On the features whose value is known, if there are any."""
        if self.truth is None or not (known := ~np.isnan(self.truth)).any():
            return None
        return Errors(self.truth[known], self.prediction[known])


def apply_classifier(
    model: Model[Any] | ClusterModel,
    features: Features,
    *,
    reference: Features | None = None,
    whole: Features | None = None,
    target: Labels | None = None,
    neighbours: NeighboursLike | None = None,
    trust_units: bool = False,
    progress: Progress = silent,
) -> Applied:
    """Predict the features.

    Args:
        model: The `model` of a classifier's result, or one from `load_model`.
        features: Those to predict.
        reference: The features to draw neighbours from, such as the training ones. By default `features` themselves.
            A boosted model needs their `target` too, and without a reference uses no location.
        whole: All the features of which these are a selection. They then get the results that they would among all.
        target: Their true classes, against which the predictions are then scored.
        neighbours: Replaces the model's rule, which is otherwise widened to span as much ground as in training.
        trust_units: Go on even where a field seems to be in other units than in training.
        progress: Called with the fraction done. It may raise to cancel.
    """
    model = _checked(model, numbers=False)
    found = predict_with(model, features, reference, whole, neighbours, trust_units, progress)
    truth = None if target is None else _truth(target, model.classes, len(found.predictors))
    prediction = found.prediction.cut_at(model.cutoff, model.formula.modelled[0])
    warnings = found.warnings + (truth.warnings if truth else ())
    return Applied(**vars(replace(found, prediction=prediction, warnings=warnings)), truth=truth)


def apply_regression(
    model: Model[Any] | ClusterModel,
    features: Features,
    *,
    reference: Features | None = None,
    whole: Features | None = None,
    target: ArrayLike | None = None,
    neighbours: NeighboursLike | None = None,
    trust_units: bool = False,
    progress: Progress = silent,
) -> AppliedNumbers:
    """Predict the features' numbers, with intervals.

    Args:
        model: The `model` of a regression's result, or one from `load_model`.
        features: Those to predict.
        reference: The features to draw neighbours from, such as the training ones. A boosted model needs their
            `target` too, and without a reference uses no location.
        whole: All the features of which these are a selection. They then get the results that they would among all.
        target: Their true values, against which the predictions are then scored.
        neighbours: Replaces the model's rule, if it has one.
        trust_units: Go on even where a field seems to be in other units than in training.
        progress: Called with the fraction done. It may raise to cancel.
    """
    found = predict_with(_checked(model, numbers=True), features, reference, whole, neighbours, trust_units, progress)
    return AppliedNumbers(**vars(found), truth=None if target is None else known_numbers(target, len(found.predictors)))


def _checked(model: Model[Any] | ClusterModel, *, numbers: bool) -> Model[Any]:
    if isinstance(model, ClusterModel):
        raise InputError("This is a K-Means model, which has no target to predict. Use apply_clusters.")
    if numbers != model.formula.PREDICTS_NUMBERS:
        kind, function = ("classes", "apply_classifier") if numbers else ("numbers", "apply_regression")
        raise InputError(f"This model predicts {kind}. Use {function}.")
    return model


def _truth(target: Labels, classes: tuple[Label, ...], count: int) -> Truth:
    known = known_classes(target, classes, count)
    new = tuple(label for label, at in zip(known.labels, places_among(known.labels, classes)) if at < 0)
    if known.labels and (len(new) == len(known.labels) or len(new) > limits.CLASSES):
        raise InputError(
            f"The target '{known.name}' holds {listing(new)}, and the model's classes are {listing(classes)}. "
            "Choose the field with the true classes, or none."
        )
    warnings = known.warnings
    if new:
        warnings += (f"The model never saw the classes {listing(new)}, so those features count as wrong.",)
    return Truth(classes + new, known.coded_as(classes + new), warnings)
