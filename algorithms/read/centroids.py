"""The point at which each geometry stands, in the layer's own coordinates."""

from __future__ import annotations

from contextlib import suppress
from itertools import compress

import numpy as np
from qgis.core import Qgis, QgsAbstractGeometryTransformer, QgsGeometry

from ...core.base.arrays import BLOCK_CELLS, Array, Flags, Floats, Ints
from ...core.base.libraries import MissingLibraryError, require
from ...core.base.progress import Progress, in_threads, slices
from ...core.data.locations import FARTHEST
from ...core.data.strays import body_centroids, in_main_body

_POINT = np.dtype([("order", "u1"), ("type", "<u4"), ("xy", "<f8", 2)])
_POINT_TYPES = (1, 1001, 2001, 3001, 0x80000001)  # with Z, M, both, and the older spelling of Z
_BATCH = 2_000


def geometry_of(wkb: bytes) -> QgsGeometry:
    geometry = QgsGeometry()
    geometry.fromWkb(wkb)
    return geometry


def has_geometry(wkb: Array) -> Flags:
    """For lines and polygons. An empty one is nothing but 9-byte headers."""
    sizes = np.full(len(wkb), wkb.itemsize) if wkb.dtype.kind == "V" else np.fromiter(map(len, wkb), np.intp, len(wkb))
    present = sizes > 0
    for at in np.flatnonzero(present & (sizes < 40)):
        present[at] = not geometry_of(bytes(wkb[at])).isEmpty()
    return np.asarray(present)


def has_extent(wkb: Array) -> bool:
    """Whether there are lines or polygons. The layer's declared type may be just that of its first feature."""
    return not all(np.isin(_flat_types(wkb[rows]), (0, 1, 4)).all() for rows in slices(len(wkb), BLOCK_CELLS))


def first_of_each_type(wkb: Array) -> Ints:
    return np.unique(_heads(wkb)["type"], return_index=True)[1]


def straightened(wkb: Array) -> Array:
    """Curves as short straight segments, and triangles and meshes as polygons."""
    plain = wkb.astype(object)
    for at in np.flatnonzero(_flat_types(wkb) > 6):
        curved = geometry_of(plain[at])  # named, since what constGet returns dies with it
        geometry = QgsGeometry(curved.constGet().segmentize())
        if geometry.type() == Qgis.GeometryType.Polygon:
            geometry = QgsGeometry.collectGeometry(geometry.coerceToType(Qgis.WkbType.MultiPolygon))
        plain[at] = geometry.asWkb().data()
    return plain


def _heads(wkb: Array) -> Array:
    """The start of each geometry, read as if it were a point."""
    size = _POINT.itemsize
    if wkb.dtype.kind == "V" and wkb.itemsize >= size:
        return np.ascontiguousarray(wkb.view(np.uint8).reshape(len(wkb), -1)[:, :size]).view(_POINT)[:, 0]
    return np.array(wkb.tolist(), dtype=f"S{size}").view(_POINT)


def _flat_types(wkb: Array) -> Array:
    heads = _heads(wkb)
    return (np.where(heads["order"] == 1, heads["type"], heads["type"].byteswap()) & 0xFFFF) % 1000


def centroids(wkb: Array, world_width: float | None, progress: Progress) -> Floats:
    """NaN where there is no geometry, or just a placeholder. Plain points are read straight from their bytes."""
    heads = _heads(wkb)
    xy = heads["xy"].copy()
    others = np.flatnonzero((heads["order"] != 1) | ~np.isin(heads["type"], _POINT_TYPES))
    if len(others) >= _BATCH:
        with suppress(MissingLibraryError):
            xy[others] = _ordinary_centroids(wkb[others], world_width, progress)
            others = others[np.isnan(xy[others, 0])]
    for rows in slices(len(others), _BATCH, progress):
        xy[others[rows]] = [_centroid(each, world_width) for each in wkb[others[rows]].tolist()]
    for axis in xy.T:
        xy[~((axis > -FARTHEST) & (axis < FARTHEST))] = np.nan
    return np.asarray(xy)


def _ordinary_centroids(wkb: Array, world_width: float | None, progress: Progress) -> Floats:
    """Several times quicker than `_centroid`, and NaN for the shapes that need its care."""
    shapely = require("shapely", "quick centroids")
    straight = wkb.astype(object)
    straight[~np.isin(_flat_types(wkb), (2, 3, 4, 5, 6))] = None

    def find(rows: slice) -> Floats:
        with np.errstate(invalid="ignore"):
            shapes = shapely.from_wkb(straight[rows], on_invalid="ignore")
            box, xy = shapely.bounds(shapes), body_centroids(shapely, shapes)
            is_ordinary = ((box[:, :2] <= xy) & (xy <= box[:, 2:])).all(axis=1)
            if world_width:
                is_ordinary &= (box[:, 2] - box[:, 0] <= world_width / 2) & (xy[:, 0] <= world_width / 2)
        return np.where(is_ordinary[:, None], xy, np.nan)

    return np.vstack(in_threads(find, list(slices(len(wkb), _BATCH)), progress))


def _centroid(wkb: bytes, world_width: float | None) -> tuple[float, float]:
    geometry = geometry_of(wkb) if wkb else QgsGeometry()
    if geometry.isEmpty():
        return np.nan, np.nan
    box = geometry.boundingBox()
    if world_width and box.width() > world_width / 2:
        geometry = _mended_at_antimeridian(geometry, world_width)
        box = geometry.boundingBox()
    centre = _main_body(geometry).centroid()
    point = box.center() if centre.isEmpty() else centre.asPoint()
    if not box.contains(point):  # the lobes of a bow-tie can throw a centroid far out
        point = box.center()
    x = point.x()
    return (x - world_width if world_width and x > world_width / 2 else x), point.y()


def _main_body(geometry: QgsGeometry) -> QgsGeometry:
    """A polygon without its small, remote parts."""
    if geometry.type() != Qgis.GeometryType.Polygon or geometry.constGet().partCount() < 2:
        return geometry
    parts = [part for part in geometry.asGeometryCollection() if not part.isEmpty()]
    boxes = [
        (box.xMinimum(), box.yMinimum(), box.xMaximum(), box.yMaximum()) for box in map(QgsGeometry.boundingBox, parts)
    ]
    kept = in_main_body(np.zeros(len(parts), dtype=int), np.array([part.area() for part in parts]), np.array(boxes))
    return geometry if kept.all() else QgsGeometry.collectGeometry(list(compress(parts, kept)))


def _mended_at_antimeridian(geometry: QgsGeometry, world_width: float) -> QgsGeometry:
    """Move the western half east of the antimeridian, if that brings the shape together."""
    moved = QgsGeometry(geometry)
    moved.get().transform(_Eastward(world_width))
    return moved if 0 < moved.boundingBox().width() < world_width / 2 else geometry


class _Eastward(QgsAbstractGeometryTransformer):  # type: ignore[misc]
    def __init__(self, world_width: float) -> None:
        super().__init__()
        self.world_width = world_width

    def transformPoint(self, x: float, y: float, z: float, m: float) -> tuple[bool, float, float, float, float]:
        return True, x + self.world_width * (x < 0), y, z, m
