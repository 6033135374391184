"""What the maps of predictions, outliers, hot spots and links show, in words and colours."""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from ...core.report import palette
from ...core.report.blocks import shown
from ..run.translation import tr
from .styles import Entry, Mapped, Style, categories, fifths, rules, rules_on

if TYPE_CHECKING:
    from ...core.explore.outliers.lof import Isolation


def probability(column: Mapped, label: str | None = None) -> Style:
    """Of the class with this label, or else of the predicted one. A rare class gets finer steps."""
    top = float(np.quantile(column.values, 0.99))
    edges = [20, 40, 60, 80] if top > 0.5 else [2, 5, 10, 25] if top > 0.1 else [0.5, 1, 2, 5]
    words = tr("{}% to {}% sure") if label is None else tr("{}% to {}% likely to be {}")
    entries = [
        Entry(
            f"{{value}} >= {low / 100}" + (f" AND {{value}} < {high / 100}" if high < 100 else ""),
            words.format(low, high, label),
            colour,
        )
        for (low, high), colour in zip(pairwise([0, *edges, 100]), palette.RISING)
    ]
    return rules_on(column, entries)


def interval_widths(low: Mapped, high: Mapped) -> Style:
    entries = [
        Entry(
            entry.match.format(value="({pred_high} - {pred_low})"),
            tr("Interval {} wide").format(entry.label),
            entry.colour,
        )
        for entry in fifths(high.values - low.values)
    ]
    return rules(entries, "pred")


def residuals(column: Mapped) -> Style:
    """Half of the features are near enough, and a tenth are far off."""
    near, far = np.nanquantile(np.abs(column.values), [0.5, 0.9]).tolist()
    too_high, too_low = tr("Predicted too high by over {}"), tr("Predicted too low by over {}")
    return rules(
        [
            Entry(f"{{residual}} < {-far!r}", too_high.format(shown(far)), palette.HIGH, 2),
            Entry(f"{{residual}} >= {-far!r} AND {{residual}} < {-near!r}", too_high.format(shown(near)), "#FDAE61", 1),
            Entry(f"abs({{residual}}) <= {near!r}", tr("Near enough"), "#EAE3D2"),
            Entry(f"{{residual}} > {near!r} AND {{residual}} <= {far!r}", too_low.format(shown(near)), "#ABD9E9", 1),
            Entry(f"{{residual}} > {far!r}", too_low.format(shown(far)), palette.LOW, 2),
            Entry("{residual} IS NULL AND {pred} IS NOT NULL", tr("True value not known"), "#FFFFFF"),
        ],
        "pred",
    )


def right_or_wrong() -> Style:
    return rules(
        [
            Entry("{correct} = 0", tr("Wrong"), palette.RED, 1),
            Entry("{correct} = 1", tr("Right"), palette.PALE),
            Entry("{correct} IS NULL AND {pred} IS NOT NULL", tr("True class not known"), "#EAE3D2"),
        ],
        "pred",
    )


def isolation(result: Isolation) -> Style:
    cutoff, far = result.cutoff, 2 * result.cutoff - min(result.cutoff, 1)
    entries = [
        Entry(
            f"{{outlier}} = 1 AND {{lof}} > {far!r}",
            tr("Strong outlier (score above {})").format(shown(far)),
            "#8C1D04",
            3,
        ),
        Entry(
            f"{{outlier}} = 1 AND {{lof}} <= {far!r}",
            tr("Outlier (score above {})").format(shown(cutoff)),
            palette.ORANGE,
            2,
        ),
        Entry("{outlier} = 0", tr("Ordinary"), palette.PALE),
    ]
    if np.isnan(result.score).any():
        entries.insert(0, Entry("{outlier} = 1 AND {lof} IS NULL", tr("Outlier with no neighbours"), "#555555", 3))
    return rules(entries, "outlier")


def misfits(signed: str) -> Style:
    """`signed` is the column whose sign says higher or lower."""
    return rules(
        [
            Entry(f"{{outlier}} = 1 AND {{{signed}}} > 0", tr("Higher than its neighbours"), palette.HIGH, 2),
            Entry(f"{{outlier}} = 1 AND {{{signed}}} <= 0", tr("Lower than its neighbours"), palette.LOW, 2),
            Entry("{outlier} = 0", tr("Fits its neighbours"), "#EAE3D2"),
        ],
        "outlier",
    )


def suspects() -> Style:
    return rules(
        [
            Entry("{outlier} = 1", tr("Outlier: unlike most near features"), palette.RED, 2),
            Entry("{outlier} = 0 AND {n_suspect} > 0", tr("Unlike some near features"), "#F6D89B", 1),
            Entry("{outlier} = 0 AND {n_suspect} = 0", tr("Like the features near it"), palette.PALE),
        ],
        "outlier",
    )


def suspect_pairs() -> Style:
    return rules([Entry("{root_diff} >= 0", tr("Near yet unlike"), palette.RED)])


def links() -> Style:
    return rules([Entry("{weight} >= 0", tr("Link between neighbours"), palette.BLUE)])


def lisa(column: Mapped) -> Style:
    ranks = {"HH": 1, "LL": 1, "HL": 2, "LH": 2, "NS": 0}
    return categories(
        column, [Entry(code, tr(palette.LISA_WORDS[code]), palette.LISA[code], rank) for code, rank in ranks.items()]
    )


def compass(column: Mapped) -> Style:
    """Degrees in eight sectors, with colours that go round as they do."""
    words = (
        tr("North"),
        tr("North-east"),
        tr("East"),
        tr("South-east"),
        tr("South"),
        tr("South-west"),
        tr("West"),
        tr("North-west"),
    )
    entries = [
        Entry(f"floor({{value}} / 45 + 0.5) % 8 = {at}", word, colour)
        for at, (word, colour) in enumerate(zip(words, palette.COMPASS))
    ]
    return rules_on(column, entries)
