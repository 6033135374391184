"""The features' values as a learner takes them: numbers, their lags and categories."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from ..base.arrays import Array, Flags, Floats, Ints
from ..base.errors import InputError, listing
from ..base.saved import Json, Saved, expect
from ..data.categories import Categories, CategoryField
from ..data.directions import in_parts, part_names, whole_names
from ..data.features import Features
from ..data.locations import Locations
from ..data.scaling import Scaling
from ..weights.graph import Weights


@dataclass(frozen=True)
class Fields:
    """The fields that a model reads. Each of `numbers` enters `direct`ly, `lagged`, or both.

    Each of the `directions` is among those as its two parts. With `lagged_categories`, the neighbours' share of each
    level enters too.
    """

    numbers: tuple[str, ...]
    direct: tuple[str, ...]
    lagged: tuple[str, ...]
    categories: tuple[CategoryField, ...]
    directions: tuple[str, ...] = ()
    lagged_categories: bool = False

    @classmethod
    def of(
        cls,
        inputs: Sequence[str],
        direct: Sequence[str],
        lagged: Sequence[str],
        categories: tuple[CategoryField, ...],
        directions: tuple[str, ...],
    ) -> Fields:
        """From the names that the user knows."""
        numbers, direct, lagged = (part_names(names, directions) for names in (inputs, direct, lagged))
        return cls(numbers, direct, lagged, categories, directions)

    @property
    def inputs(self) -> tuple[str, ...]:
        """The numeric fields as a layer has them."""
        return whole_names(self.numbers, self.directions)

    @property
    def contrasts(self) -> list[tuple[int, int]]:
        """The category field and place of each level but the commonest, with which the others are compared."""
        return [
            (at, level)
            for at, field in enumerate(self.categories)
            for level in range(len(field.levels))
            if level != field.shares.argmax()
        ]

    @property
    def lagged_levels(self) -> list[tuple[int, int]]:
        return self.contrasts if self.lagged_categories else []

    def indicator(self, codes: Ints, at: int, level: int) -> Floats:
        """Whether each row has this level. An unknown category counts as the average of the known ones."""
        return np.where(codes[:, at] < 0, self.categories[at].shares[level], codes[:, at] == level)

    def __post_init__(self) -> None:
        unknown = [name for name in self.direct + self.lagged if name not in self.numbers]
        if unknown or len(set(self.numbers)) < len(self.numbers):
            raise InputError(f"The fields must have distinct names, and include {listing(self.direct + self.lagged)}.")

    def places(self, names: Sequence[str]) -> list[int]:
        return [self.numbers.index(name) for name in names]

    def to_json(self) -> Json:
        categories = [field.to_json() for field in self.categories]
        named = {"numbers": self.numbers, "direct": self.direct, "lagged": self.lagged}
        return named | {
            "categories": categories,
            "directions": self.directions,
            "lagged_categories": self.lagged_categories,
        }

    @classmethod
    def from_json(cls, saved: Saved) -> Fields:
        numbers, direct, lagged, directions = (
            saved.values(key, str) for key in ("numbers", "direct", "lagged", "directions")
        )
        categories = tuple(map(CategoryField.from_json, saved.parts("categories")))
        fields = cls(numbers, direct, lagged, categories, directions, saved.value("lagged_categories", bool))
        expect(part_names(fields.inputs, directions) == numbers, "directions")
        return fields


@dataclass(frozen=True)
class Predictors:
    """A row for each feature. An island's lags are NaN; a category that the model does not know is -1.

    A model takes as many of the `lags` as it has, from the first.
    A formula that `uses_targets` is given the `targets` that are known when it is applied, with NaN for the others.
    One that finds its own neighbours is given the `places`, of which only so many first may be `residents`. The
    others are not even each other's neighbours if they `are_apart`.
    """

    values: Floats
    lags: Floats
    codes: Ints
    weights: Weights | None = None
    targets: Floats | None = None
    places: Locations | None = None
    residents: int | None = None
    are_apart: bool = False

    @classmethod
    def of(cls, fields: Fields, values: Floats, categories: Sequence[Categories]) -> Predictors:
        """From a column for each of the fields' numbers and categories."""
        codes = np.empty((len(values), len(fields.categories)), dtype=np.intp, order="F")
        for column, field, given in zip(codes.T, fields.categories, categories):
            if len(given.codes) != len(values):
                raise InputError(f"The category '{field.name}' needs one label for each of the {len(values):,} rows.")
            column[:] = given.coded_as(field.levels)
        return cls(np.asfortranarray(values), values[:, :0], codes)

    @classmethod
    def read(
        cls, fields: Fields, features: Features, *, gaps: bool = False
    ) -> tuple[Predictors, Flags, tuple[str, ...]]:
        """A model's fields, from other features; which of those have a category new to it; and warnings of that."""
        categories = [features.category(field.name, field.levels) for field in fields.categories]
        values = in_parts(features.numbers(fields.inputs, gaps=gaps), fields.inputs, fields.directions)
        predictors = cls.of(fields, values, categories)
        is_new = np.zeros(len(values), dtype=bool)
        for given, codes in zip(categories, predictors.codes.T):
            is_new |= (codes < 0) & ((given.codes >= 0) | (not gaps))
        return predictors, is_new, predictors.unseen_categories(fields, categories)

    def among(self, weights: Weights, fields: Fields) -> Predictors:
        """With these neighbours. Lags are taken over all the features, before any are held out or added."""
        lagged = self.values if fields.lagged == fields.numbers else self.values[:, fields.places(fields.lagged)]
        if fields.lagged_levels:
            lagged = np.column_stack([lagged, *(fields.indicator(self.codes, *each) for each in fields.lagged_levels)])
        return replace(self, lags=np.asfortranarray(weights.lag(lagged) if lagged.size else lagged), weights=weights)

    def lag_statistics(self, fields: Fields) -> Scaling | None:
        """Of the lagged numbers, without the islands. None if there is nothing to measure."""
        lags = self.lags[:, : len(fields.lagged)]
        if lags.size and np.isnan(lags[:, 0]).any():
            lags = lags[~np.isnan(lags[:, 0])]
        return Scaling.learn(lags) if lags.size else None

    def knowing(self, targets: Floats | None) -> Predictors:
        """With these targets, and without working the graph out again."""
        known = replace(self, targets=targets)
        known.__dict__.update({name: value for name, value in vars(self).items() if name == "graph"})
        return known

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Flags | slice) -> Predictors:
        if isinstance(rows, slice):
            return Predictors(self.values[rows], self.lags[rows], self.codes[rows])
        if rows.all():
            return self
        return Predictors(_take_rows(self.values, rows), _take_rows(self.lags, rows), _take_rows(self.codes, rows))

    def unseen_categories(self, fields: Fields, categories: Sequence[Categories]) -> tuple[str, ...]:
        return tuple(
            f"In '{field.name}', the model never saw {listing(given[codes < 0].labels)} with a label. "
            "Those features get the average effect of the known categories."
            for field, given, codes in zip(fields.categories, categories, self.codes.T)
            if (given.codes[codes < 0] >= 0).any()
        )

    @cached_property
    def graph(self) -> tuple[Ints, sparse.csr_array]:
        """An order that keeps neighbours near and depends on neither row order nor CRS, and the weights in it."""
        if self.weights is None:
            raise InputError("A SAR model needs the features' neighbours. Give their locations.")
        order = self.weights.content_order(np.column_stack([self.values, self.codes]))
        matrix = self.weights.to_sparse()
        order = order[reverse_cuthill_mckee(_reordered(matrix, order))]
        return order, _reordered(matrix, order)


def _take_rows(table: Array, rows: Flags) -> Array:
    """Columns stay contiguous, which is how the fits read them."""
    return table.T.compress(rows, axis=1).T


def _reordered(matrix: sparse.csr_array, order: Ints) -> sparse.csr_array:
    return sparse.csr_array(matrix[order][:, order]).sorted_indices()
