"""The reports of Build Spatial Weights, Spatial Lag and Local Moran."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from ..base.arrays import Array, Floats, Ints
from ..base.errors import counted, listing
from ..report.blocks import Axes, Block, Plot, Report, Section, Table, p_text, percent, shown
from ..report.drawing import clipped, dots, side_legend, some_rows, whole_number_ticks
from ..report.palette import BLUE, GREY, INK, LISA, LISA_WORDS
from ..weights.graph import Weights
from .lag import Lags
from .moran import LISA_CLASSES, GlobalMoran, LocalMoran


def weights_report(weights: Weights, components: int, ids: Array | None) -> Report:
    counts, islands = weights.neighbour_counts, np.flatnonzero(weights.is_island)
    opening = (
        f"{_neighbour_sentence(weights)} The layer has {counted(len(islands), 'island')} (no neighbours at all) and "
        f"{counted(components, 'component')} (groups with no link between them)."
    )

    def body() -> Iterator[Block]:
        yield from _neighbour_counts(counts)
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


def lag_report(result: Lags, values: Floats, fields: Sequence[str]) -> Report:
    linked = ~result.weights.is_island
    added = [f"{result.statistic} of {listing(fields)}"] * bool(fields)
    added += [f"commonest value of {listing(field.name for field in result.commonest)}"] * bool(result.commonest)
    opening = f"Each feature now has its neighbours' {' and the '.join(added)}. {_neighbour_sentence(result.weights)}"

    def body() -> Iterator[Block]:
        if fields:
            pairs = [(own[linked], lag[linked]) for own, lag in zip(values.T, result.numbers.T)]
            yield Section("Fields and their lags", "A correlation near 1 means that neighbours are much alike.")
            rows = [
                [name, own.mean(), lag.mean(), np.corrcoef(own, lag)[0, 1] if own.std() * lag.std() else np.nan]
                for name, (own, lag) in zip(fields, pairs)
            ]
            yield Table(["Field", "Mean", "Mean of the lag", "Correlation"], rows)
            for name, (own, lag) in list(zip(fields, pairs))[:2]:
                yield Plot(
                    partial(_draw_lag, own=own, lag=lag, name=name, statistic=result.statistic),
                    f"'{name}' against its lag.",
                    4.3,
                    3.6,
                )
        yield from _neighbour_counts(result.n_neighbours)

    figures = {
        "Features": shown(len(linked)),
        "Neighbours on average": shown(result.n_neighbours.mean()),
        "Islands": shown((~linked).sum()),
    }
    return Report("Spatial Lag", opening, figures, result.warnings, body)


def moran_report(result: LocalMoran) -> Report:
    counts, overall = result.counts(), result.overall
    control = (
        "with the false discovery rate held to"
        if result.correction == "fdr"
        else "with no correction for many tests, at a level of"
    )
    opening = (
        f"Over the whole layer, '{result.field}' {pattern_words(overall)} (Moran's I {overall.i:.3f}, p "
        f"{p_text(overall.p_value)}). "
        f"{counts['HH']:,} features are in hot spots, {counts['LL']:,} in cold spots, and "
        f"{counts['HL'] + counts['LH']:,} "
        f"differ from their surroundings, {control} {result.significance * 100:g}%."
    )

    def body() -> Iterator[Block]:
        yield Section("Clusters and outliers", f"Each feature is compared with {result.neighbours}.")
        rows = [[name, LISA_WORDS[name], count, percent(count / len(result.lisa))] for name, count in counts.items()]
        passing = f"A feature is significant where its two-sided p-value is {shown(result.cutoff)} or less."
        yield Table(
            ["Code", "Meaning", "Features", "Share"],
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


def pattern_words(moran: GlobalMoran) -> str:
    if not moran.p_value < 0.05:
        return "shows no more pattern than chance would"
    return "is clustered: neighbours are alike" if moran.z > 0 else "is dispersed: neighbours tend to differ"


def _neighbour_sentence(weights: Weights) -> str:
    counts = weights.neighbour_counts
    spread = (
        f": from {counts.min():,} to {counts.max():,}, and {counts.mean():.1f} on average" if np.ptp(counts) else ""
    )
    return f"A feature's neighbours are {weights}{spread}."


def _neighbour_counts(counts: Ints) -> Iterator[Block]:
    def draw(axes: Axes) -> None:
        step = 1 + int(np.ptp(counts)) // 60
        features, edges = np.histogram(counts, np.arange(counts.min(), counts.max() + step + 1, step))
        axes.bar(edges[:-1] + (step - 1) / 2, features, 0.85 * step, color=BLUE)
        axes.set(xlabel="Neighbours", ylabel="Features", xlim=(-0.6, edges[-1] + 0.5))
        whole_number_ticks(axes.xaxis)

    yield Section("Neighbour counts")
    yield Plot(draw, "How many features have each number of neighbours.", height=2.8)


def _draw_lag(axes: Axes, own: Floats, lag: Floats, name: str, statistic: str) -> None:
    some = some_rows(own, lag)
    dots(axes, own[some], lag[some], BLUE, alpha=0.5)
    axes.set(xlabel=clipped(name), ylabel=f"Neighbours' {statistic}")
    axes.locator_params(nbins=5)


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
