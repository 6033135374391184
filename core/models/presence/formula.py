"""What is learned from sightings: a smooth model of their density, as Maxent's is, mixed with a forest."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations
from typing import ClassVar, Self

import numpy as np
from scipy import special

from ...base.arrays import Flags, Floats, Ints
from ...base.progress import Progress, in_threads, silent, slices
from ...base.saved import Json, Saved, expect
from ...learn.numbers.prediction import Estimates
from ...learn.predictors import Fields, Predictors
from ..boosted.encoding import Encoding
from ..boosted.stage.trees import Sorted, Trees

KNOTS = 9
_SMOOTH_SHARE = 0.75
_MOST_MULTIPLIED = 12  # numbers


@dataclass(frozen=True)
class Basis:
    """The smooth model's terms: a ramp between each two of a number's `knots`, its powers and products, and levels."""

    encoding: Encoding
    knots: Floats

    @property
    def pairs(self) -> list[tuple[int, int]]:
        return list(combinations(range(len(self.knots)), 2)) if len(self.knots) <= _MOST_MULTIPLIED else []

    @property
    def sizes(self) -> list[int]:
        return [len(field.levels) for field in self.encoding.fields.categories]

    def ranks(self, columns: Floats) -> Floats:
        """Each number's place among its knots, from 0 for the first."""
        ranks = [np.interp(column, knots, np.arange(KNOTS)) for column, knots in zip(columns.T, self.knots)]
        return np.array(ranks).reshape(len(self.knots), len(columns)).T

    def terms(self, ranks: Floats, codes: Ints) -> Floats:
        ramps = np.clip(ranks[:, :, None] - np.arange(KNOTS - 1), 0, 1).reshape(len(ranks), -1)
        centred = ranks / (KNOTS - 1) * 2 - 1
        products = [centred[:, [one]] * centred[:, [other]] for one, other in self.pairs]
        return np.hstack(
            [
                ramps,
                centred,
                centred**2,
                *products,
                *(codes[:, [at]] == np.arange(size) for at, size in enumerate(self.sizes)),
            ]
        )

    @property
    def groups(self) -> Ints:
        """Numbers the terms that stand or fall together: a number's ramps, or a category's levels."""
        sizes = [*[KNOTS - 1] * len(self.knots), *[1] * (2 * len(self.knots) + len(self.pairs)), *self.sizes]
        return np.repeat(np.arange(len(sizes)), sizes)

    @property
    def width(self) -> int:
        return len(self.groups)


@dataclass(frozen=True)
class PresenceFormula:
    """`weights` has the constant and then one for each term of the `basis`."""

    KIND: ClassVar[str] = "presence"
    TITLE: ClassVar[str] = "Presence-only Prediction"
    PREDICTS_NUMBERS: ClassVar[bool] = True
    ALLOWS_GAPS: ClassVar[bool] = False
    NEEDS_NEIGHBOURS: ClassVar[bool] = False
    FEELS_CATEGORIES_AROUND: ClassVar[bool] = False

    basis: Basis
    weights: Floats
    forest: Trees

    @property
    def fields(self) -> Fields:
        return self.basis.encoding.fields

    @property
    def modelled(self) -> tuple[int, ...]:
        return ()

    @property
    def uses_targets(self) -> bool:
        return False

    def predict(self, predictors: Predictors, rows: Flags | None = None, progress: Progress = silent) -> Estimates:
        some = predictors if rows is None else predictors[rows]
        found = in_threads(
            lambda run: self.suitability(some.values[run], some.codes[run]), list(slices(len(some), 8_000)), progress
        )
        return Estimates(np.concatenate(found), *np.full((2, len(some)), np.nan))

    def suitability(self, values: Floats, codes: Ints) -> Floats:
        columns = self.basis.encoding.columns(values, codes)
        ranks = self.basis.ranks(columns)
        score = self.basis.terms(ranks, codes) @ self.weights[1:] + self.weights[0]
        voted = self.forest.sums(Sorted(forest_inputs(ranks, columns, score)))[:, 0]
        return np.clip(_SMOOTH_SHARE * special.expit(score) + (1 - _SMOOTH_SHARE) * voted, 0, 1)

    def to_json(self) -> Json:
        basis = {"encoding": self.basis.encoding.to_json(), "knots": self.basis.knots.ravel().tolist()}
        return basis | {"weights": self.weights.tolist(), "forest": self.forest.to_json()}

    @classmethod
    def from_json(cls, saved: Saved, class_count: int) -> Self:
        encoding = Encoding.from_json(saved.part("encoding"))
        knots = saved.numbers("knots", len(encoding.low) * KNOTS).reshape(-1, KNOTS)
        expect((np.diff(knots) >= 0).all(), "knots")
        basis = Basis(encoding, knots)
        weights = saved.numbers("weights", 1 + basis.width, most=1e6)
        return cls(basis, weights, Trees.from_json(saved.part("forest"), encoding.width + 1, 1))


def forest_inputs(ranks: Floats, columns: Floats, score: Floats) -> Floats:
    return np.asfortranarray(np.column_stack([ranks, columns[:, ranks.shape[1] :], score]), dtype=np.float32)
