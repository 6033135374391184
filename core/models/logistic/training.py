"""Fitting logistic models to some of a task's rows. Everything is learned from those rows alone."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import expit

from ...base import limits
from ...base.arrays import Flags, Floats, Ints
from ...base.errors import InputError
from ...base.progress import Progress, side_by_side
from ...learn.classes.balance import oversample
from ...learn.model import Classifier, Prediction
from ...learn.task import Task
from ..linear.columns import Columns
from ..linear.design import Design
from .logit import Estimate, Solver, fit_logit

THREADED_FROM = 10_000  # rows


@dataclass(frozen=True)
class Fitted:
    """A model with its estimates: one for each modelled class, or one in all for softmax."""

    model: Classifier
    estimates: tuple[Estimate, ...]
    warnings: tuple[str, ...]
    is_oversampled: bool = False
    details: Any = None
    prediction: Prediction | None = None  # for every feature, where fitting has found it anyway


Learner = Callable[[Task, Flags, Progress], Fitted]


def modelled_classes(task: Task, labels: Ints) -> tuple[int, ...]:
    return (task.positive,) if len(task.target.labels) == 2 else tuple(np.flatnonzero(np.bincount(labels)).tolist())


class TrainingSet:
    """The design for some rows, scaled and oversampled, ready for one fit or for a path of penalties."""

    def __init__(
        self, task: Task, rows: Flags, progress: Progress, *, penalised: bool = False, design: Design | None = None
    ) -> None:
        self.task, self.real_labels, options, real = task, task.labels[rows], task.options, task.predictors[rows]
        self.design = design or Design.learn(task.terms, real, scale=options.scale)
        numbers, codes = self.design.numbers(real), real.codes
        del real  # each step copies the table, and two copies at a time are enough
        numbers, codes, self.labels = oversample(
            numbers,
            codes,
            self.real_labels,
            method=options.balance,
            ratio=options.balance_ratio,
            seed=options.seed,
            progress=progress,
        )
        self.is_oversampled = len(self.labels) > len(self.real_labels)
        self.columns = Columns.of(self.design.expand(numbers, codes), task.terms, drop_collinear=not penalised)

    def fit(
        self, kind: str, solver: Solver, progress: Progress, *, softmax: bool = False, start: Floats | None = None
    ) -> Fitted:
        classes, terms = self.task.target.labels, self.task.terms
        modelled = modelled_classes(self.task, self.labels)
        softmax = softmax and len(classes) > 2
        start = np.zeros((len(modelled), len(terms.names))) if start is None else start
        if softmax:
            if start.size > limits.SOFTMAX_WEIGHTS:
                raise InputError(
                    f"Softmax would fit {start.size:,} weights (classes times terms), and the limit is "
                    f"{limits.SOFTMAX_WEIGHTS:,}. Use fewer terms, or one model against the rest."
                )
            problems = [("the classes", np.searchsorted(modelled, self.labels), start)]
        else:
            problems = [
                (f"the class '{classes[label]}'", (self.labels == label).view(np.int8), start[at : at + 1])
                for at, label in enumerate(modelled)
            ]
        estimates = side_by_side(
            lambda problem, step: fit_logit(
                self.columns,
                terms,
                problem[1],
                solver,
                subject=problem[0],
                real=len(self.real_labels),
                start=problem[2],
                progress=step,
            ),
            problems,
            progress,
            len(problems) if len(self.labels) >= THREADED_FROM else 1,
        )
        if self.is_oversampled:  # added rows are not evidence
            estimates = [replace(estimate, std_errors=estimate.std_errors * np.nan) for estimate in estimates]
        model = Classifier(
            kind=kind,
            target=self.task.target.name,
            classes=classes,
            modelled=modelled,
            design=self.design,
            coefficients=np.vstack([estimate.coefficients for estimate in estimates]),
            share_correction=np.ones(len(classes)),
            softmax=softmax,
            iterations=max(len(estimate.losses) - 1 for estimate in estimates),
        )
        if self.is_oversampled:
            model = replace(model, share_correction=self._share_correction(model))
        warnings = sum((estimate.warnings for estimate in estimates), self.columns.warnings)
        return Fitted(model, tuple(estimates), warnings, self.is_oversampled)

    def _share_correction(self, model: Classifier) -> Floats:
        """Each class's real share over its share after oversampling, which is exact for one model of all classes.

        Models against the rest are not, so their factors are tuned until the real rows' probabilities add up right.
        """
        real, size = len(self.real_labels), len(model.classes)
        shares, balanced = (
            np.bincount(labels, minlength=size) / len(labels) for labels in (self.real_labels, self.labels)
        )
        factors, modelled = np.divide(shares, balanced, out=np.ones(size), where=balanced > 0), list(model.modelled)
        if size > 2 and not model.softmax:
            rows = self.columns.matrix[: real : 1 + real // 100_000]
            chances = expit(np.maximum(self.columns.forward(model.coefficients) @ rows.T, -300))
            for _ in range(50):
                found = factors[modelled] * np.dot(chances, 1 / (factors[modelled] @ chances)) / len(rows)
                factors[modelled] *= np.clip(shares[modelled] / found, 0.1, 10)
                if np.allclose(found, shares[modelled], rtol=1e-4, atol=0):
                    break
        return factors


def unpenalised(kind: str, *, softmax: bool = False) -> Learner:
    def learn(task: Task, rows: Flags, progress: Progress) -> Fitted:
        # Newton's last step is applied, which squares the error; held-out scores need no more than that.
        solver = Solver(tolerance=1e-6 if rows.sum() == task.is_labelled.sum() else 1e-2)
        return TrainingSet(task, rows, progress).fit(kind, solver, progress, softmax=softmax)

    return learn
