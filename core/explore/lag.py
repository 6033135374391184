"""Spatial lags: summaries of the neighbours' values."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from ..base.arrays import Floats, Ints
from ..base.errors import InputError
from ..base.progress import Progress, in_turn, silent, steps
from ..data.categories import Categories, read_categories
from ..data.compass import Compass
from ..data.features import named_columns
from ..data.locations import LocationsLike
from ..weights.build import NeighboursLike, build_weights
from ..weights.graph import Weights
from ..weights.summaries import commonest_neighbour, neighbour_median
from .bearings import mean_direction, median_direction

type Statistic = Literal["mean", "median"]
STATISTICS: tuple[Statistic, ...] = get_args(Statistic.__value__)


@dataclass(frozen=True)
class Lags:
    """`numbers` has the lag of each column of `values`. Islands have NaN there, and code -1 in `commonest`.

    A direction has NaN too where the neighbours are all level ground, or cancel out.
    """

    numbers: Floats
    commonest: tuple[Categories, ...]
    n_neighbours: Ints
    fields: tuple[str, ...]
    values: Floats
    compass: Compass
    statistic: Statistic
    weights: Weights
    warnings: tuple[str, ...]


def spatial_lag(
    values: ArrayLike,
    locations: LocationsLike | None,
    neighbours: NeighboursLike | None = None,
    *,
    names: Sequence[str] | None = None,
    directions: Collection[str] = (),
    statistic: Statistic = "mean",
    categories: Mapping[str, Categories | Iterable[object]] | None = None,
    progress: Progress = silent,
) -> Lags:
    """Summarise each feature's neighbours: their numbers, and their commonest value of each category field.

    Args:
        values: A row for each feature, and a column for each field.
        locations: `Locations`, or x and y in metres. None will do beside ready-made weights.
        neighbours: A `Neighbours` rule, by default the 8 nearest, or ready-made weights.
        names: A name for each column; by default a data frame's own.
        directions: The names of the columns that are compass directions in degrees, where 359 is next to 1.
        statistic: The neighbours' weighted "mean" or "median".
        categories: Each category field's name, and its label for each feature.
        progress: Called with the fraction done. It may raise to cancel.
    """
    table, fields = named_columns(values, names)
    compass = Compass.learn(table, fields, directions)
    if statistic not in STATISTICS:
        raise InputError("The statistic must be 'mean' or 'median'.")
    labelled = [read_categories(column, name) for name, column in (categories or {}).items()]
    if any((field.codes < 0).any() for field in labelled):
        raise InputError("Some categories are missing. Leave those rows out first.")
    linking, summarising = steps(progress, 7, 3)
    weights = build_weights(locations, neighbours, count=len(table), progress=linking)
    numbers = _means(weights, table, compass) if statistic == "mean" else _medians(weights, table, compass, summarising)
    constant = tuple(f"The field '{name}' is constant, so its lag is too." for name in compass.constant_fields(table))
    return Lags(
        numbers=numbers,
        commonest=tuple(replace(field, codes=commonest_neighbour(weights, field.codes)) for field in labelled),
        n_neighbours=weights.neighbour_counts,
        fields=fields,
        values=table,
        compass=compass,
        statistic=statistic,
        weights=weights,
        warnings=sum((field.warnings for field in labelled), weights.warnings) + constant,
    )


def _means(weights: Weights, table: Floats, compass: Compass) -> Floats:
    means, turned = weights.lag(table), compass.turned(table)
    for at in compass.places:
        means[:, at] = compass.degrees(compass.fields[at], mean_direction(weights, turned[:, at]))
    return means


def _medians(weights: Weights, table: Floats, compass: Compass, progress: Progress) -> Floats:
    medians, turned = np.empty(table.shape), compass.turned(table)
    for (at, name), step in in_turn(list(enumerate(compass.fields)), progress):
        if name in compass.origins:
            medians[:, at] = compass.degrees(name, median_direction(weights, turned[:, at], step)[0])
        else:
            medians[:, at] = neighbour_median(weights, table[:, at], step)
    return medians
