"""One logistic fit, binary or softmax, that stays finite when the classes are separated."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...base.arrays import Flags, Floats, Ints
from ...base.errors import InputError, listing
from ...base.progress import Progress
from ...learn.classes.target import Classes
from ...learn.task import Task
from ..linear.columns import Columns
from ..linear.design import Terms
from ..linear.fit import Estimate, null_llf
from .loss import LogLoss
from .solvers import Solution, gradient_descent, head_start, newton

PRIOR_SD = 2.5


@dataclass(frozen=True)
class Solver:
    """What to minimise and when to stop. With a `learning_rate`, by gradient descent."""

    strength: float = 0.0
    l1_ratio: float = 0.0
    max_iter: int = 1_000
    tolerance: float = 1e-6
    learning_rate: float | None = None

    def suited_to(self, task: Task[Classes]) -> Solver:
        """Newton's last step is applied, which squares the error; held-out scores need no more than that."""
        return replace(self, tolerance=max(self.tolerance, 1e-2)) if task.is_fold and not self.learning_rate else self


def fit_logit(
    columns: Columns,
    terms: Terms,
    labels: Ints,
    solver: Solver,
    *,
    subject: str,
    real: int,
    start: Floats,
    progress: Progress,
) -> Estimate:
    """`start` has a row for each row of coefficients wanted. `subject` names the classes in messages.

    The first `real` rows are the features, and any others come from oversampling.
    """
    is_term = (columns.kept > 0) | (not terms.intercept)
    l1 = solver.strength * solver.l1_ratio * is_term / columns.spread
    l2 = solver.strength * (1 - solver.l1_ratio) * is_term / columns.spread**2
    loss = LogLoss(columns.matrix, labels, lambda _: progress(0))
    held, warnings = np.zeros(len(is_term), dtype=bool), []
    if solver.learning_rate:
        solution = _descend(loss, columns, terms, solver, start)
    else:
        first = columns.forward(start) if start.any() else head_start(loss, start[:, columns.kept], l1, l2)
        solution = newton(loss, first, l1, l2, solver.max_iter, solver.tolerance)
        # A category's effect is judged from 0 to 1, a number's over one standard deviation.
        unit = np.where(terms.is_indicator[columns.kept], columns.spread, 1)
        culprits = _separating(solution, loss, unit, is_term, real) if not solver.strength else held
        if culprits.any():
            names = listing((terms.names[at] for at in columns.kept[culprits]), 4)
            warnings.append(
                f"There is perfect or near separation of {subject} by {names}, so the true estimates would be "
                "infinite. They are kept finite by a light penalty, and have no p-values. Leave out any field that "
                "restates the target."
            )
            for held in (culprits, is_term):
                prior = held / (len(labels) * (PRIOR_SD * unit) ** 2)
                solution = newton(loss, np.zeros_like(first), l1, prior, solver.max_iter, solver.tolerance)
                if solution.runaway is None:
                    break
    if not np.isfinite(solution.coefficients).all():
        raise InputError(
            "The fit broke down on extreme values. Check the fields for placeholder numbers, or scale them."
        )

    std_errors = np.full(start.shape, np.nan)
    if solution.converged and solution.hessian is not None and not solver.strength:
        std_errors[:, columns.kept] = _std_errors(solution.hessian, columns, len(start), len(labels))[:, columns.kept]
        std_errors[:, columns.kept[held | held[is_term].all() & held.any()]] = np.nan
    if not solution.converged:
        warnings.append(
            f"The fit for {subject} did not converge in {len(solution.losses) - 1:,} iterations, so its estimates are "
            "not final. Raise the iteration limit, or use a penalty."
        )
    return Estimate(
        coefficients=solution.coefficients @ columns.back.T,
        std_errors=std_errors,
        n=len(labels),
        free_terms=len(columns.kept) * max(len(start) - 1, 1),
        llf=-solution.losses[-1] * len(labels),
        null_llf=null_llf(labels),
        converged=solution.converged,
        losses=tuple(solution.losses),
        warnings=tuple(warnings),
    )


def _descend(loss: LogLoss, columns: Columns, terms: Terms, solver: Solver, start: Floats) -> Solution:
    """Descend on the design as the user scaled it, so that the learning rate means what it says."""
    back = columns.back[columns.kept]
    loss = replace(loss, design=np.asfortranarray(columns.matrix @ np.linalg.inv(back)))
    penalty = solver.strength * ((columns.kept > 0) | (not terms.intercept))
    found = gradient_descent(
        loss,
        start[:, columns.kept],
        penalty * solver.l1_ratio,
        penalty * (1 - solver.l1_ratio),
        solver.max_iter,
        solver.tolerance,
        solver.learning_rate or 0,
    )
    return replace(found, coefficients=np.linalg.solve(back, found.coefficients.T).T)


def _separating(solution: Solution, loss: LogLoss, unit: Floats, is_term: Flags, real: int) -> Flags:
    """The terms that separate the classes; none if the fit is sound."""
    direction = solution.runaway
    if direction is None:
        # Near separation: the estimates rest on a handful of doubtful rows, and are certain of all the others.
        scores = loss.design[:: 1 + len(loss.labels) // 5_000] @ solution.coefficients.T
        margin = np.abs(scores[:, 0]) if scores.shape[1] == 1 else np.diff(np.sort(scores)[:, -2:])[:, 0]
        few_in_doubt = solution.losses[-1] * len(loss.labels) < 3 * len(unit) or np.bincount(
            loss.labels[:real]
        ).min() < 2 * len(unit)
        if np.median(margin) < (10 if few_in_doubt else 60):
            return np.zeros_like(is_term)
        direction = solution.coefficients
    pull = np.abs(direction).max(axis=0) / unit * is_term
    return np.asarray(pull > 0.2 * pull.max())


def _std_errors(hessian: Floats, columns: Columns, rows: int, count: int) -> Floats:
    covariance = np.linalg.inv(hessian)
    size = len(columns.kept)
    blocks = [covariance[at * size : (at + 1) * size, at * size : (at + 1) * size] for at in range(rows)]
    # Take out the variance that holding the softmax rows to a sum of zero put in.
    anchored = np.eye(size) / rows * (rows > 1)
    variances = [np.einsum("ij,ij->i", columns.back @ (block - anchored), columns.back) for block in blocks]
    return np.asarray(np.sqrt(np.abs(variances) / count))
