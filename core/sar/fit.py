"""Fit the spatial autoregressive logit or probit."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ..arrays import Floats, as_columns
from ..errors import InputError
from ..progress import Progress, silent
from .inputs import checked_outcome, checked_weights
from .links import link_named
from .propagation import Propagation
from .search import RHO_LIMIT, climb

FULL_UP_TO = 100_000
DRAWS = 1000


@dataclass(frozen=True)
class SarFit:
    """The estimates of y* = rho W y* + X b + e. Intervals hold 95%."""

    rho: float
    rho_se: float
    rho_low: float
    rho_high: float
    coefficients: Floats
    std_errors: Floats
    draws: Floats  # from the posterior: the coefficients, then rho
    rho_grid: Floats
    rho_density: Floats
    method: str
    converged: bool
    warnings: tuple[str, ...]


def fit_sar(
    design: ArrayLike,
    outcome: ArrayLike,
    weights: sparse.csr_array,
    *,
    link: str = "logit",
    method: str = "auto",
    seed: int = 0,
    progress: Progress = silent,
) -> SarFit:
    """Fit y* = rho W y* + X b + e, where the outcome is 1 if y* > 0, else 0, and NaN if unknown."""
    errors = link_named(link)
    columns = as_columns(design)
    rows = len(columns)
    labels = checked_outcome(outcome, rows)
    matrix = checked_weights(weights, rows)
    if method == "auto":
        method = "full" if rows <= FULL_UP_TO else "fast"
    whitening = _whitening(columns)
    random = np.random.default_rng(seed)
    count = min(2 * rows, int(np.clip(100_000 // rows, 16, 128))) if method == "full" else 4
    state = Propagation(columns @ whitening, labels, matrix, errors, count, random, lambda: progress(0.0))
    mode = climb(state, 0.05 if method == "full" else 0.2, silent)
    rho = float(mode.parameters[-1])
    se = np.sqrt(1 / mode.rho_information + mode.noise / mode.rho_information**2)
    z = np.arctanh(rho) + se / (1 - rho**2) * np.linspace(-4, 4, 201)
    grid = np.clip(np.tanh(z), -RHO_LIMIT, RHO_LIMIT)
    density = np.exp(-0.5 * np.linspace(-4, 4, 201) ** 2) / (1 - grid**2) * (1 - rho**2) / se / np.sqrt(2 * np.pi)
    low, high = np.tanh(np.arctanh(rho) + se / (1 - rho**2) * np.array([-1.96, 1.96]))
    rhos = np.clip(np.tanh(np.arctanh(rho) + se / (1 - rho**2) * random.normal(size=DRAWS)), -RHO_LIMIT, RHO_LIMIT)
    conditional = np.linalg.inv(mode.information[:-1, :-1])
    drawn = mode.parameters[:-1] + np.outer(rhos - rho, mode.path[:-1])
    drawn += random.normal(size=drawn.shape) @ np.linalg.cholesky(conditional).T
    covariance = whitening @ (conditional + se**2 * np.outer(mode.path[:-1], mode.path[:-1])) @ whitening.T
    return SarFit(
        rho,
        float(se),
        float(low),
        float(high),
        whitening @ mode.parameters[:-1],
        np.sqrt(np.diag(covariance)),
        np.column_stack([drawn @ whitening.T, rhos]),
        grid,
        density,
        method,
        mode.converged,
        (),
    )


def _whitening(design: Floats) -> Floats:
    """The matrix that turns the design into uncorrelated columns of mean square 1."""
    sizes = np.abs(design).max(axis=0) + 1e-300
    triangle = np.linalg.qr(design / sizes, mode="r") / np.sqrt(len(design))
    if np.linalg.matrix_rank(triangle, tol=1e-12) < design.shape[1]:
        raise InputError("Some fields are constant or repeat what the others say. Leave those fields out.")
    return np.asarray(np.linalg.inv(triangle) / sizes[:, None])
