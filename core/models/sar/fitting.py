"""Fitting a SAR model to each class. All the features stay in the graph, labelled or not."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...base.arrays import Flags, Floats
from ...base.progress import Progress, in_turn, steps
from ...learn.classes.prediction import Prediction
from ...learn.task import Task
from ..linear.columns import Columns
from ..linear.design import Design, Terms
from ..linear.fit import Estimate, LinearFit, null_llf
from ..linear.rounding import rounding_shares
from ..logistic.logit import Solver, fit_logit
from .formula import Link, SarFormula
from .kernel import SarFit, fit_sar


@dataclass(frozen=True, kw_only=True)
class SarClassFits(LinearFit[SarFormula]):
    by_class: tuple[SarFit, ...]


def fit_classes(task: Task, link: Link, method: str, progress: Progress) -> SarClassFits:
    target, terms, known = task.target, Terms(task.fields), task.is_labelled
    order, weights = task.predictors.graph
    training = task.predictors[known]
    design = Design.learn(terms, training, scale=task.options.scale)
    columns = Columns.of(design.matrix(training), terms, rounding_shares(training.values), drop_collinear=True)
    matrix = design.matrix(task.predictors)[order][:, columns.kept]
    fitting, predicting = steps(progress, 9, 1)
    fits = []
    for label, step in in_turn(target.modelled, fitting):
        outcome = np.where(known, target.codes == label, np.nan)
        fit = fit_sar(matrix, outcome[order], weights, link=link, method=method, seed=task.options.seed, progress=step)
        fit = _with_dropped_terms(fit, columns, len(terms.names))
        fits.append(_with_separation_named(fit, columns, terms, outcome[known] == 1, lambda _: progress(0)))
    formula = SarFormula(
        class_count=len(target.labels),
        modelled=target.modelled,
        design=design,
        coefficients=np.array([fit.coefficients for fit in fits]),
        rho=np.array([fit.rho for fit in fits]),
        link=link,
    )
    logs = formula.log_chances(task.predictors, predicting)
    estimates = tuple(
        _estimate(fit, target.codes[known] == label, logs[label, known], len(columns.kept) + 1)
        for label, fit in zip(target.modelled, fits)
    )
    warnings = [
        f"For the class '{target.labels[label]}': {warning}" if len(fits) > 1 else warning
        for label, fit in zip(target.modelled, fits)
        for warning in fit.warnings
    ]
    return SarClassFits(
        formula=formula,
        estimates=estimates,
        inflation=columns.inflation,
        warnings=(*columns.warnings, *warnings),
        prediction=Prediction.of_logs(logs),
        by_class=tuple(fits),
    )


def _with_dropped_terms(fit: SarFit, columns: Columns, count: int) -> SarFit:
    """Give the constant and collinear terms their places back, with no weight."""
    coefficients, std_errors, draws = np.zeros(count), np.full(count, np.nan), np.zeros((len(fit.draws), count + 1))
    coefficients[columns.kept], std_errors[columns.kept] = fit.coefficients, fit.std_errors
    draws[:, np.append(columns.kept, count)] = fit.draws
    return replace(fit, coefficients=coefficients, std_errors=std_errors, draws=draws)


def _with_separation_named(fit: SarFit, columns: Columns, terms: Terms, is_class: Flags, progress: Progress) -> SarFit:
    """What separates the classes is found, and named, by the ordinary fit."""
    plain = fit_logit(
        columns,
        terms,
        is_class.view(np.int8),
        Solver(tolerance=1e-2),
        subject="the classes",
        real=len(is_class),
        start=np.zeros((1, len(terms.names))),
        progress=progress,
    )
    std_errors = np.where(np.isnan(plain.std_errors[0]), np.nan, fit.std_errors)
    return replace(fit, std_errors=std_errors, warnings=plain.warnings + fit.warnings)


def _estimate(fit: SarFit, is_class: Flags, log_chance: Floats, free_terms: int) -> Estimate:
    return Estimate(
        coefficients=fit.coefficients[None],
        std_errors=fit.std_errors[None],
        n=len(is_class),
        free_terms=free_terms,
        llf=float(np.where(is_class, log_chance, np.log(-np.expm1(log_chance))).sum()),
        null_llf=null_llf(is_class.astype(np.intp)),
        converged=fit.converged,
        others=(("rho", fit.rho, fit.rho_se),),
    )
