"""The error's distribution under each link, as a mixture of normals with mean zero."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ....base.arrays import Floats
from ....base.errors import InputError


@dataclass(frozen=True)
class Link:
    shares: Floats
    variances: Floats
    tail: float  # a label further than this from its predictor pulls no harder

    @property
    def variance(self) -> float:
        return float(self.shares @ self.variances)


# A least-squares fit to the logistic's score on [-7, 0]; the distribution functions differ by under 3e-5.
# Further out the logistic's tail is exponential, so its pull is constant.
LOGIT = Link(np.array([0.129434, 0.447284, 0.356502, 0.06678]), np.array([1.014271, 2.12755, 4.421282, 9.42829]), 7.0)
PROBIT = Link(np.ones(1), np.ones(1), 30.0)


def link_named(name: str) -> Link:
    """The link called "logit" or "probit"."""
    if name not in ("logit", "probit"):
        raise InputError(f"There is no link called '{name}'. Choose 'logit' or 'probit'.")
    return LOGIT if name == "logit" else PROBIT
