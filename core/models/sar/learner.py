"""SAR classification: the classifiers' workflow around the spatial autoregressive logit and probit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...base.arrays import Flags
from ...base.errors import InputError
from ...base.progress import Progress, part, silent
from ...base.threads import single_threaded_algebra
from ...data.locations import Locations
from ...learn.model import Classifier
from ...learn.task import Options, Task, prepare
from ...learn.workflow import Classification, classify
from ..linear.columns import Columns
from ..linear.design import Design
from ..linear.tables import Rows
from ..logistic.logit import Estimate, Solver, fit_logit, null_llf
from ..logistic.training import Fitted, modelled_classes, unpenalised
from .kernel import SarFit, fit_sar, sar_effects

LINKS = ("logit", "probit")
METHODS = ("auto", "full", "fast")


def sar_classify(
    values: ArrayLike,
    target: Any,
    locations: Locations | ArrayLike | None,
    neighbours: Any = None,
    *,
    fields: Sequence[str] | None = None,
    lag_fields: Sequence[str] = (),
    link: str = "logit",
    method: str = "auto",
    progress: Progress = silent,
    **options: Any,
) -> Classification:
    """Fit y* = rho W y* + X b + e for each class against the rest, and predict every feature from the fields alone.

    `fitted.details` holds each class's `SarFit`. `options` are those of `Options`, without oversampling.
    """
    settings = Options(**options)
    if settings.balance != "none":
        raise InputError(
            "A SAR model cannot be oversampled, because added rows have no place on the map. Use no balancing."
        )
    task = prepare(
        values,
        target,
        locations,
        settings,
        part(progress, 0, 0.05),
        spatial=True,
        neighbours=neighbours,
        direct=fields,
        lagged=lag_fields,
    )
    return classify(
        task,
        lambda task, rows, progress: _fit(task, rows, link, method, progress),
        unpenalised("logistic"),
        part(progress, 0.05, 1),
    )


@single_threaded_algebra()
def effects_table(result: Classification, progress: Progress = silent) -> Rows:
    """Each term's average effect on the probability of each class, with 95% intervals. A field's includes its lag's."""
    model, terms = result.model, result.model.design.terms
    order, weights = result.task.predictors.graph
    matrix, used = model.design.matrix(result.task.predictors)[order], terms.fields
    first_lag = 1 + len(used.direct)
    lag_of = {1 + used.direct.index(name): first_lag + at for at, name in enumerate(used.lagged) if name in used.direct}
    rows = []
    for number, (label, fit) in enumerate(zip(model.modelled, result.fitted.details)):
        step = part(progress, number / len(model.modelled), (number + 1) / len(model.modelled))
        effects = sar_effects(matrix, weights, fit, link=model.link, lag_of=lag_of, progress=step)
        for at in sorted(set(range(1, len(terms.names))) - set(lag_of.values())):
            row: dict[str, Any] = {"class": str(model.classes[label]), "term": terms.names[at]}
            found = {"direct": effects.direct[at], "indirect": effects.indirect[at], "total": effects.total[at]}
            row |= {name: float(figures[0]) for name, figures in found.items()}
            for name, short in zip(found, ("dir", "indir", "total")):  # short enough for a shapefile
                row |= {f"{short}_low": float(found[name][1]), f"{short}_high": float(found[name][2])}
            rows.append(row)
    return rows


def _fit(task: Task, rows: Flags, link: str, method: str, progress: Progress) -> Fitted:
    """All the features stay in the graph; only the labels of the marked rows are seen."""
    order, weights = task.predictors.graph
    training = task.predictors[rows]
    design = Design.learn(task.terms, training, scale=task.options.scale)
    columns = Columns.of(design.matrix(training), task.terms, drop_collinear=True)
    matrix = design.matrix(task.predictors)[order]
    labels = task.labels[rows]
    modelled, fits = modelled_classes(task, labels), []
    for number, label in enumerate(modelled):
        step = part(progress, 0.9 * number / len(modelled), 0.9 * (number + 1) / len(modelled))
        outcome = np.where(rows, task.labels == label, np.nan)[order]
        fit = fit_sar(
            matrix[:, columns.kept], outcome, weights, link=link, method=method, seed=task.options.seed, progress=step
        )
        fit = _with_dropped_terms(fit, columns, matrix.shape[1])
        # What separates the classes is found, and named, by the ordinary fit.
        plain = fit_logit(
            columns,
            task.terms,
            (labels == label).view(np.int8),
            Solver(tolerance=1e-2),
            subject="the classes",
            real=len(labels),
            start=np.zeros((1, matrix.shape[1])),
            progress=lambda _: progress(0),
        )
        fits.append(
            replace(
                fit,
                std_errors=np.where(np.isnan(plain.std_errors[0]), np.nan, fit.std_errors),
                warnings=plain.warnings + fit.warnings,
            )
        )
    model = Classifier(
        kind="sar",
        target=task.target.name,
        classes=task.target.labels,
        modelled=modelled,
        design=design,
        coefficients=np.array([fit.coefficients for fit in fits]),
        share_correction=np.ones(len(task.target.labels)),
        rho=np.array([fit.rho for fit in fits]),
        link=link,
    )
    logs = model.log_chances(task.predictors, np.ones_like(rows), part(progress, 0.9, 1))
    estimates = tuple(
        Estimate(
            coefficients=fit.coefficients[None],
            std_errors=fit.std_errors[None],
            n=len(labels),
            free_terms=len(columns.kept) + 1,
            llf=float(np.where(labels == label, logs[label, rows], np.log(-np.expm1(logs[label, rows]))).sum()),
            null_llf=null_llf((labels == label).astype(np.intp)),
            converged=fit.converged,
            warnings=tuple(
                f"For the class '{model.classes[label]}': " * (len(fits) > 1) + warning for warning in fit.warnings
            ),
        )
        for label, fit in zip(modelled, fits)
    )
    warnings = sum((estimate.warnings for estimate in estimates), columns.warnings)
    return Fitted(model, estimates, warnings, details=tuple(fits), prediction=model.prediction_from(logs))


def _with_dropped_terms(fit: SarFit, columns: Columns, count: int) -> SarFit:
    """Give the constant and collinear terms their places back, with no weight."""
    coefficients, std_errors, draws = np.zeros(count), np.full(count, np.nan), np.zeros((len(fit.draws), count + 1))
    coefficients[columns.kept], std_errors[columns.kept] = fit.coefficients, fit.std_errors
    draws[:, np.append(columns.kept, count)] = fit.draws
    return replace(fit, coefficients=coefficients, std_errors=std_errors, draws=draws)
