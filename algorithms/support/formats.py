"""Writing a layer to a new file, around what each format would otherwise lose in silence."""

from __future__ import annotations

import errno
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from qgis.core import QgsField, QgsVectorFileWriter

from ...core.errors import InputError, counted, listing
from ...core.progress import Progress, part
from .call import Call
from .columns import Type, distinct_names, free_name
from .content import Batches, Content, as_fields, fill
from .gdal_errors import gdal_dataset, gdal_failures
from .geopackage import DESCRIPTION
from .geopackage_splice import splice_geopackage
from .shapefile import NAME_BYTES, fit_fields, splice_shapefile

# What a spreadsheet would run. Signed numbers and telephone numbers are harmless.
_FORMULA = re.compile(r"\s*(?:[=@]|of:=|[+-](?![\d\s.,()/+-]*(?:[eE][+-]?\d+)?$)).", re.DOTALL)


def write_file(call: Call, content: Content, path: Path, table: str, progress: Progress) -> list[str]:
    """Write and check the file, and return the names that the result columns got."""
    suffix = path.suffix.lower()
    driver = QgsVectorFileWriter.driverForExtension(suffix)
    if not driver:
        raise InputError(f"QGIS cannot write '{suffix}' files. Choose another format, such as .gpkg.")
    options = QgsVectorFileWriter.SaveVectorOptions()
    options.driverName, options.fileEncoding, options.layerName = driver, "UTF-8", table
    options.datasourceOptions = QgsVectorFileWriter.defaultDatasetOptions(driver)
    asked = [field.name() for field in content.fields()]
    names = distinct_names(asked, NAME_BYTES if suffix == ".shp" else None)
    fields, batches, special = content.fields(names), content.batches(progress), {}
    if suffix == ".gpkg":
        special = {
            "FID": _key_column(call, content, names),
            "GEOMETRY_NAME": free_name("geom", names),
            "DESCRIPTION": DESCRIPTION,
        }
    elif suffix == ".fgb":
        special = {"SPATIAL_INDEX": "NO"}  # the index reorders features, and drops those without geometry
    elif suffix == ".shp":
        fit_fields(content, fields, part(progress, 0, 0.3))
    elif suffix in (".csv", ".ods"):
        for field in fields if suffix == ".csv" else ():
            field.setName(_as_text(field.name()))
        batches = _without_formulas(call, fields, batches, suffix)
    defaults = [
        option for option in QgsVectorFileWriter.defaultLayerOptions(driver) if option.partition("=")[0] not in special
    ]
    options.layerOptions = defaults + [f"{key}={value}" for key, value in special.items()]

    def write(batches: Batches) -> None:
        with gdal_failures():
            writer = QgsVectorFileWriter.create(
                str(path), as_fields(fields), content.wkb_type, content.crs, call.context.transformContext(), options
            )
            try:
                if writer.hasError():
                    raise InputError(
                        f"'{path.name}' cannot be created ({writer.errorMessage()}). Check the disk, or choose another format."
                    )
                fill(writer, batches)
            finally:
                del writer  # closes the file

    table_read, is_written = content.table, False
    if table_read and table_read.rows.file and table_read.rows.file.path.suffix.lower() == suffix:
        write(iter(()))
        if suffix == ".gpkg":
            is_written = splice_geopackage(content, table_read, path, table, names, progress)
        else:
            is_written = splice_shapefile(content, table_read.rows.file, path, progress)
    if not is_written:
        write(batches)
    written = _check_written(path, len(content))[-len(content.columns) :]
    renamed = [f"{old} > {new}" for old, new in zip(asked, names) if old != new]
    if renamed:
        call.log(f"Renamed in '{path.name}': {listing(renamed, 100)}.")
    return written if len(written) == len(content.columns) and suffix != ".gpkg" else names[-len(content.columns) :]


def _key_column(call: Call, content: Content, names: Sequence[str]) -> str:
    """A GeoPackage puts its key first and its rows in the key's order, so `fid` can be the key only if it is so already."""
    if free_name("fid", names) == "fid":
        return "fid"
    table = content.table
    if (
        table
        and content.carried
        and names[0].lower() == "fid"
        and content.carried[0].type() in (Type.Int, Type.LongLong)
    ):
        if table.rows.file is not None and table.source.primary_key() == names[0]:
            return names[0]  # a plain file's keys were seen to rise
        ids = [feature[0] for _, batch in table.batches(call.progress(70, 70)) for feature in batch]
        if set(map(type, ids)) == {int} and ids[0] >= 0 and (np.diff(ids) > 0).all():
            return names[0]
    key = free_name("fid", names)
    call.log(f"The field 'fid' cannot serve as the GeoPackage's key. It is kept, and the key is '{key}'.")
    return key


def _as_text(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def _without_formulas(call: Call, fields: Sequence[QgsField], batches: Batches, suffix: str) -> Batches:
    """An apostrophe keeps a spreadsheet from running text as a formula. An ODS file runs only what starts with of:=."""
    texts, guarded = [at for at, field in enumerate(fields) if field.type() == Type.QString], 0
    for rows, batch in batches:
        for at in texts:
            for feature in batch:
                value = feature[at]
                if isinstance(value, str) and _FORMULA.match(value) and (suffix == ".csv" or value.startswith("of:=")):
                    feature.setAttribute(at, _as_text(value))
                    guarded += 1
        yield rows, batch
    if guarded:
        call.warn(
            f"A spreadsheet would take some text for a formula, so an apostrophe was put before {counted(guarded, 'value')}."
        )


def _check_written(path: Path, expected: int) -> list[str]:
    """On a full disk every write can pass and still leave a broken file, so open it again. Returns its field names."""
    if shutil.disk_usage(path.parent).free == 0:
        raise OSError(errno.ENOSPC, "the disk is full")
    if not expected:
        return []
    with gdal_dataset(
        path, open_options=["HEADERS=FORCE"] * (path.suffix.lower() in (".csv", ".xlsx", ".ods"))
    ) as dataset:
        layer = dataset.GetLayer(0)
        count, names = layer.GetFeatureCount(), [field.GetName() for field in layer.schema]
        if path.suffix.lower() != ".gpkg":  # a header can promise more than a file holds
            layer.SetNextByIndex(count - 1)
            count -= layer.GetNextFeature() is None
    if count != expected:
        raise InputError(
            f"Not all the features reached '{path.name}'. Check that the disk has room, or write a GeoPackage."
        )
    return names
