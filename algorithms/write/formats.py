"""Writing a layer to a new file, around what each format would otherwise lose in silence."""

from __future__ import annotations

import errno
import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from qgis.core import Qgis, QgsField, QgsVectorFileWriter, QgsWkbTypes

from ...core.base.errors import InputError, listing
from ...core.base.progress import Progress, part
from ..read.bulk import PlainFile
from ..read.reading import Table
from ..run.call import Call
from ..run.gdal_errors import brief, gdal_dataset, gdal_failures
from .columns import Type, distinct_names, free_name
from .content import Batches, Content, as_fields, fill
from .fitting import other_geometry_types, widen_text
from .geopackage.conversion import start_conversion
from .geopackage.splice import splice_geopackage
from .geopackage.tables import DESCRIPTION
from .shapefile import fields as shapefile
from .shapefile.splice import geopackage_columns, splice_columns, splice_shapefile
from .spreadsheets import FORMULAS, without_formulas

_SPREADSHEETS = (".csv", ".xlsx", ".ods")


def write_file(call: Call, content: Content, path: Path, table: str, progress: Progress) -> list[str]:
    """Write and check the file, and return the names that the result columns got."""
    suffix = path.suffix.lower()
    is_shapefile = suffix in shapefile.SUFFIXES
    asked = [field.name() for field in content.fields()]
    names = distinct_names(asked, shapefile.NAME_BYTES if is_shapefile else None)
    renamed = [f"{old} > {new}" for old, new in zip(asked, names) if old != new]
    if renamed:
        call.log(f"Renamed in '{path.name}': {listing(renamed, 100)}.")
    if suffix in _SPREADSHEETS and content.wkb_type != Qgis.WkbType.NoGeometry:
        call.log(f"'{path.name}' is a spreadsheet, so it gets the fields without the geometry.")
    fields, first = content.fields(names), len(content.carried)
    if is_shapefile:
        shapefile.fit_columns(fields, content.columns)
    for field in () if is_shapefile else fields:
        if field.type() == Type.Double:  # a writer would round to the declared decimals
            field.setLength(0)
            field.setPrecision(0)
    options = _writer_options(call, content, suffix, table, names)

    if _write_in_bulk(call, content, path, options, fields, progress):
        _check_written(path, len(content))
        return names[first:]

    features, wkb_type = content.carried_features(part(progress, 0, 0.3)), content.wkb_type
    (shapefile.fit_carried if is_shapefile else widen_text)(fields[:first], features)
    if other_geometry_types(wkb_type, content.specimens(features)):
        wkb_type = QgsWkbTypes.multiType(wkb_type) if is_shapefile else Qgis.WkbType.Unknown
    batches = content.batches(part(progress, 0.3, 1))
    _write(
        call,
        content,
        path,
        options,
        fields,
        wkb_type,
        without_formulas(call, fields, batches, suffix) if suffix in FORMULAS else batches,
    )
    written = _check_written(path, len(content))[-len(content.columns) :]
    # Other formats have their own rules for names, which the style must follow.
    return written if len(written) == len(content.columns) else names[first:]


def _write_in_bulk(
    call: Call,
    content: Content,
    path: Path,
    options: QgsVectorFileWriter.SaveVectorOptions,
    fields: Sequence[QgsField],
    progress: Progress,
) -> bool:
    """QGIS makes the file empty, so that both paths lay it out alike. False if no bulk path could fill it."""
    suffix, table = path.suffix.lower(), content.table
    if table is None:
        return False
    if file := _to_splice_from(call, table, suffix, progress):
        wkb_type = Qgis.WkbType.Unknown if file.is_generic and file.is_geopackage else content.wkb_type
        _write(call, content, path, options, fields, wkb_type, iter(()))
        if suffix in shapefile.SUFFIXES:
            return splice_shapefile(content, file, path, progress)
        return splice_geopackage(content, file, path, options.layerName, [field.name() for field in fields], progress)
    file = table.rows.file
    if suffix == ".shp" and file and (carried := geopackage_columns(table, file, part(progress, 0, 0.1))):
        shapefile.fit_columns(fields[: len(carried)], carried)
        _write(call, content, path, options, fields, content.wkb_type, iter(()))
        return splice_columns(call, table, file, [*carried, *content.columns], path, part(progress, 0.1, 1))
    return False


