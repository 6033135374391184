"""Keeping text from becoming a formula in a spreadsheet."""

from __future__ import annotations

import re
from collections.abc import Sequence

from qgis.core import QgsField

from ...core.base.errors import counted
from ..run.call import Call
from .columns import Type
from .content import Batches

# What a spreadsheet would run from a CSV file, where signed numbers and telephone numbers are harmless, and what GDAL
# writes to an ODS file as a formula. An XLSX file keeps text as text.
FORMULAS = {
    ".csv": re.compile(r"\s*(?:[=@]|[+-](?![\d\s.,()/+-]*(?:[eE][+-]?\d+)?$)).", re.DOTALL),
    ".ods": re.compile("of:="),
}


def without_formulas(call: Call, fields: Sequence[QgsField], batches: Batches, suffix: str) -> Batches:
    """Put an apostrophe before any such name or value."""
    formula = FORMULAS[suffix]
    for field in fields:
        if formula.match(field.name()):
            field.setName(f"'{field.name()}")

    def guarded() -> Batches:
        texts, count = [at for at, field in enumerate(fields) if field.type() == Type.QString], 0
        for batch in batches:
            for feature in batch:
                for at in texts:
                    if isinstance(value := feature[at], str) and formula.match(value):
                        feature.setAttribute(at, f"'{value}")
                        count += 1
            yield batch
        if count:
            call.warn(
                f"A spreadsheet would run some text as a formula, so {counted(count, 'value')} got an apostrophe."
            )

    return guarded()
