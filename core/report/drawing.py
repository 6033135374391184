"""Drawing plots with matplotlib's `Figure`, never pyplot, which is not safe in QGIS's worker threads."""

from __future__ import annotations

import base64
import html
import io
import re
import threading
import warnings
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from ..base.arrays import Floats, Ints, content_order
from ..base.libraries import require
from ..data.compass import turn
from .blocks import Axes, Plot, shown
from .palette import GREY, INK

MOST_POINTS = 5_000
_ONE_AT_A_TIME = threading.Lock()  # matplotlib shares its settings and font objects between threads
_STYLE = {
    "font.size": 9.5,
    "font.family": "sans-serif",
    "svg.fonttype": "none",
    "text.usetex": False,
    "text.parse_math": False,
    "text.color": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-5, 9),
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "legend.frameon": False,
}


def plot_html(plot: Plot) -> str:
    """The plot as a PNG; as SVG if it has letters that matplotlib's font lacks, which the browser then supplies."""
    matplotlib = require("matplotlib", "reports")
    with _ONE_AT_A_TIME, matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # missing glyphs and cramped layouts
        figure = require("matplotlib.figure", "reports").Figure(figsize=(plot.width, plot.height), dpi=130)
        require("matplotlib.backends.backend_agg", "reports").FigureCanvasAgg(figure)
        plot.draw(figure.add_subplot())
        figure.tight_layout(pad=0.6)
        figure.set_layout_engine(None)
        letters = {letter for text in figure.findobj(matplotlib.text.Text) for letter in text.get_text()}
        picture = io.BytesIO()
        if all(ord(letter) in _known_letters() or letter == "\n" for letter in letters):
            figure.canvas.print_png(picture, metadata={"Software": None}, pil_kwargs={"compress_level": 2})
            encoded = base64.b64encode(picture.getvalue()).decode()
            return f'<img alt="{html.escape(plot.caption)}" src="data:image/png;base64,{encoded}">'
        figure.savefig(picture, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    svg = picture.getvalue().decode()
    return re.sub(r' xmlns(:\w+)?="[^"]*"', "", svg[svg.index("<svg") :], count=2)


@cache
def _known_letters() -> frozenset[int]:
    fonts = require("matplotlib.font_manager", "reports")
    return frozenset(fonts.get_font(fonts.findfont("DejaVu Sans")).get_charmap())


def clipped(label: object, length: int = 34) -> str:
    """A label short enough for a plot. The tables beside it have it in full."""
    text = " ".join(str(label).split())
    return text if len(text) <= length else text[: length - 1] + "…"


def some_rows(*tables: Floats, most: int = MOST_POINTS) -> Ints:
    """As many rows as a scatter plot can usefully show."""
    thinned = np.arange(0, len(tables[0]), 1 + len(tables[0]) // (10 * most))
    return thinned[content_order(*(np.nan_to_num(table[thinned]) for table in tables))[:most]]


def dots(
    axes: Axes, x: Floats, y: Floats, colour: str, *, size: float = 3.0, label: object = None, **style: Any
) -> None:
    # The space keeps a label that starts with an underscore in the legend.
    named = None if label is None else f" {clipped(label)}"
    axes.plot(x, y, "o", **{"ms": size, "color": colour, "mew": 0, "label": named, "rasterized": True, **style})


def side_legend(axes: Axes) -> None:
    handles, labels = axes.get_legend_handles_labels()
    axes.legend(handles[:14], labels[:14], loc="upper left", bbox_to_anchor=(1.0, 1.0), handletextpad=0.3)


def whole_number_ticks(axis: Any) -> None:
    axis.get_major_locator().set_params(integer=True)


def plain_log_ticks(axis: Any) -> None:
    axis.set_major_formatter(lambda value, _: f"{value:g}")
    axis.set_minor_formatter(lambda value, _: "")


def opened_circle(axes: Axes, x: Floats, y: Floats, middle: float) -> tuple[Floats, Floats]:
    """Directions laid out so that x is centred on `middle` and each y is beside its x, on axes that read 0 to 360."""
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(lambda value, _: f"{value % 360:g}°")
    x = middle + turn(x - middle)
    return x, x + turn(y - x)


def heat_table(
    axes: Axes, values: Floats, rows: Sequence[object], columns: Sequence[object], *, labels: Floats | None = None
) -> None:
    """A grid coloured red above zero and blue below, with its figures written in where they fit."""
    reach = float(np.nanmax(np.abs(values))) or 1
    axes.imshow(values, cmap="RdBu_r", vmin=-1.2 * reach, vmax=1.2 * reach, aspect="auto", interpolation="nearest")
    names = [clipped(name, 22) for name in columns]
    slanted = len(names) * max(map(len, names)) > 85
    axes.set_xticks(range(len(names)), names, rotation=35 if slanted else 0, ha="right" if slanted else "center")
    axes.set_yticks(range(len(rows)), [clipped(name) for name in rows])
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    if len(columns) <= 10 and values.size <= 150:
        for (row, column), value in np.ndenumerate(values):
            text = f"{value:.2f}" if labels is None else shown(labels[row, column])
            axes.text(column, row, text, ha="center", va="center", color="white" if abs(value) > 0.7 * reach else INK)
