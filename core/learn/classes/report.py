"""The part of a classifier's report that says how good its predictions are."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np

from ...base.arrays import Floats, Ints
from ...data.categories import Label
from ...data.locations import Locations
from ...explore.moran import GlobalMoran
from ...report.blocks import Axes, Block, Plot, Section, Table, p_text, percent
from ...report.drawing import clipped, dots, some_rows
from ...report.palette import GREY, category_colour
from ..validation import Validation
from .scores import Scores
from .target import Classes

_SCHEMES = {
    "blocks": (
        "The map was cut into {folds} blocks, and each was predicted by a model trained on the others. That is how "
        "it would do in a new area."
    ),
    "random": (
        "The features were dealt into {folds} random folds, and each was predicted by a model trained on the others. "
        "Near features fall on both sides, so a new area may score lower."
    ),
    "holdout": "A random share of each class was held out, and predicted by a model trained on the rest.",
    "none": "Nothing was held out: these scores are for the training rows, and flatter the model.",
}


def validation_blocks(validation: Validation, target: Classes, locations: Locations) -> Iterator[Block]:
    yield Section("How good the model is", _SCHEMES[validation.scheme].format(folds=validation.fold.max() + 1))
    yield score_table(
        {"This model": validation.model, **validation.rivals, "Always the commonest class": validation.commonest}
    )
    yield from class_blocks(validation.model, target.labels, target.modelled)
    if locations.has_points and validation.scheme != "none":
        draw = partial(
            _draw_folds, points=locations.flat(), fold=validation.fold, single=validation.scheme == "holdout"
        )
        yield Plot(draw, "Map of the folds: features of one colour were held out together.", 4.3, 3.8)


def score_table(rivals: dict[str, Scores]) -> Table:
    rows = [
        [
            title,
            percent(scores.accuracy),
            percent(scores.balanced_accuracy),
            f"{scores.log_loss:.3f}",
            "-" if np.isnan(scores.auc) else f"{scores.auc:.3f}",
        ]
        for title, scores in rivals.items()
    ]
    return Table(
        ["Model", "Accuracy", "Balanced accuracy", "Log-loss", "AUC"],
        rows,
        "Balanced accuracy weighs every class alike. Log-loss judges the probabilities: lower is better. AUC is 0.5 "
        "for guessing and 1 for a perfect ranking.",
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
    draw = partial(_draw_calibration, scores=scores, classes=classes, modelled=modelled)
    yield Plot(draw, "Calibration: on the diagonal, the probabilities can be taken at face value.", 4.3, 3.8)


def residual_blocks(residual_moran: Mapping[Label, GlobalMoran], expected: str) -> Iterator[Block]:
    """`expected` says why the model's errors should cluster, if they should."""
    if not residual_moran:
        return
    clustered = any(moran.p_value < 0.05 and moran.z > 0 for moran in residual_moran.values())
    if expected:
        meaning = expected
    elif clustered:
        meaning = (
            "The errors cluster on the map, so something local is missing and the p-values are too hopeful. More "
            "fields, or SAR Classify, may help."
        )
    else:
        meaning = "The errors do not cluster on the map, so the model leaves no clear local pattern unexplained."
    yield Section("Pattern in the errors", meaning)
    rows = [[str(label), moran.i, moran.z, p_text(moran.p_value)] for label, moran in residual_moran.items()]
    yield Table(["Class", "Moran's I of the residuals", "z", "p"], rows)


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


def _draw_folds(axes: Axes, points: Floats, fold: Ints, single: bool) -> None:
    some = some_rows(points)
    for number in np.unique(fold[some])[:50].tolist():
        rows = some[fold[some] == number]
        label = "not held out" if number < 0 else "held out" if single else f"fold {number + 1}"
        dots(
            axes,
            points[rows, 0],
            points[rows, 1],
            "#D0D0D0" if number < 0 else category_colour(number),
            size=5 if len(some) < 500 else 2.5,
            label=label,
        )
    axes.set_aspect("equal", "datalim")
    axes.set_axis_off()
    if fold.max() < 10:
        axes.legend(
            loc="upper center", bbox_to_anchor=(0.5, 0), ncols=3, handletextpad=0, columnspacing=1, markerscale=1.8
        )
