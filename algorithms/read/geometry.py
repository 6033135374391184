"""A layer's geometries as locations."""

from __future__ import annotations

from functools import cache

import numpy as np
from qgis.core import QgsRectangle

from ...core.base.arrays import Array, Flags, Floats
from ...core.base.errors import InputError, counted
from ...core.base.progress import Progress
from ...core.data.locations import Locations, Shapes
from ...core.data.strays import at_placeholder
from .centroids import centroids, geometry_of, has_extent, has_geometry, straightened
from .ground import Ground, could_be_degrees
from .sources import Source


class Geometry:
    """The centroids of lines and polygons are found only if something asks for them."""

    def __init__(self, source: Source, wkb: Array, ground: Ground, progress: Progress) -> None:
        self._source, self._wkb, self._ground = source, wkb, ground
        self._xy = cache(lambda: centroids(wkb, ground.world_width, progress))
        self._has_shapes = has_extent(wkb)
        self.warnings = () if self._has_shapes else self._blank_placeholders()
        self.is_present = has_geometry(wkb) if self._has_shapes else ~np.isnan(self._xy()[:, 0])

    def xy(self, used: Flags) -> Floats:
        return self._xy() if used.all() else self._xy()[used]

    def locations(self, used: Flags, on_sphere: bool | None, *, are_needed: bool) -> Locations:
        """`on_sphere` says how to measure, where another layer has settled that."""
        ground, shapes = self._ground, None
        if self._has_shapes and are_needed:
            shapes = Shapes(straightened(self._wkb[used]), ground.metres_per_unit, ground.world_width)

        def points() -> Floats:
            xy = self.xy(used)
            if are_needed and np.isnan(xy).any():
                raise InputError(
                    f"Some geometries in '{self._source.name}' have invalid coordinates. Run Fix Geometries first."
                )
            return ground.points(xy, on_sphere)

        return Locations(int(used.sum()), points, shapes)

    def _blank_placeholders(self) -> tuple[str, ...]:
        xy, blanked = self._xy(), 0
        for spot in self._ground.zero_points(self._source.crs):
            stray = at_placeholder(xy, spot, self._ground.metres_per_unit)
            xy[stray] = np.nan
            blanked += int(stray.sum())
        note = f"At 0,0, far from all the rest of '{self._source.name}', and so without a location: "
        return (f"{note}{counted(blanked, 'point')}.",) if blanked else ()

    def check_crs(self) -> None:
        source, ground = self._source, self._ground
        if not self.is_present.any():
            return
        if source.crs != ground.crs:  # the geometries have been reprojected
            Ground(source.crs, ground.transforms).check_not_degrees(source.extent(), source.name)
        elif could_be_degrees(geometry_of(bytes(self._wkb[self.is_present.argmax()])).boundingBox()):
            ground.check_not_degrees(source.extent() if self._has_shapes else self._box_of_points(), source.name)

    def _box_of_points(self) -> QgsRectangle:
        """Points at 0,0 are left out, or degrees would pass for a grid that starts there."""
        xy = self._xy()[self.is_present]
        xy = xy[xy.any(axis=1)] if xy.any() else xy
        return QgsRectangle(*xy.min(axis=0), *xy.max(axis=0))
