"""The report of Local Moran."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from ...report.blocks import Axes, Block, Plot, Report, Section, Table, p_text, percent, shown
from ...report.drawing import clipped, dots, side_legend, some_rows
from ...report.palette import GREY, INK, LISA, LISA_WORDS
from .index import LISA_CLASSES, GlobalMoran, LocalMoran


def moran_report(result: LocalMoran) -> Report:
    counts, overall = result.counts(), result.overall
    control = (
        "with the false discovery rate held to"
        if result.correction == "fdr"
        else "with no correction for many tests, at a level of"
    )
    opening = (
        f"Over the whole layer, '{result.field}' {_pattern_words(overall)} (Moran's I {overall.i:.3f}, p "
        f"{p_text(overall.p_value)}). "
        f"{counts['HH']:,} features are in hot spots, {counts['LL']:,} in cold spots, and "
        f"{counts['HL'] + counts['LH']:,} "
        f"differ from their surroundings, {control} {result.significance * 100:g}%."
    )
    uncorrected = result.counts(corrected=False)
    if result.correction == "fdr":
        opening += (
            f" Uncorrected, {uncorrected['HH']:,} would be in hot spots and "
            f"{uncorrected['LL']:,} in cold spots, some of them by chance."
        )

    def body() -> Iterator[Block]:
        compared = f"Each feature is compared with {result.neighbours}."
        if result.is_rate:
            compared += " Rates are standardised by population, so that chance in a small one counts for less."
        yield Section("Clusters and outliers", compared)
        rows = [
            [name, LISA_WORDS[name], count, percent(count / len(result.lisa)), uncorrected[name]]
            for name, count in counts.items()
        ]
        passing = f"A feature is significant where its two-sided p-value is {shown(result.cutoff)} or less."
        yield Table(
            ["Code", "Meaning", "Features", "Share", "Without correction"],
            rows,
            passing if result.cutoff else "No p-value passes the correction.",
        )
        yield Section("Moran scatter plot")
        yield Plot(partial(_draw_moran, result=result), "The slope of the line is Moran's I.", height=4.6)
        yield Table(
            ["Moran's I", "Expected by chance", "z", "p"],
            [[overall.i, overall.expected, overall.z, p_text(overall.p_value)]],
        )

    figures = {
        "Moran's I": f"{overall.i:.3f}",
        "In hot spots": shown(counts["HH"]),
        "In cold spots": shown(counts["LL"]),
        "Outliers": shown(counts["HL"] + counts["LH"]),
    }
    return Report("Local Moran", opening, figures, result.warnings, body)


def _pattern_words(moran: GlobalMoran) -> str:
    if not moran.p_value < 0.05:
        return "shows no more pattern than chance would"
    return "is clustered: neighbours are alike" if moran.z > 0 else "is dispersed: neighbours tend to differ"


def _draw_moran(axes: Axes, result: LocalMoran) -> None:
    for place, name in reversed(list(enumerate(LISA_CLASSES))):
        rows = np.flatnonzero(result.lisa == place)
        if len(rows):
            rows = rows[some_rows(result.standardised[rows], result.lag[rows], most=3_000)]
            dots(
                axes,
                result.standardised[rows],
                result.lag[rows],
                "#C4C4C4" if name == "NS" else LISA[name],
                size=4,
                label=LISA_WORDS[name],
            )
    axes.axhline(0, color=GREY, lw=0.8)
    axes.axvline(0, color=GREY, lw=0.8)
    axes.axline((0, 0), slope=result.overall.i, color=INK, lw=1.3)
    axes.set(xlabel=f"{clipped(result.field)} (standard deviations from the mean)", ylabel="Neighbours' mean")
    side_legend(axes)
