"""Logistic regression, with penalties, polynomial terms and a choice of solver."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...base.arrays import Flags, Floats
from ...base.errors import InputError, listing
from ...base.progress import Progress, part, silent
from ...cluster.model import ClusterModel
from ...data.categories import Categories, label_key
from ...data.locations import Locations
from ...learn.classes.scores import Scores
from ...learn.folds import assign_folds, scheme_for
from ...learn.model import Classifier
from ...learn.predictors import Predictors
from ...learn.task import Options, Task, prepare
from ...learn.validation import splits
from ...learn.workflow import Classification, classify
from .logit import Solver
from .training import Fitted, TrainingSet, unpenalised

PENALTIES = ("none", "l2", "l1", "elasticnet")
MULTICLASS = ("softmax", "ovr")
SOLVERS = ("auto", "gradient_descent")
_STRENGTHS = np.logspace(0, -6, 13)
_INNER_FOLDS = 5


@dataclass(frozen=True)
class Penalty:
    """The penalty used, and the held-out log-loss of each strength tried if it was chosen."""

    name: str
    strength: float
    tried: Floats | None = None
    losses: Floats | None = None


def logistic_regression(
    values: ArrayLike,
    target: Any,
    locations: Locations | ArrayLike | None = None,
    *,
    penalty: str = "none",
    strength: float | None = None,
    l1_ratio: float = 0.5,
    degree: int = 1,
    multiclass: str = "softmax",
    intercept: bool = True,
    solver: str = "auto",
    learning_rate: float = 0.5,
    max_iter: int = 1_000,
    tolerance: float = 1e-6,
    start_model: Classifier | ClusterModel | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Classification:
    """Minimise mean log-loss + strength x (r x sum |w| + (1 - r) / 2 x sum w^2), the constant unpenalised.

    A `strength` of None is chosen by cross-validation. `locations` serve only for spatial blocks and the residual
    check. `options` are those of `Options`.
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
    settings, softmax = Options(**options), multiclass == "softmax"
    task = prepare(values, target, locations, settings, part(progress, 0, 0.05), degree=degree, intercept=intercept)
    if isinstance(start_model, ClusterModel) or (start_model and start_model.kind != "logistic"):
        raise InputError("Training can continue only from a Logistic Regression model. Choose one, or start afresh.")
    if start_model is not None:
        task = _continuing(task, start_model, softmax)
    base = Solver(
        l1_ratio={"l1": 1.0, "elasticnet": l1_ratio}.get(penalty, 0.0),
        max_iter=max_iter,
        tolerance=tolerance,
        learning_rate=learning_rate if solver == "gradient_descent" else None,
    )

    def fit(task: Task, rows: Flags, progress: Progress, solver: Solver, start: Classifier | None) -> Fitted:
        used = Penalty(penalty, 0.0 if penalty == "none" else strength or 0.0)
        if penalty != "none" and strength is None:
            used = _choose_strength(task, rows, used, solver.l1_ratio, softmax, part(progress, 0, 0.9))
            progress = part(progress, 0.9, 1)
        training = TrainingSet(
            task, rows, progress, penalised=used.strength > 0, design=start.design if start else None
        )
        first = None if start is None else start.coefficients
        fitted = training.fit(
            "logistic", replace(solver, strength=used.strength), progress, softmax=softmax, start=first
        )
        iterations = fitted.model.iterations + (start.iterations if start else 0)
        return replace(fitted, model=replace(fitted.model, iterations=iterations), details=used)

    # The saved model may have seen the held-out rows, so folds start afresh and get its iterations on top.
    in_folds = replace(base, max_iter=max_iter + (start_model.iterations if start_model else 0))
    if solver == "auto":
        in_folds = replace(in_folds, tolerance=max(tolerance, 1e-2))
    is_plain = penalty == "none" and degree == 1 and intercept and solver == "auto"
    return classify(
        task,
        lambda task, rows, progress: fit(task, rows, progress, base, start_model),
        None if is_plain else unpenalised("logistic", softmax=softmax),
        part(progress, 0.05, 1),
        fold_learner=lambda task, rows, progress: fit(task, rows, progress, in_folds, None),
    )


def _choose_strength(
    task: Task, rows: Flags, penalty: Penalty, l1_ratio: float, softmax: bool, progress: Progress
) -> Penalty:
    """The strength with the least log-loss on folds within these rows."""
    fold = assign_folds(task, rows, "blocks" if scheme_for(task) == "blocks" else "random", _INNER_FOLDS)
    losses = np.zeros(len(_STRENGTHS))
    for number, (train, test) in enumerate(splits(fold, rows)):
        step = part(progress, number / _INNER_FOLDS, number / _INNER_FOLDS)
        learned = np.bincount(task.labels[train], minlength=len(task.target.labels)) > 0
        test &= learned[task.labels]
        if learned.sum() < 2 or not test.any():
            continue
        training, held_out, start = TrainingSet(task, train, step, penalised=True), task.predictors[test], None
        for at, strength in enumerate(_STRENGTHS):
            model = training.fit(
                "logistic", Solver(strength, l1_ratio, 50, 1e-2), step, softmax=softmax, start=start
            ).model
            losses[at] += Scores(task.labels[test], model.predict(held_out)).log_loss * test.sum() / rows.sum()
            start = model.coefficients
    best = losses.argmin() if losses.any() else len(losses) // 3
    return replace(penalty, strength=float(_STRENGTHS[best]), tried=_STRENGTHS, losses=losses)


def _continuing(task: Task, model: Classifier, softmax: bool) -> Task:
    """The task in the saved model's terms, which must be the same but for how common each category now is."""
    now, then = task.terms, model.design.terms
    agreements = {
        "fields": set(now.fields.numbers) == set(then.fields.numbers),
        "category fields": {field.name for field in now.fields.categories}
        == {field.name for field in then.fields.categories},
        "classes": list(map(label_key, task.target.labels)) == list(map(label_key, model.classes)),
        "positive class": len(model.classes) > 2
        or task.options.positive_class is None
        or task.positive == model.modelled[0],
        "scaling": task.options.scale == (model.design.scaling.spread != 1).any() or not then.fields.numbers,
        "degree": now.degree == then.degree,
        "intercept": now.intercept == then.intercept,
        "way of handling several classes": len(model.classes) == 2 or softmax == model.softmax,
    }
    different = [what for what, same in agreements.items() if not same]
    if different:
        raise InputError(
            f"The model to continue from differs in its {' and '.join(different)}. Use the settings that it was "
            f"trained with (fields {listing(then.fields.numbers, 20)}), or start afresh."
        )
    categories = {
        field.name: Categories(field.name, codes, field.levels)
        for field, codes in zip(now.fields.categories, task.predictors.codes.T)
    }
    predictors = Predictors.of(
        then.fields, task.predictors.values[:, now.fields.places(then.fields.numbers)], categories, None
    )
    warnings = task.warnings + predictors.unseen_categories(then.fields, categories)
    return replace(task, terms=then, predictors=predictors, positive=model.modelled[0], warnings=warnings)
