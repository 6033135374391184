"""How good predicted numbers are."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...base.arrays import Floats
from .prediction import Estimates


@dataclass(frozen=True)
class Errors:
    """Predictions beside the true values, in the target's own units.

    >>> errors = Errors(np.array([1.0, 2, 6]), Estimates(*np.array([[1.0, 3, 4], [0, 2, 3], [2, 4, 5]])))
    >>> errors.mae, round(errors.rmse, 3), round(errors.r2, 3), round(errors.coverage, 3)
    (1.0, 1.291, 0.643, 0.667)
    """

    truth: Floats
    prediction: Estimates

    @cached_property
    def residuals(self) -> Floats:
        return self.truth - self.prediction.value

    @property
    def rmse(self) -> float:
        return float(np.sqrt(np.mean(np.square(self.residuals))))

    @property
    def mae(self) -> float:
        return float(np.mean(np.abs(self.residuals)))

    @property
    def r2(self) -> float:
        """The share of the variance that is explained: 0 for guessing the mean, and NaN if there is no variance."""
        return 1 - self.rmse**2 / float(self.truth.var()) if np.ptp(self.truth) else np.nan

    @property
    def coverage(self) -> float:
        """The share of the true values that lie in their intervals; NaN if there are none."""
        if not self.prediction.has_intervals:
            return np.nan
        return float(np.mean((self.prediction.low <= self.truth) & (self.truth <= self.prediction.high)))
