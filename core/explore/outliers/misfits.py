"""Spatial outliers: features whose values differ from their neighbours'."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from ...base.arrays import Flags, Floats, Ints
from ...base.errors import InputError
from ...base.progress import Progress, in_turn, silent, steps
from ...data.features import named_columns
from ...data.locations import LocationsLike
from ...data.robust import MAD_TO_SD, distance_cutoff, robust_correlation, robust_spread, sparse_spread
from ...data.scaling import check_variation, constant_columns
from ...weights.build import NeighboursLike, build_weights
from ...weights.graph import Weights
from ...weights.summaries import median_and_deviation

type Method = Literal["robust", "z-score"]
METHODS: tuple[Method, ...] = get_args(Method.__value__)


@dataclass(frozen=True)
class Misfits:
    """`score` is signed for one field and a distance for several; islands have NaN and are not outliers.

    `values`, `expected` and `field_scores` have a column for each field.
    """

    score: Floats
    is_outlier: Flags
    cutoff: float
    fields: tuple[str, ...]
    values: Floats
    expected: Floats
    field_scores: Floats
    method: Method
    neighbours: str
    warnings: tuple[str, ...]

    @property
    def leading_field(self) -> Ints:
        """The field in which each feature differs most."""
        return np.asarray(np.abs(np.nan_to_num(self.field_scores)).argmax(axis=1))

    @property
    def leading_score(self) -> Floats:
        """Each feature's signed score in its leading field."""
        return np.take_along_axis(self.field_scores, self.leading_field[:, None], axis=1)[:, 0]


def spatial_outliers(
    values: ArrayLike,
    locations: LocationsLike | None,
    neighbours: NeighboursLike | None = None,
    *,
    names: Sequence[str] | None = None,
    method: Method = "robust",
    threshold: float = 3.0,
    progress: Progress = silent,
) -> Misfits:
    """Score how far each feature's values lie from its neighbours', in units of the usual such difference.

    Args:
        values: A row for each feature, and a column for each field.
        locations: `Locations`, or x and y in metres. None will do beside ready-made weights.
        neighbours: A `Neighbours` rule, by default the 8 nearest, or ready-made weights.
        names: A name for each column; by default a data frame's own.
        method: "robust" compares with the neighbours' median, and "z-score" with their mean.
        threshold: In standard deviations. With several fields, the cut-off is the distance that is just as rare.
        progress: Called with the fraction done. It may raise to cancel.
    """
    table, fields = named_columns(values, names)
    if method not in METHODS:
        raise InputError("The method must be 'robust' or 'z-score'.")
    linking, scoring = steps(progress, 1, 1)
    weights = build_weights(locations, neighbours, count=len(table), progress=linking)
    warnings = check_variation(table, fields) + weights.warnings
    linked = ~weights.is_island
    if linked.sum() < 3:
        raise InputError("Fewer than three features have neighbours, too few to tell what is usual. Use more features.")

    if method == "robust":
        found = [_robust(column, weights, step) for column, step in in_turn(list(table.T), scoring)]
        expected, field_scores = (np.column_stack(columns) for columns in zip(*found))
    else:
        expected, field_scores = _z_scores(table, weights)
    score, cutoff = field_scores[:, 0], threshold
    if len(fields) > 1:
        score, cutoff = _combined(field_scores[:, ~constant_columns(table)], linked, method, threshold)
    return Misfits(
        score=score,
        is_outlier=np.abs(score) > cutoff,
        cutoff=cutoff,
        fields=fields,
        values=table,
        expected=expected,
        field_scores=field_scores,
        method=method,
        neighbours=str(weights),
        warnings=warnings,
    )


def _combined(field_scores: Floats, linked: Flags, method: Method, threshold: float) -> tuple[Floats, float]:
    """The Mahalanobis length of each row of scores, and the length that is as rare as `threshold` is for one."""
    usable = field_scores[linked]
    together = robust_correlation(usable) if method == "robust" else usable.T @ usable / (len(usable) - 1)
    squared = np.einsum("ij,ij->i", field_scores @ np.linalg.pinv(together, 1e-10), field_scores)
    return np.sqrt(np.abs(squared)), distance_cutoff(threshold, max(1, int(np.linalg.matrix_rank(together, 1e-10))))


def _z_scores(table: Floats, weights: Weights) -> tuple[Floats, Floats]:
    """The neighbours' mean, and the difference from it, standardised over the layer."""
    expected, linked = weights.lag(table), ~weights.is_island
    gaps = table - expected
    spread = gaps[linked].std(axis=0, ddof=1)
    return expected, (gaps - gaps[linked].mean(axis=0)) / np.where(spread > _rounding(table), spread, np.inf)


def _robust(column: Floats, weights: Weights, progress: Progress) -> tuple[Floats, Floats]:
    """The neighbours' median, and the distance from it in units of their spread, floored by the layer's."""
    median, deviation = median_and_deviation(weights, column, progress)
    gaps = column - median
    rounding = float(_rounding(column))
    linked = gaps[~weights.is_island]
    floor = max(robust_spread(linked, rounding=rounding), sparse_spread(linked, rounding=rounding))
    spread = np.maximum(MAD_TO_SD * deviation, floor or np.inf)
    if (deviation == 0).any():
        # A lone neighbour shows no spread, and must not be trusted more than it fits its own neighbours.
        lone = weights.neighbour_counts == 1
        spread[lone] = np.maximum(spread, weights.lag(np.abs(np.nan_to_num(gaps))))[lone]
    return median, gaps / spread


def _rounding(values: Floats) -> Floats:
    return np.asarray(1e-12 * np.median(np.abs(values), axis=0))
