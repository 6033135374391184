"""The posterior precision of the latent values under the sites, applied without being formed."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from ....base.arrays import Floats
from .sites import Sites
from .solve import Tick, conjugate_gradients


class Precision:
    """Q = diag(zz) - rho (diag(zu) W + W' diag(zu)) + rho^2 W' diag(uu) W, on blocks of columns."""

    def __init__(self, weights: sparse.csr_array, squared: sparse.csr_array, rho: float, sites: Sites) -> None:
        self.weights, self.transposed, self.rho = weights, weights.T, rho
        self.zz, self.zu, self.uu = (values.astype(np.float32)[:, None] for values in sites[:3])
        self.diagonal = self.zz + rho**2 * (squared.T @ self.uu)

    def forces(self, z_change: Floats, u_change: Floats) -> tuple[Floats, Floats]:
        """How the log sites' derivatives by z and by u answer these changes."""
        return self.zu * u_change - self.zz * z_change, self.zu * z_change - self.uu * u_change

    def gather(self, z_force: Floats, u_force: Floats) -> Floats:
        """The whole force on each z, which is also part of its neighbours' u."""
        return np.asarray(z_force + self.rho * (self.transposed @ u_force))

    def noise(self, z_probes: Floats, u_probes: Floats) -> tuple[Floats, Floats]:
        """Forces whose sum has covariance Q, and which therefore move z as the posterior would."""
        u_force = np.sqrt(self.uu) * u_probes
        slope = self.zu / self.uu
        return np.sqrt(np.maximum(self.zz - slope * self.zu, 0)) * z_probes - slope * u_force, u_force

    def solve(self, target: Floats, reduction: float, tick: Tick) -> Floats:
        """Q^-1 target, each column to the same relative accuracy. Overwrites `target`."""
        # Scaling Q to a unit diagonal preconditions it. Whole blocks multiply faster than broadcast columns.
        scale = 1 / np.sqrt(self.diagonal)
        scaled, own, coupling, squares = (
            np.repeat(values, target.shape[1], axis=1)
            for values in (scale, self.zz * scale, self.rho * self.zu, self.rho**2 * self.uu)
        )

        def multiply(block: Floats) -> Floats:
            scratch = scaled * block
            lagged = self.weights @ scratch
            scratch *= coupling
            product: Floats = self.transposed @ np.subtract(squares * lagged, scratch, out=scratch)
            product += np.multiply(own, block, out=scratch)
            product -= np.multiply(coupling, lagged, out=scratch)
            product *= scaled
            return product

        target *= scaled
        sizes = np.sqrt(np.einsum("ij,ij->j", target, target)) + np.float32(1e-12)
        target /= sizes
        solution = conjugate_gradients(multiply, target, reduction, tick)
        solution *= sizes
        solution *= scaled
        return solution
