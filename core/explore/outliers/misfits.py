"""Spatial outliers: features whose values differ from their neighbours'."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from ...base.arrays import Flags, Floats, Ints
from ...base.errors import InputError
from ...base.progress import Progress, in_turn, silent, steps
from ...data.compass import Compass, turn
from ...data.features import named_columns
from ...data.locations import LocationsLike
from ...data.robust import MAD_TO_SD, distance_cutoff, robust_correlation, robust_spread, sparse_spread
from ...data.scaling import check_variation, constant_columns
from ...data.transforms import Logarithm, TransformName, Transforms, skew
from ...weights.build import NeighboursLike, build_weights
from ...weights.graph import Weights
from ...weights.summaries import median_and_deviation
from ..bearings import mean_direction, median_direction
from ..rates import Rates

type Method = Literal["robust", "z-score"]
METHODS: tuple[Method, ...] = get_args(Method.__value__)
_ROUNDING_OF_DEGREES = 1e-8
_SKEWED, _MOST_ZEROS = 0.08, 0.1


@dataclass(frozen=True)
class Misfits:
    """`score` is signed for one field and a distance for several; islands have NaN and are not outliers.

    `values`, `expected` and `field_scores` have a column for each field. The values and what is expected of them are
    in the fields' own units, and a direction scores above zero where it is clockwise of its neighbours'.
    """

    score: Floats
    is_outlier: Flags
    cutoff: float
    fields: tuple[str, ...]
    values: Floats
    expected: Floats
    field_scores: Floats
    compass: Compass
    transforms: Transforms
    are_rates: bool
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
    directions: Collection[str] = (),
    population: ArrayLike | None = None,
    method: Method = "robust",
    threshold: float = 3.0,
    transform: TransformName = "auto",
    progress: Progress = silent,
) -> Misfits:
    """Score how far each feature's values lie from its neighbours', in units of the usual such difference.

    Args:
        values: A row for each feature, and a column for each field.
        locations: `Locations`, or x and y in metres. None will do beside ready-made weights.
        neighbours: A `Neighbours` rule, by default the 8 nearest, or ready-made weights.
        names: A name for each column; by default a data frame's own.
        directions: The names of the columns that are compass directions in degrees, where 359 is next to 1.
        population: Each feature's population, above zero. The values are then counts of cases, and are compared as
            rates that allow for chance in small populations.
        method: "robust" compares with the neighbours' median, and "z-score" with their mean.
        threshold: In standard deviations. With several fields, the cut-off is the distance that is just as rare.
        transform: "log" compares the numbers by ratios, and "rank" by their order. Under the robust method, "auto"
            takes the logarithm of a skewed field whose differences grow with its values.
        progress: Called with the fraction done. It may raise to cancel.
    """
    table, fields = named_columns(values, names)
    if method not in METHODS:
        raise InputError("The method must be 'robust' or 'z-score'.")
    compass = Compass.learn(table, fields, directions)
    rates = None if population is None else Rates.of(table, population, fields)
    if rates and compass.origins:
        raise InputError("With a population the fields are counts of cases, and none can be a direction. Drop either.")
    linking, scoring = steps(progress, 1, 1)
    weights = build_weights(locations, neighbours, count=len(table), progress=linking)
    compared = rates.standardised() if rates else table
    warnings = check_variation(compared, rates.names) + rates.warnings if rates else compass.check_variation(table)
    linked = ~weights.is_island
    if linked.sum() < 3:
        raise InputError("Fewer than three features have neighbours, too few to tell what is usual. Use more features.")

    if rates and transform in ("log", "rank"):
        raise InputError("Rates are standardised by their population, and take no transform. Drop either.")
    asked = "none" if transform == "auto" and (rates or method != "robust") else transform
    transforms = Transforms.learn(
        compared, fields, asked, partial(_if_proportional, weights=weights), but=compass.origins
    )
    expected, field_scores = _field_scores(transforms.apply(compared), compass, weights, method, scoring)
    expected = transforms.undo(expected)
    score, cutoff = field_scores[:, 0], threshold
    if len(fields) > 1:
        varying = ~constant_columns(compass.comparable(compared))
        score, cutoff = _combined(field_scores[:, varying], linked, method, threshold)
    is_outlier = np.abs(score) > cutoff
    if rates:
        # Standardised rates are still skewed where few cases are expected, and one case there can score high.
        expected = rates.expected(weights)
        is_outlier &= np.linalg.norm(rates.surprise(expected), axis=1) > cutoff
    return Misfits(
        score=score,
        is_outlier=is_outlier,
        cutoff=cutoff,
        fields=fields,
        values=table,
        expected=expected,
        field_scores=field_scores,
        compass=compass,
        transforms=transforms,
        are_rates=rates is not None,
        method=method,
        neighbours=str(weights),
        warnings=warnings + weights.warnings,
    )


def _if_proportional(column: Floats, weights: Weights) -> TransformName:
    """The logarithm, if on its scale the differences between neighbours are the likelier (as Box and Cox judge)."""
    if (
        column.min() < 0
        or np.mean(column == 0) > _MOST_ZEROS
        or np.quantile(column, 0.95) < 1.4 * np.quantile(column, 0.05)
    ):
        return "none"
    logs = Logarithm.learn(column).apply(column)
    both = np.column_stack([column, logs])
    gaps = np.abs(both - weights.lag(both))[~weights.is_island]
    plain, relative = np.minimum(gaps, np.quantile(gaps, 0.98, axis=0)).mean(axis=0)  # outliers must not decide it
    margin = 1 if skew(column) > _SKEWED else 1.03
    return "log" if margin * relative * np.exp(logs.mean()) < plain else "none"


def _combined(field_scores: Floats, linked: Flags, method: Method, threshold: float) -> tuple[Floats, float]:
    """The Mahalanobis length of each row of scores, and the length that is as rare as `threshold` is for one."""
    usable = field_scores[linked]
    together = robust_correlation(usable) if method == "robust" else usable.T @ usable / (len(usable) - 1)
    squared = np.einsum("ij,ij->i", field_scores @ np.linalg.pinv(together, 1e-10), field_scores)
    return np.sqrt(np.abs(squared)), distance_cutoff(threshold, max(1, int(np.linalg.matrix_rank(together, 1e-10))))


def _field_scores(
    table: Floats, compass: Compass, weights: Weights, method: Method, progress: Progress
) -> tuple[Floats, Floats]:
    """What the neighbours lead one to expect in each field, and how far each feature is from that."""
    expected, scores = np.empty((2, *table.shape))
    for (at, column), step in in_turn(list(enumerate(compass.turned(table).T)), progress):
        is_direction, deviation = at in compass.places, None
        if method == "robust":
            centre, deviation = (median_direction if is_direction else median_and_deviation)(weights, column, step)
        else:
            centre = mean_direction(weights, column) if is_direction else weights.lag(column)
        if is_direction:
            expected[:, at] = compass.degrees(compass.fields[at], centre)
            gaps, rounding = turn(column - centre), _ROUNDING_OF_DEGREES
        else:
            expected[:, at] = centre
            gaps, rounding = column - centre, 1e-12 * float(np.median(np.abs(column)))
        found = _z_scores(gaps, rounding) if deviation is None else _robust_scores(gaps, deviation, weights, rounding)
        # Level ground, or neighbours with no direction, leave nothing to differ in.
        scores[:, at] = np.where(np.isnan(gaps) & ~weights.is_island, 0, found)
    return expected, scores


def _z_scores(gaps: Floats, rounding: float) -> Floats:
    """The differences from the neighbours, standardised over the layer."""
    known = gaps[~np.isnan(gaps)]
    spread = known.std(ddof=1) if len(known) > 1 else 0
    return (gaps - known.mean()) / spread if spread > rounding else gaps * 0


def _robust_scores(gaps: Floats, deviation: Floats, weights: Weights, rounding: float) -> Floats:
    """The differences from the neighbours, in units of their spread, floored by the layer's."""
    known = gaps[~np.isnan(gaps)]
    floor = max(robust_spread(known, rounding=rounding), sparse_spread(known, rounding=rounding))
    spread = np.maximum(MAD_TO_SD * deviation, floor or np.inf)
    if (deviation == 0).any():
        # A lone neighbour shows no spread, and must not be trusted more than it fits its own neighbours.
        lone = weights.neighbour_counts == 1
        spread[lone] = np.maximum(spread, weights.lag(np.abs(np.nan_to_num(gaps))))[lone]
    return gaps / spread
