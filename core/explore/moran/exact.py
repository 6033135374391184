"""The p-values of all possible permutations at once, for features whose neighbours count alike.

The values are put on a fine grid. The distribution of the sum of k of them, drawn without replacement, then follows
from their Fourier transform by Newton's identities.
"""

from __future__ import annotations

from math import comb

import numpy as np
from scipy import fft

from ...base.arrays import Floats, Ints
from ...base.progress import Progress, in_turn
from ...weights.graph import Weights

_MOST_NEIGHBOURS = 60
_MOST_CELLS = 12_000_000  # in the distributions of all the sums
_STEPS_IN_A_SPREAD = 500
_NEGLIGIBLE, _LEAST_P = 1e-16, 1e-10


def exact_p_values(z: Floats, weights: Weights, progress: Progress) -> Floats:
    """Two-sided. NaN for islands, unequal weights and very many neighbours, and if a far outlier spoils the grid."""
    p_values, count, data = np.full(len(z), np.nan), weights.neighbour_counts, weights.matrix.data
    is_even = (weights.site_reduce(np.minimum, data) == weights.site_reduce(np.maximum, data))[weights.site]
    suits = is_even & (count > 0) & (count <= min(_MOST_NEIGHBOURS, len(z) // 4))
    steps = np.rint((z - z.min()) / _step(z))
    if not suits.any() or count[suits].max() ** 2 * steps.max() > _MOST_CELLS:
        return p_values
    own, observed = steps.astype(np.intp), np.rint(np.nan_to_num(weights.lag(steps)) * count).astype(np.intp)
    below = _chances_below(own, int(count[suits].max()), progress)
    for k in np.unique(count[suits]).tolist():
        rows, (low, high) = suits & (count == k), np.zeros((2, np.count_nonzero(suits & (count == k))))
        # A feature is not among its own draws: take away the sums that hold it, by inclusion and exclusion.
        for taken in range(k + 1):
            share = (-1) ** taken * comb(len(z), k - taken) / comb(len(z) - 1, k)
            if abs(share) > _NEGLIGIBLE:
                rest = observed[rows] - taken * own[rows]
                low += share * below[k - taken].take(rest + 1, mode="clip")
                high += share * (1 - below[k - taken].take(rest, mode="clip"))
        p_values[rows] = np.clip(2 * np.minimum(low, high), _LEAST_P, 1)
    return p_values


def _step(z: Floats) -> float:
    """The grid's. Counts and ranks keep their own, so that equal sums stay equal."""
    distinct = np.unique(z)
    fine = (
        float(np.ptp(np.quantile(z, [0.25, 0.75])) or np.ptp(np.quantile(distinct, [0.25, 0.75]))) / _STEPS_IN_A_SPREAD
    )
    least = float(np.diff(distinct).min())
    return least / np.ceil(least / fine) if least > fine / 4 else fine


def _chances_below(values: Ints, most: int, progress: Progress) -> list[Floats]:
    """For each k from 0 to `most`: at [s], the chance that k different ones of the values sum to less than s."""
    count, size = len(values), fft.next_fast_len(most * int(values.max()) + 1, real=True)
    one, waves = fft.fft(np.bincount(values, minlength=size) / count), np.arange(size // 2 + 1)
    powers, sums = [], [np.ones(len(waves), dtype=complex)]
    below: list[Floats] = [np.array([0.0, 1.0])]
    for k, step in in_turn(range(1, most + 1), progress):
        step(0)
        powers.append(one[waves * k % size])
        total = np.zeros_like(sums[0])
        for taken, power in enumerate(powers, 1):
            share = (-1) ** (taken - 1) * count * comb(count, k - taken) / (k * comb(count, k))
            if abs(share) > _NEGLIGIBLE:
                total += share * power * sums[k - taken]
        sums.append(total)
        below.append(np.append(0, np.cumsum(fft.irfft(total, size))))
    return below
