"""The part of a learner's report that says how it was checked, and what its errors look like."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from ...base.arrays import Floats, Ints
from ...data.categories import Label
from ...explore.moran.index import GlobalMoran
from ...report.blocks import Axes, Block, Plot, Section, Table, p_text
from ...report.drawing import dots, some_rows
from ...report.palette import category_colour
from ..classes.report import class_blocks, score_table
from ..numbers.report import error_blocks, error_table
from ..numbers.target import Numbers
from ..task import Task
from .validation import Validation

_SCHEMES = {
    "blocks": (
        "The map was cut into {folds} blocks, and each was predicted by a model trained on the others. That is how "
        "it would do in a new area."
    ),
    "random": (
        "The features were dealt into {folds} random folds, and each was predicted by a model trained on the others. "
        "Near features fall on both sides, so a new area may score lower."
    ),
    "matched": (
        "The labelled features were divided into {folds} folds, each as far from the others as {wanted} are from "
        "them. Each fold was predicted by a model trained on the others."
    ),
    "holdout": "A random share of the features was held out, and predicted by a model trained on the rest.",
    "none": "Nothing was held out: these scores are for the training rows, and flatter the model.",
}
_WHERE = {
    "blocks": "In areas that it had not seen",
    "random": "Among features that it had not seen",
    "holdout": "Among the features that were held out",
    "none": "Among the features that it was trained on",
}
_USES = {"blocks": "A new area", "random": "Random folds", "holdout": "A random hold-out"}


def where_scored(task: Task[Any], validation: Validation[Any]) -> str:
    """How a sentence on the scores begins."""
    return _WHERE.get(
        validation.scheme, "For the features to predict" if task.has_wanted else "For new features among these"
    )


def validation_blocks(task: Task[Any], validations: Sequence[Validation[Any]]) -> Iterator[Block]:
    leading, target = validations[0], task.target
    wanted = "the features to predict" if task.has_wanted else "new features among them"
    yield Section("How good the model is", _SCHEMES[leading.scheme].format(folds=leading.fold.max() + 1, wanted=wanted))
    table: Callable[[Mapping[str, Any], str], Table] = error_table if isinstance(target, Numbers) else score_table
    models = {"This model": leading.model, **leading.rivals}
    if isinstance(target, Numbers):
        yield table(models | {"Always the mean": leading.guess}, "Model")
        yield from error_blocks(leading.model, target.name)
    else:
        yield table(models | {"Always the commonest class": leading.guess}, "Model")
        yield from class_blocks(leading.model, target.labels, target.modelled)
    if task.locations.has_points and leading.scheme != "none":
        draw = partial(_draw_folds, points=task.locations.flat(), fold=leading.fold, single=leading.scheme == "holdout")
        yield Plot(draw, "Map of the folds: features of one colour were held out together.", 4.3, 3.8)
    if len(validations) > 1:
        uses = {_USES.get(each.scheme, wanted.capitalize()): each.model for each in validations}
        asked = _USES.get(task.options.validation, wanted).lower()
        yield Section(
            "Near and far",
            "A model does less well the farther it is from what it learned. The run's outputs, and the held-out "
            f"predictions in the layer, are those for {asked}.",
        )
        yield table(uses, "Scored for")


def residual_blocks(residual_moran: Mapping[Label, GlobalMoran], expected: str) -> Iterator[Block]:
    """`expected` says why the model's errors should cluster, if they should."""
    if not residual_moran:
        return
    clustered = any(moran.p_value < 0.05 and moran.z > 0 for moran in residual_moran.values())
    if expected:
        meaning = expected
    elif clustered:
        meaning = (
            "The errors cluster on the map, so some local cause is missing from the fields. Any p-values here "
            "allow for that."
        )
    else:
        meaning = "The errors do not cluster on the map, so the model leaves no clear local pattern unexplained."
    yield Section("Pattern in the errors", meaning)
    rows = [[str(label), moran.i, moran.z, p_text(moran.p_value)] for label, moran in residual_moran.items()]
    yield Table(["Of", "Moran's I of the residuals", "z", "p"], rows)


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
