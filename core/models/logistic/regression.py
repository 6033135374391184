"""Logistic regression, with penalties, polynomial terms and a choice of solver."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Literal, Unpack, get_args

from numpy.typing import ArrayLike

from ...base.errors import InputError, listing
from ...base.progress import Progress, silent, steps
from ...cluster.model import ClusterModel
from ...data.categories import Labels
from ...data.locations import LocationsLike
from ...learn.classes.target import Classes
from ...learn.fit import Explanation
from ...learn.model import Model
from ...learn.options import Options, SharedOptions, with_shared_options
from ...learn.task import Task, prepare
from ...learn.training import Trained, train
from ..linear.design import Terms
from .continuing import continued_from
from .formula import LogisticFormula
from .logit import Solver
from .plain import plain_rival
from .report import logistic_explanation
from .strength import chosen_penalty
from .training import MULTICLASS, LogisticFit, Multiclass, Penalty, TrainingSet

PenaltyName = Literal["none", "l2", "l1", "elasticnet"]
SolverName = Literal["auto", "gradient_descent"]
PENALTIES: tuple[PenaltyName, ...] = get_args(PenaltyName)
SOLVERS: tuple[SolverName, ...] = get_args(SolverName)


@with_shared_options
def logistic_regression(
    values: ArrayLike,
    target: Labels,
    locations: LocationsLike | None = None,
    *,
    penalty: PenaltyName = "none",
    strength: float | None = None,
    l1_ratio: float = 0.5,
    degree: int = 1,
    multiclass: Multiclass = "softmax",
    intercept: bool = True,
    solver: SolverName = "auto",
    learning_rate: float = 0.5,
    max_iter: int = 1_000,
    tolerance: float = 1e-6,
    start_model: Model[Any] | ClusterModel | None = None,
    progress: Progress = silent,
    **options: Unpack[SharedOptions],
) -> Trained[LogisticFit]:
    """Minimise mean log-loss + strength x (r x sum |w| + (1 - r) / 2 x sum w^2), the constant unpenalised.

    Args:
        values: A row for each feature, and a column for each number.
        target: Each feature's class. A missing or blank one marks a feature to predict.
        locations: Used only for spatial blocks and the check of the residuals.
        penalty: "none", "l2" (r is 0), "l1" (r is 1) or "elasticnet".
        strength: By default it is chosen by cross-validation.
        l1_ratio: The elastic net's r.
        degree: 2 adds the squares and products of the numbers, and so on.
        multiclass: One "softmax" model for all the classes, or each against the rest ("ovr").
        intercept: Whether there is a constant.
        solver: "auto" is Newton's method.
        learning_rate: The size of a step of "gradient_descent".
        max_iter: The most iterations.
        tolerance: A fit has converged when no weight moves by more; for gradient descent, when no slope is steeper.
        start_model: A model from this function, whose training is continued.
    """
    if penalty not in PENALTIES or multiclass not in MULTICLASS or solver not in SOLVERS:
        raise InputError(
            f"The penalty must be one of {listing(PENALTIES)}; multiclass {listing(MULTICLASS)}; the solver "
            f"{listing(SOLVERS)}."
        )
    if degree < 1 or max_iter < 1 or learning_rate <= 0 or (strength or 0) < 0 or not 0 <= l1_ratio <= 1:
        raise InputError(
            "The degree, iterations, learning rate and strength must be positive, and the L1 ratio from 0 to 1."
        )
    task = prepare(values, target, locations, Options(**options))
    terms, softmax, start = Terms(task.fields, degree, intercept), multiclass == "softmax", None
    terms.check_size(len(task.predictors) + task.added_rows)
    if start_model is not None:
        task, start = continued_from(start_model, task, terms, softmax=softmax)
        terms = start.design.terms
    settings = Solver(
        l1_ratio={"l1": 1.0, "elasticnet": l1_ratio}.get(penalty, 0.0),
        max_iter=max_iter,
        tolerance=tolerance,
        learning_rate=learning_rate if solver == "gradient_descent" else None,
    )
    learner = Logistic(terms, settings, penalty, 0.0 if penalty == "none" else strength, softmax, start)
    is_plain = penalty == "none" and degree == 1 and intercept and solver == "auto"
    return train(learner, task, {} if is_plain else plain_rival(softmax=softmax), progress)


@dataclass(frozen=True)
class Logistic:
    """A `strength` of None is chosen anew in each fit."""

    terms: Terms
    solver: Solver
    penalty: PenaltyName
    strength: float | None
    softmax: bool
    start: LogisticFormula | None

    def fit(self, task: Task[Classes], progress: Progress) -> LogisticFit:
        choosing, fitting = steps(progress, 9 if self.strength is None else 0, 1)
        penalty = self._penalty(task, choosing)
        solver, start = replace(self.solver.suited_to(task), strength=penalty.strength), self.start
        if start and task.is_fold:
            # The saved model may have seen the held-out rows, so a fold starts afresh and gets its iterations on top.
            solver, start = replace(solver, max_iter=solver.max_iter + start.iterations), None
        rows = TrainingSet(task, start.design if start else self.terms, fitting, penalised=penalty.strength > 0)
        fit = rows.fit(solver, fitting, softmax=self.softmax, start=start.coefficients if start else None)
        iterations = fit.formula.iterations + (start.iterations if start else 0)
        return replace(fit, formula=replace(fit.formula, iterations=iterations), penalty=penalty)

    def explain(self, result: Trained[LogisticFit], progress: Progress) -> Explanation:
        return logistic_explanation(result)

    def _penalty(self, task: Task[Classes], progress: Progress) -> Penalty:
        if self.strength is not None:
            return Penalty(self.penalty, self.strength)
        ratio = self.solver.l1_ratio
        return chosen_penalty(self.penalty, task, self.terms, l1_ratio=ratio, softmax=self.softmax, progress=progress)
