"""The report of Build Spatial Weights."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..base.arrays import Array, Ints
from ..base.errors import counted
from ..report.blocks import Axes, Block, Plot, Report, Section, Table, shown
from ..report.drawing import whole_number_ticks
from ..report.palette import BLUE
from ..weights.graph import Weights


def weights_report(weights: Weights, components: int, ids: Array | None) -> Report:
    counts, islands = weights.neighbour_counts, np.flatnonzero(weights.is_island)
    opening = (
        f"{neighbour_sentence(weights)} The layer has {counted(len(islands), 'island')} (no neighbours at all) and "
        f"{counted(components, 'component')} (groups with no link between them)."
    )

    def body() -> Iterator[Block]:
        yield from neighbour_count_blocks(counts)
        if len(islands) and ids is not None:
            yield Section("Islands", "To give these neighbours, use the K nearest or a longer distance.")
            yield Table(["Id"], [[str(name)] for name in ids[islands].tolist()])

    figures = {
        "Links": shown(counts.sum()),
        "Neighbours on average": shown(counts.mean()),
        "Islands": shown(len(islands)),
        "Components": shown(components),
    }
    return Report("Build Spatial Weights", opening, figures, weights.warnings, body)


def neighbour_sentence(weights: Weights) -> str:
    counts = weights.neighbour_counts
    spread = (
        f": from {counts.min():,} to {counts.max():,}, and {counts.mean():.1f} on average" if np.ptp(counts) else ""
    )
    return f"A feature's neighbours are {weights}{spread}."


def neighbour_count_blocks(counts: Ints) -> Iterator[Block]:
    def draw(axes: Axes) -> None:
        step = 1 + int(np.ptp(counts)) // 60
        features, edges = np.histogram(counts, np.arange(counts.min(), counts.max() + step + 1, step))
        axes.bar(edges[:-1] + (step - 1) / 2, features, 0.85 * step, color=BLUE)
        axes.set(xlabel="Neighbours", ylabel="Features", xlim=(-0.6, edges[-1] + 0.5))
        whole_number_ticks(axes.xaxis)

    yield Section("Neighbour counts")
    yield Plot(draw, "How many features have each number of neighbours.", height=2.8)
