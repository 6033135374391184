"""Noticing that a field is in other units than in training, such as fractions for per cent or feet for metres."""

from __future__ import annotations

import numpy as np

from ...base.arrays import Floats

_SAMPLE = 20_000
_FEWEST, _ENOUGH_FOR_A_SHAPE = 3, 10
_BEYOND_DOUBT, _WITH_MOST_OUT_OF_RANGE = 30, 2.5  # factors


def typical_sizes(column: Floats) -> Floats:
    """The 10th, 50th and 90th percentile of the sizes that are not nil, to three digits; zeros if there are none."""
    sizes = np.abs(_sample(column))
    found = np.quantile(sizes, [0.1, 0.5, 0.9]) if len(sizes) else np.zeros(3)
    return np.array([float(f"{size:.3g}") for size in found])


def unit_factor(column: Floats, trained: Floats, low: float, high: float) -> float | None:
    """The factor by which the column seems to be the training values rescaled; None if it does not.

    `trained` are their `typical_sizes`, and `low` to `high` their range. A change of units keeps the ratios between
    values, which a shift, or a choice of only the small or large features, does not.
    """
    values, sizes = _sample(column), typical_sizes(column)
    if len(values) < _FEWEST or not trained[0] > 0:
        return None
    factor = float(sizes[1] / trained[1])
    apart = max(factor, 1 / factor)
    is_outside = ((values < low) | (values > high)).mean() > 0.5
    if len(values) < _ENOUGH_FOR_A_SHAPE:
        return factor if apart >= _BEYOND_DOUBT and is_outside else None
    now, then = (np.log(each[2] / each[0]) + 0.05 for each in (sizes, trained))
    if apart >= _BEYOND_DOUBT and (is_outside or now > then / 2):
        return factor if now > then / 10 else None
    return factor if apart >= _WITH_MOST_OUT_OF_RANGE and is_outside and then / 2 < now < then * 2 else None


def _sample(column: Floats) -> Floats:
    """Zero is zero in any unit."""
    some = column[:: 1 + len(column) // _SAMPLE]
    return some[(some != 0) & ~np.isnan(some)]
