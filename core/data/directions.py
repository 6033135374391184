"""Compass directions in degrees, on which 359 and 1 are close. They are worked on as their east and north parts."""

from __future__ import annotations

from collections.abc import Collection, Sequence

import numpy as np

from ..base.arrays import Floats
from ..base.errors import InputError, listing

_FLAT = -1  # the aspect that ArcGIS gives level ground


def check_directions(names: Sequence[str], directions: Collection[str]) -> tuple[str, ...]:
    """The directions in the order of `names`, which must hold them all."""
    if isinstance(directions, str):
        directions = [directions]
    if unknown := [name for name in directions if name not in names]:
        raise InputError(
            f"The direction fields {listing(unknown)} are not among the numbers used ({listing(names, 12)}). Choose "
            "them as numbers too."
        )
    return tuple(name for name in names if name in directions)


def east_and_north(degrees: Floats, name: str) -> tuple[Floats, Floats]:
    """The parts of unit vectors. -1 in a field with no other negative value is level ground, and has neither part.

    >>> [part.round(3).tolist() for part in east_and_north(np.array([0, 90, 360, -1]), "aspect")]
    [[0.0, 1.0, 0.0, 0.0], [1.0, 0.0, 1.0, 0.0]]
    """
    if (np.abs(degrees) > 720).any():
        raise InputError(
            f"The direction field '{name}' holds {degrees[np.nanargmax(np.abs(degrees))]:g}, which is no compass "
            "direction. Give degrees from 0 to 360, or list that value as a no-data code (NO_DATA)."
        )
    is_flat = degrees == _FLAT
    is_flat &= is_flat.sum() == (degrees < 0).sum()
    radians = np.radians(degrees % 360)
    # Rounding makes due south exactly nothing east, so that such a part counts as constant.
    return np.where(is_flat, 0, np.sin(radians).round(15)), np.where(is_flat, 0, np.cos(radians).round(15))


def bearing(east: Floats, north: Floats) -> Floats:
    """The direction of these parts, from 0 up to 360.

    >>> bearing(np.array([-1.0, -1e-17]), np.array([0.0, 1.0])).tolist()
    [270.0, 0.0]
    """
    return np.round(np.degrees(np.arctan2(east, north)), 10) % 360


def part_names(names: Sequence[str], directions: Collection[str]) -> tuple[str, ...]:
    """The names of the columns of `in_parts`.

    >>> part_names(["slope", "aspect"], ["aspect"])
    ('slope', 'aspect (east)', 'aspect (north)')
    """
    return tuple(
        part for name in names for part in ((f"{name} (east)", f"{name} (north)") if name in directions else (name,))
    )


def whole_names(parts: Sequence[str], directions: Collection[str]) -> tuple[str, ...]:
    """Undoes `part_names`."""
    whole = {part: name for name in directions for part in part_names([name], directions)}
    return tuple(dict.fromkeys(whole.get(part, part) for part in parts))


def in_parts(values: Floats, names: Sequence[str], directions: Collection[str]) -> Floats:
    """The values, with each direction's column replaced by two."""
    if not directions:
        return values
    columns: list[Floats] = []
    for name, column in zip(names, values.T):
        columns += east_and_north(column, name) if name in directions else [column]
    return np.array(columns).T
