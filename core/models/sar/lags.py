"""Whether a SAR model needs the fields' lags.

Without them, the model puts all likeness between neighbours down to spillover. With them, a lag's coefficient of minus
rho times its field's cancels the spillover, which is what a smooth cause that is not among the fields looks like.
"""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from scipy import special

from ...base.arrays import Floats
from .kernel import SarFit

_SIGNIFICANCE = 0.01
# In chi-square. With no spillover, one then fits better by this much in at most 4% of layers, whatever their size.
_CLEARLY_BETTER = 3


def calls_for_lags(fit: SarFit, lag_of: Mapping[int, int]) -> bool:
    """`fit` has the lags. They go only if they add nothing, and the data favour a spillover or show no dependence."""
    own, lags, rho = fit.draws[:, list(lag_of)], fit.draws[:, list(lag_of.values())], fit.draws[:, -1:]
    (against_none, count), (against_cancelling, _) = _wald(lags), _wald(lags + rho * own)
    if not count:
        return False
    if against_none > special.chdtri(count, _SIGNIFICANCE):
        return True
    return abs(fit.rho) > 1.5 * fit.rho_se and against_cancelling - against_none < _CLEARLY_BETTER


def _wald(draws: Floats) -> tuple[float, int]:
    """How far from zero the columns are together, and how many of them vary."""
    varying = draws[:, draws.std(axis=0) > 0]
    scaled = varying / varying.std(axis=0)
    mean = scaled.mean(axis=0)
    correlation = (scaled - mean).T @ (scaled - mean) / len(scaled)
    return float(mean @ np.linalg.pinv(correlation, hermitian=True) @ mean), len(mean)
