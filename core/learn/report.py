"""The report that all the learners share: the target's scores and errors, around the fit's own sections."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..report.blocks import Block, Report, Section, Table, percent, shown
from .classes.balance import balanced_counts
from .classes.report import residual_blocks, validation_blocks
from .fit import Explanation
from .task import Task
from .training import Trained
from .validation import Validation

_WHERE = {
    "blocks": "in areas that it had not seen",
    "random": "that it had not seen",
    "holdout": "that were held out",
    "none": "that it was trained on",
}


def training_report(result: Trained[Any], explanation: Explanation | None = None) -> Report:
    own, task, validation = explanation or result.explain(), result.task, result.validation
    sentences = [
        "" if result.converged else "The fit did not converge, so these results are provisional.",
        _headline(task, validation),
        own.finding,
        _comparison(task, validation, own.addition) or own.aside,
    ]
    figures = {
        "Accuracy (training rows)" if validation.scheme == "none" else "Accuracy": percent(result.accuracy),
        "Balanced accuracy": percent(result.balanced_accuracy),
        "Labelled features": shown(task.is_labelled.sum()),
    }
    if not task.is_labelled.all():
        figures["Unlabelled features predicted"] = shown((~task.is_labelled).sum())

    def body() -> Iterator[Block]:
        yield from own.leading()
        yield from validation_blocks(validation, task.target, task.locations)
        yield from own.following()
        yield from residual_blocks(result.residual_moran, own.why_errors_cluster)
        yield from _data_blocks(result, own)

    opening = " ".join(filter(None, sentences))
    return Report(result.model.formula.TITLE, opening, {**figures, **own.figures}, result.warnings, body)


def _headline(task: Task, validation: Validation) -> str:
    target = task.target
    what = (
        f"whether '{target.name}' is '{target.labels[target.positive]}' (the positive class)"
        if len(target.labels) == 2
        else f"the {len(target.labels)} classes of '{target.name}'"
    )
    return (
        f"The model predicts {what}, and is right for {percent(validation.model.accuracy)} of the features "
        f"{_WHERE[validation.scheme]}; always guessing the commonest class gets "
        f"{percent(validation.commonest.accuracy)}."
    )


def _comparison(task: Task, validation: Validation, addition: str) -> str:
    """Whether the model beats its first rival by more than chance, on the features where they disagree."""
    if not validation.rivals:
        return ""
    ours, (title, theirs) = validation.model, next(iter(validation.rivals.items()))
    gain = (ours.prediction.label == ours.truth).astype(float) - (theirs.prediction.label == theirs.truth)
    measure, figure = "", theirs.accuracy
    if task.added_rows:  # then the aim is to find every class, the rare ones too
        counts = np.bincount(ours.truth)
        gain *= (len(gain) / np.count_nonzero(counts)) / counts[ours.truth]
        measure, figure = f" in balanced accuracy, against {percent(ours.balanced_accuracy)}", theirs.balanced_accuracy
    # On a very large layer, a gain too small to matter would be significant.
    is_clear = gain.sum() > 2 * np.sqrt(np.square(gain).sum()) and gain.mean() >= 0.002
    verdict = "helped" if is_clear else "did not help" if gain.sum() <= 0 else "made little difference"
    rows = "rows" if validation.scheme == "none" else "folds"
    return f"{addition} {verdict}: on the same {rows}, {title.lower()} gets {percent(figure)}{measure}."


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
