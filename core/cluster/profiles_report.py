"""What the reports on clusters and on regions share: the profiles, and how their number was chosen."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from ..base.arrays import Floats
from ..report.blocks import Axes, Block, Plot, Section, Table, percent
from ..report.drawing import dots, heat_table, whole_number_ticks
from ..report.palette import BLUE, RED
from .profiles import Curve, Profiles

_PLOTTED = 30


def profile_blocks(
    noun: str, profiles: Profiles, curve: Curve | None, totals: dict[str, Floats] | None = None
) -> Iterator[Block]:
    count, extra = len(profiles.sizes), totals or {}
    yield Section(f"What each {noun.lower()} is")
    rows = [
        [at + 1, words, size, percent(size / profiles.sizes.sum()), *(column[at] for column in extra.values()), *means]
        for at, (words, size, means) in enumerate(zip(profiles.descriptions(), profiles.sizes, profiles.means))
    ]
    for at, row in enumerate(rows):
        row += [f"{each.label(at)} ({percent(each.shares[at])})" for each in profiles.commonest]
    whole = [
        "All",
        "",
        profiles.sizes.sum(),
        "100%",
        *(column.sum() for column in extra.values()),
        *profiles.layer_means,
        *[""] * len(profiles.commonest),
    ]
    yield Table(
        [
            noun,
            "Stands out for",
            "Features",
            "Share",
            *extra,
            *profiles.fields,
            *(each.levels.name for each in profiles.commonest),
        ],
        [*rows, whole],
        "Means, in the fields' own units." + (" Of a category, the commonest value." if profiles.commonest else ""),
    )
    if profiles.fields:
        yield _heat_plot(noun, profiles)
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


def _heat_plot(noun: str, profiles: Profiles) -> Plot:
    top, count = slice(_PLOTTED), len(profiles.sizes)
    draw = partial(
        heat_table,
        values=profiles.standardised[top, top],
        rows=[f"{noun} {at + 1}" for at in range(count)][top],
        columns=profiles.fields[top],
        labels=profiles.means[top, top],
    )
    clockwise = " For a direction, red is clockwise." if profiles.directions else ""
    return Plot(
        draw,
        f"Red is above the layer's mean and blue below; the darker, the further.{clockwise}",
        height=1.2 + 0.3 * min(count, _PLOTTED),
    )


def _draw_curve(axes: Axes, curve: Curve, chosen: int, noun: str) -> None:
    axes.plot(curve.counts, curve.scores, "-o", color=BLUE, ms=4)
    at_choice = np.interp([chosen], curve.counts, curve.scores)
    dots(axes, np.array([chosen], dtype=float), at_choice, RED, size=13, mfc="none", mew=2, label=f"chosen: {chosen}")
    axes.set_xlabel(f"Number of {noun.lower()}s")
    axes.set_ylabel("Silhouette" if curve.method == "silhouette" else "Within-cluster sum of squares")
    whole_number_ticks(axes.xaxis)
    axes.legend()
