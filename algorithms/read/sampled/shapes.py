"""The spots at which a line or polygon is sampled."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ....core.base.arrays import Array, Floats, Ints
from ....core.base.libraries import require
from ....core.base.progress import Progress
from ..centroids import straightened
from .grid import Grid

_MOST_SPOTS = 250_000  # of one shape; a larger one is sampled evenly
_SPOTS_AT_ONCE = 1_000_000


def as_shapes(wkb: Array) -> Array:
    """Shapely geometries, with None for a missing or unreadable one."""
    listed = [bytes(each) or None for each in straightened(wkb)]
    return np.asarray(
        require("shapely", "sampling lines and polygons").from_wkb(np.array(listed, dtype=object), on_invalid="ignore")
    )


def spots_in_batches(shapes: Array, grid: Grid, progress: Progress) -> Iterator[tuple[Floats, Ints]]:
    """The spots of some shapes at a time, and whose each is. The shapes are in the grid's CRS."""
    shapely, found, count = require("shapely", "sampling lines and polygons"), list[tuple[Floats, Ints]](), 0
    for at, shape in enumerate(shapes):
        progress(at / len(shapes))
        if shape is not None and not shape.is_empty and np.isfinite(shape.bounds).all():
            spots = _spots(shapely, shape, grid)
            found.append((spots, np.full(len(spots), at)))
            count += len(spots)
        if found and (count > _SPOTS_AT_ONCE or at == len(shapes) - 1):
            yield np.vstack([spots for spots, _ in found]), np.concatenate([owner for _, owner in found])
            found, count = [], 0


def _spots(shapely: Any, shape: Any, grid: Grid) -> Floats:
    """A polygon's cell centres, or a point in it if it holds none; points at even steps along a line."""
    if shapely.get_dimensions(shape) == 0:
        return np.asarray(shapely.get_coordinates(shape))
    if shapely.get_dimensions(shape) == 1:
        count = int(np.clip(4 * shape.length / grid.cell_size, 1, _MOST_SPOTS / 100))
        along = shapely.line_interpolate_point(shape, (np.arange(count) + 0.5) / count, normalized=True)
        return np.asarray(shapely.get_coordinates(along))
    west, south, east, north = shape.bounds
    corners = grid.cells(np.array([[west, south], [west, north], [east, south], [east, north]]))
    (left, top), (right, bottom) = (
        np.clip([np.floor(corners.min(axis=0)), np.ceil(corners.max(axis=0))], 0, [grid.width, grid.height])
        .astype(int)
        .tolist()
    )
    step = max(1, math.ceil(math.sqrt((right - left) * (bottom - top) / _MOST_SPOTS)))
    centres = grid.centres((left, top, right - left, bottom - top), step)
    shapely.prepare(shape)
    inside = centres[shapely.intersects_xy(shape, *centres.T)]
    return inside if len(inside) else np.asarray(shapely.get_coordinates(shapely.point_on_surface(shape)))


def means(values: Floats, owner: Ints, count: int) -> Floats:
    known = ~np.isnan(values)
    sizes = np.bincount(owner[known], minlength=count)
    return np.where(sizes > 0, np.bincount(owner[known], values[known], count) / np.maximum(sizes, 1), np.nan)


def commonest(values: Floats, owner: Ints, count: int) -> Floats:
    """On a tie, the lowest."""
    known, found = ~np.isnan(values), np.full(count, np.nan)
    levels, level = np.unique(values[known], return_inverse=True)
    pairs, votes = np.unique(owner[known] * len(levels) + level, return_counts=True)
    whose, which = np.divmod(pairs[np.lexsort([-pairs, votes])], max(len(levels), 1))
    found[whose] = levels[which]  # the last of each owner's has most votes
    return found
