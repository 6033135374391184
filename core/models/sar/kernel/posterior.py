"""The posterior: rho on a grid, and given rho, normal coefficients."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ....base.arrays import Floats, Ints
from .search import RHO_LIMIT, Point

GRID = 401


class Posterior:
    """Interpolates between points of the profile, and goes on from the outermost as a normal in atanh(rho).

    From the mode alone, this is the normal approximation.
    """

    def __init__(self, points: Sequence[Point], mode: Point, whitening: Floats) -> None:
        nodes = np.arctanh([point.rho for point in points])
        ends, limit = (points[0], points[-1]), np.arctanh(RHO_LIMIT)
        margin = 5 if len(points) == 1 else 3
        low, high = nodes[0] - margin * ends[0].angle_se, nodes[-1] + margin * ends[1].angle_se
        angles = np.linspace(max(low, -limit), min(high, limit), GRID)
        self.grid = np.tanh(angles)

        slopes = np.interp(angles, nodes, [point.rho_score * (1 - point.rho**2) for point in points])
        slopes += np.maximum(nodes[0] - angles, 0) / ends[0].angle_se ** 2
        slopes -= np.maximum(angles - nodes[-1], 0) / ends[1].angle_se ** 2
        # The probes' noise is an error in rho too, so it widens the posterior.
        log_mass = (np.cumsum(slopes) - slopes / 2) * (angles[1] - angles[0]) / (1 + mode.noise / mode.rho_information)
        self.mass = np.exp(log_mass - log_mass.max())
        self.mass[[0, -1]] /= 2
        self.mass /= self.mass.sum()

        self._points, self._whitening = points, whitening
        self._nodes = np.tanh(nodes)
        self._roots = np.array(
            [whitening @ np.linalg.inv(np.linalg.cholesky(point.information[:-1, :-1])).T for point in points]
        )

    def density(self) -> Floats:
        """Of rho, on the grid."""
        cells = np.gradient(self.grid)
        cells[[0, -1]] /= 2
        return np.asarray(self.mass / cells)

    def quantiles(self, shares: Floats) -> Floats:
        """Of rho."""
        return np.asarray(np.interp(shares, np.cumsum(self.mass) - self.mass / 2, self.grid))

    def coefficients(self, rho: Floats) -> Floats:
        """The best coefficients for each rho, in the design's own units."""
        first, last = self._points[0], self._points[-1]
        known = np.array([point.parameters[:-1] for point in self._points])
        best = np.column_stack([np.interp(rho, self._nodes, column) for column in known.T])
        best += np.outer(np.minimum(rho - first.rho, 0), first.path[:-1])
        best += np.outer(np.maximum(rho - last.rho, 0), last.path[:-1])
        return np.asarray(best @ self._whitening.T)

    def deviations(self) -> Floats:
        """The standard deviations of the coefficients, then rho."""
        means = np.column_stack([self.coefficients(self.grid), self.grid])
        variances = self.mass @ (means - self.mass @ means) ** 2
        variances[:-1] += self.mass @ (self._roots**2).sum(axis=2)[self._nearest(self.grid)]
        return np.asarray(np.sqrt(variances))

    def draws(self, count: int, rng: np.random.Generator) -> Floats:
        """Rows of coefficients, then rho."""
        rho = self.quantiles(rng.permutation(np.arange(count) + 0.5) / count)
        drawn, nearest = self.coefficients(rho), self._nearest(rho)
        for number, root in enumerate(self._roots):
            rows = np.flatnonzero(nearest == number)
            drawn[rows] += rng.normal(size=(len(rows), len(root))) @ root.T
        return np.column_stack([drawn, rho])

    def _nearest(self, rho: Floats) -> Ints:
        return np.asarray(np.abs(rho[:, None] - self._nodes).argmin(axis=1))
