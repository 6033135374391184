"""The outputs' styles: colour-blind safe, with legends in words, NULL in grey and outliers on top."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Protocol

import numpy as np
from qgis.core import (
    Qgis,
    QgsCategorizedSymbolRenderer,
    QgsExpression,
    QgsFeatureRenderer,
    QgsFillSymbol,
    QgsLineSymbol,
    QgsMarkerSymbol,
    QgsProperty,
    QgsRendererCategory,
    QgsRuleBasedRenderer,
    QgsSymbol,
    QgsSymbolLayer,
    QgsWkbTypes,
)
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QColor

from ...core.base import limits
from ...core.base.arrays import Array
from ...core.report import palette
from ...core.report.blocks import shown
from ..run.translation import tr

# Given the names that the result columns got, the geometry type and the number of features.
Style = Callable[[Mapping[str, str], Qgis.WkbType, int], QgsFeatureRenderer]
_OTHER = " "  # labels are trimmed, so none is this


class Mapped(Protocol):
    """The result column that a map shows: numbers, or with `choices`, places in that list."""

    @property
    def name(self) -> str: ...
    @property
    def values(self) -> Array: ...
    @property
    def choices(self) -> Sequence[Any] | None: ...


@dataclass(frozen=True)
class Entry:
    """A line of the legend. `match` is a value, or an expression with {column} for each result column.

    The higher the `rank`, the larger and the later the symbol is drawn.
    """

    match: Any
    label: str
    colour: str
    rank: int = 0


def categories(column: Mapped, entries: Sequence[Entry], *, others: int = 0) -> Style:
    """`others` counts the values that have no entry, and share one line of the legend."""
    rest = [Entry(_OTHER, tr("{} others").format(shown(others)), "#EAE3D2")] if others else []

    def renderer(names: Mapping[str, str], wkb_type: Qgis.WkbType, count: int) -> QgsFeatureRenderer:
        # A shapefile may turn a boolean into 0 and 1.
        classes = [
            QgsRendererCategory(
                [entry.match, int(entry.match)] if isinstance(entry.match, bool) else entry.match,
                _symbol(entry, wkb_type, count),
                entry.label,
            )
            for entry in [*entries, *rest, Entry(None, tr("No result"), palette.GREY)]
        ]
        name = names[column.name]
        found = QgsCategorizedSymbolRenderer(_lumping(name, entries) if others else name, classes)
        found.setUsingSymbolLevels(any(entry.rank for entry in entries))
        return found

    return renderer


def _lumping(name: str, entries: Sequence[Entry]) -> str:
    """An expression for the field's value, in which all those without an entry are one."""
    field = QgsExpression.quotedColumnRef(name)
    listed = ", ".join(QgsExpression.quotedValue(entry.match) for entry in entries)
    return f"if({field} NOT IN ({listed}), '{_OTHER}', {field})"


def rules(entries: Sequence[Entry], null_in: str | None = None) -> Style:
    """`null_in` is the column that is NULL for a feature without a result."""

    def renderer(names: Mapping[str, str], wkb_type: Qgis.WkbType, count: int) -> QgsFeatureRenderer:
        quoted = {asked: QgsExpression.quotedColumnRef(name) for asked, name in names.items()}
        # QGIS gets only clones. It deletes a rule made in Python without telling Python, which then writes to it.
        root = QgsRuleBasedRenderer.Rule(None).clone()
        for entry in [*entries, Entry(f"{{{null_in}}} IS NULL", tr("No result"), palette.GREY)] if null_in else entries:
            expression = entry.match.format_map(quoted)
            rule = QgsRuleBasedRenderer.Rule(_symbol(entry, wkb_type, count), 0, 0, expression, entry.label)
            root.appendChild(rule.clone())
        return QgsRuleBasedRenderer(root)

    return renderer


def classes(column: Mapped) -> Style:
    """A colour for each of a label column's choices, or of very many for the commonest."""
    labels = column.choices or ()
    counts = np.bincount(column.values + 1, minlength=len(labels) + 1)[1:]
    listed = np.sort(np.argsort(-counts, kind="stable")[: limits.CLASSES]).tolist()
    entries = [Entry(labels[at], str(labels[at]), palette.category_colour(place)) for place, at in enumerate(listed)]
    return categories(column, entries, others=int(np.count_nonzero(np.delete(counts, listed))))


def clusters(column: Mapped, noun: str, descriptions: Sequence[str]) -> Style:
    """Islands can make more regions than may be asked for; the smallest then share a colour."""
    entries = [
        Entry(at + 1, f"{tr(noun)} {at + 1}: {words}", palette.category_colour(at))
        for at, words in enumerate(descriptions[: limits.CLUSTERS])
    ]
    return categories(column, entries, others=len(descriptions) - len(entries))


