"""The reports of K-Means Cluster and Spatial Regions."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from ..base.arrays import Floats
from ..base.errors import counted, listing
from ..report.blocks import Axes, Block, Plot, Report, Section, Table, percent, shown
from ..report.drawing import dots, heat_table, whole_number_ticks
from ..report.palette import BLUE, RED
from .kmeans import SILHOUETTE_ROWS, Clustering, Curve
from .profiles import Profiles
from .regions import Regions

_PLOTTED = 30


def kmeans_report(result: Clustering) -> Report:
    profiles, width = result.profiles, result.silhouette
    how = f", a number chosen by the {result.curve.method}" if result.curve else ""
    separation = (
        "are well separated" if width > 0.5 else "overlap at their edges" if width > 0.25 else "blend into each other"
    )
    opening = (
        f"The {len(result.cluster):,} features fall into {counted(result.n_clusters, 'cluster')}{how}. "
        f"The clusters explain {percent(result.explained)} of the variation in {listing(profiles.fields)}, and "
        f"{separation}. "
        f"The largest holds {percent(profiles.sizes[0] / len(result.cluster))} of the features: "
        f"{profiles.descriptions()[0]}."
    )
    figures = {
        "Clusters": shown(result.n_clusters),
        "Variation explained": percent(result.explained),
        "Silhouette" + " (from a sample)" * (len(result.cluster) > SILHOUETTE_ROWS): f"{width:.3f}",
        "Within-cluster sum of squares": shown(result.wcss),
    }
    return Report(
        "K-Means Cluster", opening, figures, result.warnings, lambda: _body("Cluster", profiles, result.curve)
    )


def regions_report(result: Regions, size_field: str | None = None) -> Report:
    free = result.kmeans_explained
    cost = "" if free is None else f"; k-means, whose clusters may lie scattered, explains {percent(free)}"
    opening = (
        f"The {len(result.cluster):,} features form {counted(result.n_clusters, 'region')}, each in one piece. "
        f"They explain {percent(result.explained)} of the variation in {listing(result.profiles.fields)}{cost}. "
        f"Their sizes run from {shown(result.totals.min())} to {shown(result.totals.max())} "
        f"{f'({size_field})' if size_field else 'features'}."
    )
    figures = {"Regions": shown(result.n_clusters), "Variation explained": percent(result.explained)}
    if free is not None:
        figures["Fit that contiguity costs, against k-means"] = f"{100 * (free - result.explained):.1f} points"
    figures["Within-cluster sum of squares"] = shown(result.wcss)

    def body() -> Iterator[Block]:
        yield from _body(
            "Region", result.profiles, result.curve, {f"Total {size_field}": result.totals} if size_field else {}
        )
        pieces = f"The layer has {counted(result.n_components, 'separate component')} (connected groups or islands)."
        yield Section(
            "Neighbours",
            f"A feature connects to {result.neighbours}. {pieces} No region spans two components. Regions are judged "
            "by their values alone, so some may have long, thin arms.",
        )

    return Report("Spatial Regions", opening, figures, result.warnings, body)


def _body(
    noun: str, profiles: Profiles, curve: Curve | None, totals: dict[str, Floats] | None = None
) -> Iterator[Block]:
    count, extra = len(profiles.sizes), totals or {}
    yield Section(f"What each {noun.lower()} is")
    rows = [
        [at + 1, words, size, percent(size / profiles.sizes.sum()), *(column[at] for column in extra.values()), *means]
        for at, (words, size, means) in enumerate(zip(profiles.descriptions(), profiles.sizes, profiles.means))
    ]
    whole = [
        "All",
        "",
        profiles.sizes.sum(),
        "100%",
        *(column.sum() for column in extra.values()),
        *profiles.layer.centre,
    ]
    yield Table(
        [noun, "Stands out for", "Features", "Share", *extra, *profiles.fields],
        [*rows, whole],
        "Means, in the fields' own units.",
    )
    top = slice(_PLOTTED)
    draw = partial(
        heat_table,
        values=profiles.standardised[top, top],
        rows=[f"{noun} {at + 1}" for at in range(count)][top],
        columns=profiles.fields[top],
        labels=profiles.means[top, top],
    )
    yield Plot(
        draw,
        "Red is above the layer's mean and blue below; the darker, the further.",
        height=1.2 + 0.3 * min(count, _PLOTTED),
    )
    if curve is not None:
        rule = (
            "The silhouette is highest where the groups stand most clearly apart."
            if curve.method == "silhouette"
            else "The elbow is where one more stops bringing much improvement."
        )
        yield Section(f"How the number of {noun.lower()}s was chosen", rule)
        yield Plot(
            partial(_draw_curve, curve=curve, chosen=count, noun=noun), f"The choice, {count}, is ringed.", height=3.2
        )


def _draw_curve(axes: Axes, curve: Curve, chosen: int, noun: str) -> None:
    axes.plot(curve.counts, curve.scores, "-o", color=BLUE, ms=4)
    at_choice = np.interp([chosen], curve.counts, curve.scores)
    dots(axes, np.array([chosen], dtype=float), at_choice, RED, size=13, mfc="none", mew=2, label=f"chosen: {chosen}")
    axes.set_xlabel(f"Number of {noun.lower()}s")
    axes.set_ylabel("Silhouette" if curve.method == "silhouette" else "Within-cluster sum of squares")
    whole_number_ticks(axes.xaxis)
    axes.legend()
