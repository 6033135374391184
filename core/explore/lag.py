"""Spatial lags: summaries of the neighbours' values."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from ..base.arrays import Floats, Ints
from ..base.errors import InputError
from ..base.progress import Progress, in_turn, silent, steps
from ..data.categories import Categories, read_categories
from ..data.features import named_columns
from ..data.locations import LocationsLike
from ..weights.build import NeighboursLike, build_weights
from ..weights.graph import Weights
from ..weights.summaries import commonest_neighbour, neighbour_median

type Statistic = Literal["mean", "median"]
STATISTICS: tuple[Statistic, ...] = get_args(Statistic.__value__)


@dataclass(frozen=True)
class Lags:
    """`numbers` has the lag of each column of `values`. Islands have NaN there, and code -1 in `commonest`."""

    numbers: Floats
    commonest: tuple[Categories, ...]
    n_neighbours: Ints
    fields: tuple[str, ...]
    values: Floats
    statistic: Statistic
    weights: Weights
    warnings: tuple[str, ...]


def spatial_lag(
    values: ArrayLike,
    locations: LocationsLike | None,
    neighbours: NeighboursLike | None = None,
    *,
    names: Sequence[str] | None = None,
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
        statistic: The neighbours' weighted "mean" or "median".
        categories: Each category field's name, and its label for each feature.
        progress: Called with the fraction done. It may raise to cancel.
    """
    table, fields = named_columns(values, names)
    if statistic not in STATISTICS:
        raise InputError("The statistic must be 'mean' or 'median'.")
    labelled = [read_categories(column, name) for name, column in (categories or {}).items()]
    if any((field.codes < 0).any() for field in labelled):
        raise InputError("Some categories are missing. Leave those rows out first.")
    linking, summarising = steps(progress, 7, 3)
    weights = build_weights(locations, neighbours, count=len(table), progress=linking)
    return Lags(
        numbers=weights.lag(table) if statistic == "mean" else _medians(weights, table, summarising),
        commonest=tuple(replace(field, codes=commonest_neighbour(weights, field.codes)) for field in labelled),
        n_neighbours=weights.neighbour_counts,
        fields=fields,
        values=table,
        statistic=statistic,
        weights=weights,
        warnings=sum((field.warnings for field in labelled), weights.warnings),
    )


def _medians(weights: Weights, table: Floats, progress: Progress) -> Floats:
    medians = np.empty(table.shape)
    for at, step in in_turn(range(table.shape[1]), progress):
        medians[:, at] = neighbour_median(weights, table[:, at], step)
    return medians
