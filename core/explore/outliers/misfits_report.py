"""The report of Spatial Outliers."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from ...base.arrays import Array
from ...base.errors import listing
from ...data.transforms import Logarithm
from ...report.blocks import Axes, Block, Plot, Report, Section, Table, share_of, shown
from ...report.drawing import clipped, dots, opened_circle, plain_log_ticks, some_rows
from ...report.palette import GREY, HIGH, INK, LOW
from ...report.ranking import top_rows
from .misfits import Misfits


def misfits_report(result: Misfits, ids: Array) -> Report:
    """`ids` names each feature in the tables."""
    count = int(result.is_outlier.sum())
    higher = int((result.is_outlier & (result.leading_score > 0)).sum())
    opening = (
        f"{share_of(count, len(ids))} do not fit their surroundings in {listing(result.fields)}: {higher:,} are higher "
        f"than their neighbours and {count - higher:,} lower. Each feature is compared with the {_centre(result)} of "
        f"{result.neighbours}, and is an outlier when its score passes {shown(result.cutoff)}."
    )
    if result.transforms.chosen:
        opening += f" {result.transforms.sentence()}"
    if result.are_rates:
        opening += " Scores are of rates that allow for population, and a count that chance explains is no outlier."
    if result.compass.origins:
        opening += " For a direction, higher means clockwise."

    def body() -> Iterator[Block]:
        yield from _plots(result)
        yield Section("Top outliers")
        yield _top_table(result, ids)

    figures = {
        "Outliers": shown(count),
        "Higher than neighbours": shown(higher),
        "Lower than neighbours": shown(count - higher),
        "Cut-off": shown(result.cutoff),
    }
    return Report("Spatial Outliers", opening, figures, result.warnings, body)


def _centre(result: Misfits) -> str:
    return "median" if result.method == "robust" else "mean"


def _expected_label(result: Misfits) -> str:
    return "Cases at the neighbours' rate" if result.are_rates else f"Neighbours' {_centre(result)}"


def _plots(result: Misfits) -> Iterator[Block]:
    yield Section("Value against neighbourhood", "A feature on the diagonal is just like its neighbours.")
    outliers_made = np.bincount(result.leading_field[result.is_outlier], minlength=len(result.fields))
    size = (4.3, 3.8) if len(result.fields) > 1 else (8.6, 4.2)
    for field in np.argsort(-outliers_made, kind="stable")[:4].tolist():
        draw = partial(_draw_against_neighbours, result=result, field=field)
        yield Plot(draw, f"The outliers that '{result.fields[field]}' makes.", *size)


def _top_table(result: Misfits, ids: Array) -> Table:
    leading, size = result.leading_field, np.abs(result.score)
    rows = [
        [
            str(ids[at]),
            result.score[at],
            result.fields[leading[at]],
            result.values[at, leading[at]],
            result.expected[at, leading[at]],
            "yes" if result.is_outlier[at] else "no",
        ]
        for at in top_rows(np.where(result.is_outlier, size, np.minimum(size, result.cutoff)))
    ]
    headers = ["Feature id", "Score", "Field that differs most", "Its value", _expected_label(result), "Outlier"]
    return Table(headers, rows)


def _draw_against_neighbours(axes: Axes, result: Misfits, field: int) -> None:
    name, value, expected = result.fields[field], result.values[:, field], result.expected[:, field]
    shows = ~np.isnan(expected)
    if name in result.compass.origins:
        shows &= ~np.isnan(result.compass.turned(result.values)[:, field])
        expected, value = opened_circle(axes, expected, value, result.compass.origins[name])
    marked, is_higher = result.is_outlier & (result.leading_field == field), result.leading_score > 0
    groups = (
        (shows & ~result.is_outlier, GREY, "fits", 3, 0.5),
        (marked & is_higher, HIGH, "higher", 4.5, 0.9),
        (marked & ~is_higher, LOW, "lower", 4.5, 0.9),
    )
    for rows, colour, label, size, alpha in groups:
        if rows.any():
            some = np.flatnonzero(rows)[some_rows(value[rows], expected[rows])]
            dots(axes, expected[some], value[some], colour, size=size, label=label, alpha=alpha)
    if shows.any():
        ends = [expected[shows].min(), expected[shows].max()]
        axes.plot(ends, ends, color=INK, lw=0.8)
        axes.legend(loc="best" if len(value) < 500 else "upper left", handletextpad=0)
    axes.set(xlabel=_expected_label(result), ylabel=clipped(name))
    if isinstance(result.transforms.chosen.get(name), Logarithm) and value.min() > 0:
        axes.set(xscale="log", yscale="log")
        plain_log_ticks(axes.xaxis)
        plain_log_ticks(axes.yaxis)
    else:
        axes.locator_params(nbins=5)
