"""Placing features among a reference layer, from which alone they take their neighbours."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...base.arrays import Floats, Ints, row_hashes
from ...base.errors import counted
from ...data.locations import Locations
from ...data.sites import Sites
from ...weights.join import rows_by_id
from ...weights.spec import Neighbours
from ..predictors import Predictors

_SAME_SPOT = 0.01  # metres; reprojection moves a point by less
_ROUNDED = 1.5  # metres; rounding both layers to a metre, or to five decimals of a degree, parts them by less
_COARSELY_ROUNDED = 6  # to ten metres, or to four decimals of a degree
_ROUNDED_VALUE = 0.002  # of a field's range


@dataclass(frozen=True)
class Pool:
    """So many `residents`, which may be neighbours, and then the features that are not among them already.

    `row` is the row of each feature that is to be predicted.
    """

    predictors: Predictors
    locations: Locations
    residents: int
    row: Ints
    warnings: tuple[str, ...] = ()

    @classmethod
    def of(cls, predictors: Predictors, locations: Locations) -> Pool:
        """Features that are each other's neighbours."""
        return cls(predictors, locations, len(predictors), np.arange(len(predictors)))


def place_among(
    own: Predictors, places: Locations, known: Predictors, known_places: Locations, rule: Neighbours
) -> Pool:
    """A feature that is in the reference takes its own row there, so that it is not its own neighbour.

    `known` has either all the categories or none.
    """
    warnings: tuple[str, ...] = ()
    if rule.kind == "file":
        row = rows_by_id(known_places, places, rule)
    else:
        row = _recognised(own, places, known, known_places)
        known_spots, spots = _spots(known_places, places[row < 0], _SAME_SPOT)
        if changed := int((_match(known_spots, spots) >= 0).sum()):
            warnings = (
                f"At the very place of a reference feature, but with other values: {counted(changed, 'feature')}. "
                "Each counts that one as a neighbour. If they are edited copies, take the originals out of the "
                "reference.",
            )
    values, found = known.values.copy(), row >= 0
    codes = known.codes.copy() if known.codes.size else np.zeros((len(known), own.codes.shape[1]), dtype=np.intp)
    values[row[found]], codes[row[found]] = own.values[found], own.codes[found]
    # Of unlike features that were taken for the same one, only the last keeps its row.
    is_new = ~found | (row_hashes(_filled(values[row]), codes[row]) != row_hashes(_filled(own.values), own.codes))
    row[is_new] = len(known) + np.arange(is_new.sum())
    values, codes = np.vstack([values, own.values[is_new]]), np.vstack([codes, own.codes[is_new]])
    targets = None if known.targets is None else np.append(known.targets, np.full(is_new.sum(), np.nan))
    everything = Predictors(values, values[:, :0], codes, targets=targets)
    locations = known_places.followed_by(places[is_new]) if is_new.any() else known_places
    return Pool(everything, locations, len(known), row, warnings)


def _recognised(own: Predictors, places: Locations, known: Predictors, known_places: Locations) -> Ints:
    """Each feature's row in the reference, or -1: one with all but the same values at all but the same place."""
    filled = np.nan_to_num(known.values)
    step = _ROUNDED_VALUE * np.ptp(filled, axis=0) + 1e-6 * np.abs(filled).max(axis=0) + 1e-300
    contents = [
        np.column_stack([np.clip(_filled(rows.values / step), -1e9, 1e9), 2.0 * rows.codes[:, : known.codes.shape[1]]])
        for rows in (known, own)
    ]
    is_placed = ~np.isnan(known_places.points[:, 0])
    sites = known_places.sites if is_placed.all() else Sites.of(np.nan_to_num(known_places.points))
    keys = [*zip(_spots(known_places, places, float(np.clip(sites.spacing / 2, _SAME_SPOT, _ROUNDED))), contents)]
    if known.targets is not None:  # among features that are otherwise alike, the one with the same target is nearest
        targets = [known.targets, np.full(len(own), np.nan) if own.targets is None else own.targets]
        shares = [row_hashes(_filled(each))[:, None] / 2.0**70 for each in targets]
        row = _match(*(np.hstack([*key, share]) for key, share in zip(keys, shares)))
    else:
        row = _match(*map(np.hstack, keys))
    if contents[0].size and len(unknown := np.flatnonzero(row < 0)):
        # Values that no other reference feature has are evidence enough for more rounding.
        hashes, first, copies = np.unique(row_hashes(contents[0]), return_index=True, return_counts=True)
        wanted = row_hashes(contents[1][unknown])
        at = np.searchsorted(hashes, wanted) % len(hashes)
        known_spots, spots = _spots(known_places, places[unknown], _COARSELY_ROUNDED)
        is_near = np.abs(known_spots[first[at]] - spots).max(axis=1) <= 1
        row[unknown] = np.where((hashes[at] == wanted) & (copies[at] == 1) & is_near, first[at], -1)
    return row


def _filled(values: Floats) -> Floats:
    """So that two gaps are equal."""
    return np.nan_to_num(values, nan=-1e9)


def _spots(known: Locations, wanted: Locations, metres: float) -> list[Floats]:
    """The points of each, in units of so many metres, and set apart by their groups."""
    both = known.followed_by(wanted)
    spots = np.nan_to_num(both.points) / metres
    return np.split(spots if both.groups is None else np.column_stack([spots, 2.0 * both.groups.codes]), [len(known)])


def _match(known: Floats, wanted: Floats) -> Ints:
    """The nearest known row that is within 1 of each wanted row in every column; -1 for none."""
    if not len(wanted):
        return np.zeros(0, dtype=np.intp)
    sites = Sites.of(known)
    one_row = np.full(len(sites) + 1, -1)
    one_row[sites.of_feature] = np.arange(len(known))
    return one_row[sites.tree.query(wanted, p=np.inf, distance_upper_bound=1)[1]]
