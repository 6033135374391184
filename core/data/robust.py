"""Measures of spread that a few extreme values do not move."""

from __future__ import annotations

import numpy as np
from scipy import special

from ..base.arrays import Floats

MAD_TO_SD = float(1 / special.ndtri(0.75))
TIE = 1e-9  # scores this close, relative to their size, are equal but for rounding
_QUARTILE_TO_SD = float(1 / special.ndtri(0.875))
_BEYOND_3_SD = float(2 * special.ndtr(-3))
_LEAP = 2.5  # a value this many times the noise's ceiling is no part of the noise


def robust_spread(differences: Floats, *, rounding: float) -> float:
    """The standard deviation that the typical size of these differences implies; 0 only if they are all nil.

    The upper quartile counts too where there are enough of them, since real differences have heavy tails.
    Where so many are nil that their median says little, the share and typical size of the others stand in.
    """
    sizes = np.abs(differences)
    others = np.sort(sizes[sizes > rounding])
    if not len(others):
        return 0.0
    share = len(others) / len(sizes)
    from_others = float(others[(len(others) - 1) // 2]) * (share**0.5 if share > 0.01 else share)
    median, quartile = np.quantile(sizes, [0.5, 0.75])
    return float(max(MAD_TO_SD * max(median, from_others), _QUARTILE_TO_SD * quartile if len(sizes) >= 100 else 0))


def sparse_spread(differences: Floats, *, rounding: float, each_counts: int = 1) -> float:
    """Where most differences are nil, as in sparse counts: the spread of which as few pass three as in normal noise.

    It is 0 where most are not nil, and where the others are a few wild values that cannot be counts. Each wild value
    shows in `each_counts` times its share of the differences.

    >>> sparse_spread(np.repeat([0.0, 1, 2, 30], [940, 49, 1, 10]), rounding=0)
    0.5
    """
    sizes = np.abs(differences)
    others = sizes[sizes > rounding]
    if not 0 < len(others) < len(sizes) / 2:
        return 0.0
    others.sort()
    if len(others) <= max(5, 0.02 * each_counts * len(sizes)) and not np.isclose(others, 1).any():
        return 0.0
    # Working up from the small ones, so that outliers cannot raise the ceiling to themselves.
    step = ceiling = float(others[len(others) // 10])
    while True:
        noise = others[others <= _LEAP * ceiling]
        total = len(sizes) - len(others) + len(noise)
        cut = cutoff_for_count(np.append(0, noise), _BEYOND_3_SD * total)
        if cut <= ceiling:
            break
        ceiling = cut
    if not cut:  # even the smallest are rare enough, and score as high as they are rare
        return step / -float(special.ndtri(len(noise) / total / 4))
    # Halfway to the next count, so that no score lies on the threshold.
    next_size = others[others > cut * (1 + TIE)].min(initial=cut + step)
    return float(cut + next_size) / 2 / 3


def cutoff_for_count(rising: Floats, count: float) -> float:
    """The score that about `count` of these sorted scores pass. A tie at the cut goes whichever way is nearer.

    >>> scores = np.array([1.0, 2, 2, 2, 3])
    >>> cutoff_for_count(scores, 2), cutoff_for_count(scores, 3)
    (2.0, 1.0)
    """
    cut = float(rising[np.clip(len(rising) - round(count) - 1, 0, len(rising) - 1)])
    below = int(np.searchsorted(rising, cut * (1 - TIE), side="left"))
    up_to = int(np.searchsorted(rising, cut * (1 + TIE), side="right"))
    if len(rising) - (below + up_to) / 2 >= count:
        return cut
    return float(rising[below - 1]) if below else cut * (1 - 1000 * TIE)


def distance_cutoff(threshold: float, dimensions: float) -> float:
    """The length of a standard normal vector that is as rare as one value beyond `threshold` either way."""
    if dimensions == 1 or threshold > 30:  # past 30 the tail probability underflows
        return threshold
    return float(np.sqrt(special.chdtri(dimensions, 2 * special.ndtr(-threshold))))


def robust_correlation(scores: Floats) -> Floats:
    """The correlations of standardised columns about zero, with outlying rows trimmed away."""
    count = scores.shape[1]
    correlation = np.eye(count)
    sample = scores if len(scores) > 5 * count else np.zeros((0, count))
    for _ in range(4):
        squared = np.einsum("ij,ij->i", sample @ np.linalg.inv(correlation), sample)
        kept = sample[squared <= distance_cutoff(3, count) ** 2]
        products = kept.T @ kept + 1e-12 * np.eye(count)
        spread = np.sqrt(np.diag(products))
        # Shrinking keeps near copies of a field from making every rounding difference an outlier.
        shrinkage = min(1, 0.02 + count / max(len(kept), 1))
        correlation = (1 - shrinkage) * products / np.outer(spread, spread) + shrinkage * np.eye(count)
    return correlation
