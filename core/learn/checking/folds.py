"""Dividing the labelled features into folds. A feature that is never held out is in fold -1."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...base.arrays import Flags, Floats, Ints
from ...base.errors import InputError
from ...data.locations import Locations
from ..options import Scheme
from ..task import Task
from .matching import best_matched


def scheme_for(task: Task[Any], asked: Scheme) -> Scheme:
    """The validation asked for, except that random folds stand in where there are no locations to go by."""
    is_spatial = asked in ("blocks", "matched")
    return "random" if is_spatial and not has_distinct_places(task.locations, task.is_labelled) else asked


def has_distinct_places(locations: Locations, rows: Flags) -> bool:
    points = locations.points[rows] if locations.has_points else np.zeros((0, 2))
    placed = ~np.isnan(points[:, 0])
    return bool(placed.any() and (points[placed] != points[placed.argmax()]).any())


def assign_folds(task: Task[Any], scheme: Scheme, count: int) -> Ints:
    """Blocks depend on where the features are, and not on their labels. A unit goes where one of its rows does."""
    members = task.shuffled()
    if task.options.units is None:
        return _folds_of(task, members, scheme, count)
    unit = np.unique(np.asarray(task.options.units), return_inverse=True)[1].ravel()
    if len(unit) != len(task.predictors):
        raise InputError(f"There are {len(unit):,} units for {len(task.predictors):,} rows. Give one for each row.")
    first = members[np.sort(np.unique(unit[members], return_index=True)[1])]
    fold_of_unit = np.full(unit.max() + 1, -1)
    fold_of_unit[unit[first]] = _folds_of(task, first, scheme, count)[first]
    return np.where(task.is_labelled, fold_of_unit[unit], -1)


def _folds_of(task: Task[Any], members: Ints, scheme: Scheme, count: int) -> Ints:
    if scheme == "blocks":
        return blocks_of(task.locations, members, count)
    strata, fold = task.target.strata(), np.full(len(task.predictors), -1)
    # Dealing the shuffled features out class by class gives every fold its share of each.
    dealt = members[np.argsort(strata[members].astype(np.uint8), kind="stable")]
    if scheme == "holdout":
        sizes = np.bincount(strata[dealt])
        wanted = np.rint(sizes * task.options.test_size).clip(min=1)
        held = np.minimum(wanted, sizes - 1)
        place = np.arange(len(dealt)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
        fold[dealt[place < np.repeat(held, sizes)]] = 0
        return fold
    fold[dealt] = np.arange(len(dealt)) % count
    if scheme == "random" or not task.has_wanted:
        return fold
    return best_matched(task.locations, task.wanted_points(), fold, lambda: blocks_of(task.locations, members, count))


def blocks_of(locations: Locations, members: Ints, count: int) -> Ints:
    """Compact blocks with equally many of the members, which come shuffled. Those without a place are dealt out."""
    points, fold = locations.flat(), np.full(len(locations), -1)
    placed = ~np.isnan(points[members, 0])
    fold[members[~placed]] = np.arange((~placed).sum()) % count
    _bisect(points, members[placed], range(count), fold)
    return fold


def held_out_rows(fold: Ints) -> list[Flags]:
    """The members of each fold that has any."""
    return [fold == number for number in np.flatnonzero(np.bincount(fold + 1)[1:])]


def _bisect(points: Floats, members: Ints, folds: range, fold: Ints) -> None:
    """Cut the features across their longer side, again and again, into compact blocks of equal size."""
    if len(folds) == 1 or len(members) < 2:
        fold[members] = folds[0]
        return
    along = max((axis[members] for axis in points.T), key=lambda axis: np.ptp(np.quantile(axis, [0.2, 0.8])))
    half = len(folds) // 2
    wanted = max(1, len(members) * half // len(folds))
    border = np.partition(along, wanted - 1)[wanted - 1]
    # Features on the border stay together, unless that would leave one side far too large.
    lower = along <= border
    if lower.sum() > min(1.5 * wanted, len(members) - 1):
        lower = (along < border) | (lower & (np.cumsum(along == border) <= wanted - (along < border).sum()))
    _bisect(points, members[lower], folds[:half], fold)
    _bisect(points, members[~lower], folds[half:], fold)
