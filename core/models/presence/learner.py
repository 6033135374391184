"""Presence-only prediction."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from ...base import limits
from ...base.arrays import Flags, Floats, Ints, content_order
from ...base.errors import InputError
from ...base.progress import Progress, in_turn, part, silent, steps
from ...base.threads import single_threaded_algebra
from ...data.categories import CategoryField, read_categories
from ...data.familiarity import Familiarity
from ...data.features import Features, named_columns
from ...data.groups import end_to_end
from ...data.locations import Locations, as_locations
from ...learn.checking.folds import blocks_of, held_out_rows
from ...learn.fit import Rows
from ...learn.model import Model
from ...learn.predictors import Fields, Predictors
from ..boosted.encoding import Encoding
from .fitting import fit_smooth, with_forest
from .formula import KNOTS, Basis, PresenceFormula
from .scores import as_scores, boyce_index

_FEWEST = 10
_MOST_ROWS = 20_000  # of each kind


@dataclass(frozen=True)
class Suitability:
    """`predictors` are those of the sightings and the background, and `held_out` is their index when held out.

    Each `importance` is the fall in the held-out AUC when that predictor is shuffled.
    """

    model: Model[PresenceFormula]
    predictors: Predictors
    is_sighting: Flags
    held_out: Floats
    importance: Rows
    warnings: tuple[str, ...]

    @property
    def auc(self) -> float:
        return as_scores(self.held_out, self.is_sighting).auc

    @property
    def boyce(self) -> float:
        return boyce_index(self.held_out, self.is_sighting)


@single_threaded_algebra()
def presence_only(
    sightings: Features, background: Features, *, folds: int = 5, seed: int = 0, progress: Progress = silent
) -> Suitability:
    """Learn an index from 0 to 1 of how suitable a place is. `apply_regression` gives it for other places.

    Args:
        sightings: The conditions where something was found, and the locations.
        background: The same for points all over the study area.
        folds: The number of blocks of the map that are held out in turn.
        seed: The same input and seed give the same result.
        progress: Called with the fraction done. It may raise to cancel.
    """
    fields, predictors, locations, is_sighting = _together(sightings, background)
    encoding = Encoding.learn(fields, predictors.values)
    columns, codes = encoding.columns(predictors.values, predictors.codes), predictors.codes
    knots = (
        np.quantile(columns[rows, : len(fields.numbers)], np.linspace(0, 1, KNOTS), axis=0)
        for rows in (is_sighting, ~is_sighting)
    )
    basis = Basis(encoding, np.mean(list(knots), axis=0).T)
    if basis.width > limits.TERMS:
        raise InputError(
            f"The model would have {basis.width:,} terms, and the limit is {limits.TERMS:,}. Use fewer predictors."
        )
    terms, blocks = basis.terms(basis.ranks(columns), codes), _blocks(locations, is_sighting, folds)
    checking, fitting = steps(progress, 5, 1)
    names, random = [*fields.numbers, *(field.name for field in fields.categories)], np.random.default_rng(seed)
    held_out, donors = np.empty((1 + len(names), len(terms))), random.permutation(len(terms))
    for rows, step in in_turn(blocks, checking):
        weights = fit_smooth(terms[~rows], basis.groups, is_sighting[~rows], part(step, 0, 0))
        formula = with_forest(basis, weights, columns[~rows], codes[~rows], is_sighting[~rows], seed, step)
        for found, (values, levels) in zip(held_out, _shuffled(predictors, rows, donors[rows])):
            found[rows] = formula.suitability(values, levels)
    auc, *shuffled = (as_scores(found, is_sighting).auc for found in held_out)
    weights = fit_smooth(terms, basis.groups, is_sighting, part(fitting, 0, 0))
    formula = with_forest(basis, weights, columns, codes, is_sighting, seed, fitting)
    return Suitability(
        Model("suitability", (), formula, None, Familiarity.learn(predictors.values) if fields.numbers else None),
        predictors,
        is_sighting,
        held_out[0],
        [{"term": name, "importance": auc - fallen} for fallen, name in sorted(zip(shuffled, names))],
        (f"With only {is_sighting.sum()} sightings, the map and its scores are rough.",)
        if is_sighting.sum() < 30
        else (),
    )


def _together(sightings: Features, background: Features) -> tuple[Fields, Predictors, Locations, Flags]:
    """In an order of their own, and not too many of either."""
    seen, numbers = named_columns(sightings.values, sightings.names)
    values = np.vstack([seen, background.numbers(numbers)])
    if min(len(seen), len(values) - len(seen)) < _FEWEST:
        raise InputError(
            f"There are {len(seen):,} usable sightings and {len(values) - len(seen):,} background points, and at least "
            f"{_FEWEST} of each are needed. Give more."
        )
    categories = [
        end_to_end(read_categories(column, name), background.category(name, ()))
        for name, column in (sightings.categories or {}).items()
    ]
    fields = Fields.of(
        numbers, numbers, (), tuple(CategoryField.of(each, np.ones(len(values), bool)) for each in categories), ()
    )
    whole = Predictors.of(fields, values, categories)
    locations = as_locations(sightings.locations, len(seen)).followed_by(
        as_locations(background.locations, len(values) - len(seen))
    )
    order = content_order(whole.values, whole.codes, np.arange(len(values)) < len(seen))
    rows = np.concatenate([order[order < len(seen)][:_MOST_ROWS], order[order >= len(seen)][:_MOST_ROWS]])
    return (
        fields,
        Predictors(whole.values[rows], whole.lags[rows], whole.codes[rows]),
        locations[rows],
        rows < len(seen),
    )


def _blocks(locations: Locations, is_sighting: Flags, count: int) -> list[Flags]:
    """Each has equally many sightings, and the background that is nearest to those."""
    seen = np.flatnonzero(is_sighting)
    block = blocks_of(locations, seen, max(2, min(count, len(seen) // 2)))
    points = np.nan_to_num(locations.points)
    block[~is_sighting] = block[seen[cKDTree(points[seen]).query(points[~is_sighting])[1]]]
    if len(np.unique(block[~is_sighting])) < 2:  # none would be left to learn from
        block[~is_sighting] = np.arange((~is_sighting).sum()) % (block.max() + 1)
    return held_out_rows(block)


def _shuffled(predictors: Predictors, rows: Flags, donors: Ints) -> Iterator[tuple[Floats, Ints]]:
    """The rows as they are, and then with each predictor taken from other rows."""
    values, codes = predictors.values[rows], predictors.codes[rows]
    yield values, codes
    for at in range(values.shape[1]):
        yield np.where(np.arange(values.shape[1]) == at, predictors.values[donors], values), codes
    for at in range(codes.shape[1]):
        yield values, np.where(np.arange(codes.shape[1]) == at, predictors.codes[donors], codes)
