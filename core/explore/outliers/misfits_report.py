"""The report of Spatial Outliers."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from ...base.arrays import Array, Flags
from ...base.errors import listing
from ...report.blocks import Axes, Block, Plot, Report, Section, Table, share_of, shown
from ...report.drawing import clipped, dots, some_rows
from ...report.palette import GREY, HIGH, INK, LOW
from ...report.ranking import top_rows
from .misfits import Misfits


def misfits_report(result: Misfits, ids: Array) -> Report:
    """`ids` names each feature in the tables."""
    count, is_higher = int(result.is_outlier.sum()), result.leading_score > 0
    higher = int((result.is_outlier & is_higher).sum())
    centre = "median" if result.method == "robust" else "mean"
    opening = (
        f"{share_of(count, len(ids))} do not fit their surroundings in {listing(result.fields)}: {higher:,} are higher "
        f"than their neighbours and {count - higher:,} lower. Each feature is compared with the {centre} of "
        f"{result.neighbours}, and is an outlier when its score passes {shown(result.cutoff)}."
    )

    def body() -> Iterator[Block]:
        leading, several = result.leading_field, len(result.fields) > 1
        yield Section("Value against neighbourhood", "A feature on the diagonal is just like its neighbours.")
        outliers_made = np.bincount(leading[result.is_outlier], minlength=len(result.fields))
        for field in np.argsort(-outliers_made, kind="stable")[:4].tolist():
            marked = result.is_outlier & (leading == field)
            draw = partial(
                _draw_against_neighbours, result=result, field=field, marked=marked, is_higher=is_higher, centre=centre
            )
            yield Plot(
                draw, f"The outliers that '{result.fields[field]}' makes.", *((4.3, 3.8) if several else (8.6, 4.2))
            )
        yield Section("Top outliers")
        rows = [
            [
                str(ids[at]),
                result.score[at],
                result.fields[leading[at]],
                result.values[at, leading[at]],
                result.expected[at, leading[at]],
                "yes" if result.is_outlier[at] else "no",
            ]
            for at in top_rows(np.abs(result.score))
        ]
        yield Table(
            ["Feature id", "Score", "Field that differs most", "Its value", f"Neighbours' {centre}", "Outlier"], rows
        )

    figures = {
        "Outliers": shown(count),
        "Higher than neighbours": shown(higher),
        "Lower than neighbours": shown(count - higher),
    }
    return Report("Spatial Outliers", opening, figures | {"Cut-off": shown(result.cutoff)}, result.warnings, body)


def _draw_against_neighbours(
    axes: Axes, result: Misfits, field: int, marked: Flags, is_higher: Flags, centre: str
) -> None:
    value, expected = result.values[:, field], result.expected[:, field]
    groups = (
        (~result.is_outlier, GREY, "fits"),
        (marked & is_higher, HIGH, "higher"),
        (marked & ~is_higher, LOW, "lower"),
    )
    for rows, colour, label in groups:
        if rows.any():
            some = np.flatnonzero(rows)[some_rows(value[rows], expected[rows])]
            dots(
                axes,
                expected[some],
                value[some],
                colour,
                size=3 if colour == GREY else 4.5,
                label=label,
                alpha=0.5 if colour == GREY else 0.9,
            )
    axes.axline((np.nanmedian(expected),) * 2, slope=1, color=INK, lw=0.8)
    axes.set(xlabel=f"Neighbours' {centre}", ylabel=clipped(result.fields[field]))
    axes.locator_params(nbins=5)
    axes.legend(loc="best" if len(value) < 500 else "upper left", handletextpad=0)
