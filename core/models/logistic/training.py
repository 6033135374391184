"""Fitting logistic models. Everything is learned from the task's labelled rows alone."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal, get_args, override

import numpy as np
from scipy.special import expit

from ...base import limits
from ...base.arrays import Floats, Ints
from ...base.errors import InputError
from ...base.progress import Progress, in_threads, side_by_side, silent
from ...learn.checking.areas import Areas, jackknife_covariance
from ...learn.classes.balance import oversample
from ...learn.classes.target import Classes
from ...learn.fit import THREADED_FROM
from ...learn.task import Task
from ..linear.columns import Columns
from ..linear.design import Design, Terms
from ..linear.fit import Estimate, LinearFit
from ..linear.rounding import rounding_shares
from .formula import LogisticFormula
from .logit import Solver, fit_logit
from .loss import LogLoss

Multiclass = Literal["softmax", "ovr"]
MULTICLASS: tuple[Multiclass, ...] = get_args(Multiclass)
type _Problem = tuple[str, Ints, Floats]  # its name in messages, its labels and its first coefficients


@dataclass(frozen=True)
class Penalty:
    """The penalty used, and the held-out log-loss of each strength tried if it was chosen."""

    name: str = "none"
    strength: float = 0.0
    tried: Floats | None = None
    losses: Floats | None = None


@dataclass(frozen=True, kw_only=True)
class LogisticFit(LinearFit[LogisticFormula]):
    penalty: Penalty = Penalty()

    @override
    def variances_by_area(self, columns: Columns, labels: Ints, areas: Areas) -> Floats:
        fitted, modelled = columns.forward(self.formula.coefficients), self.formula.modelled
        parts = [(columns.matrix.T.compress(rows, axis=1).T, rows) for rows in areas.members()]

        def variances(problem: tuple[Ints, Floats]) -> Floats:
            outcome, coefficients = problem
            found = [(len(part), LogLoss(part, outcome[rows], silent).at(coefficients)) for part, rows in parts]
            covariance = jackknife_covariance(
                np.array([count * each.gradient.ravel() for count, each in found]),
                np.array([count * each.hessian for count, each in found]),
            )
            by_class = covariance.reshape(coefficients.shape * 2)
            return np.einsum("ti,cicj,tj->ct", columns.back, by_class, columns.back, optimize=True)

        if self.is_joint:
            return variances((np.searchsorted(modelled, labels), fitted))
        against_rest = [((labels == label).view(np.int8), row[None]) for label, row in zip(modelled, fitted)]
        return np.vstack(in_threads(variances, against_rest))


class TrainingSet:
    """The labelled rows' design, scaled and oversampled, ready for one fit or for a path of penalties.

    `terms` may be a whole design, whose scaling is then kept.
    """

    def __init__(
        self, task: Task[Classes], terms: Terms | Design, progress: Progress, *, penalised: bool = False
    ) -> None:
        options, real = task.options, task.predictors[task.is_labelled]
        self.target, self.real_labels = task.target, task.target.codes[task.is_labelled]
        self.design = terms if isinstance(terms, Design) else Design.learn(terms, real, scale=options.scale)
        numbers, codes = self.design.numbers(real), real.codes
        rounding = rounding_shares(real.values)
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
        matrix = self.design.expand(numbers, codes)
        self.columns = Columns.of(matrix, self.design.terms, rounding, drop_collinear=not penalised)

    def fit(
        self,
        solver: Solver,
        progress: Progress,
        *,
        softmax: bool = False,
        start: Floats | None = None,
        method: type[LogisticFormula] = LogisticFormula,
    ) -> LogisticFit:
        terms, modelled, class_count = self.design.terms, self.target.modelled, len(self.target.labels)
        softmax = softmax and class_count > 2
        problems = self._problems(np.zeros((len(modelled), len(terms.names))) if start is None else start, softmax)

        def solve(problem: _Problem, step: Progress) -> Estimate:
            subject, labels, first = problem
            real = len(self.real_labels)
            return fit_logit(
                self.columns, terms, labels, solver, subject=subject, real=real, start=first, progress=step
            )

        estimates = side_by_side(solve, problems, progress, len(problems) if len(self.labels) >= THREADED_FROM else 1)
        formula = method(
            class_count=class_count,
            modelled=modelled,
            design=self.design,
            coefficients=np.vstack([estimate.coefficients for estimate in estimates]),
            share_correction=np.ones(class_count),
            softmax=softmax,
            iterations=max(len(estimate.losses) - 1 for estimate in estimates),
        )
        if len(self.labels) > len(self.real_labels):  # added rows are not evidence
            estimates = [replace(estimate, std_errors=estimate.std_errors * np.nan) for estimate in estimates]
            formula = replace(formula, share_correction=self._share_correction(formula))
        warnings = sum((estimate.warnings for estimate in estimates), self.columns.warnings)
        return LogisticFit(
            formula=formula, estimates=tuple(estimates), inflation=self.columns.inflation, warnings=warnings
        )

    def _problems(self, start: Floats, softmax: bool) -> list[_Problem]:
        classes, modelled = self.target.labels, self.target.modelled
        if not softmax:
            return [
                (f"the class '{classes[label]}'", (self.labels == label).view(np.int8), start[at : at + 1])
                for at, label in enumerate(modelled)
            ]
        if start.size > limits.SOFTMAX_WEIGHTS:
            raise InputError(
                f"Softmax would fit {start.size:,} weights (classes times terms), and the limit is "
                f"{limits.SOFTMAX_WEIGHTS:,}. Use fewer terms, or one model against the rest."
            )
        return [("the classes", np.searchsorted(modelled, self.labels), start)]

    def _share_correction(self, formula: LogisticFormula) -> Floats:
        """Each class's real share over its share after oversampling, which is exact for one model of all classes.

        Models against the rest are not, so their factors are tuned until the real rows' probabilities add up right.
        """
        real, size = len(self.real_labels), formula.class_count
        shares, balanced = (
            np.bincount(labels, minlength=size) / len(labels) for labels in (self.real_labels, self.labels)
        )
        factors, modelled = np.divide(shares, balanced, out=np.ones(size), where=balanced > 0), list(formula.modelled)
        if size > 2 and not formula.softmax:
            rows = self.columns.matrix[: real : 1 + real // 100_000]
            chances = expit(np.maximum(self.columns.forward(formula.coefficients) @ rows.T, -300))
            for _ in range(50):
                found = factors[modelled] * np.dot(chances, 1 / (factors[modelled] @ chances)) / len(rows)
                factors[modelled] *= np.clip(shares[modelled] / found, 0.1, 10)
                if np.allclose(found, shares[modelled], rtol=1e-4, atol=0):
                    break
        return factors