def _to_splice_from(call: Call, table: Table, suffix: str, progress: Progress) -> PlainFile | None:
    """A file of the output's format that holds the input's features."""
    file, conversion = table.rows.file, call.once(start_conversion)
    if file is not None and file.path.suffix.lower() == suffix:
        return file
    converted = conversion and conversion(progress)
    return converted if converted and converted.count == len(table.rows.ids) else None


def _writer_options(
    call: Call, content: Content, suffix: str, table: str, names: Sequence[str]
) -> QgsVectorFileWriter.SaveVectorOptions:
    options = QgsVectorFileWriter.SaveVectorOptions()
    options.driverName = driver = QgsVectorFileWriter.driverForExtension({".json": ".geojson"}.get(suffix, suffix))
    options.fileEncoding, options.layerName = "UTF-8", table
    options.datasourceOptions = QgsVectorFileWriter.defaultDatasetOptions(driver)
    chosen = dict(option.split("=", 1) for option in QgsVectorFileWriter.defaultLayerOptions(driver))
    if suffix == ".gpkg":
        chosen |= {
            "FID": _key_column(call, content, names),
            "GEOMETRY_NAME": free_name("geom", names),
            "DESCRIPTION": DESCRIPTION,
        }
    elif suffix == ".fgb":
        chosen["SPATIAL_INDEX"] = "NO"  # the index reorders features, and drops those without geometry
    elif driver == "SQLite" and content.wkb_type == Qgis.WkbType.NoGeometry:
        options.datasourceOptions = ["METADATA=NO"]  # with it, only tables with geometry are listed
    options.layerOptions = [f"{key}={value}" for key, value in chosen.items()]
    return options


def _write(
    call: Call,
    content: Content,
    path: Path,
    options: QgsVectorFileWriter.SaveVectorOptions,
    fields: Sequence[QgsField],
    wkb_type: Qgis.WkbType,
    batches: Batches,
) -> None:
    path = path.with_suffix(".shp") if path.suffix == ".dbf" else path  # without geometry, this makes just the .dbf
    with gdal_failures():
        writer = QgsVectorFileWriter.create(
            str(path), as_fields(fields), wkb_type, content.crs, call.context.transformContext(), options
        )
        try:
            if writer.hasError():
                raise InputError(
                    f"'{path.name}' cannot be created ({brief(writer.errorMessage())}). Check the disk, or choose "
                    "another format."
                )
            fill(writer, batches)
        finally:
            del writer  # closes the file
    for named_by_qgis in [file for file in path.parent.iterdir() if file.stem == path.name and not path.exists()]:
        named_by_qgis.rename(path)


def _key_column(call: Call, content: Content, names: Sequence[str]) -> str:
    """A GeoPackage puts its key first and its rows in the key's order, so `fid` is the key only if it is so already."""
    if free_name("fid", names) == "fid":
        return "fid"
    table = content.table
    if table and names[0].lower() == "fid" and content.fields()[0].type() in (Type.Int, Type.LongLong):
        if table.rows.file is not None and table.source.primary_key() == names[0]:
            return names[0]  # a plain file's keys were seen to rise
        ids = [feature[0] for feature in content.carried_features(call.progress(70, 70))]
        if set(map(type, ids)) == {int} and ids[0] >= 0 and (np.diff(ids) > 0).all():
            return names[0]
    key = free_name("fid", names)
    call.log(f"The field 'fid' cannot serve as the GeoPackage's key. It is kept, and the key is '{key}'.")
    return key


def _check_written(path: Path, expected: int) -> list[str]:
    """On a full disk every write can pass and still leave a broken file, so open it again. Returns its field names."""
    if shutil.disk_usage(path.parent).free == 0:
        raise OSError(errno.ENOSPC, "the disk is full")
    if not expected:
        return []
    with gdal_dataset(path, open_options=["HEADERS=FORCE"] * (path.suffix.lower() in _SPREADSHEETS)) as dataset:
        layer = dataset.GetLayer(0)
        if layer is None:
            raise RuntimeError("it cannot be read back")
        count, names = layer.GetFeatureCount(), [field.GetName() for field in layer.schema]
        if path.suffix.lower() != ".gpkg":  # a header can promise more than a file holds
            layer.SetNextByIndex(count - 1)
            count -= layer.GetNextFeature() is None
    if count != expected:
        raise InputError(
            f"Not all the features reached '{path.name}'. Check that the disk has room, or write a GeoPackage."
        )
    return names
