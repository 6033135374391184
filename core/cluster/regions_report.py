"""The report of Spatial Regions."""

from __future__ import annotations

from collections.abc import Iterator

from ..base.errors import counted, listing
from ..report.blocks import Block, Report, Section, percent, shown
from .profiles_report import profile_blocks
from .regions import Regions


def regions_report(result: Regions, size_field: str | None = None) -> Report:
    free = result.kmeans_explained
    cost = "" if free is None else f"; k-means, whose clusters may lie scattered, explains {percent(free)}"
    opening = (
        f"The {len(result.cluster):,} features form {counted(result.n_clusters, 'region')}, each in one piece. "
        f"They explain {percent(result.explained)} of the variation in {listing(result.profiles.fields)}{cost}. "
        f"Their sizes run from {shown(result.totals.min())} to {shown(result.totals.max())} "
        f"{f'({size_field})' if size_field else 'features'}. {result.transforms.sentence()}"
    ).strip()
    figures = {"Regions": shown(result.n_clusters), "Variation explained": percent(result.explained)}
    if free is not None:
        figures["Fit that contiguity costs, against k-means"] = f"{100 * (free - result.explained):.1f} points"
    figures["Within-cluster sum of squares"] = shown(result.wcss)

    def body() -> Iterator[Block]:
        yield from profile_blocks(
            "Region", result.profiles, result.curve, {f"Total {size_field}": result.totals} if size_field else {}
        )
        pieces = f"The layer has {counted(result.n_components, 'separate component')} (connected groups or islands)."
        yield Section(
            "Neighbours",
            f"A feature connects to {result.neighbours}. {pieces} No region spans two components. Regions are judged "
            "by their values alone, so some may have long, thin arms.",
        )

    return Report("Spatial Regions", opening, figures, result.warnings, body)
