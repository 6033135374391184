"""What lies far from all the rest, and should not count: points at a placeholder, and a polygon's remote parts."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..base.arrays import Array, Flags, Floats, Ints

_SMALL_SHARE = 1 / 3
_MULTIPOLYGON = 6


def at_placeholder(xy: Floats, spot: tuple[float, float] = (0, 0), metres_per_unit: float = 1) -> Flags:
    """Which points stand at `spot`, where failed geocoding puts them, if it is far outside all the others.

    >>> at_placeholder(np.array([[5e5, 4e6], [0, 0], [5.1e5, 4e6]])).tolist()
    [False, True, False]
    """
    at_spot = np.abs(xy[:, 0] - spot[0]) <= 1e-3 / metres_per_unit
    at_spot[at_spot] = np.abs(xy[at_spot, 1] - spot[1]) <= 1e-3 / metres_per_unit
    if not at_spot.any():
        return at_spot
    others = (xy[~at_spot & ~np.isnan(xy[:, 0])] - spot) * metres_per_unit
    return at_spot if len(others) and _are_far_from_the_origin(others) else np.zeros_like(at_spot)


def _are_far_from_the_origin(metres: Floats) -> bool:
    low, high = np.quantile(metres, [0.05, 0.95], axis=0)
    if (low <= 0).all() and (high >= 0).all():
        return False
    width, gap = float(np.hypot(*(high - low))), float(np.hypot(*metres.T).min())
    # Few points leave wide gaps by chance, and a site's own grid may have a mark at its origin.
    return gap > width * max(0.25, 6 / len(metres) ** 0.5) and gap > min(max(30 * width, 1_000), 20_000)


def in_main_body(owner: Ints, area: Floats, box: Floats) -> Flags:
    """Which parts are left of each polygon without those that are remote, and together small.

    The parts come in order of `owner`, each with its area and its box (west, south, east, north). The body starts as
    the largest parts, and takes in all that lie nearer to it than its own diagonal is long.
    """
    _, starts, polygon = np.unique(owner, return_index=True, return_inverse=True)
    corners = box * [1, 1, -1, -1]  # so that a box around boxes is the least of each column
    inside, count = area >= np.maximum.reduceat(area, starts)[polygon] / 2, 0
    while inside.sum() > count:
        count = int(inside.sum())
        body = np.minimum.reduceat(np.where(inside[:, None], corners, np.inf), starts)[polygon]
        gaps = np.maximum(corners + np.roll(body, 2, axis=1), 0)
        inside |= np.linalg.norm(gaps, axis=1) <= np.linalg.norm(body[:, :2] + body[:, 2:], axis=1)
    is_small = np.bincount(polygon, area * ~inside) < _SMALL_SHARE * np.bincount(polygon, area)
    return np.asarray(inside | ~is_small[polygon])


def body_centroids(shapely: Any, shapes: Array) -> Floats:
    """The centroids of shapely geometries, without their remote parts; NaN for none."""
    several = np.flatnonzero((shapely.get_type_id(shapes) == _MULTIPOLYGON) & (shapely.get_num_geometries(shapes) > 1))
    if len(several):
        parts, owner = shapely.get_parts(shapes[several], return_index=True)
        filled = ~shapely.is_empty(parts)
        parts, owner = parts[filled], several[owner[filled]]
        kept = in_main_body(owner, shapely.area(parts), shapely.bounds(parts))
        kept &= np.isin(owner, owner[~kept])
        shapes = shapes.copy()
        if kept.any():
            shapely.multipolygons(parts[kept], indices=owner[kept], out=shapes)
    return np.asarray(shapely.bounds(shapely.centroid(shapes))[:, :2])
