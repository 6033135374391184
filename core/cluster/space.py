"""The space in which features are clustered: their fields transformed and scaled, so that each counts alike."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from ..base import limits
from ..base.arrays import Floats
from ..base.errors import InputError
from ..base.saved import Json, Saved, expect
from ..data.categories import Categories, CategoryField
from ..data.compass import Compass
from ..data.scaling import Scaling
from ..data.transforms import TransformName, Transforms, skew

_CLEARLY_SKEWED = 0.3
_RUINOUS = 0.4  # the share of a field's variance that its most extreme hundredth holds


@dataclass(frozen=True)
class Space:
    """`scaling` has a column for each of the compass's parts. The categories' levels follow those."""

    compass: Compass
    transforms: Transforms
    scaling: Scaling
    categories: tuple[CategoryField, ...]

    @classmethod
    def learn(
        cls,
        table: Floats,
        fields: Sequence[str],
        *,
        directions: Collection[str],
        transform: TransformName,
        scale: bool,
        categories: Sequence[Categories] = (),
    ) -> tuple[Space, Floats]:
        """And the rows in it."""
        compass = Compass.learn(table, fields, directions)
        # Unscaled fields are to count in their own units.
        asked = "none" if transform == "auto" and not scale else transform
        transforms = Transforms.learn(table, fields, asked, _if_ruinous, but=compass.origins)
        levels = tuple(CategoryField.of(field, np.ones(len(table), dtype=bool)) for field in categories)
        if len(table) * sum(len(field.levels) for field in levels) > limits.DESIGN_CELLS:
            raise InputError(
                f"So many categories for so many features are past the limit of {limits.DESIGN_CELLS:,} values. Use "
                "fewer, or group their values."
            )
        parts = compass.parts(transforms.apply(table))
        space = cls(compass, transforms, compass.scaling(parts, enabled=scale), levels)
        return space, space._with_levels(space.scaling.apply(parts), categories)

    @property
    def size(self) -> int:
        return len(self.scaling.centre) + sum(len(field.levels) for field in self.categories)

    def place(self, table: Floats, categories: Sequence[Categories]) -> Floats:
        return self._with_levels(self.scaling.apply(self.compass.parts(self.transforms.apply(table))), categories)

    def _with_levels(self, numbers: Floats, categories: Sequence[Categories]) -> Floats:
        """A category has the variance of one standardised number. An unknown level stands at the mean."""
        columns = [numbers]
        for field, given in zip(self.categories, categories):
            corners = np.vstack([np.eye(len(field.levels)) - field.shares, np.zeros(len(field.levels))])
            columns.append(corners[given.coded_as(field.levels)] / np.sqrt(max(1 - field.shares @ field.shares, 1e-12)))
        return np.hstack(columns) if categories else numbers

    def to_json(self) -> Json:
        return {
            "fields": self.compass.fields,
            "directions": list(self.compass.origins),
            "origins": list(self.compass.origins.values()),
            "transforms": self.transforms.to_json(),
            "scaling": self.scaling.to_json(),
            "categories": [field.to_json() for field in self.categories],
        }

    @classmethod
    def from_json(cls, saved: Saved) -> Space:
        fields, directions = saved.values("fields", str), saved.values("directions", str)
        expect(len(set(directions) & set(fields)) == len(directions), "directions")
        compass = Compass(fields, dict(zip(directions, saved.numbers("origins", len(directions)).tolist())))
        return cls(
            compass,
            Transforms.from_json(saved.parts("transforms"), fields),
            Scaling.from_json(saved.part("scaling"), len(compass.field_of_part)),
            tuple(map(CategoryField.from_json, saved.parts("categories"))),
        )


def _if_ruinous(column: Floats) -> TransformName:
    """Where the long tail of a skewed field would take the clusters for itself. A remote group is no such tail."""
    squares, few = np.square(column - column.mean()), -(-len(column) // 100)
    if np.partition(squares, -few)[-few:].sum() < _RUINOUS * squares.sum() or abs(skew(column)) < _CLEARLY_SKEWED:
        return "none"
    return "log" if column.min() >= 0 and skew(column) > 0 else "rank"
