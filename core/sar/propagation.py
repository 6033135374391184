"""The likelihood's gradient and curvature, by expectation propagation over the latent values."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..arrays import Floats
from .links import Link
from .sites import Cavities, Sites, cavities, matched_sites
from .solve import Tick, conjugate_gradients, probes, row_products, spread

CHUNK = 8192  # rows whose temporaries fit the processor's cache
REDUCTION = 0.1  # of the residual in each solve; the sweeps' warm starts do the rest


@dataclass(frozen=True)
class Derivatives:
    """The log-likelihood's score and information for the coefficients and, last, rho."""

    score: Floats
    information: Floats
    noise: float  # the variance that the probes add to rho's score


class Precision:
    """The latent values' posterior precision under the sites, as root' root + diag(extra)."""

    def __init__(self, weights: sparse.csr_array, squared: sparse.csr_array, rho: float, sites: Sites) -> None:
        self.weights, self.transposed, self.rho = weights, weights.T, rho
        self.zz, self.zu, self.uu = (values.astype(np.float32)[:, None] for values in sites[:3])
        self.diagonal = self.zz + rho**2 * (squared.T @ self.uu)

    def times(self, block: Floats, lagged: Floats | None = None) -> Floats:
        """The product with a block of columns; `lagged` is W times the block, where already known."""
        lagged = self.weights @ block if lagged is None else lagged
        coupling = self.rho * self.zu
        inner = (self.rho**2 * self.uu) * lagged
        scratch = coupling * block
        inner -= scratch
        product: Floats = self.transposed @ inner
        product += np.multiply(self.zz, block, out=scratch)
        product -= np.multiply(coupling, lagged, out=scratch)
        return product

    def solve(self, target: Floats, tick: Tick) -> Floats:
        """Solve for each column to the same relative accuracy."""
        sizes = np.sqrt(np.einsum("ij,ij->j", target, target)) + np.float32(1e-12)
        return conjugate_gradients(self.times, self.diagonal, target / sizes, REDUCTION, tick) * sizes


