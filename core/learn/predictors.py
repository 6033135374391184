"""The features' values as a classifier takes them: numbers, their lags and categories."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from ..base.arrays import Array, Flags, Floats, Ints
from ..base.errors import InputError, listing
from ..data.categories import Categories, Label, read_categories
from ..weights.graph import Weights


@dataclass(frozen=True)
class CategoryField:
    """A category's levels, and their shares among the labelled rows."""

    name: str
    levels: tuple[Label, ...]
    shares: Floats


@dataclass(frozen=True)
class Fields:
    """The fields that a model reads. Each of `numbers` enters `direct`ly, `lagged`, or both."""

    numbers: tuple[str, ...]
    direct: tuple[str, ...]
    lagged: tuple[str, ...]
    categories: tuple[CategoryField, ...]

    def __post_init__(self) -> None:
        unknown = [name for name in self.direct + self.lagged if name not in self.numbers]
        if unknown or len(set(self.numbers)) < len(self.numbers):
            raise InputError(f"The fields must have distinct names, and include {listing(self.direct + self.lagged)}.")

    def places(self, names: Sequence[str]) -> list[int]:
        return [self.numbers.index(name) for name in names]


@dataclass(frozen=True)
class Predictors:
    """A row for each feature. An island's lags are NaN; a category that the model does not know is -1."""

    values: Floats
    lags: Floats
    codes: Ints
    weights: Weights | None = None

    @classmethod
    def of(cls, fields: Fields, values: Floats, categories: Mapping[str, Any], weights: Weights | None) -> Predictors:
        """Lags are taken here, over all the features, before any are held out or added."""
        codes = np.empty((len(values), len(fields.categories)), dtype=np.intp, order="F")
        for at, field in enumerate(fields.categories):
            if field.name not in categories:
                raise InputError(f"The model needs the category field '{field.name}'. Give its values.")
            codes[:, at] = read_categories(categories[field.name], field.name).coded_as(field.levels)
        return cls(np.asfortranarray(values), values[:, :0], codes).among(weights, fields)

    def among(self, weights: Weights | None, fields: Fields) -> Predictors:
        """With these neighbours, and the lags that they give."""
        if weights is None or not fields.lagged:
            return replace(self, weights=weights)
        lagged = self.values if fields.lagged == fields.numbers else self.values[:, fields.places(fields.lagged)]
        lags = weights.lag(lagged)
        return replace(self, lags=np.asfortranarray(lags), weights=weights)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Flags | slice) -> Predictors:
        if isinstance(rows, slice):
            return Predictors(self.values[rows], self.lags[rows], self.codes[rows])
        if rows.all():
            return self
        return Predictors(_take_rows(self.values, rows), _take_rows(self.lags, rows), _take_rows(self.codes, rows))

    def unseen_categories(self, fields: Fields, categories: Mapping[str, Categories]) -> tuple[str, ...]:
        return tuple(
            f"In '{field.name}', the model never saw {listing(categories[field.name][codes < 0].labels)} with a label. "
            "Those features get the average effect of the known categories."
            for field, codes in zip(fields.categories, self.codes.T)
            if (codes < 0).any()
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
