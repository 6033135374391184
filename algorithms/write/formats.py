"""Writing a layer to a new file, around what each format would otherwise lose in silence."""

from __future__ import annotations

import errno
import shutil

from osgeo import gdal
from qgis.core import Qgis, QgsWkbTypes

from ...core.base.errors import counted, listing
from ...core.base.progress import Progress, steps
from ..run.failures import lacks_room
from ..run.opening import gdal_dataset
from .bulk import write_in_bulk
from .fitting import check_encodable, drop_endless_geometries, other_geometry_types, widen_text
from .new_file import NewFile
from .shapefile import fields as shapefile
from .spreadsheets import FORMULAS, without_formulas

_SPREADSHEETS = (".csv", ".xlsx", ".ods")
_FINITE_ONLY = (".gpkg", ".shp")


def write_file(new: NewFile, progress: Progress) -> list[str]:
    """Write and check the file, and return the names that the result columns got."""
    _log_changes(new)
    if not write_in_bulk(new, progress):
        _write_features(new, progress)
    count = len(new.content.columns)
    written = _check_written(new)
    # Some formats have their own rules for names, which the style must follow.
    return (written if len(written) >= count and new.encoding == "UTF-8" else new.names)[-count:]


def _log_changes(new: NewFile) -> None:
    asked = [field.name() for field in new.content.fields()]
    if renamed := [f"{old} > {name}" for old, name in zip(asked, new.names) if old != name]:
        new.call.log(f"Renamed in '{new.path.name}': {listing(renamed, 100)}.")
    if new.suffix in _SPREADSHEETS and new.content.wkb_type != Qgis.WkbType.NoGeometry:
        new.call.log(f"'{new.path.name}' is a spreadsheet, so it gets the fields without the geometry.")


def _write_features(new: NewFile, progress: Progress) -> None:
    content, (reading, writing) = new.content, steps(progress, 3, 7)
    features, carried = content.carried_features(reading), new.fields[: len(content.carried)]
    if new.encoding != "UTF-8":
        check_encodable(new.fields, content.columns, features, new.encoding)
    if new.is_shapefile:
        shapefile.fit_carried(carried, features, new.encoding)
    else:
        widen_text(carried, features)
    wkb_type = content.wkb_type
    if other_geometry_types(wkb_type, content.specimens(features)):
        wkb_type = QgsWkbTypes.multiType(wkb_type) if new.is_shapefile else Qgis.WkbType.Unknown
    batches = content.batches(writing)
    if new.suffix in FORMULAS:
        batches = without_formulas(new.call, new.fields, batches, new.suffix)
    try:
        new.write(wkb_type, batches)
    except OSError as error:  # looking at every coordinate beforehand would slow all runs
        if new.suffix not in _FINITE_ONLY or lacks_room(error):
            raise
        if dropped := drop_endless_geometries(features, lambda _: writing(0)):
            new.call.warn(
                f"'{new.path.name}' cannot hold a coordinate that is infinite or not a number, so the geometry of "
                f"{counted(dropped, 'feature')} is left out."
            )
        with gdal.config_option("OGR_SHAPE_ALLOW_NON_FINITE_COORDINATES", "YES"):  # heights may be unknown
            new.write(wkb_type, content.batches(writing))


def _check_written(new: NewFile) -> list[str]:
    """On a full disk every write can pass and still leave a broken file, so open it again. Returns its field names."""
    if shutil.disk_usage(new.path.parent).free == 0:
        raise OSError(errno.ENOSPC, "the disk is full")
    if not len(new.content):
        return []
    with gdal_dataset(new.path, open_options=["HEADERS=FORCE"] if new.suffix in _SPREADSHEETS else []) as dataset:
        layer = dataset.GetLayer(0)
        if layer is None:
            raise OSError(errno.EIO, f"'{new.path.name}' cannot be read back")
        count, names = layer.GetFeatureCount(), [field.GetName() for field in layer.schema]
        if new.suffix != ".gpkg":  # a header can promise more than a file holds
            layer.SetNextByIndex(count - 1)
            if layer.GetNextFeature() is None:
                count -= 1
    if count != len(new.content):
        raise OSError(errno.EIO, f"not all the features reached '{new.path.name}'")
    return names
