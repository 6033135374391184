"""Features as callers give them, and the names of their columns."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from ..base.arrays import Floats, as_columns
from ..base.errors import InputError, counted, listing
from .categories import Categories, Label, read_categories
from .locations import LocationsLike
from .scaling import without_jitter


@dataclass(frozen=True)
class Features:
    """A row for each feature. `names` name the columns of `values`, and are by default a data frame's own.

    A model takes named columns by name, in any order and among any others, and unnamed ones in its own order.
    `target` holds the true values that are known, for a model that predicts better given those around a feature.
    Features that `are_apart`, such as the cells of a map, are each predicted as if it were the only one.
    """

    values: ArrayLike
    locations: LocationsLike | None = None
    categories: Mapping[str, Any] | None = None
    names: Sequence[str] | None = None
    target: Any = None
    are_apart: bool = False

    def numbers(self, fields: Sequence[str], *, gaps: bool = False) -> Floats:
        """A column for each of a model's numeric fields."""
        return matched_columns(self.values, fields, self.names, gaps=gaps)

    def category(self, name: str, levels: Sequence[Label]) -> Categories:
        """A model's category field, from `categories` or else from a data frame's column."""
        if self.categories is not None and name in self.categories:
            return read_categories(self.categories[name], name, levels)
        own = frame_names(self.values) or ()
        if name not in own:
            raise InputError(f"The model needs the category field '{name}'. Give its values.")
        return read_categories(_picked(self.values, [own.index(name)]), name, levels)


def named_columns(
    values: ArrayLike, names: Sequence[str] | None = None, *, gaps: bool = False
) -> tuple[Floats, tuple[str, ...]]:
    """The values as a matrix, and its columns' names: those given, a data frame's own, or else x1, x2 and so on.

    A column that differs only in its last digits comes back constant.

    >>> named_columns([[1, 2]])[1]
    ('x1', 'x2')
    """
    table = without_jitter(as_columns(values, gaps=gaps))
    return table, _names(values, names, table.shape[1]) or _default_names(table.shape[1])


def matched_columns(
    values: ArrayLike, fields: Sequence[str], names: Sequence[str] | None = None, *, gaps: bool = False
) -> Floats:
    """A column for each of `fields`: by name where both sides have names, and otherwise by position.

    >>> matched_columns([[1, 2, 3]], ["c", "a"], names=["a", "b", "c"]).tolist()
    [[3.0, 1.0]]
    """
    # A data frame's other columns may hold anything.
    table: Any = values if hasattr(values, "columns") else as_columns(values, gaps=gaps)
    count = table.shape[1]
    own = _names(values, names, count)
    missing = [name for name in fields if name not in (own or ())]
    if own is not None and not missing:
        return as_columns(_picked(table, [own.index(name) for name in fields]), gaps=gaps)
    if own is not None and not (_are_placeholders(own) or _are_placeholders(fields)):
        raise InputError(
            f"The values lack the model's fields {listing(missing)}; their columns are {listing(own, 12)}. Rename them "
            "to match."
        )
    if count != len(fields):
        raise InputError(f"The model needs a column for each of {listing(fields, 20)}, and got {count}.")
    return as_columns(table, gaps=gaps)


def frame_names(values: Any) -> tuple[str, ...] | None:
    """The names of a data frame's columns, or of a series; None for a plain array."""
    if hasattr(values, "columns"):
        return tuple(map(str, values.columns))
    return (values.name,) if isinstance(getattr(values, "name", None), str) else None


def _names(values: ArrayLike, names: Sequence[str] | None, count: int) -> tuple[str, ...] | None:
    own = frame_names(values)
    found = own if names is None else (names,) if isinstance(names, str) else tuple(map(str, names))
    if found is None:
        return None
    if len(found) != count:
        raise InputError(
            f"`names` has {counted(len(found), 'name')} for {counted(count, 'column')} of values. Give one name for "
            "each column."
        )
    if repeated := [name for name, times in Counter(found).items() if times > 1]:
        raise InputError(f"The column names {listing(repeated)} are repeated. Give each column a name of its own.")
    if moved := [name for name, old in zip(found, own or ()) if name != old and name in (own or ())]:
        raise InputError(
            f"`names` gives {listing(moved)} to other columns than the data frame does. Reorder the frame, or leave "
            "`names` out."
        )
    return found


def _default_names(count: int) -> tuple[str, ...]:
    return tuple(f"x{number + 1}" for number in range(count))


def _are_placeholders(names: Sequence[str]) -> bool:
    """Whether they only count the columns, as ours and pandas's do for a plain array."""
    return tuple(names) in (_default_names(len(names)), tuple(map(str, range(len(names)))))


def _picked(table: Any, places: list[int]) -> Any:
    if hasattr(table, "columns"):
        return table[[table.columns[at] for at in places]]
    return table if places == list(range(table.shape[1])) else table[:, places]
