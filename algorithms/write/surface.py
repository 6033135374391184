"""Writing a GeoTIFF, a tile at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from osgeo import gdal
from qgis.core import Qgis

from ...core.base.arrays import Floats
from ...core.base.progress import Progress, in_turn, steps
from ..read.sampled.grid import Grid, Window
from ..run.call import Call
from ..run.opening import gdal_failures
from ..style.rasters import RasterStyle, raster_qml
from ..style.style_files import save_beside
from .loading import load_raster_when_done

NO_DATA = float(np.finfo(np.float32).min)
_BLOCK = 256
_CELLS_AT_ONCE = 4_000_000  # in all the bands
_OPTIONS = [
    "TILED=YES",
    "COMPRESS=DEFLATE",
    "ZLEVEL=1",
    "PREDICTOR=3",
    "INTERLEAVE=BAND",
    "BIGTIFF=IF_SAFER",
    "NUM_THREADS=ALL_CPUS",
]
_CACHE_BYTES = 400_000_000


def write_surface(
    call: Call,
    output: str,
    grid: Grid,
    names: Sequence[str],
    tile: Callable[[Window, Progress], Floats],
    style: RasterStyle,
    progress: Progress,
) -> None:
    """`tile` gives a row for each band with the window's cells, and NaN for no data."""
    path = call.destinations[output].path or Path()
    staged, (filling, reducing) = call.staging.aside(path), steps(progress, 9, 1)
    width = _BLOCK * int(np.clip(_CELLS_AT_ONCE // len(names) // _BLOCK**2, 1, 4))
    with _created(staged, grid, names) as dataset, _small_cache():
        for window, step in in_turn(list(grid.windows(width, _BLOCK)), filling):
            bands = np.nan_to_num(tile(window, step), copy=False, nan=NO_DATA)
            with gdal_failures():
                dataset.WriteRaster(*window, bands.tobytes())
                dataset.FlushCache()
        factors = [2**power for power in range(1, max(2, (max(grid.width, grid.height) // _BLOCK).bit_length() + 1))]
        _add_overviews(call, dataset, factors, reducing)
    qml = raster_qml(style)
    save_beside(call, qml, staged)
    call.written.append((path, None))
    call.staging.publish_file(staged)
    call.staging.announce(output, lambda: load_raster_when_done(call, output, str(path), qml))


@contextmanager
def _created(path: Path, grid: Grid, names: Sequence[str]) -> Iterator[gdal.Dataset]:
    with gdal_failures():
        driver = gdal.GetDriverByName("GTiff")
        with gdal.config_option("CHECK_DISK_FREE_SPACE", "NO"):  # it would ask for room for the cells uncompressed
            dataset = driver.Create(str(path), grid.width, grid.height, len(names), gdal.GDT_Float32, _OPTIONS)
        dataset.SetGeoTransform(grid.transform)
        if grid.crs.isValid():
            dataset.SetProjection(grid.crs.toWkt(Qgis.CrsWktVariant.PreferredGdal))
        for number, name in enumerate(names, 1):
            dataset.GetRasterBand(number).SetDescription(name)
            dataset.GetRasterBand(number).SetNoDataValue(NO_DATA)
    try:
        yield dataset
    finally:
        with gdal_failures(), gdal.ExceptionMgr(useExceptions=False):
            dataset.Close()


@contextmanager
def _small_cache() -> Iterator[None]:
    """GDAL's would grow to a twentieth of the computer's memory."""
    usual = gdal.GetCacheMax()
    gdal.SetCacheMax(min(usual, _CACHE_BYTES))
    try:
        yield
    finally:
        if usual > _CACHE_BYTES:
            gdal.SetCacheMax(usual)


def _add_overviews(call: Call, dataset: gdal.Dataset, factors: list[int], progress: Progress) -> None:
    """By the nearest cell, since the mean of two classes is none."""

    def goes_on(done: float, *_: object) -> bool:
        if not call.feedback.isCanceled():
            progress(done)
        return not call.feedback.isCanceled()

    try:
        with gdal_failures(), gdal.config_options({"GDAL_NUM_THREADS": "ALL_CPUS", "ZLEVEL_OVERVIEW": "1"}):
            dataset.BuildOverviews("NEAREST", factors, goes_on)
    finally:
        progress(1)  # a cancel is no failure
