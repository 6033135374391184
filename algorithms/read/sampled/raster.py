"""A raster's values at points. A point takes its cell's, so no category is ever interpolated."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache

import numpy as np
from osgeo import gdal

from ....core.base.arrays import Floats
from ....core.base.errors import InputError
from ....core.base.progress import Progress
from ....core.data.groups import rows_by_code
from ....core.data.reading.no_data import NoData, far_codes
from ...run.call import Call
from ...run.inputs import RasterSnapshot
from ...run.opening import gdal_failures, in_its_turn
from .grid import Grid, Window

_BLOCK = 512  # cells each way, read at once
_GLIMPSE = 200
_HELD_BYTES = 300_000_000


class Raster:
    """Open until the run ends. Bands are counted from 0."""

    def __init__(self, call: Call, layer: RasterSnapshot, no_data: NoData) -> None:
        if layer.provider != "gdal":
            raise InputError(
                f"The raster '{layer.name}' is not a file but comes from '{layer.provider}'. Export it as a "
                "GeoTIFF first."
            )
        self.name, self._layer, self._no_data = layer.name, layer, no_data
        with self._reading():
            self._dataset = dataset = in_its_turn(gdal.OpenEx, layer.source, gdal.OF_RASTER | gdal.OF_VERBOSE_ERROR)
            transform = dataset.GetGeoTransform(can_return_null=True)
        call.staging.on_discard(dataset.Close)
        if transform is None:
            raise InputError(f"The raster '{layer.name}' has no place on the map. Georeference or warp it first.")
        self.grid = Grid(layer.crs, transform, dataset.RasterXSize, dataset.RasterYSize)
        bands = [dataset.GetRasterBand(number + 1) for number in range(dataset.RasterCount)]
        self.descriptions = {
            at: band.GetDescription().strip()
            for at, band in enumerate(bands)
            if band.GetColorInterpretation() != gdal.GCI_AlphaBand
        }
        self.glimpse, self._read_bytes = cache(self._glimpse), 0

    def at(self, xy: Floats, bands: Sequence[int], progress: Progress) -> Floats:
        """A column for each band, with NaN for no data. `xy` is in the raster's CRS."""
        (column, row), found = self.grid.cell_of(xy), np.full((len(bands), len(xy)), np.nan)
        across = self.grid.width // _BLOCK + 1
        block = np.where(column < 0, -1, row // _BLOCK * across + column // _BLOCK)
        first = int(block[block >= 0].min(initial=block.max(initial=0)))
        for points in rows_by_code(np.maximum(block - first, -1), int(block.max(initial=0)) - first + 1):
            if len(points) and block[points[0]] >= 0:
                progress(0)
                columns, rows = column[points], row[points]
                left, top = int(columns.min()), int(rows.min())
                window = left, top, int(columns.max()) - left + 1, int(rows.max()) - top + 1
                cells = (rows - top) * window[2] + columns - left
                for values, band in zip(found, bands):
                    values[points] = self._values(band, self._stored(band, window)[cells])
        return found.T

    def is_whole(self, band: int) -> bool:
        """Whether the band seems to hold whole numbers only."""
        values = self._values(band, self.glimpse(band)[0].copy())
        return bool((values == np.rint(values))[~np.isnan(values)].all())

    def check_unchanged(self) -> None:
        if self._layer.has_changed():
            raise InputError(f"The raster '{self.name}' was changed during the run. Run again.")

    def _values(self, band: int, stored: Floats) -> Floats:
        codes = self.glimpse(band)[1]
        if len(codes) or self._no_data.codes:
            stored[np.isin(stored, codes) | self._no_data.is_own_code(stored)] = np.nan
        for low, high in self._layer.no_data[band]:
            stored[~((stored < low) | (stored > high))] = np.nan
        source = self._dataset.GetRasterBand(band + 1)
        scale, offset = source.GetScale() or 1, source.GetOffset() or 0
        return stored if (scale, offset) == (1, 0) else stored * scale + offset

    def _glimpse(self, band: int) -> tuple[Floats, Floats]:
        """Some of a band's cells, and the well-known codes for no data that stand out among them undeclared."""
        width, tops = self.grid.width, np.unique(np.linspace(0, self.grid.height - 1, 8).astype(int)).tolist()
        windows = (
            [(0, 0, width, self.grid.height)]
            if width * self.grid.height < 4e6
            else [(0, top, width, 1) for top in tops]
        )
        values = np.concatenate([self._stored(band, window) for window in windows])
        values = values[~np.isnan(values)]
        values = values[:: 1 + len(values) // _GLIMPSE**2]
        return values, far_codes(values) if len(values) and self._no_data.well_known else values[:0]

    def _stored(self, band: int, window: Window) -> Floats:
        source = self._dataset.GetRasterBand(band + 1)
        with self._reading():
            values = np.frombuffer(source.ReadRaster(*window, buf_type=gdal.GDT_Float64)).copy()
            if not source.GetMaskFlags() & gdal.GMF_ALL_VALID:
                mask = source.GetMaskBand().ReadRaster(*window, buf_type=gdal.GDT_Byte)
                values[np.frombuffer(mask, np.uint8) == 0] = np.nan
            self._read_bytes += values.nbytes
            if self._read_bytes > _HELD_BYTES:  # GDAL would keep a twentieth of the computer's memory
                self._dataset.FlushCache()
                self._read_bytes = 0
        values[np.isinf(values)] = np.nan
        return values

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            with gdal_failures():
                yield
        except OSError as error:
            raise InputError(
                f"The raster '{self.name}' cannot be read ({error.strerror}). If it is damaged, get a sound copy."
            ) from error
