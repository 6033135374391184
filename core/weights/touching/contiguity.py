"""Which polygons or lines touch.

Most neighbours share vertices exactly, which a sort finds. Only the edges with no polygon on their other side are
then compared by distance, which finds T-junctions, slivers and overlaps.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ...base.arrays import Array, Flags, Ints
from ...base.libraries import require
from ...base.limits import check_links
from ...base.progress import Progress, interruptibly, part
from ...data.locations import Shapes, check_coordinates
from ...data.sites import rounding_of
from ..graph import Weights
from .edges import REMEDY, Edges, EdgeSearch

DEFAULT_TOLERANCE = 0.05


class _Outlines(NamedTuple):
    """All vertices, ring after ring."""

    vertex: Array  # x + iy
    owner: Ints
    starts_edge: Flags
    inside_on_left: Flags | None  # None for lines


def contiguity_weights(shapes: Shapes, queen: bool, tolerance: float | None, progress: Progress) -> Weights:
    """Equal weights on shapes that share a point (queen) or a stretch of border (rook), give or take `tolerance`."""
    shapely = require("shapely", "finding which shapes touch")
    count = len(shapes.wkb)
    outlines, usual_size = interruptibly(lambda: _outlines(shapely, shapes.wkb), part(progress, 0, 0.3))
    # The default must stay small beside the shapes, whatever their units.
    reach = (DEFAULT_TOLERANCE if tolerance is None else tolerance) / shapes.metres_per_unit
    reach = min(reach, usual_size / 100) if tolerance is None else reach
    reach = max(reach, rounding_of(outlines.vertex))
    queen = queen or outlines.inside_on_left is None
    exact, loose = interruptibly(lambda: _shared_exactly(outlines, queen, count), part(progress, 0.3, 0.6))
    first, second = exact
    if len(loose.owner):
        edges = _across_the_seam(loose, shapes.world_width, reach)
        search = EdgeSearch(shapely, edges, shapes.wkb, reach, part(progress, 0.6, 1))
        near = search.touching() if queen else search.bordering(known=first.astype(np.int64) * count + second)
        first, second = np.hstack([exact, np.divmod(near, count)])
    return Weights.from_links(np.arange(count), np.append(first, second), np.append(second, first))


def _outlines(shapely: Any, wkb: Array) -> tuple[_Outlines, float]:
    geometries = shapely.from_wkb(wkb, on_invalid="ignore")
    owner = np.arange(len(geometries))
    while (shapely.get_type_id(geometries) > 3).any():
        geometries, whole = shapely.get_parts(geometries, return_index=True)
        owner = owner[whole]
    is_polygon = shapely.get_type_id(geometries) == 3
    is_hole = np.zeros(len(geometries), dtype=bool)
    if shapely.get_num_interior_rings(geometries).any():
        rings, polygon = shapely.get_rings(geometries, return_index=True)
        is_hole = np.concatenate([[False], polygon[1:] == polygon[:-1], is_hole[~is_polygon]])
        geometries, owner = np.append(rings, geometries[~is_polygon]), np.append(owner[polygon], owner[~is_polygon])
    coordinates, ring = shapely.get_coordinates(geometries, return_index=True)
    check_coordinates(coordinates)
    vertex = coordinates.view(complex).ravel()
    starts_edge = np.append(ring[1:] == ring[:-1], False)
    inside_on_left = None
    if is_polygon.any():
        local = vertex - vertex[np.searchsorted(ring, np.arange(len(geometries)))[ring]]
        turning = np.bincount(ring[:-1], (local[:-1].conj() * local[1:]).imag * starts_edge[:-1], len(geometries))
        inside_on_left = ((turning > 0) != is_hole)[ring]
    starts_edge[:-1] &= vertex[1:] != vertex[:-1]
    usual_size = float(np.nanmedian(shapely.length(geometries))) / 4
    return _Outlines(vertex, owner[ring], starts_edge, inside_on_left), usual_size


def _shared_exactly(outlines: _Outlines, queen: bool, count: int) -> tuple[Ints, Edges]:
    """The pairs that share a vertex or an edge exactly, and the edges with nothing on their other side."""
    point = _first_places(_hashed(outlines.vertex))
    if (outlines.vertex[point] != outlines.vertex).any():  # two points share a hash; they sort several times slower
        point = _first_places(outlines.vertex)
    at = np.flatnonzero(outlines.starts_edge)
    start, end = point[at], point[at + 1]
    edge = _first_places(np.minimum(start, end) * len(point) + np.maximum(start, end))
    shared, owner = (point, outlines.owner) if queen else (edge, outlines.owner[at])
    has = sparse.csr_array((np.ones(len(shared), dtype=np.float32), (shared, owner)), shape=(len(point), count))
    check_links(float((np.diff(has.indptr).astype(float) ** 2).sum()) / 4, REMEDY)
    if outlines.inside_on_left is not None:
        side = np.where(outlines.inside_on_left[at] == (start < end), 1, -1)
        at = at[np.bincount(edge, side)[edge] != 0]
    loose = Edges(outlines.vertex[at], outlines.vertex[at + 1], outlines.owner[at])
    return np.array(sparse.triu(has.T @ has, 1).nonzero()), loose


def _hashed(vertex: Array) -> Array:
    x, y = ((axis + 0.0).view(np.uint64) for axis in (vertex.real, vertex.imag))  # adding 0 turns -0 into 0
    x ^= x >> np.uint64(32)
    x *= np.uint64(0x9E3779B97F4A7C15)
    return x + y


def _first_places(values: Array) -> Ints:
    """Where each value first occurs. As a numbering, this keeps what is near on the map near in memory."""
    order = np.argsort(values)
    if not len(order):
        return order
    ranked = values.take(order)
    starts = np.flatnonzero(np.append(True, ranked[1:] != ranked[:-1]))
    del ranked
    places = np.empty_like(order)
    places[order] = np.repeat(np.minimum.reduceat(order, starts), np.diff(starts, append=len(order)))
    return places


def _across_the_seam(edges: Edges, world_width: float | None, reach: float) -> Edges:
    """Repeat the edges on the map's east border at its west border."""
    if world_width is None:
        return edges
    east = np.maximum(edges.start.real, edges.end.real) >= world_width / 2 - reach
    moved = Edges(edges.start[east] - world_width, edges.end[east] - world_width, edges.owner[east])
    return Edges(*(np.concatenate(pair) for pair in zip(edges, moved)))
