"""Choosing the strength of a penalty by cross-validation."""

from __future__ import annotations

import numpy as np

from ...base.progress import Progress, in_turn
from ...learn.checking.folds import assign_folds, held_out_rows, scheme_for
from ...learn.classes.target import Classes
from ...learn.task import Task
from ..linear.design import Terms
from .logit import Solver
from .training import Penalty, TrainingSet

_STRENGTHS = np.logspace(0, -6, 13)
_FOLDS = 5


def chosen_penalty(
    name: str, task: Task[Classes], terms: Terms, *, l1_ratio: float, softmax: bool, progress: Progress
) -> Penalty:
    """The strength with the least log-loss on folds within the task's labelled rows."""
    folds = assign_folds(task, scheme_for(task, "blocks" if task.options.validation == "blocks" else "random"), _FOLDS)
    losses = np.zeros(len(_STRENGTHS))
    for rows, step in in_turn(held_out_rows(folds), progress):
        fold = task.knowing(~rows)
        scored = rows & (fold.target.counts() > 0)[task.target.codes]
        if not (fold.target.varies and scored.any()):
            continue
        training, held_out, start = TrainingSet(fold, terms, step, penalised=True), task.predictors[scored], None
        for at, strength in enumerate(_STRENGTHS):
            formula = training.fit(Solver(strength, l1_ratio, 50, 1e-2), step, softmax=softmax, start=start).formula
            losses[at] += task.target.scores(formula.predict(held_out), scored).log_loss * scored.sum()
            start = formula.coefficients
    best = losses.argmin() if losses.any() else len(losses) // 3
    return Penalty(name, float(_STRENGTHS[best]), _STRENGTHS, losses / task.is_labelled.sum())
