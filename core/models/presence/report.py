"""The report of Presence-only Prediction."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from ...base.arrays import Array
from ...base.errors import listing
from ...learn.checking.areas import is_clearly_positive
from ...report.blocks import Axes, Block, Plot, Report, Section, Table, percent, shown
from ...report.drawing import clipped
from ...report.palette import BLUE, GREY
from ..boosted.report import draw_importance
from .learner import Suitability
from .scores import as_scores, boyce_curve

_CURVES, _CURVE_ROWS = 6, 300
_NOTABLE = 0.003


def presence_report(result: Suitability) -> Report:
    scores, seen = as_scores(result.held_out, result.is_sighting), int(result.is_sighting.sum())
    notable = [row["term"] for row in result.importance if row["importance"] > _NOTABLE]
    has_skill = is_clearly_positive(scores.auc_by_feature() - 0.5, None)
    sentences = [
        f"In areas that it had not seen, the model ranks a sighting above a random place {percent(result.auc)} of the "
        "time (the AUC; a guess gets 50%).",
        f"It leans most on {listing(notable[:3])}." if has_skill and notable else "",
        "" if has_skill else "That is no better than guessing, so do not rely on it.",
    ]
    figures = {
        "AUC": f"{result.auc:.3f}",
        "Boyce index": f"{result.boyce:.2f}",
        "Sightings used": shown(seen),
        "Background points": shown(len(result.is_sighting) - seen),
    }

    def body() -> Iterator[Block]:
        yield Section(
            "How good the model is",
            "The map was cut into blocks, and each was predicted by a model trained on the others. Some of the "
            "background is suitable too, so even a perfect model has an AUC under 1. The Boyce index is near 1 if "
            "sightings grow steadily commoner as the predicted suitability rises, and near 0 if it says nothing.",
        )
        yield Plot(partial(_draw_roc, result=result), "ROC curve: the diagonal is guessing.", 4.3, 3.6)
        yield Plot(
            partial(_draw_boyce, result=result),
            "Boyce curve: above 1, sightings are commoner than by chance.",
            4.3,
            3.6,
        )
        yield Section("What matters")
        top = result.importance[:15]
        yield Plot(
            partial(draw_importance, rows=top),
            "How much the AUC falls when each is shuffled.",
            height=1 + 0.28 * len(top),
        )
        yield Table(
            ["Predictor", "Importance"],
            [[row["term"], f"{max(row['importance'], 0):.3f}"] for row in result.importance],
        )
        yield Section("Response curves", "The mean suitability at the sightings if that predictor alone were changed.")
        for row in result.importance[:_CURVES]:
            yield Plot(
                partial(_draw_response, result=result, term=row["term"]), f"The response to '{row['term']}'.", 4.3, 2.9
            )

    return Report("Presence-only Prediction", " ".join(filter(None, sentences)), figures, result.warnings, body)


def _draw_roc(axes: Axes, result: Suitability) -> None:
    axes.plot([0, 1], [0, 1], color=GREY, lw=0.8)
    axes.plot(*as_scores(result.held_out, result.is_sighting).roc(1), color=BLUE)
    axes.set(xlabel="Share of the area", ylabel="Share of the sightings in it")


def _draw_boyce(axes: Axes, result: Suitability) -> None:
    axes.axhline(1, color=GREY, lw=0.8)
    axes.plot(*boyce_curve(result.held_out, result.is_sighting), color=BLUE)
    axes.set(xlabel="Predicted suitability", ylabel="Sightings, against chance")


def _draw_response(axes: Axes, result: Suitability, term: str) -> None:
    formula, rows = result.model.formula, np.flatnonzero(result.is_sighting)[:_CURVE_ROWS]
    values, codes, fields = result.predictors.values[rows], result.predictors.codes[rows], formula.fields
    column: Array
    at: Array
    if term in fields.numbers:
        column = values[:, fields.numbers.index(term)]
        at = np.unique(
            np.quantile(result.predictors.values[:, fields.numbers.index(term)], np.linspace(0.005, 0.995, 30))
        )
    else:
        place = [field.name for field in fields.categories].index(term)
        column, at = codes[:, place], np.sort(np.argsort(-fields.categories[place].shares, kind="stable")[:10])
        axes.set_xticks(range(len(at)), [clipped(fields.categories[place].levels[level], 12) for level in at])
    means = []
    for value in at:
        column[:] = value
        means.append(formula.suitability(values, codes).mean())
    axes.plot(*((at, means, "-") if term in fields.numbers else (means, "o")), color=BLUE)
    axes.set(xlabel=clipped(term), ylabel="Suitability", ylim=(0, 1))
