"""Predicting other features with a saved classifier."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...base import limits
from ...base.arrays import Array, Flags, Floats, Ints
from ...base.errors import InputError, listing
from ...base.progress import Progress, silent, steps
from ...base.threads import single_threaded_algebra
from ...cluster.model import ClusterModel
from ...data.categories import Label, places_among, read_categories
from ...data.directions import part_names
from ...data.familiarity import unfamiliar_note
from ...data.features import Features
from ...weights.build import NeighboursLike
from ..classes.prediction import Prediction
from ..classes.scores import Scores
from ..model import Model
from ..options import Labels
from ..predictors import Predictors
from .surroundings import surroundings


@dataclass(frozen=True)
class Truth:
    """`codes` holds places in `classes`, which are the model's and then any new ones; -1 for no label."""

    classes: tuple[Label, ...]
    codes: Ints
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class Applied:
    model: Model[Any]
    prediction: Prediction
    is_unfamiliar: Flags
    truth: Truth | None
    warnings: tuple[str, ...]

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


def apply_classifier(
    model: Model[Any] | ClusterModel,
    features: Features,
    *,
    reference: Features | None = None,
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
        target: Their true classes, against which the predictions are then scored.
        neighbours: Replaces the model's rule.
        trust_units: Go on even where a field seems to be in other units than in training.
        progress: Called with the fraction done. It may raise to cancel.
    """
    if isinstance(model, ClusterModel):
        raise InputError("This is a K-Means model, which has no classes to predict. Use apply_clusters.")
    own, warnings = Predictors.read(model.fields, features)
    if not trust_units:
        _check_units(model, own)
    truth = None if target is None else _truth(target, model.classes, len(own))
    unfamiliar = (own.codes < 0).any(axis=1)
    with single_threaded_algebra():
        if model.familiarity is not None:
            unfamiliar |= model.familiarity.is_unfamiliar(own.values)
        if model.neighbourhood is None:
            prediction = model.formula.predict(own, progress=progress)
        else:
            searching, predicting = steps(progress, 7, 3)
            placed = surroundings(model, own, features.locations, reference, neighbours, searching)
            if reference is not None and not trust_units:
                _check_units(model, placed.predictors)
            among = placed.predictors.among(placed.weights, model.fields)
            prediction = model.formula.predict(among, progress=predicting)[placed.row]
            unfamiliar |= model.neighbourhood.is_remote(placed.weights, placed.locations)[placed.row]
            warnings += placed.warnings
    warnings += (truth.warnings if truth else ()) + unfamiliar_note(unfamiliar)
    return Applied(model, prediction, unfamiliar, truth, warnings)


def _check_units(model: Model[Any], predictors: Predictors) -> None:
    if model.familiarity is not None:
        directions = part_names(model.fields.directions, model.fields.directions)
        model.familiarity.check_units(predictors.values, model.fields.numbers, but=directions)


def _truth(target: Labels, classes: tuple[Label, ...], count: int) -> Truth:
    known = read_categories(target, "target", classes)
    if len(known.codes) != count:
        raise InputError(f"There are {len(known.codes):,} labels for {count:,} rows of values. Give one for each row.")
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
