"""Turning fields into a model's terms: scaling, lags, powers and one-hot categories."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np

from ...base import limits
from ...base.arrays import Flags, Floats, Ints
from ...base.errors import InputError
from ...base.saved import Json, Saved, expect
from ...data.scaling import Scaling
from ...learn.predictors import Fields, Predictors


@dataclass(frozen=True)
class Terms:
    """The columns of the design, in order: constant, fields, their products, lags, categories."""

    fields: Fields
    degree: int = 1
    intercept: bool = True

    def check_size(self, rows: int) -> None:
        """Refuse an expansion that is too large, before any of it is made."""
        direct = len(self.fields.direct)
        count = math.comb(direct + min(self.degree, limits.TERMS), direct) - (not self.intercept)
        count += len(self.fields.lagged) + len(self.fields.lagged_levels) + len(self.indicators)
        if count > limits.TERMS:
            raise InputError(
                f"The model would have {count:,} terms, and the limit is {limits.TERMS:,}. Lower the degree, or use "
                "fewer fields or categories."
            )
        if count * rows > limits.DESIGN_CELLS:
            raise InputError(
                f"{count:,} terms for {rows:,} rows are past the limit of {limits.DESIGN_CELLS:,} values. Use fewer "
                "terms, fewer features or less oversampling."
            )

    @cached_property
    def products(self) -> list[tuple[int, ...]]:
        """The direct fields that are multiplied in each polynomial term."""
        fields = range(len(self.fields.direct))
        return [term for size in range(2, self.degree + 1) for term in combinations_with_replacement(fields, size)]

    @cached_property
    def indicators(self) -> list[tuple[int, int]]:
        """The category field and level of each one-hot column. The commonest level is the baseline and has none."""
        without_baseline = [] if self.intercept else self.fields.categories[:1]
        return sorted(self.fields.contrasts + [(0, int(field.shares.argmax())) for field in without_baseline])

    @cached_property
    def names(self) -> list[str]:
        direct, categories = self.fields.direct, self.fields.categories
        levels = {(at, level): f"{categories[at].name}={categories[at].levels[level]}" for at, level in self.indicators}
        return [
            *(["constant"] if self.intercept else []),
            *direct,
            *(
                " * ".join(f"{direct[at]}^{power}" if power > 1 else direct[at] for at, power in Counter(term).items())
                for term in self.products
            ),
            *(f"SLX-{name}" for name in self.fields.lagged),
            *(f"SLX-{levels[each]}" for each in self.fields.lagged_levels),
            *levels.values(),
        ]

    @property
    def numbers_in(self) -> list[list[int]]:
        """For each term, the places of the numeric fields that it is made of."""
        direct, lagged = self.fields.places(self.fields.direct), self.fields.places(self.fields.lagged)
        return [
            *([[]] if self.intercept else []),
            *([at] for at in direct),
            *([direct[at] for at in term] for term in self.products),
            *([at] for at in lagged),
            *([] for _ in self.fields.lagged_levels + self.indicators),
        ]

    @property
    def lag_of(self) -> dict[int, int]:
        """For the term of each field that is lagged too, the term of its lag."""
        direct, first = self.fields.direct, int(self.intercept)
        lags = enumerate(self.fields.lagged, first + len(direct) + len(self.products))
        levels = range(len(self.names) - len(self.fields.lagged_levels), len(self.names))
        of_numbers = {first + direct.index(name): at for at, name in lags if name in direct}
        return of_numbers | {at: at - len(levels) for at in levels}

    @property
    def is_indicator(self) -> Flags:
        """Or the lag of one: a term that runs from 0 to 1."""
        return np.arange(len(self.names)) >= len(self.names) - len(self.indicators + self.fields.lagged_levels)


@dataclass(frozen=True)
class Design:
    """The terms, with the statistics learned from the training rows. An island's lag is the field's mean."""

    terms: Terms
    means: Floats
    scaling: Scaling
    product_scaling: Scaling

    @classmethod
    def learn(cls, terms: Terms, training: Predictors, *, scale: bool) -> Design:
        statistics = Scaling.learn(training.values)
        scaling = statistics if scale else Scaling.learn(training.values, enabled=False)
        count = len(terms.products)
        design = cls(terms, statistics.centre, scaling, Scaling(np.zeros(count), np.ones(count)))
        if not (scale and count):
            return design
        return replace(design, product_scaling=Scaling.learn(design._products(design.numbers(training))))

    def to_json(self) -> Json:
        terms = self.terms
        return {
            "terms": {
                "fields": terms.fields.to_json(),
                "degree": int(terms.degree),
                "intercept": bool(terms.intercept),
            },
            "means": self.means.tolist(),
            "scaling": self.scaling.to_json(),
            "product_scaling": self.product_scaling.to_json(),
        }

    @classmethod
    def from_json(cls, saved: Saved) -> Design:
        part = saved.part("terms")
        terms = Terms(Fields.from_json(part.part("fields")), part.value("degree", int), part.value("intercept", bool))
        expect(1 <= terms.degree <= limits.TERMS, "degree")
        terms.check_size(0)
        size = len(terms.fields.numbers)
        return cls(
            terms,
            saved.numbers("means", size),
            Scaling.from_json(saved.part("scaling"), size),
            Scaling.from_json(saved.part("product_scaling"), len(terms.products)),
        )

    def numbers(self, predictors: Predictors) -> Floats:
        """The direct fields and then the lags, each scaled by its field's mean and deviation; then the levels' lags."""
        fields = self.terms.fields
        direct, lagged = fields.places(fields.direct), fields.places(fields.lagged)
        numbers = np.empty((len(predictors), len(direct) + len(lagged) + len(fields.lagged_levels)), order="F")
        sources = [*(predictors.values[:, at] for at in direct), *predictors.lags.T]
        for column, source, field in zip(numbers.T, sources, direct + lagged):
            np.subtract(source, self.scaling.centre[field], out=column)
            column[np.isnan(column)] = self.means[field] - self.scaling.centre[field]
            column /= self.scaling.spread[field]
        for place, (at, level) in enumerate(fields.lagged_levels, len(direct) + len(lagged)):
            numbers[:, place] = np.nan_to_num(sources[place], nan=fields.categories[at].shares[level])
        return numbers

    def expand(self, numbers: Floats, codes: Ints) -> Floats:
        """The design matrix."""
        terms, direct = self.terms, len(self.terms.fields.direct)
        matrix = np.empty((len(numbers), len(terms.names)), order="F")
        columns = iter(matrix.T)
        products = self.product_scaling.apply(self._products(numbers))
        for values in [*([1.0] if terms.intercept else []), *numbers.T[:direct], *products.T, *numbers.T[direct:]]:
            next(columns)[:] = values
        for (at, level), column in zip(terms.indicators, columns):
            column[:] = terms.fields.indicator(codes, at, level)
        return matrix

    def matrix(self, predictors: Predictors) -> Floats:
        return self.expand(self.numbers(predictors), predictors.codes)

    def _products(self, numbers: Floats) -> Floats:
        products = np.ones((len(numbers), len(self.terms.products)), order="F")
        with np.errstate(over="ignore"):
            for column, term in zip(products.T, self.terms.products):
                for at in term:
                    column *= numbers[:, at]
        if not (np.abs(products) < 1e140).all():
            raise InputError(
                "The powers of the fields are too large to compute. Lower the degree, or scale the fields."
            )
        return products
