"""The probability of the class from the fields alone."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse, special

from ..arrays import Floats, as_columns
from ..progress import Progress, silent
from .inputs import checked_coefficients, checked_weights
from .links import Link, link_named
from .solve import Tick, probes, row_products, spread


class Multipliers(NamedTuple):
    """What S = (I - rho W)^-1 does to the errors, for each feature."""

    echo: Floats  # (S W)_ii, so that S_ii = 1 + rho echo
    borrowed: Floats  # the sum of S_ij^2 over the other features


def multipliers(weights: sparse.csr_array, rho: float, tick: Tick) -> Multipliers:
    """Estimate the multipliers from fixed probes: exactly on a small layer."""
    rows = weights.shape[0]
    noise = probes(rows, min(rows, int(np.clip(2_000_000 // rows, 16, 256))), np.random.default_rng(0))
    received = rho * spread(weights, rho, weights @ noise, 0.01, tick)
    echo = row_products(received, weights.T @ noise)
    tick()
    return Multipliers(echo, np.maximum(row_products(received, received) - (rho * echo) ** 2, 0))


def deviations(multiplier: Multipliers, rho: float | Floats, link: Link) -> list[Floats]:
    """The latent value's standard deviation in each of the link's components.

    A feature's own error keeps its distribution. What it borrows is a sum of many errors, and taken as normal.
    """
    own = (1 + rho * multiplier.echo) ** 2
    return [np.sqrt(own * variance + multiplier.borrowed * link.variance) for variance in link.variances]


def sar_probability(
    design: ArrayLike,
    weights: sparse.csr_array,
    *,
    rho: float,
    coefficients: ArrayLike,
    link: str,
    progress: Progress = silent,
) -> Floats:
    """P(y = 1) for each feature, given every feature's fields and nobody's label."""
    errors = link_named(link)
    columns = as_columns(design)
    rows = len(columns)
    matrix = checked_weights(weights, rows)
    predictor = columns @ checked_coefficients(coefficients, rho, columns.shape[1])
    probability = np.zeros(rows)
    if not rows:
        return probability
    mean = spread(matrix.astype(float), rho, predictor, 1e-7, partial(progress, 0.0))
    widths = deviations(multipliers(matrix, rho, partial(progress, 0.3)), rho, errors)
    for share, width in zip(errors.shares, widths):
        progress(0.9)
        probability += share * special.ndtr(mean / width)
    progress(1.0)
    return np.minimum(probability, 1.0)
