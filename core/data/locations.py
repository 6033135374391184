"""Where features are, in a form in which distances are metres."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ..base.arrays import Array, Flags, Floats, Ints, as_columns
from ..base.errors import InputError, counted
from ..base.libraries import require
from .groups import GroupsLike, as_groups, end_to_end, rows_by_code
from .sites import Sites
from .strays import at_placeholder, body_centroids

EARTH_RADIUS = 6_371_008.8
FARTHEST = 1e11  # a coordinate beyond this is a placeholder, and would drown all real distances in rounding
METRES_PER_DEGREE = EARTH_RADIUS * np.pi / 180


@dataclass(frozen=True)
class Shapes:
    """Lines or polygons as WKB in their own coordinates, for finding which ones touch."""

    wkb: Array
    metres_per_unit: float = 1.0
    world_width: float | None = None  # the span of x after which the map repeats, if it does


class Locations:
    """The features' points, and their shapes, ids and groups where they have them.

    Make them with `planar`, `lonlat` or `of_shapes`. Points are metres: x and y in the plane, or x, y and z on the
    sphere. They may be given as a function, which is called on first use, because touching polygons and weights files
    need no centroids. Where some of a layer's rows were left out, `used_rows` marks those that these features are.
    """

    def __init__(
        self,
        count: int,
        points: Floats | Callable[[], Floats] | None,
        shapes: Shapes | None = None,
        ids: ArrayLike | None = None,
        groups: GroupsLike | None = None,
    ) -> None:
        self.count = count
        self._points = points
        self.shapes = shapes
        self.ids = _one_each(ids, count, "ids")
        self.groups = as_groups(groups, count)
        self.used_rows: Flags | None = None

    @classmethod
    def planar(cls, xy: ArrayLike, *, ids: ArrayLike | None = None, groups: GroupsLike | None = None) -> Locations:
        """Points in the plane.

        Args:
            xy: A row for each feature, with its x and y in metres.
            ids: What a weights file calls each feature.
            groups: A label for each feature, such as its year. Features are neighbours only if theirs are equal.
        """
        points = _two_columns(xy, 1)
        return cls(len(points), points, ids=ids, groups=groups)

    @classmethod
    def lonlat(cls, degrees: ArrayLike, *, ids: ArrayLike | None = None, groups: GroupsLike | None = None) -> Locations:
        """Points measured on the sphere.

        Args:
            degrees: A row for each feature, with its longitude and then its latitude.
            ids, groups: As for `planar`.
        """
        points = onto_sphere(_two_columns(degrees, METRES_PER_DEGREE))
        return cls(len(points), points, ids=ids, groups=groups)

    @classmethod
    def of_shapes(
        cls, geometries: Iterable[object], *, ids: ArrayLike | None = None, groups: GroupsLike | None = None
    ) -> Locations:
        """Lines or polygons, which stand at their centroids. A polygon's small, remote parts do not move it.

        Args:
            geometries: Shapely geometries, such as a GeoSeries, in a projection in metres.
            ids, groups: As for `planar`.
        """
        shapely = require("shapely", "reading shapes")
        shapes = np.fromiter(geometries, dtype=object)
        wkb = shapely.to_wkb(shapes)
        return cls(len(shapes), lambda: body_centroids(shapely, shapes), Shapes(wkb), ids, groups)

    def __getstate__(self) -> dict[str, object]:
        """Pickle the points themselves, and neither the function that finds them nor their search trees."""
        state = {name: value for name, value in vars(self).items() if name not in ("points", "sites", "_groups_apart")}
        return state | {"_points": self.points if self.has_points else None}

    @cached_property
    def points(self) -> Floats:
        if self._points is None:
            raise InputError("This analysis needs the features' locations. Give their coordinates.")
        return self._points() if callable(self._points) else self._points

    @cached_property
    def sites(self) -> Sites:
        return Sites.of(self.points)

    def by_group(self) -> list[tuple[Ints, Locations]]:
        """The rows and the locations of each group, in the order of their labels. No groups count as one."""
        return self._groups_apart or [(np.arange(self.count), self)]

    @cached_property
    def _groups_apart(self) -> list[tuple[Ints, Locations]]:
        if self.groups is None:
            return []
        ungrouped = self.without_groups()
        return [(rows, ungrouped[rows]) for rows in rows_by_code(self.groups.codes, len(self.groups.labels))]

    def without_groups(self) -> Locations:
        return Locations(self.count, (lambda: self.points) if self.has_points else None, self.shapes, self.ids)

    @property
    def has_points(self) -> bool:
        """False for a plain table, whose features a weights file can still link."""
        return self._points is not None

    @property
    def on_sphere(self) -> bool:
        return bool(self.points.shape[1] == 3)

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, rows: Array) -> Locations:
        """Some of the features, by mask or by position."""
        return Locations(
            int(rows.sum()) if rows.dtype == bool else len(rows),
            (lambda: self.points[rows]) if self.has_points else None,
            self.shapes and replace(self.shapes, wkb=self.shapes.wkb[rows]),
            None if self.ids is None else self.ids[rows],
            self.groups and self.groups[rows],
        )

    def followed_by(self, other: Locations) -> Locations:
        """These features and then the others, which must be in the same coordinates."""
        shapes = self.shapes and other.shapes and replace(self.shapes, wkb=np.append(self.shapes.wkb, other.shapes.wkb))
        ids = None if self.ids is None or other.ids is None else np.append(self.ids, other.ids)
        return Locations(
            self.count + other.count,
            (lambda: np.vstack([self.points, other.points])) if self.has_points and other.has_points else None,
            shapes,
            ids,
            self.groups and other.groups and end_to_end(self.groups, other.groups),
        )

    def metres(self, straight: Floats, out: Floats | None = None) -> Floats:
        """Distances over the ground from straight-line distances between points."""
        if not self.on_sphere:
            return straight
        arcs = np.asarray(np.divide(straight, 2 * EARTH_RADIUS, out=out))  # one array for all the steps: links are many
        np.arcsin(np.minimum(arcs, 1, out=arcs), out=arcs)
        return np.asarray(np.multiply(arcs, 2 * EARTH_RADIUS, out=arcs))

    def straight(self, metres: float) -> float:
        """The straight-line distance between points that are so far apart over the ground."""
        if not self.on_sphere:
            return metres
        return float(2 * EARTH_RADIUS * np.sin(min(metres / (2 * EARTH_RADIUS), np.pi / 2)))

    def between(self, first: Array, second: Array) -> Floats:
        """The metres between pairs of features."""
        gaps = self.points.take(first, axis=0) - self.points.take(second, axis=0)
        return self.metres(np.sqrt(np.einsum("ij,ij->i", gaps, gaps)))

    def flat(self) -> Floats:
        """The points on a flat map with north up, for plots and rough sizes."""
        if not self.on_sphere:
            return self.points
        x, y, z = self.points.T
        middle = np.arctan2(np.nanmean(y), np.nanmean(x))
        longitude = (np.arctan2(y, x) - middle + np.pi) % (2 * np.pi) - np.pi
        latitude = np.arctan2(z, np.hypot(x, y))
        return np.asarray(EARTH_RADIUS * np.column_stack([longitude * np.cos(np.nanmean(latitude)), latitude]))


type LocationsLike = Locations | ArrayLike


def as_locations(locations: LocationsLike | None, count: int | None = None) -> Locations:
    """Accept plain x and y in metres, or nothing where a method may do without, wherever locations are asked for."""
    if locations is None:
        return Locations(count or 0, None)
    found = locations if isinstance(locations, Locations) else Locations.planar(locations)
    if count is not None and len(found) != count:
        raise InputError(f"There are {len(found):,} locations for {count:,} rows of values. Give one for each row.")
    return found


def onto_sphere(degrees: Floats) -> Floats:
    """Longitude and latitude as x, y and z in metres."""
    if (np.abs(degrees[:, 0]) > 540).any():
        raise InputError(
            f"A longitude is {np.nanmax(np.abs(degrees[:, 0])):,.6g} degrees east or west. Set the layer's real CRS, "
            "or remove such placeholders."
        )
    if (np.abs(degrees[:, 1]) > 90.000001).any():
        raise InputError(
            "The coordinates should be longitude and latitude, but a latitude is "
            f"{np.nanmax(np.abs(degrees[:, 1])):,.6g}. "
            "Set the layer's real CRS, or swap x and y."
        )
    # One spelling for the antimeridian and for each pole, so that points there coincide exactly.
    east = np.where(degrees[:, 0] >= 180, degrees[:, 0] - 360, degrees[:, 0])
    longitude = np.radians(east)
    latitude = np.radians(degrees[:, 1])
    ring = np.where(np.abs(degrees[:, 1]) >= 90, 0, np.cos(latitude))
    return EARTH_RADIUS * np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)])


def _one_each(values: ArrayLike | None, count: int, what: str) -> Array | None:
    if values is None:
        return None
    column = np.asarray(values)
    if column.shape != (count,):
        raise InputError(f"There are {column.size:,} {what} for {count:,} locations. Give one for each.")
    return column


def _two_columns(coordinates: ArrayLike, metres_per_unit: float) -> Floats:
    points = as_columns(coordinates)
    if points.shape[1] != 2:
        raise InputError("Locations need two columns: x and y.")
    check_coordinates(points)
    if strays := int(at_placeholder(points, metres_per_unit=metres_per_unit).sum()):
        raise InputError(
            f"At 0,0, far from all the rest, and so without a location: {counted(strays, 'point')}. Leave those rows "
            "out first."
        )
    return points


def check_coordinates(coordinates: Floats) -> None:
    if not (np.abs(coordinates) < FARTHEST).all():
        raise InputError("Some coordinates are missing or far too large to be real. Correct or remove those features.")
