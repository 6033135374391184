"""What applying a model comes to, whatever its target: reading the fields, finding the surroundings, predicting."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...base.arrays import Flags, Floats, as_columns
from ...base.errors import Caveat, InputError
from ...base.progress import Progress, steps
from ...base.threads import single_threaded_algebra
from ...data.categories import Categories, Label, Labels, read_categories
from ...data.directions import part_names
from ...data.familiarity import unfamiliar_note
from ...data.features import Features
from ...data.locations import as_locations
from ...weights.build import NeighboursLike, with_group_field
from ...weights.spec import Neighbours
from ..model import Model
from ..neighbourhood import Neighbourhood
from ..predictors import Fields, Predictors
from .reference import Pool, place_among
from .surroundings import surroundings

_NO_LOCATION = Caveat(
    "No reference layer is given, so the model uses no location, and is less accurate than its report said. Give the "
    "training layer as REFERENCE to use it."
)


@dataclass(frozen=True)
class Application:
    """`predictors` are the features' own, with their lags. `neighbours` says in words what those were taken over."""

    model: Model[Any]
    prediction: Any
    is_unfamiliar: Flags
    warnings: tuple[str, ...]
    predictors: Predictors
    neighbours: str = ""
    adaptation: str = ""


def predict_with(
    model: Model[Any],
    features: Features,
    reference: Features | None,
    whole: Features | None,
    neighbours: NeighboursLike | None,
    trust_units: bool,
    progress: Progress,
) -> Application:
    own, is_unfamiliar, warnings = _read(model, model.fields, features, trust_units)
    with single_threaded_algebra():
        if model.familiarity is not None:
            is_unfamiliar |= model.familiarity.is_unfamiliar(own.values)
        found = Application(model, None, is_unfamiliar, warnings, own)
        if model.neighbourhood is not None:
            rule = model.neighbourhood.rule if neighbours is None else neighbours
            pool = _pool(model, own, features, reference or whole, rule, trust_units)
            found = _among_neighbours(found, model.neighbourhood, pool, neighbours, reference is not None, progress)
        elif model.formula.uses_targets and reference is not None:
            if not (as_locations(features.locations).has_points and as_locations(reference.locations).has_points):
                raise InputError("A reference needs locations on both sides. Give them, or leave the reference out.")
            pool = _pool(model, own, features, reference, Neighbours(), trust_units)
            found = _among_known(found, pool, features.are_apart, progress)
        else:
            if not (own.values.size or own.codes.size):
                raise InputError("This model has only location to go by. Give the training layer as REFERENCE.")
            prediction = model.formula.predict(own.knowing(None), progress=progress)
            caveats = (_NO_LOCATION,) if model.formula.uses_targets else ()
            found = replace(found, prediction=prediction, warnings=caveats + warnings)
    return replace(found, warnings=found.warnings + unfamiliar_note(found.is_unfamiliar))


def known_classes(target: Labels, classes: tuple[Label, ...], count: int) -> Categories:
    known = read_categories(target, "target", classes)
    _check_count(len(known.codes), count)
    return known


def known_numbers(target: ArrayLike, count: int) -> Floats:
    known = as_columns(target, gaps=True).ravel()
    _check_count(len(known), count)
    return known


def _check_count(labels: int, rows: int) -> None:
    if labels != rows:
        raise InputError(f"There are {labels:,} labels for {rows:,} rows of values. Give one for each row.")


def _among_neighbours(
    found: Application,
    trained: Neighbourhood,
    pool: Pool,
    given: NeighboursLike | None,
    may_be_sparse: bool,
    progress: Progress,
) -> Application:
    searching, predicting = steps(progress, 7, 3)
    around = surroundings(trained, pool, given, searching, may_be_sparse=may_be_sparse)
    among, own = pool.predictors.among(around.weights, found.model.fields), found.predictors
    return Application(
        found.model,
        found.model.formula.predict(among, progress=predicting)[pool.row],
        found.is_unfamiliar | trained.is_remote(around.weights, pool.locations)[pool.row],
        found.warnings + pool.warnings + around.warnings,
        replace(own, lags=among.lags if own is pool.predictors else among.lags[pool.row]),
        str(around.weights),
        around.adaptation,
    )


def _among_known(found: Application, pool: Pool, are_apart: bool, progress: Progress) -> Application:
    """For a formula that finds its own neighbours."""
    model, targets = found.model, pool.predictors.targets
    if targets is None or np.isnan(targets).all():
        raise InputError(
            f"The reference has no values of '{model.target}', which the model needs around each feature. Give the "
            "training layer, or no reference."
        )
    is_wanted = np.zeros(len(pool.predictors), dtype=bool)
    is_wanted[pool.row] = True
    placed = replace(pool.predictors, places=pool.locations, residents=pool.residents, are_apart=are_apart)
    prediction = model.formula.predict(placed, is_wanted, progress)[np.cumsum(is_wanted)[pool.row] - 1]
    return replace(
        found, prediction=prediction, warnings=found.warnings + pool.warnings, neighbours="the nearest features"
    )


def _read(
    model: Model[Any], fields: Fields, features: Features, trust_units: bool
) -> tuple[Predictors, Flags, tuple[str, ...]]:
    predictors, is_new, warnings = Predictors.read(fields, features, gaps=model.formula.ALLOWS_GAPS)
    if model.familiarity is not None and not trust_units:
        directions = part_names(fields.directions, fields.directions)
        model.familiarity.check_units(predictors.values, fields.numbers, but=directions)
    if not model.formula.uses_targets or features.target is None:
        return predictors, is_new, warnings
    if model.formula.PREDICTS_NUMBERS:
        return predictors.knowing(known_numbers(features.target, len(predictors))), is_new, warnings
    codes = known_classes(features.target, model.classes, len(predictors)).coded_as(model.classes)
    return predictors.knowing(np.where(codes < 0, np.nan, codes)), is_new, warnings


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
    known = _read(model, fields, around, trust_units)[0]
    known_places = as_locations(around.locations, len(known))
    return place_among(own, places, known, known_places, with_group_field(rule, known_places, places))