def rising(column: Mapped) -> Style:
    return rules_on(column, fifths(column.values))


def fifths(values: Array) -> list[Entry]:
    """Five classes of equal count, from pale to dark. {value} stands for the number."""
    values = values[np.isfinite(values)]
    edges = np.unique(np.quantile(values, np.linspace(0, 1, 6))).tolist()
    edges = edges * 2 if len(edges) == 1 else edges
    entries = []
    for at, (low, high) in enumerate(pairwise(edges)):
        # The outer classes are open, so that rounding in a file cannot put a feature outside them.
        bounds = [f"{{value}} > {low!r}"] if at > 0 else []
        if at < len(edges) - 2:
            bounds.append(f"{{value}} <= {high!r}")
        entries.append(
            Entry(
                " AND ".join(bounds) or "{value} IS NOT NULL",
                tr("{} to {}").format(shown(low), shown(high)),
                palette.RISING[at],
            )
        )
    return entries


def rules_on(column: Mapped, entries: Sequence[Entry]) -> Style:
    """Rules in which {value} stands for the column."""
    return lambda names, wkb_type, count: rules(entries, "value")({"value": names[column.name]}, wkb_type, count)


def marking_unfamiliar(style: Style, column: Mapped) -> Style:
    """The features that this column flags, if there are any, keep their colours and get a dark edge, on top."""

    def renderer(names: Mapping[str, str], wkb_type: Qgis.WkbType, count: int) -> QgsFeatureRenderer:
        found = QgsRuleBasedRenderer.convertFromRenderer(style(names, wkb_type, count))
        flag, cases = QgsExpression.quotedColumnRef(names[column.name]), []
        for rule in found.rootRule().children():
            if rule.isElse():
                rule.setFilterExpression(f"{flag} IS NULL")
            else:
                cases += [
                    "WHEN",
                    rule.filterExpression(),
                    "THEN",
                    QgsExpression.quotedString(rule.symbol().color().name()),
                ]
                rule.setFilterExpression(f"({rule.filterExpression()}) AND {flag} IS NOT 1")
        symbol = _symbol(Entry(None, "", "#FFFFFF", 4), wkb_type, count)
        layer, colour = symbol.symbolLayer(0), QgsProperty.fromExpression(" ".join(["CASE", *cases, "END"]))
        if QgsWkbTypes.geometryType(wkb_type) == Qgis.GeometryType.Line:
            layer.setColor(QColor(palette.INK))
            layer.setPenStyle(Qt.PenStyle.DotLine)
            layer.setDataDefinedProperty(QgsSymbolLayer.Property.StrokeColor, colour)
        else:
            layer.setStrokeColor(QColor(palette.INK))
            layer.setStrokeStyle(Qt.PenStyle.SolidLine)
            layer.setStrokeWidth(0.5)
            layer.setDataDefinedProperty(QgsSymbolLayer.Property.FillColor, colour)
        rule = QgsRuleBasedRenderer.Rule(symbol, 0, 0, f"{flag} = 1", tr("Unfamiliar: trust it less"))
        found.rootRule().appendChild(rule.clone())
        return found

    return renderer if column.values.any() else style


def _symbol(entry: Entry, wkb_type: Qgis.WkbType, count: int) -> QgsSymbol:
    """The more features there are, the finer their symbols."""
    fineness = float(np.interp(np.log10(max(count, 1)), [2, 4.5, 6], [1, 0.35, 0.2]))
    geometry = QgsWkbTypes.geometryType(wkb_type)
    if geometry == Qgis.GeometryType.Polygon:
        edge = {
            "outline_color": "60,60,60,200" if entry.rank > 1 else "255,255,255,150",
            "outline_width": str(0.15 * fineness),
        }
        symbol = QgsFillSymbol.createSimple(
            {"color": entry.colour, **edge, "outline_style": "no" if count > 20_000 else "solid"}
        )
    elif geometry == Qgis.GeometryType.Line:
        symbol = QgsLineSymbol.createSimple(
            {"line_color": entry.colour, "line_width": str((0.6 + 0.25 * entry.rank) * fineness)}
        )
    else:
        edge = {
            "outline_color": "40,40,40,140",
            "outline_width": "0.1",
            "outline_style": "solid" if count < 3_000 or entry.rank > 1 else "no",
        }
        symbol = QgsMarkerSymbol.createSimple(
            {"color": entry.colour, "size": str(2.6 * fineness + 0.35 * entry.rank), **edge}
        )
    symbol.symbolLayer(0).setRenderingPass(entry.rank)
    return symbol
