"""The spatial autoregressive logit and probit, y* = rho W y* + X b + e. See docs/sar-method.md."""

from .effects import Effects, sar_effects
from .fit import SarFit, fit_sar
from .marginal import sar_probability

__all__ = ["Effects", "SarFit", "fit_sar", "sar_effects", "sar_probability"]
