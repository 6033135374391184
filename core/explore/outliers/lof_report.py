"""The report of Spatial LOF."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from ...base.arrays import Array, Floats
from ...base.errors import counted
from ...report.blocks import Axes, Block, Plot, Report, Section, Table, percent, share_of, shown
from ...report.drawing import plain_log_ticks
from ...report.palette import BLUE, INK, RED
from ...report.ranking import top_rows
from .lof import Isolation


def lof_report(result: Isolation, ids: Array) -> Report:
    """`ids` names each feature in the tables."""
    count, highest = int(result.is_outlier.sum()), float(np.nanmax(result.score, initial=0))
    opening = (
        f"{share_of(count, len(ids))} are outliers, with a score above the cut-off of {shown(result.cutoff)}. "
        f"Each is compared with {result.compared_with}: a score near 1 is as crowded as they are, and 2 is twice as "
        f"isolated. The highest score is {shown(highest)}."
    )
    if result.crowded:
        opening += (
            f" A further {counted(result.crowded, 'feature')} above the cut-off do not stand alone: they have another "
            "close by, or only lie beside a stack or a dense cluster."
        )

    def body() -> Iterator[Block]:
        yield Section("Scores")
        yield Plot(
            partial(_draw_histogram, score=result.score, cutoff=result.cutoff),
            "Outliers lie to the right of the line.",
        )
        yield Section("Top outliers")
        top = top_rows(np.where(result.is_outlier, result.score, np.minimum(result.score, result.cutoff)))
        columns = {"Feature id": map(str, ids[top]), "Score": result.score[top]}
        if result.nearest is not None:
            columns["Metres to the nearest"] = result.nearest[top]
        columns["Outlier"] = np.where(result.is_outlier[top], "yes", "no")
        yield Table(list(columns), list(zip(*columns.values())), "The outliers with the highest scores.")

    figures = {
        "Outliers": shown(count),
        "Share of features": percent(count / len(ids)),
        "Cut-off": shown(result.cutoff),
    }
    return Report("Spatial LOF", opening, figures | {"Highest score": shown(highest)}, result.warnings, body)


def _draw_histogram(axes: Axes, score: Floats, cutoff: float) -> None:
    scored = score[np.isfinite(score)]
    # A few huge scores would squeeze all the others into one bar.
    end = min(
        float(scored.max(initial=cutoff)), 4 * max(cutoff, float(np.quantile(scored, 0.99)) if len(scored) else 0)
    )
    width = max(end - float(scored.min(initial=cutoff)), 0.1) / 60
    edges = cutoff + width * np.arange(
        np.floor((scored.min(initial=cutoff) - cutoff) / width) - 1, (end - cutoff) / width + 2
    )
    counts = np.histogram(np.minimum(scored, end), edges)[0]
    for colour, side in ((BLUE, edges[:-1] < cutoff), (RED, edges[:-1] >= cutoff)):
        axes.stairs(counts * side, edges, fill=True, color=colour)
    axes.axvline(cutoff, color=INK, ls="--", lw=1, label=f"cut-off {shown(cutoff)}")
    axes.set(yscale="log", ylim=(0.6, 1.5 * int(counts.max(initial=1))), ylabel="Features (log scale)")
    overflow = " (higher scores are in the last bar)" if (scored > end).any() else ""
    axes.set_xlabel(f"Local outlier factor{overflow}")
    plain_log_ticks(axes.yaxis)
    axes.legend()
