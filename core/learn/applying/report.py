"""The report of Apply Model."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ...base.arrays import Floats, Ints
from ...base.errors import listing
from ...cluster.model import Assigned
from ...data.familiarity import Familiarity
from ...data.scaling import Scaling
from ...report.blocks import Axes, Block, Plot, Report, Section, Table, percent, share_of, shown
from ...report.drawing import clipped, whole_number_ticks
from ...report.palette import category_colour
from ..classes.report import class_blocks, in_words, score_figures, score_table
from .apply import Applied

_SHIFTED = 0.5  # deviations


def applied_report(result: Applied | Assigned, *, file: str = "", pool: str = "the same features") -> Report:
    """`file` is the model's, and `pool` says among what the neighbours were found."""
    unfamiliar, total = int(result.is_unfamiliar.sum()), len(result.is_unfamiliar)
    named = f" in '{file}'" if file else ""
    if isinstance(result, Assigned):
        names = [f"{at + 1}: {words}" for at, words in enumerate(result.model.descriptions)]
        places, scores = result.cluster - 1, None
        did = f"The K-Means model{named} put {shown(total)} features into its clusters"
        known = result.model.familiarity
        compared = _compared(result.model.space.compass.part_names, _trained(known), result.parts) if known else []
    else:
        model = result.model
        names, places, scores = [str(label) for label in model.classes], result.prediction.label, result.scores
        did = f"The {model.formula.TITLE} model{named} predicted '{model.target}' for {shown(total)} features"
        compared = _fields_and_lags(result)
    counts = np.bincount(places, minlength=len(names))
    figures = {"Features": shown(total), "Unfamiliar": shown(unfamiliar)}
    outcome = f"; the commonest result is '{names[counts.argmax()]}' ({percent(counts.max() / total)})"
    if scores is not None:
        outcome = f", and the {len(scores.truth):,} whose class is known with {in_words(scores)}"
        figures |= score_figures(scores)
    sentences = [f"{did}{outcome}."]
    if isinstance(result, Applied) and result.neighbours:
        sentences += [f"A feature's neighbours are {result.neighbours}, from {pool}.", result.adaptation]
    likeness = "Each is within the range of the training features"
    if unfamiliar:
        likeness = f"{share_of(unfamiliar, total)} are unlike any of the training features"
    shifted = [row[0] for row in compared if abs(row[-1]) > _SHIFTED]
    sentences.append(
        f"{likeness}; on average they differ clearly from those in {listing(shifted)}." if shifted else f"{likeness}."
    )

    def body() -> Iterator[Block]:
        yield Section("Results")
        yield Table(
            ["Result", "Features", "Share"],
            [[name, count, percent(count / total)] for name, count in zip(names, counts)],
        )
        yield Plot(
            lambda axes: _draw_counts(axes, names[:20], counts[:20]),
            "The features with each result.",
            height=1 + 0.3 * min(len(names), 20),
        )
        if isinstance(result, Applied) and result.truth and scores:
            yield Section(
                "How good the predictions are",
                "If the model was trained on these same features, the scores flatter it.",
            )
            yield score_table({"This model": scores})
            yield from class_blocks(scores, result.truth.classes, result.model.formula.modelled)
        if compared:
            yield Section("These features beside the training ones")
            yield Table(
                ["Field", "Mean in training", "Mean here", "Spread in training", "Spread here", "Shift"],
                compared,
                "The spread is the standard deviation. The shift is the change in the mean, in spreads of training.",
            )

    return Report("Apply Model", " ".join(filter(None, sentences)), figures, result.warnings, body)


def _fields_and_lags(result: Applied) -> list[list[Any]]:
    model, own = result.model, result.predictors
    if model.familiarity is None:
        return []
    fields, trained = model.fields, _trained(model.familiarity)
    rows = _compared(fields.numbers, trained, own.values)
    if model.neighbourhood is None:
        return rows
    # Without the lags' own statistics, their fields' stand in: the means are all but the same.
    places = fields.places(fields.lagged)
    lags = model.neighbourhood.lags or Scaling(trained.centre[places], trained.spread[places])
    return rows + _compared([f"{name} (neighbours' mean)" for name in fields.lagged], lags, own.lags)


def _trained(familiarity: Familiarity) -> Scaling:
    return Scaling(familiarity.centre, familiarity.deviations)


def _compared(names: Sequence[str], trained: Scaling, values: Floats) -> list[list[Any]]:
    rows = []
    for name, centre, spread, column in zip(names, trained.centre, trained.spread, values.T):
        if len(known := column[~np.isnan(column)]):
            mean = known.mean()
            rows.append([name, centre, mean, spread, known.std(), round((mean - centre) / (spread or 1), 2) + 0.0])
    return rows


def _draw_counts(axes: Axes, names: Sequence[str], counts: Ints) -> None:
    axes.barh(range(len(names)), counts, color=[category_colour(at) for at in range(len(names))])
    axes.set_yticks(range(len(names)), [clipped(name) for name in names])
    axes.invert_yaxis()
    axes.set_xlabel("Features")
    whole_number_ticks(axes.xaxis)
