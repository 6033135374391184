"""The probability of the class from the fields alone."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse, special

from ....base.arrays import Floats, as_columns
from ....base.progress import Progress, silent
from .inputs import checked_coefficients, checked_weights
from .links import Link, link_named
from .solve import Tick, probes, row_products, spread, with_values

ROUNDS = 3


class Multipliers(NamedTuple):
    """What S = (I - rho W)^-1 does to the errors, for each feature."""

    echo: Floats  # (S W)_ii, so that S_ii = 1 + rho echo
    borrowed: Floats  # the sum of S_ij^2 over the other features


def latent_mean(weights: sparse.csr_array, rho: float, predictor: Floats, tick: Tick) -> Floats:
    """S times the predictor, in double precision."""
    tick()
    return spread(with_values(weights, weights.data.astype(float)), rho, predictor, 1e-7, tick)


def _separated_probes(weights: sparse.csr_array, count: int, tick: Tick) -> Floats:
    """Probes in which closely linked features seldom share a column, since each would spoil the other's estimate."""
    rng, row = np.random.default_rng(0), np.arange(weights.shape[0])
    column = row % count
    # With fewer than two columns a neighbour there is no free one to move to, and the rows' own order does better.
    movable = 2 * np.diff(weights.indptr) <= count
    if not movable.any():
        return probes(column, count, rng)
    own = 1 + np.bincount(weights.indices, weights.data**2, len(row))
    for _ in range(ROUNDS):
        tick()
        crowding = np.eye(count, dtype=np.float32)[column]
        crowding += weights @ crowding
        tick()
        crowding += weights.T @ crowding
        crowding[row, column] -= own
        # Only some move at a time, and ties fall at random, or both of a pair would move to the same column.
        movers = np.flatnonzero(movable & (crowding[row, column] > 1e-4) & (rng.random(len(row)) < 0.6))
        column[movers] = (crowding[movers] + 1e-4 * rng.random((len(movers), count), np.float32)).argmin(axis=1)
    return probes(column, count, rng)


def multipliers(weights: sparse.csr_array, rho: float, tick: Tick) -> Multipliers:
    """Estimate the multipliers from fixed probes: exactly on a small layer."""
    rows = weights.shape[0]
    noise = _separated_probes(weights, min(rows, int(np.clip(1_600_000 // rows, 16, 128))), tick)
    tick()
    received = rho * spread(weights, rho, weights @ noise, 0.01, tick)
    tick()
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
    progress(0.0)
    matrix = checked_weights(weights, rows)
    predictor = columns @ checked_coefficients(coefficients, rho, columns.shape[1])
    probability = np.zeros(rows)
    if not rows:
        return probability
    mean = latent_mean(matrix, rho, predictor, partial(progress, 0.0))
    widths = deviations(multipliers(matrix, rho, partial(progress, 0.3)), rho, errors)
    for share, width in zip(errors.shares, widths):
        progress(0.9)
        probability += share * special.ndtr(mean / width)
    progress(1.0)
    return np.minimum(probability, 1.0)
