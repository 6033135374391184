"""The parts of a report. All their text is plain; only the renderer knows HTML."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

type Axes = Any  # matplotlib is imported only when a plot is drawn
MOST_ROWS = 200


@dataclass(frozen=True)
class Section:
    title: str
    text: str = ""


@dataclass(frozen=True)
class Table:
    headers: Sequence[str]
    rows: Sequence[Sequence[object]]
    caption: str = ""


@dataclass(frozen=True)
class Plot:
    draw: Callable[[Axes], None]
    caption: str
    width: float = 8.6
    height: float = 3.6


type Block = Section | Table | Plot


@dataclass(frozen=True)
class Report:
    """The opening and the figures also go to the log. The body is worked out only if the report is written."""

    title: str
    opening: str
    figures: dict[str, str]
    warnings: Sequence[str]
    body: Callable[[], Iterable[Block]]


def shown(value: object) -> str:
    """A value as a reader wants it: about four significant digits, and a dash for none.

    >>> [shown(value) for value in (1234567.8, 1987.26, 0.012345, 3e-9, float("nan"), 12)]
    ['1,234,568', '1,987.3', '0.01235', '3.0e-09', '-', '12']
    """
    if isinstance(value, Integral):
        return f"{int(value):,}"
    if not isinstance(value, Real):
        return "-" if value is None else str(value)
    number = float(value)
    if not math.isfinite(number):
        return "-"
    if number and not 1e-4 <= abs(number) < 1e12:
        return f"{number:.1e}"
    return f"{number:,.0f}" if abs(number) >= 1e4 else f"{number:,.5g}" if abs(number) >= 1e3 else f"{number:.4g}"


def percent(share: float) -> str:
    """Never rounded to all or nothing unless it is so."""
    if math.isnan(share):
        return "-"
    return "<0.1%" if 0 < share < 0.0005 else ">99.9%" if 0.9995 <= share < 1 else f"{share:.1%}"


def p_text(p: float) -> str:
    return "-" if math.isnan(p) else "<0.001" if p < 0.001 else f"{p:.3f}"


def share_of(count: int, total: int) -> str:
    return f"{count:,} of {total:,} features ({percent(count / total)})"
