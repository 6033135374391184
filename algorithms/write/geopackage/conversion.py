"""Turning a shapefile into a GeoPackage beside the computing, so that the bulk path can write from that."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from osgeo import gdal, ogr
from qgis.core import Qgis, QgsSqliteUtils, QgsWkbTypes

from ....core.base.progress import Progress
from ...read.bulk import PlainFile
from ...read.sources import source_of
from ...run.background import GdalCallback, in_background
from ...run.call import Call
from ...run.opening import gdal_dataset
from ..columns import free_name
from ..shapefile.dbase import needs_no_recoding

# Waits for the GeoPackage, whose features keep their order with keys from 1. None if it might differ from the layer.
Conversion = Callable[[Progress], PlainFile | None]
_WITHOUT_A_JOURNAL = {"OGR_SQLITE_SYNCHRONOUS": "OFF", "OGR_SQLITE_JOURNAL": "OFF"}


def start_conversion(call: Call) -> Conversion | None:
    """Only where the whole of a shapefile is to go to a GeoPackage."""
    output = call.destinations["OUTPUT"].path if call.wants("OUTPUT") else None
    if output is None or output.suffix.lower() != ".gpkg" or not call.is_set("INPUT"):
        return None
    source = source_of(call, "INPUT")
    file = source.file
    if file is None or file.path.suffix.lower() != ".shp" or file.is_generic or source.is_selection:
        return None
    if source.wkb_type == Qgis.WkbType.NoGeometry:
        return None
    names, path = source.fields.names(), call.staging.aside(output)
    options = ["-f", "GPKG", "-nln", "features", "-nlt", QgsWkbTypes.displayString(source.wkb_type)]
    options += ["-a_srs", source.crs.toWkt(Qgis.CrsWktVariant.PreferredGdal) or "NONE"]
    options += ["-lco", f"FID={free_name('fid', names)}", "-lco", f"GEOMETRY_NAME={free_name('geom', names)}"]
    return in_background(call.staging, partial(_convert, file, path, options))


def _convert(file: PlainFile, path: Path, options: list[str], callback: GdalCallback) -> PlainFile | None:
    try:
        if not needs_no_recoding(file):
            return None
        # Opened here: after a cancel GDAL would leave it open, and that crashes QGIS as it exits.
        with gdal_dataset(file.path) as shapefile, gdal.config_options(_WITHOUT_A_JOURNAL):
            gdal.VectorTranslate(str(path), shapefile, options=options, callback=callback)
        with gdal_dataset(path) as dataset:
            table = dataset.GetLayer(0)
            if table.GetFeatureCount() == file.count and not _has_false_dates(table):
                return replace(
                    file,
                    path=path,
                    table="features",
                    key=table.GetFIDColumn(),
                    shape=table.GetGeometryColumn(),
                    is_geopackage=True,
                )
    except OSError:
        path.unlink(missing_ok=True)  # the general path may need the room
    return None


def _has_false_dates(table: ogr.Layer) -> bool:
    """Such as 30 February, which GDAL copies and QGIS takes for NULL."""
    dates = [
        QgsSqliteUtils.quotedIdentifier(field.GetName()) for field in table.schema if field.GetType() == ogr.OFTDate
    ]
    table.SetAttributeFilter(" OR ".join(f"{day} IS NOT date({day}, '+0 days') OR {day} < '0001-'" for day in dates))
    return bool(dates and table.GetFeatureCount())
