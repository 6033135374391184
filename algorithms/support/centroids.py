"""The point at which each geometry stands, in the layer's own coordinates."""

from __future__ import annotations

import numpy as np
from qgis.core import QgsAbstractGeometryTransformer, QgsGeometry

from ...core.arrays import Array, Flags, Floats
from ...core.progress import Progress, slices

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


def straightened(wkb: Array) -> Array:
    """Curves as short straight segments."""
    geometries = [geometry_of(each) for each in wkb.tolist()]
    return np.array(
        [QgsGeometry(geometry.constGet().segmentize()).asWkb().data() for geometry in geometries], dtype=object
    )


def centroids(wkb: Array, world_width: float | None, progress: Progress) -> Floats:
    """NaN where there is no geometry. Plain points are read straight from their bytes."""
    size = _POINT.itemsize
    if wkb.dtype.kind == "V" and wkb.itemsize >= size:
        heads = np.ascontiguousarray(wkb.view(np.uint8).reshape(len(wkb), -1)[:, :size]).view(_POINT)[:, 0]
    else:
        heads = np.array(wkb.tolist(), dtype=f"S{size}").view(_POINT)
    xy = heads["xy"].copy()
    others = np.flatnonzero((heads["order"] != 1) | ~np.isin(heads["type"], _POINT_TYPES))
    for rows in slices(len(others), _BATCH, progress):
        xy[others[rows]] = [_centroid(each, world_width) for each in wkb[others[rows]].tolist()]
    return np.where(np.isfinite(xy[:, :1] + xy[:, 1:]), xy, np.nan)


def _centroid(wkb: bytes, world_width: float | None) -> tuple[float, float]:
    geometry = geometry_of(wkb) if wkb else QgsGeometry()
    if geometry.isEmpty():
        return np.nan, np.nan
    box = geometry.boundingBox()
    if world_width and box.width() > world_width / 2:
        geometry = _mended_at_antimeridian(geometry, world_width)
        box = geometry.boundingBox()
    centre = geometry.centroid()
    point = box.center() if centre.isEmpty() else centre.asPoint()
    if not box.contains(point):  # the lobes of a bow-tie can throw a centroid far out
        point = box.center()
    x = point.x()
    return (x - world_width if world_width and x > world_width / 2 else x), point.y()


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
