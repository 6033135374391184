"""Reading a field as classes or categories."""

from __future__ import annotations

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..base import limits
from ..base.arrays import Array, Flags, Floats, Ints
from ..base.errors import InputError, counted, listing
from ..base.saved import Json, Saved, expect
from .reading.words import MISSING, are_codes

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

    def __getitem__(self, rows: Array | slice) -> Categories:
        """Some of the features, with only the labels that they have."""
        codes = self.codes[rows]
        present = np.bincount(codes[codes >= 0], minlength=len(self.labels)) > 0
        renumbered = np.append(np.cumsum(present) - 1, -1)
        return replace(self, codes=renumbered[codes], labels=tuple(self.labels[at] for at in np.flatnonzero(present)))

    def counts(self) -> Ints:
        return np.bincount(self.codes + 1, minlength=len(self.labels) + 1)[1:]

    def coded_as(self, labels: Sequence[Label]) -> Ints:
        """Each feature's place among other labels; -1 where it has none there."""
        return np.asarray(np.array([*places_among(self.labels, labels), -1])[self.codes])

    def without(self, labels: Collection[Label]) -> Categories:
        """With the features that have these labels unlabelled."""
        is_kept = np.array([*(label not in labels for label in self.labels), False])
        return replace(self, codes=np.where(is_kept[self.codes], self.codes, -1))[slice(None)]


type Labels = ArrayLike | Sequence[Label | None] | Categories


@dataclass(frozen=True)
class CategoryField:
    """What a model keeps of a category: its levels, and their shares among the rows that it learned from."""

    name: str
    levels: tuple[Label, ...]
    shares: Floats

    @classmethod
    def of(cls, field: Categories, rows: Flags, *, gaps: bool = False) -> CategoryField:
        if len(field.codes) != len(rows) or (field.codes < 0).any() > gaps:
            raise InputError(f"The category '{field.name}' is missing for some rows. Leave those rows out first.")
        known = field[rows]
        if not known.labels:
            raise InputError(f"No labelled feature has a value of '{field.name}'. Choose another field.")
        check_categorical(known, role="a category", most=limits.CATEGORIES)
        return cls(field.name, known.labels, known.counts() / known.counts().sum())

    def to_json(self) -> Json:
        return {"name": self.name, "levels": self.levels, "shares": self.shares.tolist()}

    @classmethod
    def from_json(cls, saved: Saved) -> CategoryField:
        levels = read_labels(saved, "levels", fewest=1)
        return cls(saved.text("name"), levels, saved.numbers("shares", len(levels)))


def read_categories(column: Any, field: str, known: Sequence[Label] = ()) -> Categories:
    """Trim the labels, and merge those that differ only in case under the commonest spelling.

    Blanks are missing, and so are NA and its like, unless a model has them among its `known` labels.

    >>> read_categories(["Low", "low ", "low", "", "high", "n/a"], "risk").codes.tolist()
    [1, 1, 1, -1, 0, -1]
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
    return _without_missing_words(Categories(field, codes, labels, (note,) if merged else ()), known)


def _without_missing_words(field: Categories, known: Sequence[Label]) -> Categories:
    words = [label for label in field.labels if label_key(label) in MISSING]
    others = list({str(label) for label in (*field.labels, *known) if label_key(label) not in MISSING}) if words else []
    missing = [
        word for word, at in zip(words, places_among(words, known)) if at < 0 and not are_codes(others, str(word))
    ]
    if not missing:
        return field
    rest = field.without(missing)
    count = counted(int(field.counts().sum() - rest.counts().sum()), "feature")
    note = (
        f"In '{field.name}', {listing(missing)} is taken to mean missing ({count}). If it is a real class, rename it, "
        "or set the no-data codes (NO_DATA) to none."
    )
    return replace(rest, warnings=(*field.warnings, note))


def places_among(labels: Sequence[Label], known: Sequence[Label]) -> list[int]:
    """Each label's place among the known ones, or -1. A number matches however it is written, where only one does.

    >>> places_among([2134, "2134.0", "007", 7], ["02134", "007", "07"])
    [0, 0, 1, -1]
    """
    exact = {label_key(label): at for at, label in enumerate(known)}
    by_value: dict[Decimal | None, int] = {}
    for key, at in exact.items():
        by_value[_value(key)] = -1 if _value(key) in by_value else at
    by_value[None] = -1
    return [exact[key] if key in exact else by_value.get(_value(key), -1) for key in map(label_key, labels)]


def label_number(label: Label) -> float:
    """NaN for a label that is no number."""
    value = _value(label_key(label))
    return math.nan if value is None else float(value)


def _value(key: str) -> Decimal | None:
    return Decimal(key.replace(",", ".")) if _NUMBER.fullmatch(key) else None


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
    number = label_number(label)
    return math.inf if math.isnan(number) else number, label_key(label)
