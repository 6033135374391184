"""The metres from points to the nearest feature of a layer."""

from __future__ import annotations

import numpy as np
from scipy.spatial import cKDTree

from ....core.base.arrays import Floats, concatenated_ranges
from ....core.base.errors import InputError
from ....core.base.libraries import require
from ....core.base.progress import Progress, in_threads, slices
from ....core.data.locations import Locations
from ...run.call import Call
from ..ground import Ground
from ..sources import source_of
from .shapes import as_shapes

_PIECES = 50_000  # long segments are cut to about this many, so that the nearest is among those with near middles
_TRIED = 6


class Distance:
    """Nil inside a polygon."""

    def __init__(self, call: Call, key: str) -> None:
        source, self._shapely = source_of(call, key), require("shapely", "distances to a layer")
        self.name, self.crs, self._ground = source.name, source.crs, Ground(source.crs, call.context.transformContext())
        wkb, shapely = source.read([], True, None, call.progress(0, 0)).wkb, self._shapely
        parts = shapely.get_parts(shapely.get_parts(as_shapes(np.zeros(0, dtype=object) if wkb is None else wkb)))
        parts = parts[np.isfinite(shapely.bounds(parts)).all(axis=1)]
        if not len(parts):
            raise InputError(f"The layer '{self.name}' has no geometries to measure the distance to. Choose another.")
        is_polygon = shapely.get_dimensions(parts) == 2
        self._polygons = shapely.STRtree(parts[is_polygon]) if is_polygon.any() else None
        xy, line = shapely.get_coordinates(
            np.append(parts[~is_polygon], shapely.get_rings(parts[is_polygon])), return_index=True
        )
        starts, ends = _cut(xy, np.where(np.append(line[1:] == line[:-1], False)[:, None], np.roll(xy, -1, axis=0), xy))
        self._starts = self._ground.points(starts)
        self._ruler = Locations(len(starts), self._starts)
        self._along = self._ground.points(ends, self._ruler.on_sphere) - self._starts
        self._tree = cKDTree(self._starts + self._along / 2)

    def at(self, xy: Floats, progress: Progress) -> Floats:
        """`xy` is in the layer's CRS."""
        found, placed = np.full(len(xy), np.nan), np.flatnonzero(np.isfinite(xy).all(axis=1))
        if len(placed):
            points = self._ground.points(xy[placed], self._ruler.on_sphere)
            straight = in_threads(lambda run: self._straight(points[run]), list(slices(len(placed), 10_000)), progress)
            found[placed] = self._ruler.metres(np.concatenate(straight))
            if self._polygons is not None:
                found[placed[self._polygons.query(self._shapely.points(xy[placed]), predicate="intersects")[0]]] = 0
        return found

    def _straight(self, points: Floats) -> Floats:
        near = self._tree.query(points, list(range(1, min(_TRIED, self._tree.n) + 1)))[1]
        gaps, along = points[:, None] - self._starts[near], self._along[near]
        share = np.einsum("ijk,ijk->ij", gaps, along) / np.maximum(np.einsum("ijk,ijk->ij", along, along), 1e-300)
        gaps -= np.clip(share, 0, 1)[..., None] * along
        return np.sqrt(np.einsum("ijk,ijk->ij", gaps, gaps).min(axis=1))


def _cut(starts: Floats, ends: Floats) -> tuple[Floats, Floats]:
    lengths = np.hypot(*(ends - starts).T)
    longest = max(float(lengths.sum()) / _PIECES, float(np.ptp(starts, axis=0).max()) / 1_000, 1e-12)
    counts = np.maximum(np.ceil(lengths / longest), 1).astype(np.intp)
    step = np.repeat((ends - starts) / counts[:, None], counts, axis=0)
    first = np.repeat(starts, counts, axis=0) + step * concatenated_ranges(np.zeros_like(counts), counts)[:, None]
    return first, first + step
