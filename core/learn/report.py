"""The report that all the learners share: the target's scores and errors, around the fit's own sections."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..report.blocks import Block, Report, Section, Table, percent, shown
from .checking.report import residual_blocks, validation_blocks
from .classes.balance import balanced_counts
from .classes.summary import comparisons, headline, main_figures
from .fit import Explanation
from .training import Trained


def training_report(result: Trained[Any], explanation: Explanation | None = None) -> Report:
    own, task, leading = explanation or result.explain(), result.task, result.validations[0]
    sentences = [
        "" if result.converged else "The fit did not converge, so these results are provisional.",
        *headline(task, result.validations, result.model.cutoff),
        own.finding,
        *(list(comparisons(task, leading, own)) or [own.aside]),
    ]
    figures = main_figures(result.validations) | {"Labelled features": shown(task.is_labelled.sum())}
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


def _data_blocks(result: Trained[Any], own: Explanation) -> Iterator[Block]:
    task, counts = result.task, result.task.target.counts()
    sentences = [own.size]
    columns = {"Class": map(str, task.target.labels), "Labelled": counts, "Share": map(percent, counts / counts.sum())}
    if task.predictors.weights is not None:
        sentences.append(f"A feature's neighbours are {task.predictors.weights}.")
    if task.added_rows:
        sentences.append(
            "After oversampling, the predicted class follows the balanced model, and the probabilities are corrected "
            "back to the real shares."
        )
        columns["After oversampling"] = balanced_counts(counts, task.options.balance_ratio)
    columns["Predicted"] = np.bincount(result.prediction.label, minlength=len(counts))
    yield Section("The data", " ".join(filter(None, sentences)))
    yield Table(list(columns), list(zip(*columns.values())))
    yield from own.data_blocks
