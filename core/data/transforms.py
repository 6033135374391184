"""Scales on which a skewed field can be compared fairly."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from ..base.arrays import Floats
from ..base.errors import InputError, listing
from ..base.saved import Json, Saved, expect

type TransformName = Literal["auto", "none", "log", "rank"]
TRANSFORMS: tuple[TransformName, ...] = get_args(TransformName.__value__)
type Chooser = Callable[[Floats], TransformName]
_MOST_KNOTS = 1_000


@dataclass(frozen=True)
class Logarithm:
    """Of the value plus `shift`, which is 0 unless there are zeros. A new value under `floor` counts as that."""

    shift: float
    floor: float

    @classmethod
    def learn(cls, column: Floats) -> Logarithm:
        shift = 0.0 if column.min() > 0 else float(np.quantile(column[column > 0], 0.01, method="lower"))
        return cls(shift, (float(column.min()) + shift) / 100)

    def apply(self, column: Floats) -> Floats:
        return np.log(np.maximum(column + self.shift, self.floor))

    def undo(self, column: Floats) -> Floats:
        plain = np.exp(column) - self.shift
        return np.where(np.abs(plain) < 1e-12 * self.shift, 0, plain)

    def to_json(self) -> Json:
        return {"kind": "log", "shift": self.shift, "floor": self.floor}


@dataclass(frozen=True)
class Ranks:
    """The share of the features that lie below a value, ties counting half, as a line through some `values`."""

    values: Floats
    shares: Floats

    @classmethod
    def learn(cls, column: Floats) -> Ranks:
        values, counts = np.unique(column, return_counts=True)
        shares = (np.cumsum(counts) - counts / 2) / len(column)
        if len(values) <= _MOST_KNOTS:
            return cls(values, shares)
        knots = np.unique(np.searchsorted(shares, np.linspace(shares[0], shares[-1], _MOST_KNOTS)))
        return cls(values[knots], shares[knots])

    def apply(self, column: Floats) -> Floats:
        return np.interp(column, self.values, self.shares)

    def undo(self, column: Floats) -> Floats:
        return np.interp(column, self.shares, self.values)

    def to_json(self) -> Json:
        return {"kind": "rank", "values": self.values.tolist(), "shares": self.shares.tolist()}


@dataclass(frozen=True)
class Transforms:
    """For some of the `fields`, by name."""

    fields: tuple[str, ...]
    chosen: Mapping[str, Logarithm | Ranks]

    @classmethod
    def learn(
        cls, table: Floats, fields: Sequence[str], asked: TransformName, automatic: Chooser, *, but: Collection[str]
    ) -> Transforms:
        if asked not in TRANSFORMS:
            raise InputError(f"The transform must be one of {listing(TRANSFORMS)}.")
        chosen: dict[str, Logarithm | Ranks] = {}
        for name, column in zip(fields, table.T):
            if asked == "none" or name in but or (column == column[0]).all():
                continue
            kind = automatic(column) if asked == "auto" else asked
            if kind == "log" and column.min() < 0:
                raise InputError(
                    f"'{name}' holds {column.min():g}, and a negative number has no logarithm. Choose the automatic "
                    "transform, or ranks."
                )
            if kind != "none":
                chosen[name] = (Logarithm if kind == "log" else Ranks).learn(column)
        return cls(tuple(fields), chosen)

    def apply(self, table: Floats) -> Floats:
        return self._each(table, lambda transform, column: transform.apply(column))

    def undo(self, table: Floats) -> Floats:
        return self._each(table, lambda transform, column: transform.undo(column))

    def _each(self, table: Floats, change: Callable[[Logarithm | Ranks, Floats], Floats]) -> Floats:
        changed = table.copy(order="K") if self.chosen else table
        for name, transform in self.chosen.items():
            at = self.fields.index(name)
            changed[:, at] = change(transform, table[:, at])
        return changed

    def sentence(self) -> str:
        """For a report; empty if nothing is transformed."""
        scales = {Logarithm: "on a logarithmic scale, that is by ratios,", Ranks: "by rank"}
        named = {
            words: [name for name, each in self.chosen.items() if isinstance(each, kind)]
            for kind, words in scales.items()
        }
        parts = " and ".join(f"{words} in {listing(names, 12)}" for words, names in named.items() if names)
        return parts and f"Features are compared {parts}."

    def to_json(self) -> list[Json]:
        return [{"field": name, **transform.to_json()} for name, transform in self.chosen.items()]

    @classmethod
    def from_json(cls, parts: Sequence[Saved], fields: tuple[str, ...]) -> Transforms:
        chosen = {part.text("field"): _read(part) for part in parts}
        expect(set(chosen) <= set(fields), "field")
        return cls(fields, chosen)


def skew(column: Floats) -> float:
    """From -1 to 1: how much farther the top twentieth lies from the median than the bottom one. Outliers do not count.

    >>> skew(np.exp(np.linspace(-1, 1, 101))) > 0.4
    True
    """
    low, middle, high = np.quantile(column, [0.05, 0.5, 0.95])
    return float((high + low - 2 * middle) / (high - low)) if high > low else 0.0


def log_if_more_symmetric(column: Floats) -> TransformName:
    if column.min() < 0 or np.mean(column == 0) > 0.05 or skew(column) < 0.15:
        return "none"
    return "log" if abs(skew(Logarithm.learn(column).apply(column))) < skew(column) else "none"


def _read(saved: Saved) -> Logarithm | Ranks:
    if saved.text("kind") == "log":
        return Logarithm(saved.number("shift"), float(saved.numbers("floor", positive=True)))
    count = len(saved.value("values", list))
    values = saved.numbers("values", count)
    expect(saved.text("kind") == "rank" and count and (np.diff(values) > 0).all(), "values")
    return Ranks(values, saved.numbers("shares", count))
