"""Spatial lags: summaries of the neighbours' values."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..base.arrays import Floats, Ints, as_columns
from ..base.errors import InputError
from ..base.progress import Progress, part, silent
from ..data.categories import Categories, read_categories
from ..data.locations import Locations
from ..weights.build import build_weights
from ..weights.graph import Weights
from ..weights.summaries import commonest_neighbour, neighbour_median

STATISTICS = ("mean", "median")


@dataclass(frozen=True)
class Lags:
    """`numbers` has a column for each field. Islands have NaN there, and code -1 in `commonest`."""

    numbers: Floats
    commonest: tuple[Categories, ...]
    n_neighbours: Ints
    statistic: str
    weights: Weights
    warnings: tuple[str, ...]


def spatial_lag(
    values: ArrayLike,
    locations: Locations | ArrayLike | None,
    neighbours: Any = None,
    *,
    statistic: str = "mean",
    categories: Mapping[str, Any] | None = None,
    progress: Progress = silent,
) -> Lags:
    """The neighbours' weighted mean or median of each column, and their commonest value of each category field."""
    table = as_columns(values)
    if statistic not in STATISTICS:
        raise InputError("The statistic must be 'mean' or 'median'.")
    fields = [read_categories(column, name) for name, column in (categories or {}).items()]
    if any((field.codes < 0).any() for field in fields):
        raise InputError("Some categories are missing. Leave those rows out first.")
    weights = build_weights(locations, neighbours, count=len(table), progress=part(progress, 0, 0.7))
    if statistic == "mean" or not table.size:
        numbers = weights.lag(table)
    else:
        steps = np.linspace(0.7, 1, table.shape[1] + 1)
        numbers = np.column_stack(
            [
                neighbour_median(weights, column, part(progress, *steps[at : at + 2]))
                for at, column in enumerate(table.T)
            ]
        )
    commonest = tuple(replace(field, codes=commonest_neighbour(weights, field.codes)) for field in fields)
    warnings = sum((field.warnings for field in fields), weights.warnings)
    return Lags(numbers, commonest, weights.neighbour_counts, statistic, weights, warnings)
