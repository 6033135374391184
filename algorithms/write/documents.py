"""Writing the report, the model and other files that are not layers."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ...core.base.errors import Caveat
from ...core.report.blocks import Report
from ..read.reading import Table
from ..run.call import Call

if TYPE_CHECKING:
    from ...core.model_file import AnyModel


def write_document(call: Call, output: str, write: Callable[[Path], object]) -> None:
    """If the output is wanted, `write` is given the path to write to."""
    path = call.destinations[output].path if call.wants(output) else None
    if path is not None:
        staged = call.staging.aside(path)
        write(staged)
        call.staging.publish_file(staged)
        call.staging.announce(output, lambda: str(path))


def report(call: Call, table: Table | None, found: Report) -> None:
    """Put the headlines in the log, and write the report if it is wanted."""
    call.warn(*found.warnings)
    call.log(found.opening)
    call.log("; ".join(f"{name}: {value}" for name, value in found.figures.items()))

    def write(path: Path) -> None:
        from ...core.report.render import as_html

        caveats = [warning for warning in call.warnings if isinstance(warning, Caveat)]
        notes = [warning for warning in call.warnings if warning not in caveats]
        whole = replace(found, opening=" ".join([*caveats, found.opening]), warnings=notes)
        page = as_html(whole, subject=table.source.name if table else "", progress=call.progress(94, 99))
        path.write_text(page, encoding="utf-8", errors="replace")

    write_document(call, "REPORT", write)


def save_model(call: Call, table: Table, model: AnyModel) -> None:
    """With the way that the table writes its numbers."""
    model = replace(model, conventions=table.conventions)

    def write(path: Path) -> None:
        from ...core.model_file import model_text

        path.write_text(model_text(model, folder=call.staging.destination(path).parent), encoding="utf-8")

    write_document(call, "MODEL", write)
