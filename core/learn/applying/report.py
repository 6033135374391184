"""The report of Apply Model."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ...base.arrays import Floats, Ints
from ...base.errors import listing
from ...cluster.model import Assigned
from ...data.familiarity import Familiarity
from ...data.scaling import Scaling
from ...report.blocks import Axes, Block, Plot, Report, Section, Table, percent, share_of, shown
from ...report.drawing import clipped, whole_number_ticks
from ...report.palette import BLUE, category_colour
from ..classes.report import class_blocks, in_words, score_figures, score_table
from ..numbers.report import error_blocks, error_figures, error_table, errors_in_words
from .apply import Applied, AppliedNumbers
from .predicting import Application

_SHIFTED = 0.5  # deviations
_SCORED = Section(
    "How good the predictions are", "If the model was trained on these same features, the scores flatter it."
)


@dataclass(frozen=True)
class _Outcome:
    """What a kind of model did, in a sentence, some figures and its own blocks."""

    sentence: str
    figures: dict[str, str]
    blocks: Callable[[], Iterator[Block]]


def applied_report(
    result: Applied | AppliedNumbers | Assigned, *, file: str = "", pool: str = "the same features"
) -> Report:
    """`file` is the model's, and `pool` says among what the neighbours were found."""
    unfamiliar, total = int(result.is_unfamiliar.sum()), len(result.is_unfamiliar)
    named, sentences = f" in '{file}'" if file else "", []
    if isinstance(result, Assigned):
        names = [f"{at + 1}: {words}" for at, words in enumerate(result.model.descriptions)]
        did = f"The K-Means model{named} put {shown(total)} features into its clusters"
        outcome, known = _counted(did, names, result.cluster - 1), result.model.familiarity
        compared = _compared(result.model.space.compass.part_names, _trained(known), result.parts) if known else []
    else:
        model = result.model
        did = f"The {model.formula.TITLE} model{named} predicted '{model.target}' for {shown(total)} features"
        outcome = _of_classes(did, result) if isinstance(result, Applied) else _of_numbers(did, result)
        compared = _fields_and_lags(result)
        if result.neighbours:
            sentences = [f"A feature's neighbours are {result.neighbours}, from {pool}.", result.adaptation]
    likeness = "Each is within the range of the training features"
    if unfamiliar:
        likeness = f"{share_of(unfamiliar, total)} are unlike any of the training features"
    if shifted := [row[0] for row in compared if abs(row[-1]) > _SHIFTED]:
        likeness += f"; on average they differ clearly from those in {listing(shifted)}"

    def body() -> Iterator[Block]:
        yield from outcome.blocks()
        if compared:
            yield Section("These features beside the training ones")
            yield Table(
                ["Field", "Mean in training", "Mean here", "Spread in training", "Spread here", "Shift"],
                compared,
                "The spread is the standard deviation. The shift is the change in the mean, in spreads of training.",
            )

    opening = " ".join(filter(None, [outcome.sentence, *sentences, f"{likeness}."]))
    figures = {"Features": shown(total), "Unfamiliar": shown(unfamiliar), **outcome.figures}
    return Report("Apply Model", opening, figures, result.warnings, body)


def surface_report(some: Applied | AppliedNumbers, sentence: str, figures: dict[str, str], *, file: str) -> Report:
    """From `some` cells from all over the map, and a `sentence` and `figures` on all of them."""
    model, whole = some.model, applied_report(some)
    opening = (
        f"The {model.formula.TITLE} model in '{file}' predicted '{model.target}' for every cell with data. {sentence}"
    )
    note = Section(
        "A sample of the cells", f"What follows is of {len(some.is_unfamiliar):,} cells from all over the map."
    )
    return Report("Apply Model to Rasters", opening, figures, (), lambda: (note, *whole.body()))


def _counted(did: str, names: Sequence[str], places: Ints) -> _Outcome:
    counts = np.bincount(places, minlength=len(names))

    def blocks() -> Iterator[Block]:
        yield Section("Results")
        rows = [[name, count, percent(count / len(places))] for name, count in zip(names, counts)]
        yield Table(["Result", "Features", "Share"], rows)
        yield Plot(
            lambda axes: _draw_counts(axes, names[:20], counts[:20]),
            "The features with each result.",
            height=1 + 0.3 * min(len(names), 20),
        )

    commonest = f"'{names[int(counts.argmax())]}' ({percent(counts.max() / len(places))})"
    return _Outcome(f"{did}; the commonest result is {commonest}.", {}, blocks)


def _of_classes(did: str, result: Applied) -> _Outcome:
    counted, scores, truth = (
        _counted(did, list(map(str, result.model.classes)), result.prediction.label),
        result.scores,
        result.truth,
    )
    if scores is None or truth is None:
        return counted

    def blocks() -> Iterator[Block]:
        yield from (*counted.blocks(), _SCORED, score_table({"This model": scores}))
        yield from class_blocks(scores, truth.classes, result.model.formula.modelled)

    sentence = f"{did}, and the {len(scores.truth):,} whose class is known with {in_words(scores)}."
    return _Outcome(sentence, score_figures(scores), blocks)


def _of_numbers(did: str, result: AppliedNumbers) -> _Outcome:
    scores, (low, high) = result.scores, np.quantile(result.predicted, [0.1, 0.9])

    def blocks() -> Iterator[Block]:
        yield Section("Results")
        draw = partial(_draw_histogram, values=result.predicted, name=result.model.target)
        yield Plot(draw, "The predictions.", height=3)
        if scores is not None:
            yield from (_SCORED, error_table({"This model": scores}), *error_blocks(scores, result.model.target))

    if scores is None:
        return _Outcome(f"{did}; most predictions lie from {shown(low)} to {shown(high)}.", {}, blocks)
    sentence = f"{did}, and the {len(scores.truth):,} whose value is known with {errors_in_words(scores)}."
    return _Outcome(sentence, error_figures(scores), blocks)


def _draw_histogram(axes: Axes, values: Floats, name: str) -> None:
    low, high = np.quantile(values, [0.002, 0.998])
    margin = 0 if high - low > 1e-9 * abs(high) else abs(high) / 10 + 0.5
    axes.stairs(*np.histogram(values, 40, (low - margin, high + margin)), fill=True, color=BLUE)
    axes.set(xlabel=clipped(name), ylabel="Features")
    whole_number_ticks(axes.yaxis)


def _fields_and_lags(result: Application) -> list[list[Any]]:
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
