"""The search for the posterior's mode: a Newton step after each sweep of the sites."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..progress import Progress
from .propagation import Propagation

RHO_LIMIT = 0.99
PRIOR_DEVIATION = 10.0  # of each whitened coefficient, in standard deviations of the error
MOST_SWEEPS = 80


@dataclass(frozen=True)
class Point:
    """The log posterior near some parameters (whitened coefficients, then rho)."""

    parameters: Floats
    information: Floats
    rho_score: float  # with the coefficients at their best for this rho
    noise: float
    converged: bool

    @property
    def path(self) -> Floats:
        """How the best parameters change with rho."""
        return np.append(-np.linalg.solve(self.information[:-1, :-1], self.information[:-1, -1]), 1.0)

    @property
    def rho_information(self) -> float:
        return float(self.information[-1] @ self.path)


def climb(state: Propagation, tolerance: float, progress: Progress, *, free_rho: bool = True) -> Point:
    """Sweep and step until what is left to go is under `tolerance` standard errors."""
    prior = 1 / (PRIOR_DEVIATION**2 * state.link.variance)
    for sweep in range(MOST_SWEEPS):
        progress(1 - 0.8**sweep)
        found = state.sweep()
        rho = state.rho
        # A uniform prior on rho is 1 - rho^2 on the scale of atanh(rho), where the mode is sought.
        score = found.score - np.append(prior * state.parameters[:-1], 2 * rho / (1 - rho**2))
        information = found.information + np.diag([prior] * (len(score) - 1) + [2 / (1 - rho**2) ** 2])
        step = np.append(np.linalg.solve(information[:-1, :-1], score[:-1]), 0.0)
        here = Point(
            state.parameters + step, information, float(score[-1] - information[-1] @ step), found.noise, False
        )
        if free_rho and sweep > 0:
            wanted = here.rho_score / here.rho_information
            room = 0.5 * (1 - np.sign(wanted) * rho)
            step += here.path * (np.clip(rho + np.clip(wanted, -room, room), -RHO_LIMIT, RHO_LIMIT) - rho)
        distance = np.sqrt(step @ information @ step)
        if sweep > 1 and distance < tolerance:
            return Point(state.parameters + step, information, here.rho_score, found.noise, True)
        state.move(step)
    return here
