"""Finding neighbours for the features that a model is applied to."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ...base.errors import InputError, counted
from ...base.progress import Progress
from ...data.features import Features
from ...data.locations import Locations, LocationsLike, as_locations
from ...weights.build import NeighboursLike, build_weights, weights_by_rule
from ...weights.graph import Weights
from ...weights.spec import Neighbours
from ..model import Model
from ..neighbourhood import Neighbourhood
from ..predictors import Predictors
from .reference import Placed, place_among


def surroundings(
    model: Model[Any],
    own: Predictors,
    locations: LocationsLike | None,
    reference: Features | None,
    neighbours: NeighboursLike | None,
    progress: Progress,
) -> Placed:
    """The features among their neighbours, which come from the features themselves or from `reference` alone."""
    trained, places = model.neighbourhood, as_locations(locations, len(own))
    rule = trained.rule if trained and neighbours is None else neighbours
    if trained is None or rule is None:
        raise InputError("The model was trained on ready-made weights. Give the weights for these features too.")
    if reference is None:
        placed = Placed(own, places, _own_weights(trained, places, rule, progress), np.arange(len(own)))
    elif isinstance(rule, Neighbours):
        fields = model.fields if model.formula.FEELS_CATEGORIES_AROUND else replace(model.fields, categories=())
        known, _ = Predictors.read(fields, reference)
        placed = place_among(own, places, known, as_locations(reference.locations, len(known)), rule, progress)
    else:
        raise InputError("Ready-made weights cannot link features to a reference. Give a Neighbours rule.")
    if islands := int(placed.weights.is_island[placed.row].sum()):
        note = (
            f"{counted(islands, 'island')} (features with no neighbours) found; the training mean stands in for their "
            "lags."
        )
        placed = replace(placed, warnings=(*placed.warnings, note))
    return placed


def _own_weights(trained: Neighbourhood, places: Locations, rule: NeighboursLike, progress: Progress) -> Weights:
    if not isinstance(rule, Neighbours):
        return build_weights(places, rule, count=len(places), progress=progress)
    if len(places) <= (rule.k if rule.by_count else 3):
        raise _unsuitable(rule, f"there are only {len(places)}")
    weights = weights_by_rule(places, rule, progress)
    if mismatch := trained.mismatch(weights, places):
        raise _unsuitable(rule, mismatch)
    return weights


def _unsuitable(rule: Neighbours, mismatch: str) -> InputError:
    if rule.kind == "file":
        return InputError(
            f"The weights file does not suit these features: {mismatch}. Choose their own file (WEIGHTS_FILE), or "
            "supply a REFERENCE."
        )
    return InputError(
        f"These features are too sparse for their neighbours to mean what they did in training: {mismatch}. Supply a "
        "reference layer (REFERENCE), such as the training layer, to draw the neighbours from."
    )
