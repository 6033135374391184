"""Turning a shapefile into a GeoPackage beside the computing, so that the bulk path can write from that."""

from __future__ import annotations

import threading
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from pathlib import Path

from osgeo import gdal, ogr
from qgis.core import Qgis, QgsSqliteUtils, QgsWkbTypes

from ...core.progress import Progress
from .bulk import PlainFile
from .call import Call
from .columns import free_name
from .dbase import needs_no_recoding
from .gdal_errors import gdal_dataset, gdal_failures
from .sources import Source


class Conversion:
    """The features keep their order, with keys from 1."""

    def __init__(self, call: Call, source: Source, file: PlainFile, beside: Path) -> None:
        self._file, self._path, self._abandoned = file, call.staging.aside(beside), threading.Event()
        names = source.fields.names()
        options = ["-f", "GPKG", "-nln", "features", "-nlt", QgsWkbTypes.displayString(source.wkb_type)]
        options += ["-a_srs", source.crs.toWkt(Qgis.CrsWktVariant.PreferredGdal) or "NONE"]
        options += ["-lco", f"FID={free_name('fid', names)}", "-lco", f"GEOMETRY_NAME={free_name('geom', names)}"]
        pool = ThreadPoolExecutor(1)
        self._done = pool.submit(self._convert, options)
        call.staging.on_discard(pool.shutdown)
        call.staging.on_discard(self._abandoned.set)

    @classmethod
    def start(cls, call: Call, source: Source) -> Conversion | None:
        """Only where the whole of a shapefile is to go to a GeoPackage."""
        file, path = source.file, call.destinations["OUTPUT"].path
        if file is None or file.path.suffix.lower() != ".shp" or file.is_generic or source.is_selection:
            return None
        is_spatial = source.wkb_type != Qgis.WkbType.NoGeometry
        return cls(call, source, file, path) if is_spatial and path and path.suffix.lower() == ".gpkg" else None

    def result(self, progress: Progress) -> PlainFile | None:
        """None if it might differ from what QGIS shows."""
        while not wait([self._done], timeout=0.1).done:
            progress(0)
        return self._done.result()

    def _convert(self, options: list[str]) -> PlainFile | None:
        file = self._file
        try:
            if not needs_no_recoding(file):
                return None
            with gdal_failures(), gdal.config_options({"OGR_SQLITE_SYNCHRONOUS": "OFF", "OGR_SQLITE_JOURNAL": "OFF"}):
                gdal.VectorTranslate(
                    str(self._path), str(file.path), options=options, callback=lambda *_: not self._abandoned.is_set()
                )
            with gdal_dataset(self._path) as dataset:
                table = dataset.GetLayer(0)
                if table.GetFeatureCount() == file.count and not _has_false_dates(table):
                    return replace(file, path=self._path, table="features", is_geopackage=True)
        except OSError:
            self._path.unlink(missing_ok=True)  # the general path may need the room
        return None


def _has_false_dates(table: ogr.Layer) -> bool:
    """Such as 30 February, which GDAL copies and QGIS takes for NULL."""
    dates = [
        QgsSqliteUtils.quotedIdentifier(field.GetName()) for field in table.schema if field.GetType() == ogr.OFTDate
    ]
    table.SetAttributeFilter(" OR ".join(f"{day} IS NOT date({day}, '+0 days') OR {day} < '0001-'" for day in dates))
    return bool(dates and table.GetFeatureCount())
