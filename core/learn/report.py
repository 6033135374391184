"""The report that all the learners share: the target's scores and errors, around the fit's own sections."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..report.blocks import Block, Report, Section, Table, percent, shown
from .checking.report import residual_blocks, validation_blocks
from .classes import summary as classes
from .classes.balance import balanced_counts
from .fit import Explanation
from .numbers import summary as numbers
from .training import Learned, Regressed


def training_report(result: Learned[Any], explanation: Explanation | None = None) -> Report:
    own, task, leading = explanation or result.explain(), result.task, result.validations[0]
    if isinstance(result, Regressed):
        headline, figures = numbers.headline(task, result.validations), numbers.main_figures(result.validations)
        comparisons = numbers.comparisons(task, leading, own)
    else:
        headline = classes.headline(task, result.validations, result.model.cutoff)
        figures, comparisons = classes.main_figures(result.validations), classes.comparisons(task, leading, own)
    sentences = [
        "" if result.converged else "The fit did not converge, so these results are provisional.",
        *headline,
        own.finding,
        *(list(comparisons) or [own.aside]),
    ]
    figures["Labelled features"] = shown(task.is_labelled.sum())
    if not task.is_labelled.all():
        figures["Unlabelled features predicted"] = shown((~task.is_labelled).sum())

    def body() -> Iterator[Block]:
        yield from own.leading()
        yield from validation_blocks(task, result.validations)
        yield from own.following()
        yield from residual_blocks(result.residual_moran, own.why_errors_cluster)
        yield from _data_blocks(result, own)

    opening = " ".join(filter(None, sentences))
    return Report(result.model.formula.TITLE, opening, {**figures, **own.figures}, result.warnings, body)


def _data_blocks(result: Learned[Any], own: Explanation) -> Iterator[Block]:
    task, sentences = result.task, [own.size]
    if task.predictors.weights is not None:
        sentences.append(f"A feature's neighbours are {task.predictors.weights}.")
    if task.added_rows:
        sentences.append(
            "After oversampling, the predicted class follows the balanced model, and the probabilities are corrected "
            "back to the real shares."
        )
    yield Section("The data", " ".join(filter(None, sentences)))
    yield _number_table(result) if isinstance(result, Regressed) else _class_table(result)
    yield from own.data_blocks


def _number_table(result: Regressed[Any]) -> Table:
    values = {f"'{result.model.target}', where known": result.task.target.known, "Predicted": result.predicted}
    rows = [[title, len(each), *np.quantile(each, [0, 0.25, 0.5, 0.75, 1])] for title, each in values.items()]
    return Table(["", "Features", "Least", "Lower quartile", "Median", "Upper quartile", "Most"], rows)


def _class_table(result: Learned[Any]) -> Table:
    task, counts = result.task, result.task.target.counts()
    columns = {"Class": map(str, task.target.labels), "Labelled": counts, "Share": map(percent, counts / counts.sum())}
    if task.added_rows:
        columns["After oversampling"] = balanced_counts(counts, task.options.balance_ratio)
    columns["Predicted"] = np.bincount(result.prediction.label, minlength=len(counts))
    return Table(list(columns), list(zip(*columns.values())))
