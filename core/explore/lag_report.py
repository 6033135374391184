"""The report of Spatial Lag."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from ..base.arrays import Floats
from ..base.errors import listing
from ..report.blocks import Axes, Block, Plot, Report, Section, Table, shown
from ..report.drawing import clipped, dots, some_rows
from ..report.palette import BLUE
from .lag import Lags
from .weights_report import neighbour_count_blocks, neighbour_sentence


def lag_report(result: Lags, values: Floats, fields: Sequence[str]) -> Report:
    linked = ~result.weights.is_island
    added = [f"{result.statistic} of {listing(fields)}"] * bool(fields)
    added += [f"commonest value of {listing(field.name for field in result.commonest)}"] * bool(result.commonest)
    opening = f"Each feature now has its neighbours' {' and the '.join(added)}. {neighbour_sentence(result.weights)}"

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
        yield from neighbour_count_blocks(result.n_neighbours)

    figures = {
        "Features": shown(len(linked)),
        "Neighbours on average": shown(result.n_neighbours.mean()),
        "Islands": shown((~linked).sum()),
    }
    return Report("Spatial Lag", opening, figures, result.warnings, body)


def _draw_lag(axes: Axes, own: Floats, lag: Floats, name: str, statistic: str) -> None:
    some = some_rows(own, lag)
    dots(axes, own[some], lag[some], BLUE, alpha=0.5)
    axes.set(xlabel=clipped(name), ylabel=f"Neighbours' {statistic}")
    axes.locator_params(nbins=5)
