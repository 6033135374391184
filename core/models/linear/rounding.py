"""Fields that would be exactly collinear had they not been rounded, such as shares that sum to 100."""

from __future__ import annotations

import numpy as np

from ...base.arrays import Floats
from ...data.scaling import Scaling

_SAMPLE = 5_000
_STEPS = (1000, 100, 10, 5, 1, 0.5, 0.1, 0.01, 1e-3, 1e-4, 1e-5, 1e-6)
_MOST_UNEXPLAINED = 0.05


def rounding_shares(values: Floats) -> Floats:
    """For each field that earlier ones explain up to rounding, the share of its variance that they leave; else 0."""
    some = values[:: 1 + len(values) // _SAMPLE]
    shares = np.zeros(some.shape[1])
    if len(some) < 3 * some.shape[1]:  # few rows fit anything
        return shares
    scaling = Scaling.learn(some)
    scaled = scaling.apply(some)
    correlation = scaled.T @ scaled / len(some)
    # Gauss-Jordan elimination leaves each field's weights on the earlier ones above the diagonal.
    for at in range(len(shares)):
        unexplained = correlation[at, at]
        if 1e-10 < unexplained < _MOST_UNEXPLAINED:
            weights = np.append(correlation[:at, at], 1)
            steps = np.array([_step(column) for column in some.T[: at + 1]]) / scaling.spread[: at + 1]
            # A field of only a few steps, such as yes or no, is exact and not rounded.
            noise = np.square(weights * steps)[steps < 0.5].sum() / 12
            shares[at] = unexplained if unexplained < 2 * noise else 0
        row = correlation[at] / unexplained if unexplained > 1e-10 and not shares[at] else np.zeros(len(shares))
        correlation -= np.outer(correlation[:, at], row)
        correlation[at] = row
    return shares


def _step(column: Floats) -> float:
    """The coarsest step to which all the values are rounded; 0 for none."""
    for step in _STEPS:
        counts = column / step
        if np.abs(counts - np.rint(counts)).max() < 1e-3 < np.abs(counts).max():
            return step
    return 0
