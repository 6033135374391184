"""Conditional permutation: each feature keeps its value while its neighbours' are drawn from all the others."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from ...base.arrays import (
    BLOCK_CELLS,
    Flags,
    Floats,
    Ints,
    concatenated_ranges,
    content_order,
    inverse_order,
    run_starts,
)
from ...base.progress import Progress, in_threads, slices, steps
from ...weights.graph import TALL_STACK, Weights
from ..significance import fdr_cutoff
from .exact import exact_p_values

_DRAWS_IN_A_JOB = 20_000  # they are counted in 16 bits
_FEW_AS_EXTREME = 10
_MOST_DRAWS = 10**7
_TIE = 1e-10
_LARGE_STACK = (100, 500)  # from a symmetric field to a very skewed one
_DOUBT, _NEGLIGIBLE = 2.5, 0.03  # standard errors; of the features that are sure to pass
_SETTLING_WORK, _COST_OF_A_DRAW = 150_000_000, 15  # in comparisons of a random lag with a real one
_BLOCK_FEATURES = 500


def lag_p_values(
    z: Floats, lag: Floats, weights: Weights, permutations: int, significance: float, seed: int, progress: Progress
) -> Floats:
    """Each feature's two-sided p-value; NaN for islands.

    Where it cannot be worked out it is drawn. Features that few draws outdo then get five times as many, and so do
    those that chance could put on either side of a cut-off, so that the seed hardly matters.
    """
    working_out, progress = steps(progress, 1, 3)
    p_values, linked = exact_p_values(z, weights, working_out), ~weights.is_island
    sampled = np.flatnonzero(linked & np.isnan(p_values))
    if not len(sampled):
        return p_values

    def corrected(drawn: Floats) -> float:
        p_values[sampled] = drawn
        return fdr_cutoff(p_values[linked], significance)

    test, pending, more = _LagPermutations(z, lag, weights, seed), sampled, permutations
    while len(pending):
        drawing, progress = steps(progress, 1, 1)
        test.draw(pending, more, drawing)
        drawn = int(test.drawn[pending[0]])
        finest = max(corrected(test.p_values(sampled)), significance / linked.sum())
        # Fine enough once a p-value at the correction's cut-off rests on several draws.
        if drawn * finest >= 2 * _FEW_AS_EXTREME or drawn >= _MOST_DRAWS:
            break
        pending, more = pending[test.as_extreme(pending) < _FEW_AS_EXTREME], 4 * (drawn + 1)
    correcting, judging = steps(progress, 1, 1)
    test.settle(sampled, corrected, correcting)
    test.settle(sampled, lambda _: significance, judging)
    p_values[sampled] = test.p_values(sampled)
    return p_values


class _LagPermutations:
    """Counts how often a random neighbourhood's lag is as high, and as low, as each feature's own.

    A block of features shares a table of draws, so all its random lags are one matrix product.
    """

    def __init__(self, z: Floats, lag: Floats, weights: Weights, seed: int) -> None:
        order = content_order(z, np.nan_to_num(lag))
        self._pool, self._place = z[order], inverse_order(order)
        self._lag, self._site = lag, weights.site
        self._in_tall_stack = (weights.counts > TALL_STACK)[weights.site]
        self._seeds = np.random.SeedSequence(seed)
        self._high, self._low, self.drawn = np.zeros((3, len(z)), dtype=np.int64)

        # The mean of the draws for large stacks is as good as normal, and is drawn as one number.
        reached, data = weights.reached(), weights.matrix.data
        large = _to_large_stacks(weights, reached, z)
        self._stack_weight = weights.site_sums(data * reached * large)
        stack_variance = weights.site_sums(data**2 * reached * large) - self._stack_weight**2 / max(len(z) - 1, 1)
        self._stack_spread = np.sqrt(np.maximum(stack_variance, 0))
        self._weights = np.repeat(data, reached * ~large)
        self._widths = weights.site_sums(reached * ~large).astype(np.intp)
        self._starts = run_starts(self._widths)

    def as_extreme(self, features: Ints) -> Ints:
        return np.minimum(self._high[features], self._low[features])

    def p_values(self, features: Ints) -> Floats:
        """Two-sided: twice the smaller tail, the observed arrangement counted in."""
        return np.minimum(1, 2 * (self.as_extreme(features) + 1) / (self.drawn[features] + 1))

    def settle(self, features: Ints, cutoff: Callable[[Floats], float], progress: Progress) -> None:
        """Draw more for the undecided features, while they are enough to change the counts and it costs little."""
        more, left = int(self.drawn[features].min()), float(_SETTLING_WORK)
        while (more := 3 * more) <= _MOST_DRAWS:
            p_values, doubt = self.p_values(features), _DOUBT / np.sqrt(self.as_extreme(features) + 1)
            low, high = p_values / (1 + doubt), p_values * (1 + doubt)
            is_sure = high <= cutoff(high)
            undecided = features[~is_sure & (low <= cutoff(low))]
            pending = undecided[self.drawn[undecided] < more]
            widest = self._widths[self._site[pending]].max(initial=0)
            left -= more * (len(pending) + _COST_OF_A_DRAW * widest * (1 + len(pending) // _BLOCK_FEATURES))
            if left < 0 or len(undecided) <= _NEGLIGIBLE * is_sure.sum():
                return
            drawing, progress = steps(progress, 1, 3)
            self.draw(pending, more, drawing, _BLOCK_FEATURES)

    def draw(self, features: Ints, draws: int, progress: Progress, block_size: int | None = None) -> None:
        in_stack = self._in_tall_stack[features]
        blocks = [*self._blocks(features[~in_stack], block_size), *self._stack_blocks(features[in_stack])]
        jobs = [(block, run.stop - run.start) for block in blocks for run in slices(draws, _DRAWS_IN_A_JOB)]
        counts = in_threads(
            lambda job: self._count(*job[0], job[1]), list(zip(jobs, self._seeds.spawn(len(jobs)))), progress
        )
        for (block, _), (high, low) in zip(jobs, counts):
            self._high[block] += high
            self._low[block] += low
        self.drawn[features] += draws

    def _blocks(self, features: Ints, size: int | None) -> Iterator[Ints]:
        features = features[np.lexsort([self._place[features], self._widths[self._site[features]]])]
        # Small blocks in a small layer, so that one unlucky table cannot sway all its p-values.
        size = size or int(np.clip(len(self._pool) // 20, 1, _BLOCK_FEATURES))
        return (features[rows] for rows in slices(len(features), size))

    def _stack_blocks(self, features: Ints) -> Iterator[Ints]:
        """Stack by stack, and the wider the table of draws, the more features share it."""
        site, first_place = self._site[features], np.full(len(self._widths), len(self._pool))
        np.minimum.at(first_place, site, self._place[features])
        features = features[np.lexsort([self._place[features], first_place[site], self._widths[site]])]
        while len(features):
            first_site = self._site[features[0]]
            width = int(self._widths[first_site])
            size = min(4 * width or _BLOCK_FEATURES, TALL_STACK * _BLOCK_FEATURES)
            yield features[:size]
            features = features[size:]

    def _site_weights(self, sites: Ints) -> Floats:
        """A row of weights for each site, rising, with zeros before them to make the rows equally long."""
        widths = self._widths[sites]
        weights = np.zeros((len(sites), max(int(widths.max()), 1)))
        filled = np.arange(weights.shape[1]) < widths[:, None]
        weights[filled] = self._weights[concatenated_ranges(self._starts[sites], widths)]
        weights.sort(axis=1)
        return weights

    def _count(self, features: Ints, draws: int, seed: np.random.SeedSequence) -> tuple[Ints, Ints]:
        rng, pool, site, own = np.random.default_rng(seed), self._pool, self._site[features], self._place[features]
        row_of = np.argsort(own)
        observed = self._lag[features] + self._stack_weight[site] * pool[own] / (len(pool) - 1)
        by_stack = self._in_tall_stack[features[0]]
        sites, site_row = np.unique(site, return_inverse=True) if by_stack else (site, np.arange(len(site)))
        weights = self._site_weights(sites)
        # The product also takes off the observed lag, since comparing with one number is three times quicker.
        factors = weights if by_stack else np.column_stack([weights, -observed])
        high, low = np.zeros((2, len(features)), dtype=np.int64)
        for run in slices(draws, max(1, BLOCK_CELLS // max(len(features), weights.shape[1]))):
            # Draws come from all but the last feature, which stands in wherever a feature draws itself.
            table = _without_replacement(rng, len(pool) - 1, run.stop - run.start, weights.shape[1])
            if by_stack:
                excess = (factors @ pool[table].T)[site_row] - observed[:, None]
            else:
                excess = factors @ np.column_stack([pool[table], np.ones(len(table))]).T
            draw, slot = np.nonzero(np.isin(table, own))
            row = row_of[np.searchsorted(own[row_of], table[draw, slot])]
            excess[row, draw] += weights[site_row[row], slot] * (pool[-1] - pool[own[row]])
            if self._stack_spread[site].any():
                excess += np.outer(self._stack_spread[site], rng.standard_normal(len(table)))
            high += (excess >= -_TIE).view(np.uint8).sum(axis=1, dtype=np.uint16)
            low += (excess <= _TIE).view(np.uint8).sum(axis=1, dtype=np.uint16)
        return high, low


def _to_large_stacks(weights: Weights, reached: Ints, z: Floats) -> Flags:
    """The links to a large stack, and to tall stacks that between them count for as many."""
    if not weights.has_stacks:
        return np.zeros(len(reached), dtype=bool)
    large = np.clip(100 * np.mean(z**3) ** 2, *_LARGE_STACK)
    is_tall, data = reached > TALL_STACK, weights.matrix.data
    share, squares = (weights.site_sums(data**power * reached * is_tall) for power in (1, 2))
    return (reached > large + 0.25) | (is_tall & weights.for_links(share**2 > (large + 0.5) * squares))


def _without_replacement(rng: np.random.Generator, population: int, draws: int, width: int) -> Ints:
    """Rows of `width` different numbers: shuffles of the population, cut into lengths."""
    in_a_shuffle = population // width
    if draws <= in_a_shuffle:
        return rng.choice(population, (draws, width), replace=False)
    shuffles = rng.permuted(np.tile(np.arange(population), (-(-draws // in_a_shuffle), 1)), axis=1)
    return shuffles[:, : in_a_shuffle * width].reshape(-1, width)[:draws]
