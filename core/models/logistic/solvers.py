"""Minimising log-loss plus l1 |w| + l2 w^2 / 2, where each term has its own l1 and l2."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...base.arrays import Floats
from ...base.errors import InputError
from .loss import LogLoss

_NO_GAIN = 1e-13
_SAMPLE_ROWS = 20_000


@dataclass(frozen=True)
class Solution:
    """`losses` is the mean log-loss at the start and after each iteration.

    `runaway` is the direction in which the coefficients grow without end, where the classes are separated.
    """

    coefficients: Floats
    losses: list[float]
    converged: bool
    hessian: Floats | None = None
    runaway: Floats | None = None


def newton(loss: LogLoss, start: Floats, l1: Floats, l2: Floats, max_iter: int, tolerance: float) -> Solution:
    """Newton's method with step halving, until no coefficient moves by more than `tolerance`."""
    rows = len(start)

    def objective(coefficients: Floats, mean_loss: float) -> float:
        return mean_loss + float((l1 * np.abs(coefficients) + l2 * coefficients**2 / 2).sum())

    # Adding one number to a term in every softmax row changes nothing; this holds free terms to a sum of zero.
    anchor = np.kron(np.ones((rows, rows)), np.diag((l1 + l2 == 0) * (rows > 1) / rows))
    coefficients, here = start, loss.at(start)
    losses = [here.loss]
    for _ in range(max_iter):
        slope = (here.gradient + l2 * coefficients).ravel()
        curve = here.hessian + anchor + np.diag(np.tile(l2, rows) + (1e-10 if l1.any() else 1e-15))
        if l1.any():
            step = _lasso(curve, slope - curve @ coefficients.ravel(), np.tile(l1, rows), coefficients.ravel())
            step = step.reshape(start.shape) - coefficients
        else:
            step = -np.linalg.solve(curve, slope).reshape(start.shape)
        gain = -float(slope @ step.ravel() + (l1 * (np.abs(coefficients + step) - np.abs(coefficients))).sum())
        if np.abs(step).max() <= tolerance:
            return Solution(coefficients + step, losses, True, curve)
        if gain <= _NO_GAIN:
            # A step that gains nothing and yet moves the scores is a walk to infinity.
            runs_away = np.abs(loss.design @ step.T).max() > 0.1 and not (l1 + l2)[1:].all()
            return Solution(coefficients, losses, not runs_away, curve, step if runs_away else None)
        for length in 0.5 ** np.arange(50):
            trial = loss.at(coefficients + length * step)
            if objective(coefficients + length * step, trial.loss) <= objective(coefficients, here.loss) + 1e-15:
                break
        coefficients, here = coefficients + length * step, trial
        losses.append(here.loss)
    return Solution(coefficients, losses, False)


def head_start(loss: LogLoss, start: Floats, l1: Floats, l2: Floats) -> Floats:
    """A fit to a sample of many rows, from which two or three full iterations are enough."""
    step = len(loss.labels) // _SAMPLE_ROWS
    return start if step < 3 else newton(loss.every(step), start, l1, l2 + 0.1 / _SAMPLE_ROWS, 20, 1e-2).coefficients


def gradient_descent(
    loss: LogLoss, start: Floats, l1: Floats, l2: Floats, max_iter: int, tolerance: float, rate: float
) -> Solution:
    """Full-batch descent at a fixed rate, until no slope is steeper than `tolerance`."""
    coefficients, here = start, loss.at(start, curvature=False)
    losses, converged = [here.loss], False
    while len(losses) <= max_iter and not converged:
        moved = coefficients - rate * (here.gradient + l2 * coefficients)
        moved = np.sign(moved) * np.maximum(np.abs(moved) - rate * l1, 0)
        converged = bool(np.abs(moved - coefficients).max() <= rate * tolerance)
        coefficients, here = moved, loss.at(moved, curvature=False)
        losses.append(here.loss)
        if not here.loss < 1e12:
            break
    if not converged and not losses[-1] <= max(losses[0], np.log(max(len(start), 2))) + 1e-12:
        raise InputError(
            f"Gradient descent did not converge: at a learning rate of {rate:g} the loss grows. Lower the learning "
            "rate, scale the fields, or use the automatic solver."
        )
    return Solution(coefficients, losses, converged)


def _lasso(curve: Floats, linear: Floats, l1: Floats, start: Floats) -> Floats:
    """Minimise x'Ax/2 + b'x + l1 |x|: a coordinate sweep picks the terms and signs, and a solve finishes them."""
    x = start.copy()
    for _ in range(100):
        slope = curve @ x + linear
        if (np.abs(slope + l1 * np.sign(x)) <= np.where(x == 0, l1, 0) + 1e-11).all():
            break
        for at in range(len(x)):
            pull = curve[at, at] * x[at] - slope[at]
            value = np.sign(pull) * max(abs(pull) - l1[at], 0) / curve[at, at]
            if value != x[at]:
                slope += curve[at] * (value - x[at])
                x[at] = value
        for _ in range(20):
            active = np.flatnonzero((x != 0) | (l1 == 0))
            now = x[active]
            goal = np.linalg.solve(curve[np.ix_(active, active)], -linear[active] - l1[active] * np.sign(now))
            flips = np.flatnonzero((goal * now < 0) & (l1[active] > 0))
            if not len(flips):
                x[active] = goal
                break
            to_zero = now[flips] / (now[flips] - goal[flips])
            x[active] = now + to_zero.min() * (goal - now)
            x[active[flips[to_zero.argmin()]]] = 0
    return x
