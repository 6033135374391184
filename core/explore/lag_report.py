"""The report of Spatial Lag."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from ..base.arrays import Floats
from ..base.errors import counted, listing
from ..data.compass import Compass
from ..report.blocks import Axes, Block, Plot, Report, Section, Table, shown
from ..report.drawing import clipped, dots, opened_circle, some_rows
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
    if result.gaps:
        opening += f" Features that lack a value get their neighbours' too: {counted(result.gaps, 'such gap')}."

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
    yield Section("Fields and their lags", "A correlation near 1 means that neighbours are much alike.")
    pairs = [_paired(result, at) for at in range(len(result.fields))]
    rows = [_summary(name, own, lag, result.compass) for name, (own, lag) in zip(result.fields, pairs)]
    yield Table(["Field", "Mean", "Mean of the lag", "Correlation"], rows)
    for name, (own, lag) in zip(result.fields, pairs[:2]):
        yield Plot(
            partial(_draw_lag, own=own, lag=lag, name=name, result=result), f"'{name}' against its lag.", 4.3, 3.6
        )


def _paired(result: Lags, at: int) -> tuple[Floats, Floats]:
    """A field and its lag, where it has both."""
    rows = ~np.isnan(result.numbers[:, at] + result.values[:, at])
    if at in result.compass.places:
        rows &= ~np.isnan(result.compass.turned(np.nan_to_num(result.values))[:, at])
    return result.values[rows, at], result.numbers[rows, at]


def _summary(name: str, own: Floats, lag: Floats, compass: Compass) -> list[object]:
    if not len(own):
        return [name, None, None, None]
    alone = Compass((name,), {name: compass.origins[name]} if name in compass.origins else {})
    parts = [alone.parts(column[:, None]) for column in (own, lag)]
    means = alone.whole(np.array([each.mean(axis=0) for each in parts]))[:, 0]
    first, second = (each - each.mean(axis=0) for each in parts)
    varies = all(np.ptp(each, axis=0).any() for each in parts)
    return [name, *means, np.vdot(first, second) / np.linalg.norm(first) / np.linalg.norm(second) if varies else None]


def _draw_lag(axes: Axes, own: Floats, lag: Floats, name: str, result: Lags) -> None:
    if name in result.compass.origins:
        own, lag = opened_circle(axes, own, lag, result.compass.origins[name])
    some = some_rows(own, lag)
    dots(axes, own[some], lag[some], BLUE, alpha=0.5)
    axes.set(xlabel=clipped(name), ylabel=f"Neighbours' {result.statistic}")
    axes.locator_params(nbins=5)
