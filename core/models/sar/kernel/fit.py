"""Fit the spatial autoregressive logit or probit."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ....base.arrays import Floats, Ints, as_columns
from ....base.errors import InputError, counted
from ....base.progress import Progress, part, silent, slices
from ....learn.checking.areas import jackknife_covariance
from .inputs import checked_outcome, checked_weights
from .links import link_named
from .posterior import Posterior
from .propagation import Propagation
from .search import RHO_LIMIT, Point, climb, prior_precision, profile

FULL_UP_TO = 100_000
DRAWS = 1000
FEW = 10
SEPARATION = 0.02  # the prior's share of what is known about some mix of the coefficients


@dataclass(frozen=True)
class SarFit:
    """The estimates of y* = rho W y* + X b + e. Intervals hold 95%."""

    rho: float
    rho_se: float
    rho_low: float
    rho_high: float
    coefficients: Floats
    std_errors: Floats
    area_excess: Floats  # the coefficients' covariance by a jackknife over areas, less what the model expects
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
    area: Ints | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> SarFit:
    """Fit y* = rho W y* + X b + e, where the outcome is 1 if y* > 0, else 0, and NaN where it is unknown.

    The weights are row-standardised. The estimates are a little more precise if neighbours are near in the rows' order.
    `area` has each feature's part of the map.
    """
    errors = link_named(link)
    if method not in ("auto", "full", "fast"):
        raise InputError(f"There is no method called '{method}'. Choose 'auto', 'full' or 'fast'.")
    progress(0.0)
    columns = as_columns(design)
    rows = len(columns)
    labels = checked_outcome(outcome, rows)
    progress(0.0)
    matrix = checked_weights(weights, rows)
    if not matrix.data.any():
        raise InputError("No feature has a neighbour. Choose a longer distance or another kind of neighbourhood.")
    whitening = _whitening(columns, part(progress, 0.0, 0.02))

    full = method == "full" or (method == "auto" and rows <= FULL_UP_TO)
    probe_count = min(2 * rows, int(np.clip(64_000 // rows, 16, 128) if full else np.clip(24_000 // rows, 8, 32)))
    whitened = columns @ whitening
    progress(0.02)
    state = Propagation(whitened, labels, matrix, errors, probe_count, seed)
    mode = climb(state, 0.1 if full else 0.3, part(progress, 0.02, 0.5 if full else 1.0))
    excess = np.zeros_like(whitening) if area is None else whitening @ _area_excess(state, area) @ whitening.T
    points = profile(state, mode, 0.05, part(progress, 0.5, 1.0)) if full else [mode]

    posterior = Posterior(points, mode, whitening)
    low, rho, high = posterior.quantiles(np.array([0.025, 0.5, 0.975]))
    deviations = posterior.deviations()
    converged = all(point.converged for point in points)
    leans_on_prior = prior_precision(state) > SEPARATION * np.linalg.eigvalsh(mode.information[:-1, :-1])[0]
    separated = leans_on_prior or _has_pure_category(columns, labels)
    progress(1.0)
    return SarFit(
        rho=float(rho),
        rho_se=float(deviations[-1]),
        rho_low=float(low),
        rho_high=float(high),
        coefficients=posterior.coefficients(np.array([rho]))[0],
        std_errors=deviations[:-1],
        area_excess=excess,
        draws=posterior.draws(DRAWS, np.random.default_rng([seed, 1])),
        rho_grid=posterior.grid,
        rho_density=posterior.density(),
        method="full" if full else "fast",
        converged=converged,
        warnings=tuple(_warnings(mode, labels, converged=converged, separated=separated)),
    )


def _area_excess(state: Propagation, area: Ints) -> Floats:
    scores, informations = state.by_area(area)
    prior = prior_precision(state) * np.eye(scores.shape[1])
    return jackknife_covariance(scores, informations + prior / len(scores)) - np.linalg.inv(informations.sum(0) + prior)


def _whitening(design: Floats, progress: Progress) -> Floats:
    """The matrix that turns the design into uncorrelated columns of mean square 1."""
    if not design.shape[1]:
        raise InputError("The design has no columns. Give it at least a constant.")
    sizes = np.abs(design).max(axis=0) + 1e-300
    parts = [np.linalg.qr(design[run] / sizes, mode="r") for run in slices(len(design), 10_000, progress)]
    triangle = np.linalg.qr(np.vstack(parts), mode="r") / np.sqrt(len(design))
    if np.linalg.matrix_rank(triangle, tol=1e-13) < design.shape[1]:
        raise InputError("Some fields are constant or repeat what the others say. Leave those fields out.")
    return np.asarray(np.linalg.inv(triangle) / sizes[:, None])


def _has_pure_category(design: Floats, labels: Floats) -> bool:
    """Whether some two-valued column has a value at which one of the classes never occurs."""
    for column in design.T:
        # The first rows rule out most columns cheaply.
        if len(np.unique(column[:100])) <= 2:
            low, high = column == column.min(), column == column.max()
            if (low ^ high).all() and not all((labels[side] == y).any() for side in (low, high) for y in (0, 1)):
                return True
    return False


def _warnings(mode: Point, labels: Floats, *, converged: bool, separated: bool) -> Iterator[str]:
    if not converged:
        yield (
            "The fit did not settle, so its estimates and intervals are rough. "
            "Try fewer fields or another neighbourhood."
        )
    if mode.at_limit:
        yield (
            f"The spatial dependence (rho) reached its limit of {np.sign(mode.rho) * RHO_LIMIT}, so its interval means "
            "little. Location almost decides the class: a field that describes those areas may be missing."
        )
    if separated:
        yield (
            "Some field or category separates the classes almost perfectly, or has hardly any labelled features. "
            "Its coefficient was kept finite, but its size and standard error mean little."
        )
    rarer = int(min((labels == 0).sum(), (labels == 1).sum()))
    if rarer < FEW:
        yield f"The rarer class has only {counted(rarer, 'labelled feature')}, so the estimates are rough."
