"""The search for the posterior's mode, and the walk along its profile in rho."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ....base.arrays import Floats
from ....base.progress import Progress, part
from .propagation import Derivatives, Propagation

RHO_LIMIT = 0.99
PRIOR_DEVIATION = 10.0  # of each whitened coefficient, in standard deviations of the error
MOST_SWEEPS = 80
BOLD_SWEEPS = 15  # enough unless the sites, all updated at once, swing to and fro; half steps then calm them
MOST_STRIDES = 8  # along the profile, on each side of the mode


@dataclass(frozen=True)
class Point:
    """The log posterior at some rho, with the coefficients at their best for it. Rho comes last throughout."""

    parameters: Floats
    information: Floats
    rho_score: float
    noise: float  # the variance that the probes add to that score
    converged: bool = False

    @property
    def rho(self) -> float:
        return float(self.parameters[-1])

    @property
    def at_limit(self) -> bool:
        return abs(self.rho) > RHO_LIMIT - 0.002

    @property
    def path(self) -> Floats:
        """How the best parameters change with rho."""
        return np.append(-np.linalg.solve(self.information[:-1, :-1], self.information[:-1, -1]), 1.0)

    @property
    def rho_information(self) -> float:
        return float(self.information[-1] @ self.path)

    @property
    def angle_se(self) -> float:
        """The standard error of atanh(rho), the scale on which the posterior is nearest to normal."""
        return float(1 / np.sqrt(self.rho_information) / (1 - self.rho**2))


def prior_precision(state: Propagation) -> float:
    """Of each whitened coefficient."""
    return 1 / (PRIOR_DEVIATION**2 * state.link.variance)


def _point(state: Propagation, found: Derivatives) -> Point:
    """Add the priors, and take a Newton step in the coefficients."""
    prior, rho = prior_precision(state), state.rho
    # A uniform prior on rho is 1 - rho^2 on the scale of atanh(rho), where the mode is sought.
    score = found.score - np.append(prior * state.parameters[:-1], 2 * rho / (1 - rho**2))
    information = found.information + np.diag([prior] * (len(score) - 1) + [2 / (1 - rho**2) ** 2])
    at_this_rho = np.linalg.solve(information[:-1, :-1], score[:-1])
    step = np.append(at_this_rho, 0.0)
    return Point(state.parameters + step, information, float(score[-1] - information[-1] @ step), found.noise)


def climb(state: Propagation, tolerance: float, progress: Progress, *, free_rho: bool = True) -> Point:
    """Sweep and step until the step is under `tolerance` standard errors and rho's score has stopped drifting."""
    damping, last_step, last_score = 1.0, np.zeros_like(state.parameters), np.inf
    for sweep in range(MOST_SWEEPS):
        tick = partial(progress, sweep / (sweep + 4))
        share = 1.0 if sweep < BOLD_SWEEPS else 0.5
        here = _point(state, state.sweep(share, tick))
        change = 0.0
        if free_rho and sweep > 0:
            wanted = here.rho_score / here.rho_information
            room = 0.5 * (1 - np.sign(wanted) * here.rho)
            change = float(np.clip(here.rho + np.clip(wanted, -room, room), -RHO_LIMIT, RHO_LIMIT)) - here.rho
        step = here.parameters + change * here.path - state.parameters
        length = step @ here.information @ step
        drift = (here.rho_score - last_score) ** 2 / here.rho_information
        # This step as a multiple of the last one, along it.
        ratio = step @ here.information @ last_step / (last_step @ here.information @ last_step + 1e-300)
        if max(length, drift / 4) < (share * tolerance) ** 2:
            # Steps that shrink steadily sum to a geometric series, which saves stopping short.
            rest = step if here.at_limit else step / (1 - np.clip(ratio, 0, 0.6))
            score = here.rho_score - change * here.rho_information
            return replace(here, parameters=state.parameters + rest, rho_score=score, converged=True)
        damping = damping / 2 if ratio < -0.7 else min(1.0, 1.25 * damping)
        last_step, last_score = step, here.rho_score
        state.move(damping * step, tick)
    return here


def profile(state: Propagation, mode: Point, tolerance: float, progress: Progress) -> list[Point]:
    """The mode and points on either side, in order of rho, out to where the posterior is spent or plainly normal."""
    if mode.at_limit or not mode.converged:
        return [mode]
    stride, limit = min(2 * mode.angle_se, 0.5), np.arctanh(RHO_LIMIT)
    strides = 1 if mode.angle_se < 0.05 else MOST_STRIDES
    points = [mode]
    for number, side in enumerate((1, -1)):
        last, fall = mode, 0.0
        for count in range(strides):
            angle = np.arctanh(last.rho)
            if fall > 4 or side * angle > limit - stride / 10:
                break
            rho = np.tanh(np.clip(angle + side * stride, -limit, limit))
            steps = part(progress, (number + 1 - 0.5**count) / 2, (number + 1 - 0.5 ** (count + 1)) / 2)
            state.move(last.parameters + (rho - last.rho) * last.path - state.parameters, partial(steps, 0.0))
            point = climb(state, tolerance, steps, free_rho=False)
            fall -= (last.rho_score + point.rho_score) / 2 * (point.rho - last.rho)
            points.append(last := point)
    return sorted(points, key=lambda point: point.rho)
