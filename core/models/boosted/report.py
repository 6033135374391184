"""The part of the report that is a boosted model's own: what matters, how, and where it errs."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, partial

import numpy as np

from ...base.arrays import Floats
from ...base.errors import listing
from ...base.progress import Progress
from ...learn.fit import Explanation, Rows
from ...learn.training import Learned
from ...report.blocks import Axes, Block, Plot, Section, Table, shown
from ...report.drawing import clipped, some_rows
from ...report.palette import BLUE, ORANGE, category_colour
from .fits import BoostedFit
from .importance import LOCATION, Curve, curve, importance_table

_CURVES, _BARS = 6, 15
_NOTABLE = 0.005


def boosted_explanation(result: Learned[BoostedFit], progress: Progress) -> Explanation:
    formula, importance = result.fit.formula, cache(lambda: importance_table(result, progress))

    def following() -> Iterator[Block]:
        yield from _importance_blocks(importance())
        yield from _curve_blocks(result, importance())
        yield from _error_blocks(result)

    return Explanation(
        addition="Location" if formula.uses_targets else "The trees",
        following=following,
        size=_method_in_words(result),
        why_errors_cluster="These are the final model's errors on features that it has seen, so any pattern is faint.",
        tables={"importance": importance},
    )


def _method_in_words(result: Learned[BoostedFit]) -> str:
    formula = result.fit.formula
    sentences = ["The model uses no location."]
    if formula.uses_targets:
        sentences = [
            "The model uses the fields and the known values around each feature. Those values count half at "
            f"{shown(float(f'{formula.blend.fade:.2g}'))} m from the labelled features, and fade beyond that."
        ]
    if formula.PREDICTS_NUMBERS:
        if formula.scale.transforms.chosen:
            sentences.append(
                f"'{result.model.target}' is skewed, so it is learned by ratios: a prediction is the typical value, as "
                "likely to be too low as too high."
            )
        sentences.append(f"The intervals are to hold {100 * formula.coverage:g}% of the true values.")
    return " ".join(sentences)


def _importance_blocks(rows: Rows) -> Iterator[Block]:
    notable = [row["term"] for row in rows if row["importance"] > _NOTABLE]
    yield Section(
        "What matters",
        f"The model leans most on {listing(notable[:3])}." if notable else "No predictor clearly matters to the model.",
    )
    yield Plot(
        partial(draw_importance, rows=rows[:_BARS]),
        "How much the error grows when each is shuffled among held-out features, as a share of a guess's. Predictors "
        "that stand in for each other share their importance.",
        height=1 + 0.28 * len(rows[:_BARS]),
    )
    yield Table(["Predictor", "Importance"], [[row["term"], f"{max(row['importance'], 0):.3f}"] for row in rows])


def _curve_blocks(result: Learned[BoostedFit], rows: Rows) -> Iterator[Block]:
    fields = result.model.fields
    own = {*fields.inputs, *(field.name for field in fields.categories)}
    terms = [row["term"] for row in rows if row["term"] in own and row["importance"] > _NOTABLE][:_CURVES]
    if terms:
        yield Section(
            "How each matters",
            "The mean prediction if that predictor alone were changed. It shows what the model has learned, which need "
            "not be a cause.",
        )
    for term in dict.fromkeys(terms):
        yield Plot(
            partial(_draw_curve, found=curve(result.fit, term), result=result), f"The prediction by '{term}'.", 4.3, 2.9
        )


def _error_blocks(result: Learned[BoostedFit]) -> Iterator[Block]:
    validation, places = result.validations[0], result.task.locations
    if not places.has_points:
        return
    scores = validation.model
    if result.fit.formula.PREDICTS_NUMBERS:
        scale = result.fit.formula.scale
        errors = (scale.apply(scores.prediction.value) - scale.apply(scores.truth))[:, 0]
        caption = "Red is predicted too high and blue too low; the darker, the further."
    else:
        errors = 1 - np.take_along_axis(scores.prediction.probabilities, scores.truth[:, None], axis=1)[:, 0]
        caption = "The darker, the less likely the model held the true class."
    yield Section("Where it errs")
    yield Plot(partial(_draw_errors, points=places.flat()[validation.scored], errors=errors), caption, height=5)


def draw_importance(axes: Axes, rows: Rows) -> None:
    colours = [ORANGE if row["term"] == LOCATION else BLUE for row in rows]
    axes.barh(range(len(rows)), [max(row["importance"], 0) for row in rows], color=colours)
    axes.set_yticks(range(len(rows)), [clipped(row["term"]) for row in rows])
    axes.invert_yaxis()
    axes.set_xlabel("Importance")


def _draw_curve(axes: Axes, found: Curve, result: Learned[BoostedFit]) -> None:
    model = result.model
    at = np.arange(len(found.at)) if found.is_category else found.at
    for output in model.formula.modelled[:8] or [0]:
        label = f" {clipped(model.classes[output], 16)}" if model.classes else None
        style = "o" if found.is_category else "-"
        axes.plot(at, found.predicted[:, output], style, color=category_colour(output), label=label)
    if found.is_category:
        axes.set_xticks(at, [clipped(level, 12) for level in found.at], rotation=35, ha="right")
    else:
        axes.locator_params(nbins=5)
    axes.set(xlabel=clipped(found.term), ylabel="Probability" if model.classes else clipped(model.target))
    if model.classes:
        axes.legend(fontsize=8)


def _draw_errors(axes: Axes, points: Floats, errors: Floats) -> None:
    some = some_rows(points, most=15_000)
    some = some[np.argsort(np.abs(errors[some]))]
    reach = float(np.quantile(np.abs(errors), 0.98)) or 1
    colours = {"cmap": "RdBu_r", "vmin": -reach} if errors.min() < 0 else {"cmap": "OrRd", "vmin": 0}
    edge = {"edgecolors": "#555555", "linewidths": 0.3} if len(some) < 1_000 else {"linewidths": 0}
    size = 30 if len(some) < 1_000 else 5
    axes.scatter(*points[some].T, s=size, c=errors[some], vmax=reach, rasterized=True, **colours, **edge)
    axes.set_aspect("equal", "datalim")
    axes.set_axis_off()
