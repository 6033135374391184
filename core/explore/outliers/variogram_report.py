"""The report of Variogram Cloud."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from ...base.arrays import Array
from ...base.errors import counted, listing
from ...report.blocks import Axes, Block, Plot, Report, Section, Table, share_of, shown
from ...report.drawing import MOST_POINTS, dots, side_legend, some_rows
from ...report.palette import BLUE, INK, RED
from ...report.ranking import top_rows
from .pairs import Pairs
from .variogram import NEAR, VariogramCloud


def variogram_report(result: VariogramCloud, ids: Array) -> Report:
    """`ids` names each feature in the tables."""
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
        shading = " Darker areas hold more pairs." if len(result.cloud) > MOST_POINTS else ""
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
            [str(ids[at]), result.n_suspect[at], "yes" if result.is_outlier[at] else "no"] for at in top_rows(involved)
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


def _shade_density(axes: Axes, cloud: Pairs, width: float) -> None:
    height = float(cloud.root_diff.max()) or 1
    cells = (
        np.minimum(values / end * size, size - 1).astype(np.intp)
        for values, end, size in ((cloud.root_diff, height, 70), (cloud.distance, width, 120))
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
        extent=(0, width, 0, height),
    )


def _draw_cloud(axes: Axes, result: VariogramCloud) -> None:
    cloud, suspects, bins = result.cloud, result.suspects, result.bins
    if len(cloud) > MOST_POINTS:
        _shade_density(axes, cloud, bins.edges[-1])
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
