"""Comparing rows in which some fields are compass directions."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from ..base.arrays import Floats, Ints
from .directions import bearing, check_directions, east_and_north
from .scaling import Scaling, check_variation, constant_columns

RADIUS = 180 / np.pi  # on this circle, near directions are as far apart as they differ in degrees
_NO_LENGTH = 1e-9


@dataclass(frozen=True)
class Compass:
    """The fields, and the mean of each that is a direction.

    A direction is measured from its mean, so that turning all of them by one angle changes no result.
    """

    fields: tuple[str, ...]
    origins: Mapping[str, float]

    @classmethod
    def learn(cls, values: Floats, fields: Sequence[str], directions: Collection[str]) -> Compass:
        origins = {}
        for name in check_directions(fields, directions):
            east, north = east_and_north(values[:, fields.index(name)], name)
            origins[name] = float(np.degrees(np.arctan2(east.sum(), north.sum())))
        return cls(tuple(fields), origins)

    @property
    def places(self) -> list[int]:
        """The columns that are directions."""
        return [at for at, name in enumerate(self.fields) if name in self.origins]

    @property
    def field_of_part(self) -> Ints:
        return np.array([at for at, name in enumerate(self.fields) for _ in range(1 + (name in self.origins))], int)

    @property
    def part_names(self) -> list[str]:
        """A direction's parts do not go by its name, since they are not in its units."""
        halves = {name: (f"{name} (across)", f"{name} (along)") for name in self.origins}
        return [part for name in self.fields for part in halves.get(name, (name,))]

    @property
    def first_parts(self) -> Ints:
        return np.searchsorted(self.field_of_part, np.arange(len(self.fields)))

    def turned(self, values: Floats) -> Floats:
        """The values, with each direction as its turn from the mean; NaN for level ground."""
        turned = values.copy() if self.origins else values
        for at in self.places:
            name = self.fields[at]
            is_level = np.hypot(*east_and_north(values[:, at], name)) == 0
            # Rounding hides what turning does to the last digits, on which random orders depend.
            turns = turn(np.round(turn(values[:, at] - self.origins[name]), 9)).round(9)
            turned[:, at] = np.where(is_level, np.nan, turns)
        return turned

    def check_variation(self, values: Floats) -> tuple[str, ...]:
        """Refuse fields that are all constant, and warn where only some are."""
        return check_variation(self.comparable(values), self.fields)

    def constant_fields(self, values: Floats) -> list[str]:
        return list(compress(self.fields, constant_columns(self.comparable(values))))

    def comparable(self, values: Floats) -> Floats:
        """Numbers that are equal where the values mean the same, as 0 and 360 degrees do."""
        return np.nan_to_num(self.turned(values), nan=360) if self.origins else values

    def parts(self, values: Floats) -> Floats:
        """The values, with each direction as a point on a circle: across its mean, and along it.

        >>> Compass(("aspect",), {"aspect": 0}).parts(np.array([[359.0], [1]])).round(2).tolist()
        [[-1.0, 57.29], [1.0, 57.29]]
        """
        if not self.origins:
            return values
        columns: list[Floats] = []
        for name, column in zip(self.fields, self.turned(values).T):
            columns += on_circle(column) if name in self.origins else [column]
        return np.column_stack(columns)

    def whole(self, parts: Floats) -> Floats:
        """Undoes `parts`, also for means of them. Directions that cancel out have NaN."""
        first = self.first_parts
        values = parts[:, first]
        for at in self.places:
            values[:, at] = self.degrees(self.fields[at], turn_of(*parts[:, first[at] : first[at] + 2].T))
        return values

    def lengths(self, parts: Floats) -> Floats:
        """The size of each number, and the length of each direction's two parts."""
        return np.hypot.reduceat(np.abs(parts), self.first_parts, axis=1) if self.origins else np.abs(parts)

    def degrees(self, name: str, turns: Floats) -> Floats:
        """Undoes `turned` for one direction, from 0 up to 360."""
        return np.round((turns + self.origins[name]) % 360, 8) % 360

    def scaling(self, parts: Floats, *, enabled: bool = True) -> Scaling:
        """A direction's two parts share a spread, so that its circle stays round and it counts as one field."""
        scaling = Scaling.learn(parts, enabled=enabled)
        if not (enabled and self.origins):
            return scaling
        spread = np.sqrt(np.bincount(self.field_of_part, np.where(constant_columns(parts), 0, scaling.spread**2)))
        return Scaling(scaling.centre, np.where(spread > 0, spread, 1.0)[self.field_of_part])


def turn(degrees: Floats) -> Floats:
    """The shorter way round, from -180 up to 180; clockwise is positive.

    >>> turn(np.array([1.0 - 359, 359 - 1])).tolist()
    [2.0, -2.0]
    """
    return (degrees + 180) % 360 - 180


def on_circle(turns: Floats) -> list[Floats]:
    """The parts across and along the direction that the turns start from. Level ground, NaN, is the centre."""
    return [np.nan_to_num(RADIUS * part(np.radians(turns))) for part in (np.sin, np.cos)]


def turn_of(across: Floats, along: Floats) -> Floats:
    """Undoes `on_circle`; NaN at the centre."""
    return np.where(np.hypot(across, along) > _NO_LENGTH * RADIUS, turn(bearing(across, along)), np.nan)
