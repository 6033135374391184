"""The near pairs that are unlike, and the features that are to blame for them."""

from __future__ import annotations

import numpy as np
from scipy import special

from ...base.arrays import Flags, Floats, Ints
from ...data.robust import MAD_TO_SD, distance_cutoff, robust_spread, sparse_spread
from .pairs import Pairs, ScaledValues

_UNLIKE = 2.5  # standard deviations of the differences between near features
_SAMPLE_PAIRS = 100_000


def unlike_pairs(near: Pairs, values: ScaledValues) -> Flags:
    """Which near pairs differ far more than is usual for near pairs so far apart."""
    noise = _sparse_noise(near, values)
    difference = np.linalg.norm(_gaps_beyond(noise, near, values), axis=1) if noise.any() else near.root_diff**2
    dimensions = 1.0
    if len(noise) > 1:
        usual = near[np.flatnonzero(difference <= np.quantile(difference, 0.9))[:: 1 + len(near) // _SAMPLE_PAIRS]]
        dimensions = _dimensions(_gaps_beyond(noise, usual, values))
    times_median = distance_cutoff(_UNLIKE, dimensions) / np.sqrt(special.chdtri(dimensions, 0.5))
    groups = int(np.clip(len(near) // 500, 1, 10))
    group = np.searchsorted(np.quantile(near.distance, np.arange(1, groups) / groups) * (1 + 1e-6), near.distance)
    rounding = 1e-12 * float(np.median(np.abs(values.scaled)))
    typical = [robust_spread(difference[group == at], rounding=rounding) / MAD_TO_SD for at in range(groups)]
    # The very nearest pairs are held to no stricter a standard than near pairs in general.
    floor = robust_spread(difference, rounding=rounding) / MAD_TO_SD
    return np.asarray(difference > np.maximum(times_median * np.maximum(typical, floor), rounding)[group])


def _sparse_noise(near: Pairs, values: ScaledValues) -> Floats:
    """For each field that is a sparse count, the scaled difference up to which its ones and twos reach; else 0."""
    some = slice(None, None, 1 + len(near) // _SAMPLE_PAIRS)
    gaps = values.gaps(near.first[some], near.second[some]) * values.units
    sampled = values.scaled[near.first[some]]
    rounding = 1e-12 * np.median(np.abs(sampled), axis=0) * values.units
    spreads = [sparse_spread(field, rounding=least, each_counts=2) for field, least in zip(gaps.T, rounding)]
    return 3 * np.array(spreads) / values.units


def _gaps_beyond(noise: Floats, pairs: Pairs, values: ScaledValues) -> Floats:
    gaps = values.gaps(pairs.first, pairs.second)
    gaps[np.abs(gaps) <= noise] = 0
    return gaps


def _dimensions(gaps: Floats) -> float:
    """The number of fields, in which those that move together, or of which one is much noisier, count as fewer."""
    products = gaps.T @ gaps
    return float(np.trace(products) ** 2 / (products**2).sum()) if products.any() else 1.0


def blame(near: Pairs, suspect: Flags, count: int) -> tuple[Ints, Flags]:
    """Flag the features that are unlike most of their near partners, not counting partners that are worse."""
    own, partner = np.append(near.first, near.second), np.append(near.second, near.first)
    unlike = np.tile(suspect, 2)
    partners, n_suspect = np.bincount(own, minlength=count), np.bincount(own[unlike], minlength=count)
    share = n_suspect / np.maximum(partners, 1)
    own, partner = own[unlike], partner[unlike]
    partner_is_worse = share[partner] > share[own].clip(min=0.5)
    excused = np.bincount(own[partner_is_worse], minlength=count)
    return n_suspect, (n_suspect - excused >= 2) & (n_suspect - excused > (partners - excused) / 2)
