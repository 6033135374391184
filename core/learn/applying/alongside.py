"""Predicting further features in the run that trained the model."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np

from ...base.progress import Progress
from ...data.features import Features
from ...data.locations import as_locations
from ..model import Model
from .apply import Applied, AppliedNumbers, apply_classifier, apply_regression
from .surroundings import TooSparseError


def apply_alongside(
    model: Model[Any], features: Features, training: Features, *, trust_units: bool, progress: Progress
) -> Applied | AppliedNumbers:
    """The training features are their neighbours, unless they lie in a new area and are enough to be each other's."""
    apply = apply_regression if model.formula.PREDICTS_NUMBERS else apply_classifier
    if _lie_apart(model, features, training):
        with suppress(TooSparseError):
            return apply(model, features, trust_units=trust_units, progress=progress)
    has_places = as_locations(features.locations).has_points or model.neighbourhood is not None
    return apply(
        model, features, reference=training if has_places else None, trust_units=trust_units, progress=progress
    )


def _lie_apart(model: Model[Any], features: Features, training: Features) -> bool:
    around = model.neighbourhood
    if around is None or around.rule is None or around.rule.kind == "file":
        return False
    known, new = as_locations(training.locations).sites, as_locations(features.locations).points
    reach = around.usual_distance or around.rule.distance or 3 * known.spacing
    return bool(np.median(known.tree.query(new[:: 1 + len(new) // 2_000])[0]) > reach)
