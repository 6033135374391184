"""Choosing the number of clusters from the fall in the within-cluster sum of squares (WCSS)."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

# A step is a sharp bend if it gains this many times more than any later step.
SHARP = 2.5
# A later bend is preferred to the sharpest one if it has this share of its sharpness.
RIVAL = 0.5
# The range of the gain that a step makes merely by cutting a cluster that has no parts.
IDLE_GAIN = (0.02, 0.15)
# A WCSS this far below the first is rounding error.
PERFECT_FIT = 1e-12


def elbow(counts: ArrayLike, wcss: ArrayLike, span: int | None = None) -> int:
    """The number of clusters after which more of them stop paying.

    `counts` are consecutive. The first and the last only serve to judge those between them; of one or two
    counts the last is returned. A perfect fit is taken as soon as it is reached. Otherwise the choice is the last
    sharp bend in the logarithm of the WCSS, on which parting two near clusters shows as clearly as parting two far
    ones. A curve with no sharp bend gives its point farthest below the line between its ends, or between the
    ends of its first `span` counts.

    >>> elbow([1, 2, 3, 4, 5, 6], [1000, 200, 90, 20, 18, 17])
    4
    """
    numbers = np.asarray(counts, dtype=int)
    if len(numbers) < 3:
        return int(numbers[-1])
    # A search can do worse with more clusters, although the best possible fit cannot.
    curve = np.minimum.accumulate(np.asarray(wcss, dtype=float))
    perfect = curve[1:-1] <= PERFECT_FIT * curve[0]
    if perfect.any():
        return int(numbers[1 + perfect.argmax()])

    left = np.maximum(curve / curve[0], PERFECT_FIT)
    gains = -np.diff(np.log(left))
    best_later_gain = np.maximum.accumulate(gains[::-1])[::-1][1:]
    # One poor fit near the end makes a step gain nothing, and the step before it would pass for a bend.
    idle_gain = np.clip(gains[-max(len(gains) // 3, 1) :].mean(), *IDLE_GAIN)
    sharpness = gains[:-1] / np.maximum(best_later_gain, idle_gain)
    sharp = np.flatnonzero(sharpness >= max(SHARP, RIVAL * sharpness.max()))
    if len(sharp):
        return int(numbers[1 + sharp[-1]])
    curve = curve[:span]
    below_chord = np.linspace(curve[0], curve[-1], len(curve)) - curve
    return int(numbers[1 + below_chord[1:-1].argmax()])