class Propagation:
    """The sites and every warm start, carried from one sweep to the next."""

    def __init__(
        self,
        design: Floats,
        outcome: Floats,
        weights: sparse.csr_array,
        link: Link,
        probe_count: int,
        random: np.random.Generator,
        tick: Tick,
    ) -> None:
        rows, columns = design.shape
        self.design, self.weights, self.link, self.tick = design, weights, link, tick
        self.squared = sparse.csr_array((weights.data**2, weights.indices, weights.indptr), shape=weights.shape)
        self.labelled = np.flatnonzero(~np.isnan(outcome))
        self.sign = 2 * outcome - 1
        self.noise = probes(rows, probe_count, random), probes(rows, probe_count, random, probe_count // 2)
        # An unlabelled feature keeps this first site, which is its error alone.
        self.sites = Sites(*np.full((3, rows), 1 / link.variance), *np.zeros((2, rows)))
        self.cavities = Cavities(*np.zeros((3, rows)))
        self.parameters = np.zeros(columns + 1)
        self.latent = np.zeros(rows)
        self.responses = np.zeros((rows, columns + 1), dtype=np.float32)
        self.samples = np.zeros((rows, probe_count), dtype=np.float32)
        self.echoes = np.zeros_like(self.samples)

    @property
    def rho(self) -> float:
        return float(self.parameters[-1])

    def move(self, step: Floats) -> None:
        """Change the parameters, and the latent means with them."""
        self.parameters = self.parameters + step
        self.latent = self.latent + self.responses @ step.astype(np.float32)
        self._settle(self._precision())

    def sweep(self) -> Derivatives:
        """Update every site once, and differentiate the likelihood that the new sites give."""
        self._match_sites()
        precision = self._precision()
        self._settle(precision)
        trace, noise = self._sample(precision)
        score, information = self._respond(precision)
        score[-1] += trace
        return Derivatives(score, information, noise)

    def _precision(self) -> Precision:
        return Precision(self.weights, self.squared, self.rho, self.sites)

    def _predictors(self) -> tuple[Floats, Floats]:
        lagged = self.weights @ self.latent.astype(np.float32)
        return self.design @ self.parameters[:-1] + self.rho * lagged, lagged

    def _match_sites(self) -> None:
        predictor, _ = self._predictors()
        for start in range(0, len(self.labelled), CHUNK):
            self.tick()
            rows = self.labelled[start : start + CHUNK]
            matched = matched_sites(
                Sites(*(values[rows] for values in self.sites)),
                Cavities(*(values[rows] for values in self.cavities)),
                self.latent[rows],
                predictor[rows],
                self.sign[rows],
                self.link,
            )
            for values, new in zip(self.sites, matched):
                values[rows] = new

    def _settle(self, precision: Precision) -> None:
        z_slope, u_slope = self.sites.slopes(self.latent, self._predictors()[0])
        gradient = z_slope.astype(np.float32) + self.rho * (precision.transposed @ u_slope.astype(np.float32))
        self.latent = self.latent + precision.solve(gradient[:, None], self.tick)[:, 0]

    def _sample(self, precision: Precision) -> tuple[float, float]:
        """Update the cavities from posterior samples; return the covariance term of rho's score, and its variance."""
        zz, zu, uu, rho = precision.zz, precision.zu, precision.uu, self.rho
        u_noise = np.sqrt(uu) * self.noise[0]
        target = np.sqrt(np.maximum(zz - zu**2 / uu, 0)) * self.noise[1] + zu / uu * u_noise
        target -= rho * (precision.transposed @ u_noise)
        self.samples += precision.solve(target - precision.times(self.samples), self.tick)
        lagged = self.weights @ self.samples
        # Each value's mean given all the others: the variance about it is known, so it need not be sampled.
        expected = self.samples - precision.times(self.samples, lagged) / precision.diagonal
        self.tick()
        self.cavities = cavities(
            self.sites,
            1 / precision.diagonal[:, 0] + row_products(expected, expected),
            rho * row_products(expected, lagged),
            rho**2 * row_products(lagged, lagged),
        )
        # Written with the labels' own pull, the term needs no log-determinant and no noise comes from unlabelled rows.
        self.echoes = spread(self.weights, rho, lagged, 0.003, self.tick, self.echoes)
        pull = (zu - zz) * self.samples + rho * (zu - uu) * lagged
        terms = pull * self.echoes - (zu - zz) * (self.samples - expected) * lagged
        by_probe = terms.sum(axis=0, dtype=float)
        return float(by_probe.sum()), float(len(by_probe) * by_probe.var(ddof=1))

    def _respond(self, precision: Precision) -> tuple[Floats, Floats]:
        """Follow each parameter's effect on the latent means to the score and the information."""
        zz, zu, uu, rho = precision.zz, precision.zu, precision.uu, self.rho
        predictor, lagged = self._predictors()
        z_slope, u_slope = self.sites.slopes(self.latent, predictor)
        shifts = np.empty_like(self.responses)
        shifts[:, :-1], shifts[:, -1] = self.design, lagged

        def changes() -> tuple[Floats, Floats, Floats, Floats]:
            self.tick()
            lags = self.weights @ self.responses
            u_change = shifts + rho * lags
            return lags, u_change, zu * u_change - zz * self.responses, zu * self.responses - uu * u_change

        _, _, z_force, u_force = changes()
        self.responses += precision.solve(z_force + rho * (precision.transposed @ u_force), self.tick)
        lags, u_change, z_force, u_force = changes()
        # These forms are stationary in the responses, so an unfinished solve barely disturbs them.
        score = u_slope @ u_change + z_slope @ self.responses
        information = -(self.responses.T @ z_force + u_change.T @ u_force).astype(float)
        information[-1, -1] += max(float(u_slope @ lags[:, -1]), 0.0)
        return score, (information + information.T) / 2
