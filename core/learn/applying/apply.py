"""Predicting other features with a saved classifier."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ...base import limits
from ...base.arrays import Array, Flags, Floats, Ints
from ...base.errors import InputError, listing
from ...base.progress import Progress, silent, steps
from ...base.threads import single_threaded_algebra
from ...cluster.model import ClusterModel
from ...data.categories import Categories, Label, Labels, places_among, read_categories
from ...data.directions import part_names
from ...data.familiarity import unfamiliar_note
from ...data.features import Features
from ...data.locations import as_locations
from ...weights.build import NeighboursLike, with_group_field
from ...weights.spec import Neighbours
from ..classes.prediction import Prediction
from ..classes.scores import Scores
from ..model import Model
from ..predictors import Fields, Predictors
from .reference import Pool, place_among
from .surroundings import surroundings


@dataclass(frozen=True)
class Truth:
    """`codes` holds places in `classes`, which are the model's and then any new ones; -1 for no label."""

    classes: tuple[Label, ...]
    codes: Ints
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class Applied:
    """`predictors` are the features' own, with their lags. `neighbours` says in words what those were taken over."""

    model: Model[Any]
    prediction: Prediction
    is_unfamiliar: Flags
    truth: Truth | None
    warnings: tuple[str, ...]
    predictors: Predictors
    neighbours: str = ""
    adaptation: str = ""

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
        whole: All the features of which these are a selection. They then get the results that they would among all.
        target: Their true classes, against which the predictions are then scored.
        neighbours: Replaces the model's rule, which is otherwise widened to span as much ground as in training.
        trust_units: Go on even where a field seems to be in other units than in training.
        progress: Called with the fraction done. It may raise to cancel.
    """
    if isinstance(model, ClusterModel):
        raise InputError("This is a K-Means model, which has no classes to predict. Use apply_clusters.")
    own, warnings = _read(model, model.fields, features, trust_units)
    truth = None if target is None else _truth(target, model.classes, len(own))
    with single_threaded_algebra():
        if model.neighbourhood is None:
            result = Applied(
                model, model.formula.predict(own, progress=progress), _is_unfamiliar(model, own), truth, (), own
            )
        else:
            rule = model.neighbourhood.rule if neighbours is None else neighbours
            pool = _pool(model, own, features, reference or whole, rule, trust_units)
            searching, predicting = steps(progress, 7, 3)
            found = surroundings(model.neighbourhood, pool, neighbours, searching, may_be_sparse=reference is not None)
            among = pool.predictors.among(found.weights, model.fields)
            result = Applied(
                model,
                model.formula.predict(among, progress=predicting)[pool.row],
                _is_unfamiliar(model, own) | model.neighbourhood.is_remote(found.weights, pool.locations)[pool.row],
                truth,
                pool.warnings + found.warnings,
                replace(own, lags=among.lags if own is pool.predictors else among.lags[pool.row]),
                str(found.weights),
                found.adaptation,
            )
    warnings += result.warnings + (truth.warnings if truth else ()) + unfamiliar_note(result.is_unfamiliar)
    return replace(
        result, prediction=result.prediction.cut_at(model.cutoff, model.formula.modelled[0]), warnings=warnings
    )


def _read(
    model: Model[Any], fields: Fields, features: Features, trust_units: bool
) -> tuple[Predictors, tuple[str, ...]]:
    predictors, warnings = Predictors.read(fields, features)
    if not trust_units:
        _check_units(model, predictors)
    if model.formula.uses_targets and features.target is not None:
        codes = _one_each(features.target, model.classes, len(predictors)).coded_as(model.classes)
        predictors = predictors.knowing(np.where(codes < 0, np.nan, codes))
    return predictors, warnings


def _pool(
    model: Model[Any],
    own: Predictors,
    features: Features,
    around: Features | None,
    rule: NeighboursLike | None,
    trust_units: bool,
) -> Pool:
    places = as_locations(features.locations, len(own))
    if around is None:
        return Pool.of(own, places)
    if not isinstance(rule, Neighbours):
        raise InputError("Ready-made weights cannot link features to a reference. Give a Neighbours rule.")
    fields = model.fields if model.formula.FEELS_CATEGORIES_AROUND else replace(model.fields, categories=())
    known, _ = _read(model, fields, around, trust_units)
    known_places = as_locations(around.locations, len(known))
    return place_among(own, places, known, known_places, with_group_field(rule, known_places, places))


def _is_unfamiliar(model: Model[Any], own: Predictors) -> Flags:
    is_new_category = (own.codes < 0).any(axis=1)
    return (
        is_new_category if model.familiarity is None else is_new_category | model.familiarity.is_unfamiliar(own.values)
    )


def _check_units(model: Model[Any], predictors: Predictors) -> None:
    if model.familiarity is not None:
        directions = part_names(model.fields.directions, model.fields.directions)
        model.familiarity.check_units(predictors.values, model.fields.numbers, but=directions)


def _one_each(target: Labels, classes: tuple[Label, ...], count: int) -> Categories:
    known = read_categories(target, "target", classes)
    if len(known.codes) != count:
        raise InputError(f"There are {len(known.codes):,} labels for {count:,} rows of values. Give one for each row.")
    return known


def _truth(target: Labels, classes: tuple[Label, ...], count: int) -> Truth:
    known = _one_each(target, classes, count)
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
