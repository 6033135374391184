"""Reading a field as classes or categories."""

from __future__ import annotations

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..base.arrays import Array, Ints
from ..base.errors import InputError, listing
from ..base.saved import Saved, expect

Label = str | int | float | bool
_NUMBER = re.compile(r"[+-]?\d+(?:[.,]\d+)?")
_FEW_MEASUREMENTS = 10


@dataclass(frozen=True)
class Categories:
    """A field's sorted distinct labels, and each feature's place among them (-1 for none)."""

    name: str
    codes: Ints
    labels: tuple[Label, ...]
    warnings: tuple[str, ...] = ()

    def __getitem__(self, rows: Array) -> Categories:
        """Some of the features, with only the labels that they have."""
        codes = self.codes[rows]
        present = np.bincount(codes[codes >= 0], minlength=len(self.labels)) > 0
        renumbered = np.append(np.cumsum(present) - 1, -1)
        return replace(self, codes=renumbered[codes], labels=tuple(self.labels[at] for at in np.flatnonzero(present)))

    def counts(self) -> Ints:
        return np.bincount(self.codes + 1, minlength=len(self.labels) + 1)[1:]

    def coded_as(self, labels: Sequence[Label]) -> Ints:
        """Each feature's place among other labels; -1 where it has none there."""
        place = {label_key(label): at for at, label in enumerate(labels)}
        return np.asarray(np.array([*(place.get(label_key(label), -1) for label in self.labels), -1])[self.codes])


def read_categories(column: Any, field: str) -> Categories:
    """Trim the labels, take blanks as missing, and merge those that differ only in case under the commonest spelling.

    >>> read_categories(["Low", "low ", "low", "", "high"], "risk").codes.tolist()
    [1, 1, 1, -1, 0]
    """
    if isinstance(column, Categories):
        return column
    if hasattr(column, "isna"):  # pandas has several kinds of missing value
        column = np.ma.masked_array(np.asarray(column, dtype=object), np.asarray(column.isna()))
    values = column.ravel().tolist() if isinstance(column, np.ndarray) else list(column)
    spellings: defaultdict[str, Counter[Label]] = defaultdict(Counter)
    keys: dict[Any, str | None] = {}
    for value, count in Counter(values).items():
        label = _tidy(value)
        key = keys[value] = None if label is None else label_key(label)
        if key is not None and label is not None:
            spellings[key][label] += count
    chosen = [min(found, key=lambda label: (-found[label], str(label))) for found in spellings.values()]
    labels = tuple(sorted(chosen, key=_sort_key))
    place: dict[str | None, int] = {label_key(label): at for at, label in enumerate(labels)}
    code = {value: place.get(key, -1) for value, key in keys.items()}
    merged = [" / ".join(sorted(map(str, found))) for found in spellings.values() if len(found) > 1]
    note = f"In '{field}', labels that differ only in case or spelling are merged into one class: {listing(merged)}."
    codes = np.fromiter(map(code.__getitem__, values), np.intp, len(values))
    return Categories(field, codes, labels, (note,) if merged else ())


def read_labels(saved: Saved, key: str, *, fewest: int) -> tuple[Label, ...]:
    """Distinct labels from a saved model."""
    labels = saved.values(key, str, int, float, bool)
    expect(len(set(map(label_key, labels))) == len(labels) >= fewest, key)
    return labels


def label_key(label: Label) -> str:
    """What two spellings of one label have in common, also when one file keeps as text what another does not."""
    text = unicodedata.normalize("NFKC", str(label)).strip().casefold()
    return {"true": "1", "false": "0"}.get(text, re.sub(r"^(-?\d+)\.0$", r"\1", text))


def check_categorical(field: Categories, *, role: str, most: int) -> None:
    """Refuse measurements and identifiers, which are no classes."""
    distinct, filled = len(field.labels), int((field.codes >= 0).sum())
    numeric = all(_NUMBER.fullmatch(str(label)) or isinstance(label, float) for label in field.labels)
    fractional = numeric and any(re.search(r"[.,]\d*[1-9]", str(label)) for label in field.labels)
    mostly_unique = distinct > filled / 2 and (distinct > _FEW_MEASUREMENTS or distinct == filled > 4)
    if distinct > most or mostly_unique or (fractional and distinct > _FEW_MEASUREMENTS):
        kind = "a continuous measurement or an identifier" if numeric else "an identifier or free text"
        limit = f" (the limit is {most:,})" if distinct > most else ""
        raise InputError(
            f"The field '{field.name}' has {distinct:,} distinct values in {filled:,} features{limit}, so it looks "
            "like "
            f"{kind} and cannot be {role}. Choose a field with a few repeated classes, or group its values first."
        )


def _tidy(value: Any) -> Label | None:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        return None if not math.isfinite(value) else int(value) if value.is_integer() else value
    if value is None or isinstance(value, int):
        return value
    return str(value).strip() or None


def _sort_key(label: Label) -> tuple[float, str]:
    """Numbers by size, whether or not they are kept as text; then words."""
    key = label_key(label)
    return (float(key.replace(",", ".")) if _NUMBER.fullmatch(key) else math.inf, key)
