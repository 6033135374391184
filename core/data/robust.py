"""Measures of spread that a few extreme values do not move."""

from __future__ import annotations

import numpy as np
from scipy import special

from ..base.arrays import Floats

MAD_TO_SD = float(1 / special.ndtri(0.75))
_QUARTILE_TO_SD = float(1 / special.ndtri(0.875))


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
    return float(max(MAD_TO_SD * max(median, from_others), _QUARTILE_TO_SD * quartile * (len(sizes) >= 100)))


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
