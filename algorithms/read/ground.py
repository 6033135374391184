"""From a layer's coordinates to metres on the ground."""

from __future__ import annotations

import struct
from contextlib import suppress

import numpy as np
from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsCoordinateTransformContext,
    QgsCsException,
    QgsDistanceArea,
    QgsPointXY,
    QgsRectangle,
    QgsUnitTypes,
)

from ...core.base.arrays import Floats
from ...core.base.errors import InputError
from ...core.data.locations import METRES_PER_DEGREE, onto_sphere
from .centroids import geometry_of

_DISTORTION = 0.01


class Ground:
    """How one CRS is measured: in its plane where that is true to about 1%, and otherwise on the sphere."""

    def __init__(self, crs: QgsCoordinateReferenceSystem, transforms: QgsCoordinateTransformContext) -> None:
        self.crs, self.transforms = crs, transforms
        # The CRS's own longitude and latitude, which takes no datum shift and so no grid files.
        geographic = crs.toGeographicCrs()
        in_grads = '"grad"' in geographic.toWkt()
        self._to_degrees = QgsCoordinateTransform(
            crs, QgsCoordinateReferenceSystem("EPSG:4326") if in_grads else geographic, transforms
        )
        self._is_degrees = crs.isGeographic() and not in_grads
        self._is_on_earth = geographic.isValid() and crs.celestialBodyName() in ("Earth", "")
        self.metres_per_unit = 1.0
        if crs.isGeographic():
            self.metres_per_unit = METRES_PER_DEGREE
        elif crs.isValid() and crs.mapUnits() != Qgis.DistanceUnit.Unknown:
            self.metres_per_unit = QgsUnitTypes.fromUnitToUnitFactor(crs.mapUnits(), Qgis.DistanceUnit.Meters)
        self.world_width = 360.0 if self._is_degrees else self._repeats_after()

    def points(self, xy: Floats, on_sphere: bool | None = None) -> Floats:
        """Metres in the plane, or on the sphere. NaN rows stay NaN."""
        placed = ~np.isnan(xy[:, 0])
        if on_sphere is None:
            on_sphere = self.crs.isGeographic() or (
                self._is_on_earth and bool(placed.any()) and self._is_distorted(xy if placed.all() else xy[placed])
            )
        if not on_sphere:
            return xy * self.metres_per_unit
        if not self._is_on_earth:
            raise InputError("Longitude and latitude can be measured only on the Earth. Reproject the layer to metres.")
        degrees = xy.copy()
        if not self._is_degrees:
            degrees[placed] = self._degrees(xy[placed])
        if not np.isfinite(degrees[placed]).all():
            raise InputError(
                f"Some features lie outside what {self.crs.userFriendlyIdentifier()} can map. Check the layer's CRS."
            )
        return onto_sphere(degrees)

    def zero_points(self, layer_crs: QgsCoordinateReferenceSystem) -> set[tuple[float, float]]:
        """Where a point at 0,0 ends up: in the layer's own CRS, or in degrees before the layer was projected."""
        if not self._is_on_earth:
            return {(0, 0)}
        spots = set()
        for crs in (layer_crs, QgsCoordinateReferenceSystem("EPSG:4326")):
            with suppress(QgsCsException):
                spot = QgsCoordinateTransform(crs, self.crs, self.transforms).transform(QgsPointXY(0, 0))
                spots.add((spot.x(), spot.y()))
        return spots

    def check_not_degrees(self, extent: QgsRectangle, layer: str) -> None:
        """Refuse longitude and latitude that are labelled with a projection."""
        if self.crs.isGeographic() or not self._is_on_earth or not could_be_degrees(extent) or _is_like_a_site(extent):
            return
        middle, area = extent.center(), self.crs.bounds()
        longitude, latitude = self._degrees(np.array([[middle.x(), middle.y()]]))[0]
        if area.isEmpty():  # a custom CRS
            is_misplaced = self.crs.projectionAcronym() == "utm"
        else:
            is_regional = area.width() < 180
            is_misplaced = not area.contains(longitude, latitude) or (is_regional and area.contains(middle))
        if is_misplaced or np.hypot(longitude, latitude) < 0.1:
            raise InputError(
                f"The CRS of '{layer}' seems wrong: it is {self.crs.userFriendlyIdentifier()}, but the coordinates "
                f"({extent.toString(2)}) look like degrees, which would give wrong distances. Assign the real CRS "
                "(EPSG:4326 for longitude and latitude); do not reproject."
            )

    def _degrees(self, xy: Floats) -> Floats:
        try:
            return _transformed(xy, self._to_degrees)
        except QgsCsException:
            return np.full_like(xy, np.inf)

    def _is_distorted(self, xy: Floats) -> bool:
        """Measure short steps in four directions at the layer's middle and at its outermost features."""
        x, y = xy.T
        outermost = [extreme(values) for values in (x, y, x + y, x - y) for extreme in (np.argmin, np.argmax)]
        starts = np.repeat(np.vstack([xy[outermost], [x.mean(), y.mean()]]), 4, axis=0)
        angles = np.tile(np.arange(4) * np.pi / 4, len(starts) // 4)
        ends = starts + 10 / self.metres_per_unit * np.column_stack([np.cos(angles), np.sin(angles)])
        ruler = QgsDistanceArea()
        ruler.setEllipsoid("EPSG:7030")
        pairs = np.hstack([self._degrees(starts), self._degrees(ends)])
        true = [
            ruler.measureLine(QgsPointXY(*pair[:2]), QgsPointXY(*pair[2:])) for pair in pairs if np.isfinite(pair).all()
        ]
        return any(abs(metres / 10 - 1) > _DISTORTION for metres in true)

    def _repeats_after(self) -> float | None:
        """The map's width, for a projection such as Web Mercator whose sides are the antimeridian."""
        if not self._is_on_earth or self.crs.projectionAcronym() not in ("merc", "webmerc", "eqc", "cea", "mill"):
            return None
        try:
            east, west = (
                self._to_degrees.transform(QgsPointXY(lon, 0), Qgis.TransformDirection.Reverse).x()
                for lon in (180, -180)
            )
        except QgsCsException:
            return None
        return float(east - west) if abs(east + west) < 1 < east else None


def moved(
    xy: Floats,
    start: QgsCoordinateReferenceSystem,
    end: QgsCoordinateReferenceSystem,
    context: QgsCoordinateTransformContext,
) -> Floats:
    """The points in another CRS, with NaN for any that it cannot map. A missing CRS is taken to be the other."""
    if start == end or not (start.isValid() and end.isValid()):
        return xy
    found, transform = np.full_like(xy, np.nan), QgsCoordinateTransform(start, end, context)
    waiting = [np.flatnonzero(np.isfinite(xy).all(axis=1))]
    while waiting:
        rows = waiting.pop()
        try:
            found[rows] = _transformed(xy[rows], transform) if len(rows) else xy[rows]
        except QgsCsException:
            waiting += np.array_split(rows, 2) if len(rows) > 1 else []
    return np.where(np.isfinite(found), found, np.nan)


def _transformed(xy: Floats, transform: QgsCoordinateTransform) -> Floats:
    # As one line, so that QGIS transforms all the points in one call.
    line = geometry_of(struct.pack("<BII", 1, 2, len(xy)) + xy.astype("<f8").tobytes())
    line.transform(transform)
    return np.frombuffer(line.asWkb().data(), offset=9).reshape(-1, 2)


def could_be_degrees(extent: QgsRectangle) -> bool:
    return bool(QgsRectangle(-180.001, -90.001, 360.001, 90.001).contains(extent))


def _is_like_a_site(extent: QgsRectangle) -> bool:
    """A site's own grid is often given a projection at random. It lies at its origin, or on round numbers."""
    if extent.xMinimum() < -90 and extent.width() > max(200, 1.5 * extent.height()):  # the world
        return False
    sides = extent.xMinimum(), extent.yMinimum(), extent.xMaximum(), extent.yMaximum()
    is_at_origin = extent.distance(QgsPointXY(0, 0)) <= np.hypot(extent.width(), extent.height()) / 2
    return bool(is_at_origin) or all(side % 0.5 == 0 for side in sides)


def check_unknown_crs(extent: QgsRectangle, layer: str) -> str:
    """Refuse a layer without a CRS that looks like degrees; otherwise say how it is measured."""
    x, y = (extent.xMinimum(), extent.xMaximum()), (extent.yMinimum(), extent.yMaximum())
    # A plot or a drawing starts at the origin, where on the Earth there is only sea.
    starts_at_origin = all(abs(low) <= 0.1 * (high - low) for low, high in (x, y))
    if could_be_degrees(extent) and not starts_at_origin:
        raise InputError(
            f"The layer '{layer}' has no CRS, and its coordinates look like degrees, which would give wrong distances. "
            "Set its CRS (EPSG:4326 for longitude and latitude)."
        )
    return f"The layer '{layer}' has no CRS, so distances are in its own units. If those are degrees, set its CRS."
