"""The near pairs that are unlike, and the features that are to blame for them."""

from __future__ import annotations

import numpy as np
from scipy import special

from ...base.arrays import Flags, Floats, Ints
from ...data.robust import MAD_TO_SD, distance_cutoff, robust_spread
from .pairs import Pairs

_UNLIKE = 2.5  # standard deviations of the differences between near features


def unlike_pairs(near: Pairs, scaled: Floats) -> Flags:
    """Which near pairs differ far more than is usual for near pairs so far apart."""
    difference = near.root_diff**2
    dimensions = 1.0
    if scaled.shape[1] > 1:
        # Fields that move together, or of which one is much noisier, count as fewer.
        usual = near[np.flatnonzero(difference <= np.quantile(difference, 0.9))[:: 1 + len(near) // 100_000]]
        gaps = scaled[usual.first] - scaled[usual.second]
        products = gaps.T @ gaps
        dimensions = float(np.trace(products) ** 2 / (products**2).sum()) if products.any() else 1.0
    times_median = distance_cutoff(_UNLIKE, dimensions) / np.sqrt(special.chdtri(dimensions, 0.5))
    groups = int(np.clip(len(near) // 500, 1, 10))
    group = np.searchsorted(np.quantile(near.distance, np.arange(1, groups) / groups) * (1 + 1e-6), near.distance)
    rounding = 1e-12 * float(np.median(np.abs(scaled)))
    typical = [robust_spread(difference[group == at], rounding=rounding) / MAD_TO_SD for at in range(groups)]
    # The very nearest pairs are held to no stricter a standard than near pairs in general.
    floor = robust_spread(difference, rounding=rounding) / MAD_TO_SD
    return np.asarray(difference > np.maximum(times_median * np.maximum(typical, floor), rounding)[group])


def blame(near: Pairs, suspect: Flags, count: int) -> tuple[Ints, Flags]:
    """Flag the features that are unlike most of their near partners, not counting partners that are worse."""
    own, partner = np.append(near.first, near.second), np.append(near.second, near.first)
    unlike = np.tile(suspect, 2)
    partners, n_suspect = np.bincount(own, minlength=count), np.bincount(own[unlike], minlength=count)
    share = n_suspect / np.maximum(partners, 1)
    own, partner = own[unlike], partner[unlike]
    partner_is_worse = share[partner] > np.maximum(share[own], 0.5)
    excused = np.bincount(own[partner_is_worse], minlength=count)
    return n_suspect, (n_suspect - excused >= 2) & (n_suspect - excused > (partners - excused) / 2)
