"""Counts of cases over populations of very different sizes, where the smallest have the wildest rates by chance."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from ..base.arrays import Floats, as_columns
from ..base.errors import InputError, counted
from ..data.scaling import constant_columns, without_jitter
from ..weights.graph import Weights


@dataclass(frozen=True)
class Rates:
    """`cases` has a column for each of `fields`, and `population` has one."""

    cases: Floats
    population: Floats
    fields: Sequence[str]

    @classmethod
    def of(cls, cases: Floats, population: ArrayLike, fields: Sequence[str]) -> Rates:
        people = as_columns(population)
        if people.shape != (len(cases), 1):
            raise InputError(f"The population must be one number for each of the {len(cases):,} rows of values.")
        if empty := int((people <= 0).sum()):
            raise InputError(
                f"The population is zero or less in {counted(empty, 'row')}, where there can be no rate. Leave those "
                "rows out first."
            )
        for name, column in zip(fields, cases.T):
            if column.min() < 0:
                raise InputError(
                    f"With a population, '{name}' must be a count of cases, but it holds {column.min():g}. Choose a "
                    "count, list that value as a no-data code (NO_DATA), or give no population."
                )
        return cls(cases, people, fields)

    @property
    def names(self) -> list[str]:
        return [f"{name} per head" for name in self.fields]

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(
            f"'{name}' is taken as a count of cases, but it holds fractions. If it is a rate already, use its count."
            for name, column in zip(self.fields, self.cases.T)
            if (column != np.rint(column)).any()
        )

    @property
    def overall(self) -> Floats:
        return np.asarray(self.cases.sum(axis=0) / self.population.sum())

    def standardised(self) -> Floats:
        """Each rate's distance from the layer's, in standard deviations for its population (Assunção and Reis)."""
        gaps = self.cases / self.population - self.overall
        spread = (self.population * gaps**2).sum(axis=0) / self.population.sum()
        # Left negative, it would cancel the variance of the largest places.
        beyond_chance = np.maximum(spread - self.overall / self.population.mean(), 0)
        varies = ~constant_columns(without_jitter(self.cases / self.population))
        return gaps / np.sqrt(np.where(varies, beyond_chance + self.overall / self.population, np.inf))

    def expected(self, weights: Weights) -> Floats:
        """The cases that each feature would have at its neighbours' joint rate.

        One case at the layer's rate is added to theirs, so that none at all among a few people is no rate of nil.
        """
        neighbours = weights.neighbour_counts[:, None]
        cases, people = neighbours * weights.lag(self.cases), neighbours * weights.lag(self.population)
        return np.asarray(self.population * self.overall * (cases + 1) / (people * self.overall + 1))

    def surprise(self, expected: Floats) -> Floats:
        """The normal score that is as rare as each count is for a Poisson count with that mean (by the mid-p)."""
        at_most, fewer = special.gammaincc(self.cases + 1, expected), special.gammaincc(self.cases, expected)
        return np.where(expected > 0, special.ndtri((at_most + fewer) / 2), 0)
