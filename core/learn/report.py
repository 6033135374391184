"""The report that all the classifiers share."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..base.errors import counted
from ..models.linear.report import coefficient_blocks
from ..models.linear.tables import Rows
from ..models.logistic.report import logistic_blocks
from ..models.sar.report import dependence_blocks, dependence_sentence
from ..report.blocks import Block, Report, Section, Table, percent, shown
from .classes.balance import balanced_counts
from .classes.report import residual_blocks, validation_blocks
from .workflow import Classification

TITLES = {"slx": "SLX Classify", "logistic": "Logistic Regression", "sar": "SAR Classify"}
_WHERE = {
    "blocks": "in areas that it had not seen",
    "random": "that it had not seen",
    "holdout": "that were held out",
    "none": "that it was trained on",
}


def classification_report(result: Classification, effects: Rows | None = None) -> Report:
    model, validation = result.model, result.validation
    classes = model.classes
    what = (
        f"whether '{model.target}' is '{classes[model.modelled[0]]}' (the positive class)"
        if len(classes) == 2
        else f"the {len(classes)} classes of '{model.target}'"
    )
    sentences = [
        "The fit did not converge, so these results are provisional." * (not result.converged),
        f"The model predicts {what}, and is right for {percent(result.accuracy)} of the features "
        f"{_WHERE[validation.scheme]}; "
        f"always guessing the commonest class gets {percent(validation.commonest.accuracy)}.",
        dependence_sentence(result) if model.kind == "sar" else "",
        _comparison(result) or (_strongest(result) if model.kind != "sar" else ""),
    ]
    figures = {
        "Accuracy" + " (training rows)" * (validation.scheme == "none"): percent(result.accuracy),
        "Balanced accuracy": percent(result.balanced_accuracy),
        "Labelled features": shown(result.task.is_labelled.sum()),
    }
    if not result.task.is_labelled.all():
        figures["Unlabelled features predicted"] = shown((~result.task.is_labelled).sum())
    if model.rho is not None and len(model.rho) == 1:
        figures["Rho"] = f"{model.rho[0]:.3f}"

    def body() -> Iterator[Block]:
        if model.kind == "sar":
            yield from dependence_blocks(result, effects)
        yield from validation_blocks(result)
        yield from coefficient_blocks(result)
        if model.kind == "logistic":
            yield from logistic_blocks(result)
        yield from residual_blocks(result)
        yield from _data_blocks(result)

    return Report(TITLES[model.kind], " ".join(filter(None, sentences)), figures, result.warnings, body)


def _comparison(result: Classification) -> str:
    """Whether the model beats plain logistic regression by more than chance, on the features where they disagree."""
    ours, plain = result.validation.model, result.validation.plain
    if plain is None:
        return ""
    gain = (ours.prediction.label == ours.truth).astype(float) - (plain.prediction.label == plain.truth)
    measure, figure = "", plain.accuracy
    if result.fitted.is_oversampled:  # then the aim is to find every class, the rare ones too
        counts = np.bincount(ours.truth)
        gain *= (len(gain) / np.count_nonzero(counts)) / counts[ours.truth]
        measure, figure = f" in balanced accuracy, against {percent(ours.balanced_accuracy)}", plain.balanced_accuracy
    # On a very large layer, a gain too small to matter would be significant.
    is_clear = gain.sum() > 2 * np.sqrt(np.square(gain).sum()) and gain.mean() >= 0.002
    verdict = "helped" if is_clear else "did not help" if gain.sum() <= 0 else "made little difference"
    subject = "The chosen settings" if result.model.kind == "logistic" else "The neighbours"
    rows = "rows" if result.validation.scheme == "none" else "folds"
    return f"{subject} {verdict}: on the same {rows}, plain logistic regression gets {percent(figure)}{measure}."


def _strongest(result: Classification) -> str:
    terms = result.model.design.terms
    sizes = np.abs(result.model.coefficients).max(axis=0) * ~terms.is_indicator
    sizes[: int(terms.intercept)] = 0
    return (
        f"Of the numbers, '{terms.names[sizes.argmax()]}' weighs most."
        if result.task.options.scale and sizes.any()
        else ""
    )


def _data_blocks(result: Classification) -> Iterator[Block]:
    task, model = result.task, result.model
    weights = task.predictors.weights
    text = f"The model has {counted(len(model.design.terms.names), 'term')}."
    if weights is not None:
        text += f" A feature's neighbours are {weights}."
    if result.fitted.is_oversampled:
        text += " After oversampling, the predicted class follows the balanced model,"
        text += " and the probabilities are corrected back to the real shares."
    yield Section("The data", text)
    counts = task.target.counts()
    columns = {"Class": map(str, model.classes), "Labelled": counts, "Share": map(percent, counts / counts.sum())}
    if result.fitted.is_oversampled:
        columns["After oversampling"] = balanced_counts(counts, task.options.balance_ratio)
    columns["Predicted"] = np.bincount(result.prediction.label, minlength=len(counts))
    yield Table(list(columns), list(zip(*columns.values())))
    fields, scaling = model.design.terms.fields.numbers, model.design.scaling
    if task.options.scale and fields:
        yield Table(
            ["Field", "Mean", "Standard deviation"],
            list(zip(fields, scaling.centre, scaling.spread)),
            "The scaling of the fields.",
        )
