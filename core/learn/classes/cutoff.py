"""The probability from which the positive one of two classes is predicted."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ...base.arrays import Floats
from .prediction import Prediction
from .target import Classes

_RARE = 0.3  # of the labelled features
_ALL_BUT_NEVER = 0.25  # predictions of a class, for each feature that has it


def automatic_cutoff(target: Classes, predict_labelled: Callable[[], Prediction]) -> float | None:
    """Where a rare class is all but never predicted, the cutoff that predicts as many as there are; otherwise None."""
    counts = target.counts()
    if len(counts) > 2 or counts.min() > _RARE * counts.sum():
        return None
    prediction = predict_labelled()
    if np.count_nonzero(prediction.label == counts.argmin()) >= _ALL_BUT_NEVER * counts.min():
        return None
    return _with_so_many_above(prediction.probabilities[:, target.positive], int(counts[target.positive]))


def _with_so_many_above(chances: Floats, wanted: int) -> float | None:
    """Midway between two chances, so that rounding moves no feature across it. Equal chances go one way together.

    >>> _with_so_many_above(np.array([0.125, 0.125, 0.25, 0.25, 0.25, 0.375]), 3)
    0.1875
    """
    distinct, counts = np.unique(chances.round(9), return_counts=True)
    if len(distinct) < 2:
        return None
    gap = np.abs(len(chances) - np.cumsum(counts[:-1]) - wanted).argmin()
    return float(distinct[gap : gap + 2].mean())
