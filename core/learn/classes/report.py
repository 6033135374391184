"""The part of a classifier's report that says how good its predictions are."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np

from ...data.categories import Label
from ...report.blocks import Axes, Block, Plot, Table, percent
from ...report.drawing import clipped
from ...report.palette import GREY, category_colour
from .scores import Scores


def score_table(rivals: Mapping[str, Scores], heading: str = "Model") -> Table:
    rows = [
        [
            title,
            percent(scores.balanced_accuracy),
            auc_text(scores),
            percent(scores.accuracy),
            f"{scores.log_loss:.3f}",
        ]
        for title, scores in rivals.items()
    ]
    return Table(
        [heading, "Balanced accuracy", "AUC", "Accuracy", "Log-loss"],
        rows,
        "Balanced accuracy is the share of each class that is found, on average. AUC is 0.5 for guessing and 1 "
        "for a perfect ranking. Log-loss judges the probabilities: lower is better.",
    )


def auc_text(scores: Scores) -> str:
    return "-" if np.isnan(scores.auc) else f"{scores.auc:.3f}"


def score_figures(scores: Scores, note: str = "") -> dict[str, str]:
    """A report's tiles. Those that a guess cannot win come first."""
    commonest = percent(np.bincount(scores.truth).max() / len(scores.truth))
    return {
        f"Balanced accuracy{note}": percent(scores.balanced_accuracy),
        "AUC": auc_text(scores),
        f"Accuracy (a guess gets {commonest})": percent(scores.accuracy),
    }


def in_words(scores: Scores) -> str:
    """What follows "with" in a sentence."""
    counts = np.bincount(scores.truth)
    return (
        f"a balanced accuracy of {percent(scores.balanced_accuracy)} (a guess gets "
        f"{percent(1 / np.count_nonzero(counts))}) and an accuracy of {percent(scores.accuracy)} (always guessing the "
        f"commonest class gets {percent(counts.max() / counts.sum())})"
    )


def class_blocks(scores: Scores, classes: Sequence[Label], modelled: Sequence[int]) -> Iterator[Block]:
    rows = [
        [str(label), *counts, percent(recall), percent(precision)]
        for label, counts, recall, precision in zip(classes, scores.confusion, scores.recall, scores.precision)
    ]
    yield Table(
        ["True class", *(f"Predicted {label}" for label in classes[: len(rows)]), "Recall", "Precision"],
        rows,
        "The confusion matrix. Recall is the share of a class that was found; precision is the share of its "
        "predictions that were right.",
    )
    if not np.isnan(scores.auc):
        draw = partial(_draw_roc, scores=scores, classes=classes, modelled=modelled)
        yield Plot(draw, "ROC curve: the diagonal is guessing, and the top left corner is perfect.", 4.3, 3.8)
    draw = partial(_draw_calibration, scores=scores, classes=classes, modelled=modelled)
    yield Plot(draw, "Calibration: on the diagonal, the probabilities can be taken at face value.", 4.3, 3.8)


def _draw_roc(axes: Axes, scores: Scores, classes: Sequence[Label], modelled: Sequence[int]) -> None:
    axes.plot([0, 1], [0, 1], color=GREY, lw=0.8)
    for label in modelled[:8]:
        if 0 < np.count_nonzero(scores.truth == label) < len(scores.truth):
            axes.plot(*scores.roc(label), color=category_colour(label), label=f" {clipped(classes[label], 20)}")
    axes.set(xlabel="Share of the others taken for the class", ylabel="Share of the class found")
    axes.legend(loc="lower right")


def _draw_calibration(axes: Axes, scores: Scores, classes: Sequence[Label], modelled: Sequence[int]) -> None:
    axes.plot([0, 1], [0, 1], color=GREY, lw=0.8)
    for label in modelled[:8]:
        axes.plot(
            *scores.calibration(label),
            "-o",
            ms=4,
            color=category_colour(label),
            label=f" {clipped(classes[label], 20)}",
        )
    axes.set(xlabel="Predicted probability", ylabel="Observed share")
    axes.legend(loc="upper left")
