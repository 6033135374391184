"""The neighbours' median, spread and commonest value."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from ..base.arrays import Floats, Ints, inverse_order
from ..base.limits import check_links
from ..base.progress import Progress, in_threads, silent, slices
from .graph import STACK_REMEDY, Weights

_ROUNDING = 1e-9


def neighbour_median(weights: Weights, values: Floats, progress: Progress = silent) -> Floats:
    """The weighted median of the neighbours' values, which for equal weights is the usual one; NaN for islands."""
    return median_and_deviation(weights, values, progress, deviation=False)[0]


def median_and_deviation(
    weights: Weights, values: Floats, progress: Progress, *, deviation: bool = True
) -> tuple[Floats, Floats]:
    """The neighbours' median, and the least distance from it within which more than half of their weight lies."""
    order = np.argsort(values)
    ordered, rank = values[order], inverse_order(order)
    members = weights.members(rank)
    listed = float(weights.counts[weights.matrix.indices].sum()) if weights.has_stacks else weights.matrix.nnz
    check_links(listed, STACK_REMEDY)
    mate_weight, is_island = weights.mate_weight, weights.is_island
    medians, deviations = np.full((2, len(values)), np.nan)

    def fill(sites: slice) -> None:
        # Each site's neighbours in order of value, with their weights run together.
        ranks = sparse.csr_array(weights.matrix[sites] @ members)
        ranks.sort_indices()
        running = np.concatenate([[0], np.cumsum(ranks.data)])
        features = order[members.indices[members.indptr[sites.start] : members.indptr[sites.stop]]]
        features = features[~is_island[features]]
        row = weights.site[features] - sites.start
        before = running[ranks.indptr[row]]

        def value_at(share: float) -> Floats:
            found = ranks.indices[np.searchsorted(running, before + share) - 1]
            if weights.has_stacks:
                # A site's list holds the feature itself, whose weight must be stepped over.
                beyond = ranks.indices[np.searchsorted(running, before + share + mate_weight[features]) - 1]
                found = np.where(found >= rank[features], beyond, found)
            return ordered[found]

        medians[features] = (value_at(0.5 - _ROUNDING) + value_at(0.5 + _ROUNDING)) / 2
        if deviation and len(features):
            centre = np.full(ranks.shape[0], np.inf)
            np.minimum.at(centre, row, medians[features])
            deviations[features] = _half_width(ordered[ranks.indices], running, ranks.indptr, centre)[row]

    site_count = weights.matrix.shape[0]
    in_threads(fill, list(slices(site_count, int(np.clip(200_000 * site_count / max(listed, 1), 1, 20_000)))), progress)
    return medians, deviations


def _half_width(values: Floats, running: Floats, starts: Ints, centre: Floats) -> Floats:
    """For each row of sorted values, the tightest reach about its centre of any run with over half of its weight."""
    lengths = np.diff(starts)
    half = np.repeat(np.diff(running[starts]) / 2 + _ROUNDING, lengths)
    run_end = np.searchsorted(running, running[:-1] + half) - 1
    middle = np.repeat(centre, lengths)
    reach = np.maximum(middle - values, values.take(run_end, mode="clip") - middle)
    reach[run_end >= np.repeat(starts[1:], lengths)] = np.inf
    tightest = np.zeros(len(lengths))
    tightest[lengths > 0] = np.minimum.reduceat(reach, starts[:-1][lengths > 0])
    return tightest


def commonest_neighbour(weights: Weights, codes: Ints) -> Ints:
    """The category with most weight among the neighbours, the lowest code on a tie; -1 for islands."""
    tally = sparse.csr_array(weights.matrix @ weights.members(codes))
    # Features of one category at one site all get the same answer.
    _, example, case = np.unique(weights.site * tally.shape[1] + codes, return_index=True, return_inverse=True)
    check_links(float(np.diff(tally.indptr)[weights.site[example]].sum()), STACK_REMEDY)
    tally = tally[weights.site[example]]
    tally.sort_indices()
    row = np.repeat(np.arange(len(example)), np.diff(tally.indptr))
    votes = tally.data - (tally.indices == codes[example][row]) * weights.mate_weight[example][row]
    most = np.zeros(len(example))
    np.maximum.at(most, row, votes)
    winners = np.flatnonzero(votes >= most[row] - _ROUNDING)
    rows, first = np.unique(row[winners], return_index=True)
    commonest = np.full(len(example), -1)
    commonest[rows] = tally.indices[winners[first]]
    return np.asarray(commonest[case])
