"""Spatial outliers: features whose values differ from their neighbours'."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...base.arrays import Flags, Floats, Ints, as_columns, column_names
from ...base.errors import InputError
from ...base.progress import Progress, part, silent
from ...data.locations import Locations
from ...data.robust import MAD_TO_SD, distance_cutoff, robust_correlation, robust_spread
from ...data.scaling import check_variation, constant_columns
from ...weights.build import build_weights
from ...weights.graph import Weights
from ...weights.summaries import median_and_deviation

METHODS = ("robust", "z-score")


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
    method: str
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
    locations: Locations | ArrayLike | None,
    neighbours: Any = None,
    *,
    names: Sequence[str] | None = None,
    method: str = "robust",
    threshold: float = 3.0,
    progress: Progress = silent,
) -> Misfits:
    """Score how far each feature's values lie from its neighbours', in units of the usual such difference."""
    table = as_columns(values)
    fields = column_names(names, table.shape[1])
    if method not in METHODS:
        raise InputError("The method must be 'robust' or 'z-score'.")
    weights = build_weights(locations, neighbours, count=len(table), progress=part(progress, 0, 0.5))
    warnings = check_variation(table, fields) + weights.warnings
    linked = ~weights.is_island
    if linked.sum() < 3:
        raise InputError("Fewer than three features have neighbours, too few to tell what is usual. Use more features.")

    if method == "robust":
        steps = np.linspace(0.5, 1, len(fields) + 1)
        found = [_robust(column, weights, part(progress, *steps[at : at + 2])) for at, column in enumerate(table.T)]
        expected, field_scores = (np.column_stack(columns) for columns in zip(*found))
    else:
        expected = weights.lag(table)
        gaps = table - expected
        spread = gaps[linked].std(axis=0, ddof=1)
        field_scores = (gaps - gaps[linked].mean(axis=0)) / np.where(spread > _rounding(table), spread, np.inf)

    score, cutoff = field_scores[:, 0], threshold
    if len(fields) > 1:
        varying = field_scores[:, ~constant_columns(table)]
        usable = varying[linked]
        together = robust_correlation(usable) if method == "robust" else usable.T @ usable / (len(usable) - 1)
        score = np.sqrt(np.abs(np.einsum("ij,ij->i", varying @ np.linalg.pinv(together, 1e-10), varying)))
        cutoff = distance_cutoff(threshold, max(1, int(np.linalg.matrix_rank(together, 1e-10))))
    return Misfits(
        score,
        np.abs(score) > cutoff,
        cutoff,
        tuple(fields),
        table,
        expected,
        field_scores,
        method,
        str(weights),
        warnings,
    )


def _robust(column: Floats, weights: Weights, progress: Progress) -> tuple[Floats, Floats]:
    """The neighbours' median, and the distance from it in units of their spread, floored by the layer's."""
    median, deviation = median_and_deviation(weights, column, progress)
    gaps = column - median
    rounding = float(_rounding(column))
    floor = robust_spread(gaps[~weights.is_island], rounding=rounding)
    spread = np.maximum(MAD_TO_SD * deviation, floor or np.inf)
    if (deviation == 0).any():
        # A lone neighbour shows no spread, and must not be trusted more than it fits its own neighbours.
        lone = weights.neighbour_counts == 1
        spread[lone] = np.maximum(spread, weights.lag(np.abs(np.nan_to_num(gaps))))[lone]
    return median, gaps / spread


def _rounding(values: Floats) -> Floats:
    return np.asarray(1e-12 * np.median(np.abs(values), axis=0))
