"""The one place where a report becomes HTML or text, and so the one place where text is escaped."""

from __future__ import annotations

import re
import textwrap
from html import escape

from ..base.progress import Progress, silent
from .blocks import MOST_ROWS, Block, Plot, Report, Section, Table, shown
from .drawing import plot_html

_FIGURE = re.compile(r"[-+<>]?[\d.,e+\-]*%?( to [-\d.,e+]+)?")
_CSS = """
body { font: 15px/1.5 system-ui, "Segoe UI", "DejaVu Sans", sans-serif; color: #22303c; background: #fff;
  max-width: 880px; margin: 2em auto; padding: 0 1.2em; overflow-wrap: break-word; }
header { color: #5b6b78; font-size: .85em; }
h1 { font-size: 1.7em; margin: .1em 0 .4em; }
h2 { font-size: 1.2em; margin: 1.8em 0 .3em; padding-top: .7em; border-top: 1px solid #dde4ea; }
.opening { font-size: 1.1em; }
.figures { display: flex; flex-wrap: wrap; gap: .7em; margin: 1.2em 0; }
.figures div { flex: 1 1 8em; background: #eef4f8; border-radius: 6px; padding: .6em .9em; font-size: .85em; }
.figures b { display: block; font-size: 1.7em; color: #0072b2; }
.notes { background: #fff6e3; border-left: 4px solid #e69f00; margin: 1em 0; padding: .6em 1em .6em 2em; }
.table { overflow-x: auto; margin: 1em 0; }
table { border-collapse: collapse; font-size: .9em; font-variant-numeric: tabular-nums; min-width: 55%; }
th, td { padding: .28em .7em; text-align: left; border-bottom: 1px solid #e6ebef; }
th { border-bottom: 2px solid #c5d0d9; vertical-align: bottom; }
.number { text-align: right; } td.number { white-space: nowrap; }
figure { display: inline-block; vertical-align: top; margin: .8em 0; max-width: 100%; }
figure img, figure svg { width: 100%; height: auto; }
figcaption, .caption { color: #5b6b78; font-size: .85em; margin: .3em 1em 0 0; }
"""


def as_html(report: Report, *, subject: str = "", progress: Progress = silent) -> str:
    """One self-contained page. `subject` names the layer."""
    figures = "".join(f"<div><b>{escape(value)}</b>{escape(name)}</div>" for name, value in report.figures.items())
    notes = "".join(f"<li>{escape(warning)}</li>" for warning in report.warnings)
    blocks, body = list(report.body()), []
    for number, block in enumerate(blocks):
        progress(number / len(blocks))
        body.append(_block_html(block))
    return "\n".join(
        [
            '<!DOCTYPE html><html lang="en"><head><meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f"<title>{escape(report.title)}</title><style>{_CSS}</style></head><body>",
            f"<header>{escape(' · '.join(filter(None, ['Spatial Learn', subject])))}</header>",
            f'<h1>{escape(report.title)}</h1><p class="opening">{escape(report.opening)}</p>',
            f'<div class="figures">{figures}</div>',
            f'<ul class="notes">{notes}</ul>' if notes else "",
            *body,
            "</body></html>\n",
        ]
    )


def as_text(report: Report) -> str:
    """The report without its plots, for printing."""
    parts = [
        report.title,
        textwrap.fill(report.opening, 100),
        *(textwrap.fill(f"Note: {note}", 100) for note in report.warnings),
    ]
    for block in report.body():
        if isinstance(block, Section):
            parts.append(f"{block.title}\n{'-' * len(block.title)}")
        elif isinstance(block, Table):
            lines = [list(block.headers), *_cells(block)]
            widths = [max(map(len, column)) for column in zip(*lines)]
            parts.append("\n".join("  ".join(cell.rjust(width) for cell, width in zip(line, widths)) for line in lines))
    return "\n\n".join(parts)


def _cells(table: Table) -> list[list[str]]:
    return [[shown(value) for value in row] for row in table.rows[:MOST_ROWS]]


def _block_html(block: Block) -> str:
    if isinstance(block, Section):
        return f"<h2>{escape(block.title)}</h2>" + (f"<p>{escape(block.text)}</p>" if block.text else "")
    if isinstance(block, Plot):
        caption = f"<figcaption>{escape(block.caption)}</figcaption>"
        return f'<figure style="width:{block.width * 100:.0f}px">{plot_html(block)}{caption}</figure>'
    cells = _cells(block)
    aligned = [
        ' class="number"' if all(_FIGURE.fullmatch(row[at]) for row in cells) else ""
        for at in range(len(block.headers))
    ]

    def line(tag: str, texts: list[str]) -> str:
        return (
            "<tr>" + "".join(f"<{tag}{align}>{escape(text)}</{tag}>" for text, align in zip(texts, aligned)) + "</tr>"
        )

    cut = f" The first {MOST_ROWS} of {len(block.rows):,} rows are shown." if len(block.rows) > MOST_ROWS else ""
    rows = line("th", list(block.headers)) + "".join(line("td", row) for row in cells)
    return f'<div class="table"><table>{rows}</table><p class="caption">{escape(block.caption + cut)}</p></div>'
