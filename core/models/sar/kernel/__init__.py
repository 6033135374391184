"""The spatial autoregressive logit and probit, y* = rho W y* + X b + e. See docs/sar-method.md."""

from .conditional import sar_probability_given
from .effects import Effects, sar_effects
from .fit import FULL_UP_TO, SarFit, fit_sar
from .marginal import sar_probability

__all__ = ["FULL_UP_TO", "Effects", "SarFit", "fit_sar", "sar_effects", "sar_probability", "sar_probability_given"]
