"""The part of a report that says how good predicted numbers are."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np

from ...report.blocks import Axes, Block, Plot, Table, percent, shown
from ...report.drawing import clipped, dots, plain_log_ticks, some_rows
from ...report.palette import BLUE, INK
from .scores import Errors


def error_table(rivals: Mapping[str, Errors], heading: str = "Model") -> Table:
    rows = [[title, r2_text(each), each.mae, each.rmse, percent(each.coverage)] for title, each in rivals.items()]
    return Table(
        [heading, "R²", "Mean error (MAE)", "RMSE", "Within their intervals"],
        rows,
        "R² is the share of the variation that is explained: 0 for guessing the mean, and 1 for no error. The root "
        "mean square error (RMSE) gives large errors more weight than the mean error does.",
    )


def r2_text(errors: Errors) -> str:
    return "-" if np.isnan(errors.r2) else f"{errors.r2:.3f}"


def error_figures(errors: Errors, note: str = "") -> dict[str, str]:
    return {f"R²{note}": r2_text(errors), "Mean error": shown(errors.mae), "RMSE": shown(errors.rmse)}


def errors_in_words(errors: Errors) -> str:
    """What follows "with" in a sentence."""
    guess = np.abs(errors.truth - errors.truth.mean()).mean()
    return f"a mean error of {shown(errors.mae)} (always guessing the mean gives {shown(guess)})"


def error_blocks(errors: Errors, name: str) -> Iterator[Block]:
    yield Plot(
        partial(_draw_against_truth, errors=errors, name=name), "On the diagonal, a prediction is right.", 4.3, 3.8
    )


def _draw_against_truth(axes: Axes, errors: Errors, name: str) -> None:
    some = some_rows(errors.truth, errors.prediction.value)
    truth, value = errors.truth[some], errors.prediction.value[some]
    ends = [min(truth.min(), value.min()), max(truth.max(), value.max())]
    dots(axes, value, truth, BLUE, alpha=0.8 if len(some) < 500 else 0.25)
    axes.plot(ends, ends, color=INK, lw=0.8)
    axes.set(xlabel="Predicted", ylabel=f"True {clipped(name)}")
    if 0 < 100 * ends[0] < ends[1]:
        axes.set(xscale="log", yscale="log")
        plain_log_ticks(axes.xaxis)
        plain_log_ticks(axes.yaxis)
    else:
        axes.locator_params(nbins=5)
