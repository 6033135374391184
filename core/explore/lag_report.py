"""The report of Spatial Lag."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from ..base.arrays import Floats
from ..base.errors import listing
from ..report.blocks import Axes, Block, Plot, Report, Section, Table, shown
from ..report.drawing import clipped, dots, some_rows
from ..report.palette import BLUE
from .lag import Lags
from .weights_report import neighbour_count_blocks, neighbour_sentence


def lag_report(result: Lags) -> Report:
    added = []
    if result.fields:
        added.append(f"{result.statistic} of {listing(result.fields)}")
    if result.commonest:
        added.append(f"commonest value of {listing(field.name for field in result.commonest)}")
    opening = f"Each feature now has its neighbours' {' and the '.join(added)}. {neighbour_sentence(result.weights)}"

    def body() -> Iterator[Block]:
        if result.fields:
            yield from _field_blocks(result)
        yield from neighbour_count_blocks(result.n_neighbours)

    figures = {
        "Features": shown(len(result.n_neighbours)),
        "Neighbours on average": shown(result.n_neighbours.mean()),
        "Islands": shown(result.weights.is_island.sum()),
    }
    return Report("Spatial Lag", opening, figures, result.warnings, body)


def _field_blocks(result: Lags) -> Iterator[Block]:
    linked = ~result.weights.is_island
    fields = list(zip(result.fields, result.values[linked].T, result.numbers[linked].T))
    yield Section("Fields and their lags", "A correlation near 1 means that neighbours are much alike.")
    rows = [
        [name, own.mean(), lag.mean(), np.corrcoef(own, lag)[0, 1] if own.std() * lag.std() else np.nan]
        for name, own, lag in fields
    ]
    yield Table(["Field", "Mean", "Mean of the lag", "Correlation"], rows)
    for name, own, lag in fields[:2]:
        draw = partial(_draw_lag, own=own, lag=lag, name=name, statistic=result.statistic)
        yield Plot(draw, f"'{name}' against its lag.", 4.3, 3.6)


def _draw_lag(axes: Axes, own: Floats, lag: Floats, name: str, statistic: str) -> None:
    some = some_rows(own, lag)
    dots(axes, own[some], lag[some], BLUE, alpha=0.5)
    axes.set(xlabel=clipped(name), ylabel=f"Neighbours' {statistic}")
    axes.locator_params(nbins=5)
