"""Choosing the features that a report lists."""

from __future__ import annotations

import numpy as np

from ..base.arrays import Floats, Ints

_TOP = 20


def top_rows(scores: Floats) -> Ints:
    """The rows with the highest scores, highest first. NaN is no score."""
    scored = np.flatnonzero(~np.isnan(scores))
    if len(scored) > _TOP:
        scored = scored[np.argpartition(-scores[scored], _TOP)[:_TOP]]
    return scored[np.argsort(-scores[scored], kind="stable")]
