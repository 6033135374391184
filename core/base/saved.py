"""Reading the parts of a saved JSON document, none of which can be trusted to have the right type or shape."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .arrays import Floats

type Json = dict[str, Any]


def expect(condition: object, key: str) -> None:
    if not condition:
        raise ValueError(f"'{key}' is wrong")


@dataclass(frozen=True)
class Saved:
    """One JSON object. A missing key raises KeyError, and a wrong value ValueError.

    >>> Saved({"means": [1, 2]}).numbers("means", 3)
    Traceback (most recent call last):
    ValueError: 'means' is wrong
    """

    content: Json

    def value(self, key: str, *kinds: type) -> Any:
        expect(type(self.content[key]) in kinds, key)
        return self.content[key]

    def values(self, key: str, *kinds: type) -> tuple[Any, ...]:
        items = tuple(self.value(key, list))
        expect(all(type(item) in kinds for item in items), key)
        return items

    def part(self, key: str) -> Saved:
        return Saved(self.value(key, dict))

    def parts(self, key: str) -> list[Saved]:
        return list(map(Saved, self.values(key, dict)))

    def numbers(self, key: str, *shape: int, positive: bool = False, most: float = 1e300) -> Floats:
        array = np.array(self.content[key])
        expect(array.dtype.kind in "if" and array.shape == shape and (np.abs(array) < most).all(), key)
        expect(not positive or (array > 0).all(), key)
        return array.astype(float)

    def number(self, key: str) -> float:
        return float(self.numbers(key))

    def text(self, key: str) -> str:
        return str(self.value(key, str))

    def optional[Value](self, key: str, read: Callable[[str], Value]) -> Value | None:
        return None if self.content[key] is None else read(key)
