"""The reports of Spatial LOF, Spatial Outliers and Variogram Cloud. `ids` names each row in the tables."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from ...base.arrays import Array, Flags, Floats, Ints
from ...base.errors import counted, listing
from ...report.blocks import Axes, Block, Plot, Report, Section, Table, percent, share_of, shown
from ...report.drawing import MOST_POINTS, clipped, dots, plain_log_ticks, side_legend, some_rows
from ...report.palette import BLUE, GREY, HIGH, INK, LOW, RED
from .lof import Isolation
from .misfits import Misfits
from .variogram import NEAR, VariogramCloud

_TOP = 20


def lof_report(result: Isolation, ids: Array) -> Report:
    count, highest = int(result.is_outlier.sum()), float(np.nanmax(result.score, initial=0))
    opening = (
        f"{share_of(count, len(ids))} are outliers, with a score above the cut-off of {shown(result.cutoff)}. "
        f"Each is compared with {result.compared_with}: a score near 1 is as crowded as they are, and 2 is twice as "
        f"isolated. The highest score is {shown(highest)}."
    )

    def body() -> Iterator[Block]:
        yield Section("Scores")
        yield Plot(
            partial(_draw_histogram, score=result.score, cutoff=result.cutoff),
            "Scores to the right of the line are outliers.",
        )
        yield Section("Top outliers")
        rows = [
            [str(ids[at]), result.score[at], "yes" if result.is_outlier[at] else "no"] for at in _largest(result.score)
        ]
        yield Table(["Feature id", "Score", "Outlier"], rows, "The highest scores.")

    figures = {
        "Outliers": shown(count),
        "Share of features": percent(count / len(ids)),
        "Cut-off": shown(result.cutoff),
    }
    return Report("Spatial LOF", opening, figures | {"Highest score": shown(highest)}, result.warnings, body)


def misfit_report(result: Misfits, ids: Array) -> Report:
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
        for field in np.argsort(-np.bincount(leading[result.is_outlier], minlength=len(result.fields)), kind="stable")[
            :4
        ].tolist():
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
            for at in _largest(np.abs(result.score))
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


def variogram_report(result: VariogramCloud, ids: Array) -> Report:
    bins, count = result.bins, int(result.is_outlier.sum())
    gamma = bins.gamma[bins.pairs > 0]
    rises = len(gamma) > 2 and gamma[0] < 0.8 * np.median(gamma[len(gamma) // 2 :])
    pairs = (
        f"A sample of {len(result.cloud):,} of about {result.pairs_in_range:,}"
        if result.is_sample
        else f"All {len(result.cloud):,}"
    )
    opening = (
        f"{pairs} pairs of features within {shown(bins.edges[-1])} m were compared on {listing(result.fields)}: "
        f"near features are {'more' if rises else 'hardly more'} alike than distant ones. "
        f"The cloud has {counted(len(result.suspects), 'near yet unlike pair')}, and {share_of(count, len(ids))} keep "
        "appearing in such pairs and are flagged."
    )

    def body() -> Iterator[Block]:
        yield Section(
            "The cloud",
            "Each pair of features is a point. Those at the top left are close together and yet very different.",
        )
        shading = " Darker areas hold more pairs." * (len(result.cloud) > MOST_POINTS)
        yield Plot(
            partial(_draw_cloud, result=result), f"The line is the mean in each distance bin.{shading}", height=4.4
        )
        yield Section(
            "Top outliers",
            f"A feature is flagged when it is unlike most of its near partners, the {NEAR} nearest and those it is "
            "nearest to.",
        )
        involved = np.where(result.n_suspect > 0, result.n_suspect + 0.5 * result.is_outlier, np.nan)
        rows = [
            [str(ids[at]), result.n_suspect[at], "yes" if result.is_outlier[at] else "no"] for at in _largest(involved)
        ]
        yield Table(["Feature id", "Near yet unlike pairs", "Outlier"], rows)
        yield Section(
            "Variogram", "Gamma is half the mean squared difference. Where it levels off, nearness stops mattering."
        )
        yield Table(
            ["From (m)", "Up to (m)", "Pairs", "Gamma"], list(zip(bins.edges, bins.edges[1:], bins.pairs, bins.gamma))
        )

    figures = {
        "Pairs compared": shown(len(result.cloud)),
        "Near yet unlike pairs": shown(len(result.suspects)),
        "Outliers": shown(count),
    }
    return Report("Variogram Cloud", opening, figures, result.warnings, body)


def _largest(scores: Floats) -> Ints:
    scored = np.flatnonzero(~np.isnan(scores))
    if len(scored) > _TOP:
        scored = scored[np.argpartition(-scores[scored], _TOP)[:_TOP]]
    return scored[np.argsort(-scores[scored], kind="stable")]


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
    axes.set_xlabel("Local outlier factor" + " (higher scores are in the last bar)" * bool((scored > end).any()))
    plain_log_ticks(axes.yaxis)
    axes.legend()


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


def _draw_cloud(axes: Axes, result: VariogramCloud) -> None:
    cloud, suspects, bins = result.cloud, result.suspects, result.bins
    if len(cloud) > MOST_POINTS:
        height = float(cloud.root_diff.max()) or 1
        cells = (
            np.minimum(values / end * size, size - 1).astype(np.intp)
            for values, end, size in ((cloud.root_diff, height, 70), (cloud.distance, bins.edges[-1], 120))
        )
        counts = np.bincount(np.ravel_multi_index(tuple(cells), (70, 120)), minlength=70 * 120).reshape(70, 120)
        shade = np.ma.log(counts)
        axes.imshow(
            shade,
            cmap="Blues",
            vmin=-0.25 * shade.max(),
            vmax=1.3 * shade.max() + 1,
            origin="lower",
            aspect="auto",
            extent=(0, bins.edges[-1], 0, height),
        )
    else:
        dots(axes, cloud.distance, cloud.root_diff, BLUE, size=6 if len(cloud) < 100 else 2.5, alpha=0.4, label="pair")
    if len(suspects):
        some = some_rows(suspects.distance, suspects.root_diff, most=2_000)
        dots(
            axes,
            suspects.distance[some],
            suspects.root_diff[some],
            RED,
            size=6 if len(cloud) < 100 else 3.5,
            label="near yet unlike",
            clip_on=False,
        )
    filled = bins.pairs > 0
    axes.plot(bins.distance[filled], bins.root_diff[filled], "-o", color=INK, ms=4, label=" binned mean")
    axes.set(xlabel="Distance (m)", ylabel="Square root of the difference", xlim=(0, None), ylim=(0, None))
    side_legend(axes)
