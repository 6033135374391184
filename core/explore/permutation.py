"""Conditional permutation: each feature keeps its value while its neighbours' are drawn from all the others."""

from __future__ import annotations

import numpy as np

from ..base.arrays import BLOCK_CELLS, Floats, Ints, concatenated_ranges, content_order, inverse_order, run_starts
from ..base.progress import Progress, in_threads, slices, steps
from ..weights.graph import Weights
from .significance import fdr_cutoff

_DRAWS_IN_A_JOB = 20_000  # they are counted in 16 bits
_FEW_AS_EXTREME = 10
_MOST_DRAWS = 10**7
_TIE = 1e-10
_LARGE_STACK = 1_000


def lag_p_values(
    z: Floats, lag: Floats, weights: Weights, permutations: int, significance: float, seed: int, progress: Progress
) -> Floats:
    """Each feature's two-sided p-value; NaN for islands. Features that few draws outdo get five times as many."""
    test = _LagPermutations(z, lag, weights, seed)
    linked = np.flatnonzero(~weights.is_island)
    pending, more = linked, permutations
    while len(pending):
        drawing, progress = steps(progress, 1, 1)
        test.draw(pending, more, drawing)
        drawn = int(test.drawn[pending[0]])
        finest = max(fdr_cutoff(test.p_values(linked), significance), significance / len(linked))
        # Fine enough once a p-value at the correction's cut-off rests on several draws.
        if drawn * finest >= 2 * _FEW_AS_EXTREME or drawn >= _MOST_DRAWS:
            break
        pending, more = pending[test.as_extreme(pending) < _FEW_AS_EXTREME], 4 * (drawn + 1)
    p_values = np.full(len(z), np.nan)
    p_values[linked] = test.p_values(linked)
    return p_values


class _LagPermutations:
    """Counts how often a random neighbourhood's lag is as high, and as low, as each feature's own.

    A block of features shares a table of draws, so all its random lags are one matrix product.
    """

    def __init__(self, z: Floats, lag: Floats, weights: Weights, seed: int) -> None:
        order = content_order(z, np.nan_to_num(lag))
        self._pool, self._place = z[order], inverse_order(order)
        self._lag, self._site = lag, weights.site
        self._seeds = np.random.SeedSequence(seed)
        self._high, self._low, self.drawn = np.zeros((3, len(z)), dtype=np.int64)

        # The mean of a large stack's draws is as good as normal, and is drawn as one number.
        reached, data = weights.reached(), weights.matrix.data
        large = reached > _LARGE_STACK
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

    def draw(self, features: Ints, draws: int, progress: Progress) -> None:
        features = features[np.lexsort([self._place[features], self._widths[self._site[features]]])]
        # Small blocks in a small layer, so that one unlucky table cannot sway all its p-values.
        blocks = [features[rows] for rows in slices(len(features), int(np.clip(len(self._pool) // 20, 1, 500)))]
        jobs = [(block, run.stop - run.start) for block in blocks for run in slices(draws, _DRAWS_IN_A_JOB)]
        counts = in_threads(
            lambda job: self._count(*job[0], job[1]), list(zip(jobs, self._seeds.spawn(len(jobs)))), progress
        )
        for (block, _), (high, low) in zip(jobs, counts):
            self._high[block] += high
            self._low[block] += low
        self.drawn[features] += draws

    def _count(self, features: Ints, draws: int, seed: np.random.SeedSequence) -> tuple[Ints, Ints]:
        rng, pool, site = np.random.default_rng(seed), self._pool, self._site[features]
        widths = self._widths[site]
        width = max(int(widths.max()), 1)
        weights = np.zeros((len(features), width))
        weights[np.arange(width) < widths[:, None]] = self._weights[concatenated_ranges(self._starts[site], widths)]
        weights.sort(axis=1)
        own = self._place[features]
        row_of = np.argsort(own)
        observed = self._lag[features] + self._stack_weight[site] * pool[own] / (len(pool) - 1)
        # The product also takes off the observed lag, since comparing with one number is three times quicker.
        factors = np.column_stack([weights, -observed])
        high, low = np.zeros((2, len(features)), dtype=np.int64)
        for run in slices(draws, max(1, BLOCK_CELLS // max(len(features), width))):
            # Draws come from all but the last feature, which stands in wherever a feature draws itself.
            table = _without_replacement(rng, len(pool) - 1, run.stop - run.start, width)
            excess = factors @ np.column_stack([pool[table], np.ones(len(table))]).T
            draw, slot = np.nonzero(np.isin(table, own))
            row = row_of[np.searchsorted(own[row_of], table[draw, slot])]
            excess[row, draw] += weights[row, slot] * (pool[-1] - pool[own[row]])
            if self._stack_spread[site].any():
                excess += np.outer(self._stack_spread[site], rng.standard_normal(len(table)))
            high += (excess >= -_TIE).view(np.uint8).sum(axis=1, dtype=np.uint16)
            low += (excess <= _TIE).view(np.uint8).sum(axis=1, dtype=np.uint16)
        return high, low


def _without_replacement(rng: np.random.Generator, population: int, draws: int, width: int) -> Ints:
    """Rows of `width` different numbers: shuffles of the population, cut into lengths."""
    in_a_shuffle = population // width
    if draws <= in_a_shuffle:
        return rng.choice(population, (draws, width), replace=False)
    shuffles = rng.permuted(np.tile(np.arange(population), (-(-draws // in_a_shuffle), 1)), axis=1)
    return shuffles[:, : in_a_shuffle * width].reshape(-1, width)[:draws]
