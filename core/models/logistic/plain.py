"""Plain logistic regression, the rival that other classifiers are compared with."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from ...base.progress import Progress
from ...learn.classes.target import Classes
from ...learn.fit import Fitting
from ...learn.task import Task
from ..linear.design import Terms
from .logit import Solver
from .training import LogisticFit, TrainingSet

# A fit to n rows raises the held-out log-loss by about weights / 2n, which this keeps under 0.0003.
_ENOUGH_ROWS, _ENOUGH_FOR_A_WEIGHT, _ENOUGH_OF_A_CLASS = 50_000, 2_000, 1_000
_THINNEST = 4  # one row in so many


def plain_rival(*, softmax: bool = False) -> dict[str, Fitting]:
    return {"Plain logistic regression": partial(_fit, softmax=softmax)}


def _fit(task: Task[Classes], progress: Progress, softmax: bool) -> LogisticFit:
    """With no lags, powers or penalty."""
    terms, solver = Terms(replace(task.fields, lagged=(), lagged_categories=False)), Solver().suited_to(task)
    task = thinned(task, terms)
    task = replace(task, predictors=replace(task.predictors, lags=task.predictors.lags[:, :0]))
    return TrainingSet(task, terms, progress).fit(solver, progress, softmax=softmax)


def thinned(task: Task[Classes], terms: Terms) -> Task[Classes]:
    """For a rival: a sample of a fold's very many training rows, so large that more would not change the scores."""
    counts = task.target.counts()
    enough = max(_ENOUGH_ROWS, _ENOUGH_FOR_A_WEIGHT * len(terms.names) * len(counts))
    step = min(_THINNEST, int(counts.sum()) // enough, int(counts[counts > 0].min()) // _ENOUGH_OF_A_CLASS)
    if step < 2 or not task.is_fold:
        return task
    sample = np.zeros(len(task.predictors), dtype=bool)
    sample[task.shuffled()[::step]] = True
    return task.knowing(sample)
