"""Fitting a SAR model to each class. All the features stay in the graph, labelled or not."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import override

import numpy as np
from scipy.spatial import cKDTree

from ...base.arrays import Flags, Floats, Ints
from ...base.progress import Progress, in_turn
from ...learn.checking.areas import Areas
from ...learn.classes.prediction import Prediction
from ...learn.classes.target import Classes
from ...learn.predictors import Fields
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
    """`added_lags` says whether the data called for lags that were not asked for."""

    by_class: tuple[SarFit, ...]
    added_lags: bool = False

    @override
    def variances_by_area(self, columns: Columns, labels: Ints, areas: Areas) -> Floats:
        return np.array([np.maximum(fit.std_errors**2 + np.diag(fit.area_excess), 0) for fit in self.by_class])


class SarProblem:
    """A task's design for these fields, in the order of its graph."""

    def __init__(self, task: Task[Classes], fields: Fields, link: Link) -> None:
        self.task, self.terms, self.link = task, Terms(fields), link
        training = task.predictors[task.is_labelled]
        self.design = Design.learn(self.terms, training, scale=task.options.scale)
        rounding = rounding_shares(training.values)
        self.columns = Columns.of(self.design.matrix(training), self.terms, rounding, drop_collinear=True)

    def solve(self, method: str, progress: Progress) -> list[SarFit]:
        """A fit for each modelled class."""
        task, (order, weights) = self.task, self.task.predictors.graph
        matrix, area = self.design.matrix(task.predictors)[order][:, self.columns.kept], _areas_of_all(task)
        fits = []
        for label, step in in_turn(task.target.modelled, progress):
            fit = fit_sar(
                matrix,
                np.where(task.is_labelled, task.target.codes == label, np.nan)[order],
                weights,
                link=self.link,
                method=method,
                area=None if area is None else area[order],
                seed=task.options.seed,
                progress=step,
            )
            fits.append(_with_dropped_terms(fit, self.columns, len(self.terms.names)))
        return fits

    def finish(self, solved: list[SarFit], use_labels: bool, progress: Progress) -> SarClassFits:
        """With the formula, and its prediction for every feature."""
        target, known, columns = self.task.target, self.task.is_labelled, self.columns
        outcomes = [target.codes[known] == label for label in target.modelled]
        fits = [
            _with_separation_named(fit, columns, self.terms, outcome, lambda _: progress(0))
            for fit, outcome in zip(solved, outcomes)
        ]
        formula = SarFormula(
            class_count=len(target.labels),
            modelled=target.modelled,
            design=self.design,
            coefficients=np.array([fit.coefficients for fit in fits]),
            rho=np.array([fit.rho for fit in fits]),
            link=self.link,
            use_labels=use_labels,
        )
        logs = formula.log_chances(self.task.predictors.knowing(target.as_numbers), progress)
        estimates = tuple(
            _estimate(fit, outcome, logs[label, known], len(columns.kept) + 1)
            for label, fit, outcome in zip(target.modelled, fits, outcomes)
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


def _areas_of_all(task: Task[Classes]) -> Ints | None:
    """An unlabelled feature is in the area of the nearest labelled one. A fold needs no errors, and so no areas."""
    known = task.is_labelled
    areas = None if task.is_fold else Areas.of(task, known)
    if areas is None or known.all():
        return None if areas is None else areas.area
    points, area = np.nan_to_num(task.locations.points), np.empty(len(known), dtype=np.intp)
    area[known], area[~known] = areas.area, areas.area[cKDTree(points[known]).query(points[~known])[1]]
    return area


def _with_dropped_terms(fit: SarFit, columns: Columns, count: int) -> SarFit:
    """Give the constant and collinear terms their places back, with no weight."""
    coefficients, std_errors, draws = np.zeros(count), np.full(count, np.nan), np.zeros((len(fit.draws), count + 1))
    coefficients[columns.kept], std_errors[columns.kept] = fit.coefficients, fit.std_errors
    draws[:, np.append(columns.kept, count)] = fit.draws
    excess = np.zeros((count, count))
    excess[np.ix_(columns.kept, columns.kept)] = fit.area_excess
    return replace(fit, coefficients=coefficients, std_errors=std_errors, area_excess=excess, draws=draws)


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
