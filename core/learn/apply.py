"""Using a saved model on other features."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..base import limits
from ..base.arrays import Array, Flags, Floats, Ints, as_columns
from ..base.errors import InputError, counted, listing
from ..base.progress import Progress, part, silent
from ..base.threads import single_threaded_algebra
from ..data.categories import Label, label_key, read_categories
from ..data.familiarity import unfamiliar_note
from ..data.locations import Locations, as_locations
from ..weights.build import build_weights, weights_by_rule
from ..weights.graph import Weights
from ..weights.spec import Neighbours
from .classes.scores import Scores
from .model import Classifier, Prediction
from .predictors import Predictors
from .reference import Placed, place_among

_SUPPLY = "Supply a reference layer (REFERENCE), such as the training layer, to draw the neighbours from."


@dataclass(frozen=True)
class Features:
    """Features as a model reads them: a column for each of its numeric fields, in its order."""

    values: ArrayLike
    locations: Locations | ArrayLike | None = None
    categories: Mapping[str, Any] | None = None


@dataclass(frozen=True)
class Applied:
    """`truth` holds places in `classes`, which are the model's and then any new ones; -1 for no label."""

    model: Classifier
    prediction: Prediction
    is_unfamiliar: Flags
    classes: tuple[Label, ...]
    truth: Ints | None
    scores: Scores | None
    warnings: tuple[str, ...]

    @property
    def predicted(self) -> Array:
        return np.array(self.model.classes)[self.prediction.label]


@single_threaded_algebra()
def apply_classifier(
    model: Classifier,
    features: Features,
    *,
    reference: Features | None = None,
    target: Any = None,
    neighbours: Any = None,
    progress: Progress = silent,
) -> Applied:
    """Predict the features, and score the predictions if their `target` is given.

    Neighbours come from the features themselves, or from `reference` alone. `neighbours` replaces the model's rule.
    """
    fields = model.design.terms.fields
    values = _checked(features.values, fields.numbers)
    categories = {name: read_categories(column, name) for name, column in (features.categories or {}).items()}
    own = Predictors.of(fields, values, categories, None)
    unfamiliar, warnings = (own.codes < 0).any(axis=1), own.unseen_categories(fields, categories)
    if model.familiarity is not None:
        unfamiliar |= model.familiarity.is_unfamiliar(values)

    if model.neighbourhood is None:
        prediction = model.predict(own)
    else:
        rule = model.neighbourhood.rule if neighbours is None else neighbours
        if rule is None:
            raise InputError("The model was trained on ready-made weights. Give the weights for these features too.")
        places, searching = as_locations(features.locations, len(values)), part(progress, 0, 0.7)
        if reference is None:
            placed = Placed(own, places, _own_weights(model, places, rule, searching), np.arange(len(own)))
        else:
            placed = _beside_reference(model, own, places, reference, rule, searching)
        own, places, row, warnings = placed.predictors, placed.locations, placed.row, warnings + placed.warnings
        weights = placed.weights
        prediction = model.predict(own.among(weights, fields), progress=part(progress, 0.7, 1))[row]
        unfamiliar |= model.neighbourhood.is_remote(weights, places)[row]
        islands = int(weights.is_island[row].sum())
        if islands:
            warnings += (
                f"{counted(islands, 'island')} (features with no neighbours) found; the training mean stands in for "
                "their lags.",
            )

    classes, truth, scores = model.classes, None, None
    if target is not None:
        known = read_categories(target, "target")
        new = [label for label in known.labels if label_key(label) not in map(label_key, classes)]
        if known.labels and (len(new) == len(known.labels) or len(new) > limits.CLASSES):
            raise InputError(
                f"The target '{known.name}' holds {listing(new)}, and the model's classes are {listing(classes)}. "
                "Choose the field with the true classes, or none."
            )
        classes += tuple(new)
        truth = known.coded_as(classes)
        scores = Scores(truth[truth >= 0], prediction[truth >= 0]) if known.labels else None
        warnings += known.warnings
        if new:
            warnings += (f"The model never saw the classes {listing(new)}, so those features count as wrong.",)
    return Applied(model, prediction, unfamiliar, classes, truth, scores, warnings + unfamiliar_note(unfamiliar))


def _checked(values: ArrayLike, fields: tuple[str, ...]) -> Floats:
    table = as_columns(values)
    if table.shape[1] != len(fields):
        raise InputError(f"The model needs a column for each of {listing(fields, 20)}, and got {table.shape[1]}.")
    return table


def _own_weights(model: Classifier, places: Locations, rule: Any, progress: Progress) -> Weights:
    if not isinstance(rule, Neighbours) or model.neighbourhood is None:
        return build_weights(places, rule, count=len(places), progress=progress)
    if len(places) <= (rule.k if rule.by_count else 3):
        mismatch: str | None = f"there are only {len(places)}"
    else:
        weights = weights_by_rule(places, rule, progress)
        mismatch = model.neighbourhood.mismatch(weights, places)
    if mismatch and rule.kind == "file":
        raise InputError(
            f"The weights file does not suit these features: {mismatch}. Choose their own file (WEIGHTS_FILE), or "
            "supply a REFERENCE."
        )
    if mismatch:
        raise InputError(
            f"These features are too sparse for their neighbours to mean what they did in training: {mismatch}. "
            f"{_SUPPLY}"
        )
    return weights


def _beside_reference(
    model: Classifier, own: Predictors, places: Locations, reference: Features, rule: Any, progress: Progress
) -> Placed:
    if not isinstance(rule, Neighbours):
        raise InputError("Ready-made weights cannot link features to a reference. Give a Neighbours rule.")
    fields = model.design.terms.fields
    if model.rho is None:  # only SAR feels its neighbours' categories
        fields = replace(fields, categories=())
    known = Predictors.of(fields, _checked(reference.values, fields.numbers), reference.categories or {}, None)
    return place_among(own, places, known, as_locations(reference.locations, len(known)), rule, progress)
