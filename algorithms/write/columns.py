"""Result columns, and names for them that the output's format can hold."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import numpy as np
from qgis.core import QgsField
from qgis.PyQt.QtCore import QMetaType

from ...core.base.arrays import Array, Flags, Ints
from ...core.data.categories import Label

Type = QMetaType.Type


@dataclass(frozen=True)
class Column:
    """Floats, with NaN for NULL; or with `choices`, places in that list, with -1 for NULL."""

    name: str
    values: Array
    type: Any = Type.Double
    choices: Sequence[Any] | None = None

    @classmethod
    def whole(cls, name: str, values: Array) -> Column:
        """Counts, numbers and flags, with -1 for NULL. A flag is 1 or 0, which every format can hold."""
        return cls(name, values.astype(np.int64), Type.Int)

    @classmethod
    def labels(cls, name: str, codes: Ints, labels: Sequence[Label], like: QgsField | None = None) -> Column:
        """Classes or categories, in the type of the field that they came from or else in their own."""
        kinds = {Type.Bool: bool, Type.Int: int, Type.LongLong: int, Type.Double: float}
        kind = _type_of(labels) if like is None else next((kind for kind in kinds if like.type() == kind), Type.QString)
        return cls(name, codes, kind, [kinds.get(kind, str)(label) for label in labels])

    @classmethod
    def listed(cls, name: str, values: Sequence[Any]) -> Column:
        """Any plain values of one type."""
        kind = _type_of(values)
        return (
            cls(name, np.array(values, dtype=float))
            if kind == Type.Double
            else cls(name, np.arange(len(values)), kind, values)
        )

    def spread_over(self, used: Flags) -> Column:
        """The column for all the features, NULL for those that were left out."""
        if used.all():
            return self
        values = np.full(len(used), np.nan if self.values.dtype.kind == "f" else -1, dtype=self.values.dtype)
        values[used] = self.values
        return replace(self, values=values)

    def cells(self, rows: slice, null: float | None = None) -> list[Any]:
        """Python's own types: QGIS drops a feature with a numpy integer, and formats differ over NaN."""
        values = self.values[rows]
        if self.choices is not None:
            cells: list[Any] = np.array([*self.choices, null], dtype=object)[values].tolist()
            return cells
        cells = values.tolist()
        for at in np.flatnonzero(~np.isfinite(values) if values.dtype.kind == "f" else values == -1).tolist():
            cells[at] = null
        return cells


def _type_of(values: Sequence[Any]) -> Any:
    kinds = set(map(type, values))
    if kinds == {bool}:
        return Type.Bool
    return (
        Type.LongLong
        if kinds == {int}
        else Type.Double
        if all(issubclass(kind, int | float) for kind in kinds)
        else Type.QString
    )


def free_name(name: str, taken: Iterable[str], most_bytes: int | None = None) -> str:
    """The name, or else with _2, _3 and so on, so that it differs from those taken by more than case.

    >>> free_name("lof", ["LOF"]), free_name("p_residential", ["p_resident"], 10)
    ('lof_2', 'p_reside_2')
    """
    lowered = {other.lower() for other in taken}
    endings = (f"_{number}" if number > 1 else "" for number in count(1))
    candidates = (
        name.encode()[: most_bytes and most_bytes - len(ending)].decode(errors="ignore") + ending for ending in endings
    )
    return next(candidate for candidate in candidates if candidate.lower() not in lowered)


def distinct_names(names: Sequence[str], most_bytes: int | None) -> list[str]:
    """Earlier names and names that fit keep their spelling."""
    chosen: dict[int, str] = {}
    for at, name in enumerate(names):
        if free_name(name, chosen.values(), most_bytes) == name:
            chosen[at] = name
    for at, name in enumerate(names):
        if at not in chosen:
            chosen[at] = free_name(name, chosen.values(), most_bytes)
    return [chosen[at] for at in range(len(names))]
