"""Spatial lags: summaries of the neighbours' values."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from ..base.arrays import Flags, Floats, Ints
from ..base.errors import InputError
from ..base.progress import Progress, in_turn, silent, steps
from ..data.categories import Categories, read_categories
from ..data.compass import Compass
from ..data.features import named_columns
from ..data.locations import LocationsLike, as_locations
from ..weights.build import NeighboursLike, build_weights, check_islands, weights_towards
from ..weights.graph import Weights
from ..weights.spec import Neighbours
from ..weights.summaries import commonest_neighbour, neighbour_median
from .bearings import mean_direction, median_direction

type Statistic = Literal["mean", "median"]
STATISTICS: tuple[Statistic, ...] = get_args(Statistic.__value__)


@dataclass(frozen=True)
class Lags:
    """`numbers` has the lag of each column of `values`. Islands have NaN there, and code -1 in `commonest`.

    A direction has NaN too where the neighbours are all level ground, or cancel out. `gaps` counts the missing
    values, and `n_neighbours` is the fewest for any field.
    """

    numbers: Floats
    commonest: tuple[Categories, ...]
    n_neighbours: Ints
    gaps: int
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

    Each field is summarised on its own, over the features that have a value. Those that lack one get theirs too.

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
    table, fields = named_columns(values, names, gaps=True)
    if statistic not in STATISTICS:
        raise InputError("The statistic must be 'mean' or 'median'.")
    labelled = [read_categories(column, name) for name, column in (categories or {}).items()]
    present = [*~np.isnan(table.T), *(field.codes >= 0 for field in labelled)]
    for name, has_value in zip([*fields, *(categories or ())], present):
        if len(has_value) != len(table) or not has_value.any():
            raise InputError(f"'{name}' needs an entry for each row, and not all of them missing. Check that field.")
    filled = np.where(np.isnan(table), np.nanmin(table, axis=0), table) if np.isnan(table).any() else table
    compass = Compass.learn(filled, fields, directions)
    numbers, commonest, found = np.empty(table.shape), list(labelled), list[Weights]()
    # Fields with the same gaps have the same neighbours.
    patterns = list({has_value.tobytes(): has_value for has_value in present}.values())
    for pattern, step in in_turn(patterns or [np.ones(len(table), dtype=bool)], progress):
        linking, summarising = steps(step, 7, 3)
        weights = _among_those_with(pattern, locations, neighbours, linking)
        alike = np.array([np.array_equal(pattern, has_value) for has_value in present], dtype=bool)
        if len(own := np.flatnonzero(alike[: len(fields)])):
            numbers[:, own] = _summaries(weights, filled, own, compass, statistic, summarising)
        for at in np.flatnonzero(alike[len(fields) :]):
            commonest[at] = replace(labelled[at], codes=commonest_neighbour(weights, np.maximum(labelled[at].codes, 0)))
        found.append(weights)
    warnings = [
        *dict.fromkeys(warning for weights in found for warning in weights.warnings),
        *(warning for field in labelled for warning in field.warnings),
        *(f"The field '{name}' is constant, so its lag is too." for name in compass.constant_fields(filled)),
    ]
    return Lags(
        numbers=numbers,
        commonest=tuple(commonest),
        n_neighbours=np.min([weights.neighbour_counts for weights in found], axis=0),
        gaps=int(sum((~has_value).sum() for has_value in present)),
        fields=fields,
        values=table,
        compass=compass,
        statistic=statistic,
        weights=found[0],
        warnings=tuple(warnings),
    )


def _among_those_with(
    has_value: Flags, locations: LocationsLike | None, neighbours: NeighboursLike | None, progress: Progress
) -> Weights:
    """The K nearest are the nearest that have a value. Neighbours that are listed just lose those without one."""
    rule = Neighbours() if neighbours is None else neighbours
    if has_value.all():
        return build_weights(locations, rule, count=len(has_value), progress=progress)
    if isinstance(rule, Neighbours) and rule.kind != "file":
        weights = weights_towards(as_locations(locations, len(has_value)), has_value, rule, progress)
    else:
        listed = build_weights(locations, rule, count=len(has_value), progress=progress)
        weights = replace(Weights.from_matrix(listed.to_sparse()), rule=listed.rule, notes=listed.notes)
        weights = weights.keeping(has_value[weights.matrix.indices])
    check_islands(weights)
    return weights


def _summaries(
    weights: Weights, table: Floats, columns: Ints, compass: Compass, statistic: Statistic, progress: Progress
) -> Floats:
    turned = compass.turned(table)
    found = weights.lag(table[:, columns]) if statistic == "mean" else np.empty((len(table), len(columns)))
    for (at, column), step in in_turn(list(zip(columns.tolist(), found.T)), progress):
        if at in compass.places and statistic == "mean":
            column[:] = compass.degrees(compass.fields[at], mean_direction(weights, turned[:, at]))
        elif at in compass.places:
            column[:] = compass.degrees(compass.fields[at], median_direction(weights, turned[:, at], step)[0])
        elif statistic == "median":
            column[:] = neighbour_median(weights, table[:, at], step)
    return found
