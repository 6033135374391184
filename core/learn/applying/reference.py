"""Placing features among a reference layer, from which alone they take their neighbours."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...base.arrays import Floats, Ints
from ...base.errors import counted
from ...base.progress import Progress
from ...data.locations import Locations
from ...data.sites import Sites
from ...weights.build import weights_by_rule, with_group_field
from ...weights.graph import Weights
from ...weights.join import rows_by_id
from ...weights.spec import Neighbours
from ..predictors import Predictors

_SAME_PLACE = 0.01  # metres; reprojection moves a point by less
_SAME_VALUE = 1e-6  # of a field's largest value; file formats round by less


@dataclass(frozen=True)
class Placed:
    """The reference followed by the features that are not in it already. `row` is each feature's row there."""

    predictors: Predictors
    locations: Locations
    weights: Weights
    row: Ints
    warnings: tuple[str, ...] = ()


def place_among(
    own: Predictors, places: Locations, known: Predictors, known_places: Locations, rule: Neighbours, progress: Progress
) -> Placed:
    """A feature that is in the reference takes its own row there, so that it is not its own neighbour.

    `known` has either all the categories or none.
    """
    values, warnings = known.values.copy(), []
    rule = with_group_field(rule, known_places, places)
    if rule.kind == "file":
        row = rows_by_id(known_places, places, rule)
    else:
        step = _SAME_VALUE * np.abs(values).max(axis=0) + 1e-300
        known_spots, spots = _spots(known_places, places)
        keys = [
            np.column_stack(
                [
                    where,
                    np.clip(rows.values / step, -1e9, 1e9),
                    2.0 * rows.codes[:, : known.codes.shape[1]],
                ]
            )
            for rows, where in ((known, known_spots), (own, spots))
        ]
        row = _match(*keys)
        changed = int((_match(known_spots, spots[row < 0]) >= 0).sum())
        if changed:
            warnings.append(
                f"At the very place of a reference feature, but with other values: {counted(changed, 'feature')}. "
                "Each counts "
                "that one as a neighbour. If they are edited copies, take the originals out of the reference."
            )
    codes = known.codes.copy() if known.codes.size else np.zeros((len(known), own.codes.shape[1]), dtype=np.intp)
    values[row[row >= 0]], codes[row[row >= 0]] = own.values[row >= 0], own.codes[row >= 0]
    is_new = (row < 0) | (codes[row] != own.codes).any(axis=1)
    row[is_new] = len(known) + np.arange(is_new.sum())
    weights = weights_by_rule(known_places, rule, progress, places[is_new] if is_new.any() else None)
    values, codes = np.vstack([values, own.values[is_new]]), np.vstack([codes, own.codes[is_new]])
    return Placed(
        Predictors(values, values[:, :0], codes),
        known_places.followed_by(places[is_new]),
        weights,
        row,
        tuple(warnings),
    )


def _spots(known: Locations, wanted: Locations) -> list[Floats]:
    """The points of each, scaled for `_match`, and set apart by their groups."""
    both = known.followed_by(wanted)
    spots = both.points / _SAME_PLACE
    return np.split(spots if both.groups is None else np.column_stack([spots, 2.0 * both.groups.codes]), [len(known)])


def _match(known: Floats, wanted: Floats) -> Ints:
    """A known row that is within 1 of each wanted row in every column; -1 for none."""
    sites = Sites.of(known)
    one_row = np.full(len(sites) + 1, -1)
    one_row[sites.of_feature] = np.arange(len(known))
    return one_row[sites.tree.query(wanted, p=np.inf, distance_upper_bound=1)[1]]
