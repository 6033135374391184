"""The local outlier factor: how much emptier a feature's surroundings are than its neighbours'."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from ...base.arrays import Flags, Floats, Ints
from ...base.errors import InputError
from ...base.progress import Progress, silent, steps
from ...data.compass import Compass
from ...data.features import frame_names, matched_columns, named_columns
from ...data.locations import Locations, LocationsLike, as_locations
from ...data.robust import TIE, cutoff_for_count
from ...data.scaling import without_jitter
from ...data.sites import Sites, rounding_of
from ...weights import search
from ...weights.build import NeighboursLike, build_weights, check_islands, link_metres, weights_by_rule, with_distance
from ...weights.caveats import band_caveats
from ...weights.files import file_kind
from ...weights.graph import Weights
from ...weights.spec import Neighbours
from .loneness import stands_alone

type Metric = Literal["euclidean", "manhattan"]
METRICS: tuple[Metric, ...] = get_args(Metric.__value__)
_DEFAULT_RULE = Neighbours(k=20)
_USUAL_THRESHOLD = 1.5


@dataclass(frozen=True)
class Isolation:
    """`score` is about 1 if ordinary, and larger if isolated. An island has NaN and is an outlier.

    On the map, `nearest` is the metres to the nearest other feature, and `crowded` counts those that score high and
    yet do not stand alone.
    """

    score: Floats
    is_outlier: Flags
    cutoff: float
    compared_with: str
    warnings: tuple[str, ...]
    nearest: Floats | None = None
    crowded: int = 0


def spatial_lof(
    locations: LocationsLike,
    neighbours: NeighboursLike | None = None,
    *,
    file_distances: bool = False,
    reference: LocationsLike | None = None,
    threshold: float | None = None,
    contamination: float | None = None,
    progress: Progress = silent,
) -> Isolation:
    """Score how isolated each feature is on the map, compared with its neighbours.

    Args:
        locations: `Locations`, or x and y in metres.
        neighbours: A `Neighbours` rule, by default the 20 nearest, or ready-made weights.
        file_distances: Measure by the values in the rule's GWT file, such as travel times.
        reference: The locations of ordinary features. Each feature is then scored against those alone.
        threshold: All features that score higher are outliers. By default those over 1.5 are, unless they only lie
            beside a stack or a dense cluster, or have another feature close by.
        contamination: The share to flag, such as 0.05, in place of `threshold`. With a `reference`, the cut-off is
            where that share of the reference lies.
        progress: Called with the fraction done. It may raise to cancel.
    """
    rule = _DEFAULT_RULE if neighbours is None else neighbours
    visitors = None if reference is None else as_locations(locations)
    residents = as_locations(locations if reference is None else reference)
    searching, scoring = steps(progress, 4, 1)
    if file_distances:
        weights, lengths = _file_distances(residents, visitors, rule, searching)
    elif isinstance(rule, Neighbours) and (rule.by_count or rule.by_distance):
        weights, lengths = _nearest_on_map(residents, visitors, rule, searching)
    else:
        weights = _listed(residents, visitors, rule, searching)
        lengths = link_metres(weights, residents if visitors is None else residents.followed_by(visitors))
    check_islands(weights)
    if weights.rule and weights.rule.kind == "file":
        weights, lengths = _nearest_in_file(
            weights, lengths, weights.rule.k, max(len(rows) for rows, _ in residents.by_group())
        )

    farthest = weights.site_reduce(np.maximum, lengths)
    if file_distances:
        farthest[farthest == 0] = np.median(farthest[farthest > 0]) if farthest.any() else 1
    else:
        _widen_stacks(farthest, weights, residents, rule if isinstance(rule, Neighbours) else _DEFAULT_RULE)
    scoring(0.5)
    first = 0 if visitors is None else len(residents)
    result = _isolation(weights, lengths, farthest, first, threshold, contamination)
    if file_distances:
        return result
    nearest = _nearest_gaps(weights, lengths, residents, visitors, lambda _: scoring(0.5))
    result = replace(result, nearest=nearest[first:])
    if threshold is not None or contamination is not None:
        return result
    places = residents if visitors is None else residents.followed_by(visitors)
    is_high = np.append(np.zeros(first, dtype=bool), result.is_outlier)
    alone = stands_alone(is_high, nearest, weights, places, len(residents), result.cutoff, lambda _: scoring(0.5))
    is_outlier = alone[first:] | np.isnan(result.score)
    return replace(result, is_outlier=is_outlier, crowded=int(is_high.sum() - is_outlier.sum()))


def _nearest_gaps(
    weights: Weights, lengths: Floats, residents: Locations, visitors: Locations | None, progress: Progress
) -> Floats:
    """NaN for a feature that is alone in its group."""
    if not (weights.rule and weights.rule.by_count):
        weights = weights_by_rule(residents, Neighbours(k=1), progress, visitors)
        lengths = np.asarray(weights.lengths)
    return np.where(weights.is_island, np.nan, weights.site_reduce(np.minimum, lengths)[weights.site])


def attribute_lof(
    values: ArrayLike,
    *,
    names: Sequence[str] | None = None,
    directions: Collection[str] = (),
    k: int = 20,
    metric: Metric = "euclidean",
    scale: bool = True,
    reference: ArrayLike | None = None,
    threshold: float | None = None,
    contamination: float | None = None,
    progress: Progress = silent,
) -> Isolation:
    """Score how unusual each row's values are, among the most similar rows.

    Args:
        values: A row for each feature, and a column for each field.
        names: A name for each column; by default a data frame's own.
        directions: The names of the columns that are compass directions in degrees, where 359 is next to 1.
        k: How many of the most similar rows each is compared with.
        metric: The "euclidean" or the "manhattan" distance between rows.
        scale: Standardise the fields, so that none counts more just for its units.
        reference: Ordinary rows, with the same columns. Each row is then scored against those alone.
        threshold: Features that score higher are outliers; by default 1.5.
        contamination: The share to flag, such as 0.05, in place of `threshold`. With a `reference`, the cut-off is
            where that share of the reference lies.
        progress: Called with the fraction done. It may raise to cancel.
    """
    if metric not in METRICS:
        raise InputError("The metric must be 'euclidean' or 'manhattan'.")
    table, fields = named_columns(values, names)
    known = table if reference is None else without_jitter(matched_columns(reference, frame_names(values) or fields))
    compass = Compass.learn(known, fields, directions)
    warnings = compass.check_variation(known)
    parts = compass.parts(known)
    scaling = compass.scaling(parts, enabled=scale)
    sites = Sites.of(scaling.apply(parts), norm=2 if metric == "euclidean" else 1)
    visitors = None if reference is None else scaling.apply(compass.parts(table))
    searching, _ = steps(progress, 9, 1)
    weights = search.nearest(sites, k, searching, visitors)
    lengths = np.asarray(weights.lengths)
    farthest = weights.site_reduce(np.maximum, lengths)
    stacks = np.flatnonzero(farthest[: len(sites)] <= sites.rounding)
    farthest[stacks] = _to_kth_other(sites, stacks, k)
    result = _isolation(weights, lengths, farthest, 0 if reference is None else len(known), threshold, contamination)
    return replace(result, compared_with=f"the {k} features with the most similar values", warnings=warnings)


def _nearest_on_map(
    residents: Locations, visitors: Locations | None, rule: Neighbours, progress: Progress
) -> tuple[Weights, Floats]:
    """The K nearest, cut off at the band if there is one. Kernels play no part: LOF works on the distances."""
    k = max(1, min(rule.k, len(residents) - 1)) if rule.by_distance else rule.k
    weights = weights_by_rule(residents, Neighbours(k=k, group_field=rule.group_field), progress, visitors)
    if rule.by_distance:
        band = with_distance(replace(rule, kind="band"), residents, lambda _: progress(1))
        reach = (band.distance or 0) + residents.sites.slack(band.distance or 0)
        weights = replace(weights.keeping(np.asarray(weights.lengths) <= reach), rule=band)
        weights = replace(weights, notes=band_caveats(band, residents) + weights.notes)
    return weights, np.asarray(weights.lengths)


def _listed(
    residents: Locations, visitors: Locations | None, neighbours: NeighboursLike, progress: Progress
) -> Weights:
    """Neighbours that touch or that are given, all counting alike."""
    if isinstance(neighbours, Neighbours):
        weights = weights_by_rule(residents, neighbours, progress, visitors)
    elif visitors is None:
        weights = build_weights(residents, neighbours, count=len(residents))
    else:
        raise InputError("Ready-made weights cannot link features to a reference. Give a Neighbours rule.")
    return weights.reweighted(np.ones(weights.matrix.nnz))


def _file_distances(
    residents: Locations, visitors: Locations | None, rule: NeighboursLike, progress: Progress
) -> tuple[Weights, Floats]:
    if not isinstance(rule, Neighbours) or not rule.path or file_kind(rule.path) != "gwt":
        raise InputError(
            "Distances must come from a GWT weights file: the other formats hold no values, or else weights, "
            "which fall with distance. Choose a GWT file, or measure by location."
        )
    weights = _listed(residents, visitors, replace(rule, kind="file", use_file_values=False), progress)
    return weights, np.asarray(weights.lengths)


def _nearest_in_file(weights: Weights, lengths: Floats, k: int, residents: int) -> tuple[Weights, Floats]:
    """Cut a full table or a band to the K nearest, or density would cancel. A file of so many nearest is kept whole."""
    counts = np.diff(weights.matrix.indptr)
    if counts.max() <= k or ((counts == counts[0]).all() and counts[0] < residents - 1):
        return weights, lengths
    ranked = lengths[np.lexsort([lengths, weights.link_sources()])]
    kept = lengths <= weights.for_links(ranked[weights.matrix.indptr[:-1] + np.minimum(counts, k) - 1])
    note = f"The weights file gives some features more than K neighbours, so each keeps its {k} nearest."
    return replace(weights.keeping(kept), notes=(*weights.notes, note)), lengths[kept]


def _widen_stacks(farthest: Floats, weights: Weights, residents: Locations, rule: Neighbours) -> None:
    """Give a stack that fills its own neighbourhood the reach of a single feature there, not an infinite density."""
    rounding = rounding_of(residents.points)
    for rows, group in residents.by_group():
        sites = weights.site[rows]
        stacked = np.flatnonzero((farthest[sites] <= rounding) & ~weights.is_island[rows])
        if len(stacked):
            stacks, example = np.unique(sites[stacked], return_index=True)
            around = group.sites if len(group.sites) > 1 else residents.sites
            reach = residents.metres(_to_kth_distinct(around, group.points[stacked[example]], rule.k))
            farthest[stacks] = np.minimum(reach, rule.distance) if rule.by_distance and rule.distance else reach


def _to_kth_distinct(sites: Sites, points: Floats, k: int) -> Floats:
    if len(sites) == 1:
        raise InputError("All the features are at the same location, so none is more isolated. Check the layer.")
    return np.asarray(sites.tree.query(points, [min(k + 1, len(sites))], p=sites.norm)[0][:, 0])


def _to_kth_other(sites: Sites, stacks: Ints, k: int) -> Floats:
    """From each stack to the K-th nearest feature outside it, or to the middle one of fewer than twice as many.

    A count takes so few values that the K-th nearest of those would be its outliers.
    """
    distance, site = sites.tree.query(sites.points[stacks], list(range(2, min(k + 1, len(sites)) + 1)), p=sites.norm)
    wanted = np.minimum(k, (len(sites.of_feature) - sites.counts[stacks]) / 2)
    return np.asarray(distance[np.arange(len(stacks)), (wanted > sites.counts[site].cumsum(axis=1).T).sum(axis=0)])


def _isolation(
    weights: Weights,
    lengths: Floats,
    farthest: Floats,
    reference_count: int,
    threshold: float | None,
    contamination: float | None,
) -> Isolation:
    targets = weights.matrix.indices
    mean_reach = weights.site_means(lambda run: np.maximum(farthest.take(targets[run]), lengths[run]))[weights.site]
    with np.errstate(divide="ignore", invalid="ignore"):
        density = np.where(weights.is_island, 0, 1 / mean_reach)
        score = weights.lag(density) * mean_reach
        if weights.is_island.any():  # in a one-way file an island can be somebody's neighbour, and has no density
            score /= weights.lag(1.0 * ~weights.is_island)
    if contamination is not None:
        threshold = _cutoff_for_share(score[:reference_count] if reference_count else score, contamination)
    score, threshold = score[reference_count:], _USUAL_THRESHOLD if threshold is None else threshold
    compared_with = str(weights)
    if weights.rule and weights.rule.by_distance:
        compared_with = f"up to {weights.rule.k} of {weights}"
    islands = int(np.isnan(score).sum())
    note = f"Islands (features with no neighbours): {islands:,}. They have no score and count as outliers."
    # The margin keeps equal scores together, whatever rounding has done to them.
    is_outlier = ~(score <= threshold * (1 + TIE))
    return Isolation(score, is_outlier, float(threshold), compared_with, weights.notes + ((note,) if islands else ()))


def _cutoff_for_share(score: Floats, share: float) -> float:
    """The score above which that share of the features lies, islands included."""
    if not 0 < share < 1:
        raise InputError("The share of outliers (contamination) must lie between 0 and 1, such as 0.05 for 5%.")
    scored = np.sort(score[~np.isnan(score)])
    islands = len(score) - len(scored)
    return cutoff_for_count(scored, share * len(score) - islands)
