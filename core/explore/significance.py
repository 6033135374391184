"""Judging many tests at once."""

from __future__ import annotations

import numpy as np

from ..base.arrays import Floats


def fdr_cutoff(p_values: Floats, rate: float) -> float:
    """Benjamini and Hochberg's cut-off, which holds the false discovery rate to `rate`; 0 where nothing passes.

    >>> fdr_cutoff(np.array([0.001, 0.02, 0.3, 0.9]), 0.05)
    0.025
    """
    allowed = rate * np.arange(1, len(p_values) + 1) / len(p_values)
    return float(allowed[np.sort(p_values) <= allowed].max(initial=0))
