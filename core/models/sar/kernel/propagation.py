"""The likelihood's gradient and curvature, by expectation propagation over the latent values."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ....base.arrays import Floats, Ints
from .links import Link
from .precision import Precision
from .sites import Cavities, Sites, cavities, matched_sites
from .solve import Tick, probes, row_products, side_by_side, spread, with_values

CHUNK = 8192  # rows whose temporaries fit the processor's cache
THREADS_FROM = 8000  # rows
REDUCTION = 0.1  # of the residual in each solve; starting from the last sweep's solution does the rest


@dataclass(frozen=True)
class Derivatives:
    """The log-likelihood's score and information for the coefficients and, last, rho."""

    score: Floats
    information: Floats
    noise: float  # the variance that the probes add to rho's score


class Propagation:
    """The parameters, the sites and every solution, carried from one sweep to the next."""

    def __init__(
        self, design: Floats, outcome: Floats, weights: sparse.csr_array, link: Link, probe_count: int, seed: int
    ) -> None:
        rows, columns = design.shape
        self.design, self.weights, self.link = design, weights, link
        self.squared = with_values(weights, weights.data**2)
        self.labelled = np.flatnonzero(~np.isnan(outcome))
        self.sign = 2 * outcome - 1
        rng = np.random.default_rng(seed)
        # Rows that are close in the order, and hence on the map, take different columns.
        self.u_probes = probes(np.arange(rows) % probe_count, probe_count, rng)
        self.z_probes = probes((np.arange(rows) + probe_count // 2) % probe_count, probe_count, rng)

        self.parameters = np.zeros(columns + 1)
        # An unlabelled feature keeps this first site, which is its error alone.
        self.sites = Sites(*np.full((3, rows), 1 / link.variance), *np.zeros((2, rows)))
        self.cavities = Cavities(*np.zeros((3, rows)))
        self.latent = np.zeros(rows)
        # The latent means' derivatives by each parameter, and posterior samples about those means.
        self.responses, self.lagged_responses = np.zeros((2, rows, columns + 1), dtype=np.float32)
        self.samples: Floats = np.zeros((rows, probe_count), dtype=np.float32)
        self.lagged_samples: Floats = np.zeros_like(self.samples)
        self.echoes: Floats = np.zeros_like(self.samples)
        self.reach: Floats = np.zeros(rows, dtype=np.float32)
        # Each latent value's variance in two parts: given all the others, and from the doubt about them.
        self.variances = np.zeros((2, rows))

    @property
    def rho(self) -> float:
        return float(self.parameters[-1])

    def move(self, step: Floats, tick: Tick) -> None:
        """Change the parameters, and the latent means and the cavities with them."""
        before = self.rho
        self.parameters = self.parameters + step
        # Until the next sweep measures them, the cavities are taken to grow as rho^2 / (1 - rho).
        growth = min((self.rho**2 + 1e-6) / (before**2 + 1e-6) * (1 - before) / (1 - self.rho), 3.0)
        precision, feedback, variance = (growth * values for values in self.cavities)
        self.cavities = Cavities(precision, np.minimum(feedback, np.maximum(self.cavities.feedback, 0.5)), variance)
        self.latent = self.latent + self.responses @ step.astype(np.float32)
        self._settle(tick)

    def sweep(self, share: float, tick: Tick) -> Derivatives:
        """Move every site this share of the way to its match, and differentiate the likelihood that they then give."""
        self._match_sites(share, tick)
        precision = self._settle(tick)
        widening = self._widening()
        (trace, noise), (score, information) = side_by_side(
            lambda check: self._sample(precision, check),
            lambda check: self._respond(precision, widening, check),
            tick,
            threads=len(self.latent) >= THREADS_FROM,
        )
        score[-1] += trace
        return Derivatives(score, information, noise)

    def absorb_labels(self, share: float, tick: Tick) -> None:
        """A sweep at fixed parameters, which needs no derivatives."""
        self._match_sites(share, tick)
        self._sample(self._settle(tick), tick)

    def by_area(self, area: Ints) -> tuple[Floats, Floats]:
        """Each area's part of the coefficients' score and information, with rho held."""
        z_change, u_change = self.responses[:, :-1], self.design + self.rho * self.lagged_responses[:, :-1]
        z_force, u_force = Precision(self.weights, self.squared, self.rho, self.sites).forces(z_change, u_change)
        z_slope, u_slope = self.sites.slopes(self.latent, self._predictor())
        members = [area == number for number in np.unique(area)]
        scores = [z_slope[rows] @ z_change[rows] + u_slope[rows] @ u_change[rows] for rows in members]
        bends = [z_change[rows].T @ z_force[rows] + u_change[rows].T @ u_force[rows] for rows in members]
        return np.array(scores), -np.array(bends)

    def _lag(self, values: Floats) -> Floats:
        return np.asarray(self.weights @ values.astype(np.float32, copy=False))

    def _predictor(self) -> Floats:
        return self.design @ self.parameters[:-1] + self.rho * self._lag(self.latent)

    def _match_sites(self, share: float, tick: Tick) -> None:
        predictor = self._predictor()
        for start in range(0, len(self.labelled), CHUNK):
            tick()
            rows = self.labelled[start : start + CHUNK]
            current = Sites(*(values[rows] for values in self.sites))
            matched = matched_sites(
                current,
                Cavities(*(values[rows] for values in self.cavities)),
                self.latent[rows],
                predictor[rows],
                self.sign[rows],
                self.link,
            )
            for values, old, new in zip(self.sites, current, matched):
                values[rows] = old + share * (new - old)

    def _settle(self, tick: Tick) -> Precision:
        """Bring the latent means to the peak of the sites' product, and return its curvature."""
        tick()
        precision = Precision(self.weights, self.squared, self.rho, self.sites)
        slopes = self.sites.slopes(self.latent, self._predictor())
        gradient = precision.gather(*(slope.astype(np.float32)[:, None] for slope in slopes))
        self.latent = self.latent + precision.solve(gradient, REDUCTION, tick)[:, 0]
        return precision

    def _unmet_noise(self, precision: Precision) -> Floats:
        z_force, u_force = precision.forces(self.samples, self.rho * self.lagged_samples)
        z_noise, u_noise = precision.noise(self.z_probes, self.u_probes)
        z_force += z_noise
        u_force += u_noise
        return precision.gather(z_force, u_force)

    def _sample(self, precision: Precision, tick: Tick) -> tuple[float, float]:
        """Update the cavities from posterior samples; return the covariance term of rho's score, and its variance."""
        rho = self.rho
        self.samples += precision.solve(self._unmet_noise(precision), REDUCTION, tick)
        self.lagged_samples = lagged = self._lag(self.samples)
        self.echoes = spread(self.weights, rho, lagged, REDUCTION, tick, self.echoes)
        z_force, u_force = precision.forces(self.samples, rho * lagged)
        tick()
        # The step to each value's mean given all the others. The variance about that mean needs no sampling.
        step = precision.gather(z_force, u_force) / precision.diagonal
        expected = self.samples + step
        self.variances = np.array([1 / precision.diagonal[:, 0], row_products(expected, expected)])
        self.cavities = cavities(
            self.sites,
            self.variances.sum(axis=0),
            rho * row_products(expected, lagged),
            rho**2 * row_products(lagged, lagged),
        )
        # The forces cancel on an unlabelled row, so it adds no noise, and no log-determinant is needed.
        terms = np.einsum("ij,ij->j", z_force + u_force, self.echoes, dtype=float)
        terms += np.einsum("ij,ij->j", (precision.zu - precision.zz) * step, lagged, dtype=float)
        return float(terms.sum()), float(len(terms) * terms.var(ddof=1))

    def _widening(self) -> float:
        """Roughly the derivative by rho of the log of a cavity's width, averaged over the informative labels."""
        zz, zu, uu = self.sites[:3]
        informative = np.maximum(uu - zu**2 / zz, 1e-12)
        precision, feedback, variance = (informative @ values / informative.sum() for values in self.cavities)
        narrowness = (1 - feedback) ** 2 / (1 + variance / self.link.variance) + max(precision, 0) * self.link.variance
        return float((1 / narrowness - 1) * self.rho / (self.rho**2 + 1e-6))

    def _respond(self, precision: Precision, widening: float, tick: Tick) -> tuple[Floats, Floats]:
        """Follow each parameter's effect on the latent means to the score and the information."""
        rho, predictor = self.rho, self._predictor()
        z_slope, u_slope = self.sites.slopes(self.latent, predictor)
        # A larger rho also widens each latent value, which a label cannot tell from a smaller predictor.
        shrinking = widening * (predictor - rho * self._lag(predictor))
        shifts = np.empty_like(self.responses)
        shifts[:, :-1], shifts[:, -1] = self.design, self._lag(self.latent) - shrinking

        unmet = precision.gather(*precision.forces(self.responses, shifts + rho * self.lagged_responses))
        self.responses += precision.solve(unmet, REDUCTION, tick)
        self.lagged_responses = self._lag(self.responses)
        u_changes = shifts + rho * self.lagged_responses
        z_force, u_force = precision.forces(self.responses, u_changes)
        tick()
        # Both forms are stationary in the responses, so an unfinished solve barely disturbs them.
        score = np.einsum("i,ij->j", u_slope, u_changes) + np.einsum("i,ij->j", z_slope, self.responses)
        score[-1] += u_slope @ shrinking
        information = -(self.responses.T @ z_force + u_changes.T @ u_force).astype(float)

        # Rho multiplies W z, so every parameter that moves z also moves rho's score.
        crossing = np.einsum("i,ij->j", u_slope, self.lagged_responses)
        self.reach = spread(self.weights, rho, shifts[:, -1].copy(), REDUCTION, tick, self.reach)
        information[-1, -1] += max(float(u_slope @ self._lag(self.reach) - crossing[-1]), 0.0)
        return score, _tilted(information, crossing[:-1])


def _tilted(information: Floats, crossing: Floats) -> Floats:
    """Take `crossing` from the entries that join rho to the coefficients, keeping the matrix positive semi-definite."""
    values, vectors = np.linalg.eigh(information)
    information = (vectors * np.maximum(values, 0)) @ vectors.T
    tilt = np.eye(len(information))
    tilt[:-1, -1] = -np.linalg.solve(information[:-1, :-1] + 0.01 * np.eye(len(crossing)), crossing)
    return np.asarray(tilt.T @ information @ tilt)
