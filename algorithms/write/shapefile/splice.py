"""The bulk paths to a shapefile. Each fills a new, empty one.

They return False if the input does not suit; the file must then be made anew.
"""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
from osgeo import gdal
from qgis.core import QgsField, QgsWkbTypes

from ....core.base.arrays import Array, Ints
from ....core.base.progress import Progress, part, slices
from ...read.bulk import PlainFile, RawColumn, read_bulk
from ...read.reading import Table, changed_meanwhile
from ...read.sources import BATCH
from ...run.background import GdalCallback, in_background
from ...run.call import Call
from ...run.gdal_errors import gdal_dataset, gdal_failures
from ..columns import Column, Type
from ..content import Content
from ..geopackage.sql import sql
from . import dbase

_SHAPE_FILES = (".shp", ".shx")
_SHAPES_AT_ONCE = 50_000


def splice_shapefile(content: Content, file: PlainFile, path: Path, progress: Progress) -> bool:
    """The input's shapes as they are, and its records with the results added."""
    old_table = file.path.with_suffix(".dbf")
    if len(content) != file.count or not old_table.is_file() or not file.path.with_suffix(".shx").is_file():
        return False
    if not dbase.needs_no_recoding(file):
        return False
    with old_table.open("rb") as old, path.with_suffix(".dbf").open("r+b") as new:
        (count, width, old_fields), (_, _, new_fields) = dbase.read_header(old), dbase.read_header(new)
        if (
            count != file.count
            or new_fields[: len(old_fields)] != old_fields
            or width != 1 + sum(field[1] for field in old_fields)
        ):
            return False
        for rows in slices(count, BATCH, progress):
            records: Array = np.frombuffer(old.read(width * (rows.stop - rows.start)), np.uint8)
            if records.size < width * (rows.stop - rows.start):
                return False
            records = records.reshape(-1, width)
            if (records[:, 0] != dbase.NOT_DELETED).any():
                return False
            if not dbase.append(new, records, content.columns, rows, new_fields[len(old_fields) :]):
                return False
        dbase.finish(new, count)
    for suffix in _SHAPE_FILES:
        shutil.copyfile(file.path.with_suffix(suffix), path.with_suffix(suffix))
    return True


def geopackage_columns(table: Table, file: PlainFile, progress: Progress) -> list[Column] | None:
    """The input's own fields, if it is a GeoPackage of straight shapes of one type, with only numbers and text."""
    if not file.is_geopackage or file.is_generic or not 1 <= QgsWkbTypes.flatType(table.source.wkb_type) <= 6:
        return None
    found = None
    with suppress(OSError):
        selected = table.rows.ids.tolist() if table.source.is_selection else None
        found = read_bulk(file, table.source.fields.names(), False, selected, progress)
    if found is None:
        return None
    if not np.array_equal(found[0], table.rows.ids):
        raise changed_meanwhile(table.source)
    columns = list(map(_as_column, table.source.fields, found[1]))
    return None if any(np.isinf(column.values).any() for column in columns) else columns


def _as_column(field: QgsField, raw: RawColumn) -> Column:
    if field.type() == Type.Double:
        return Column(field.name(), np.ma.filled(raw, np.nan))
    values = raw.tolist() if isinstance(raw, np.ndarray) else raw
    is_present = np.array([value is not None for value in values])
    codes = np.where(is_present, is_present.cumsum() - 1, -1)
    return Column(field.name(), codes, field.type(), [value for value in values if value is not None])


def splice_columns(
    call: Call, table: Table, file: PlainFile, columns: Sequence[Column], path: Path, progress: Progress
) -> bool:
    """GDAL converts the GeoPackage's shapes while the records are made from `columns`."""
    shapes, count = call.staging.aside(path.parent.with_name("shapes.shp")), len(table.rows.ids)
    are_converted = in_background(call.staging, partial(_convert_shapes, table.rows.ids, file, shapes))
    with path.with_suffix(".dbf").open("r+b") as new:
        fields = dbase.read_header(new)[2]
        for rows in slices(count, BATCH, part(progress, 0, 0.9)):
            if not dbase.append(new, np.full((rows.stop - rows.start, 1), dbase.NOT_DELETED), columns, rows, fields):
                return False
        dbase.finish(new, count)
    if not are_converted(part(progress, 0.9, 1)) or _shape_type(shapes) != _shape_type(path):
        return False
    for suffix in _SHAPE_FILES:
        shapes.with_suffix(suffix).replace(path.with_suffix(suffix))
    return True


def _convert_shapes(ids: Ints, file: PlainFile, path: Path, goes_on: GdalCallback) -> bool:
    with suppress(OSError), gdal_dataset(file.path) as geopackage:
        layer = geopackage.GetLayerByName(file.table)
        key, shape = layer.GetFIDColumn(), layer.GetGeometryColumn()
        before, after = sql("SELECT {} FROM {} WHERE {} IN (", shape, file.table, key), sql(") ORDER BY {}", key)
        # In runs, since GDAL calls no callback during a query.
        for rows in slices(len(ids), _SHAPES_AT_ONCE):
            if not goes_on():
                return False
            query = f"{before}{','.join(map(str, ids[rows].tolist()))}{after}"
            # With no geometry type: given one, GDAL would force each shape into it, making holes of a polygon's parts.
            options = ["-f", "ESRI Shapefile", "-nln", path.stem, "-sql", query, *["-append"] * bool(rows.start)]
            with gdal_failures():
                gdal.VectorTranslate(str(path), geopackage, options=options)
        with gdal_dataset(path) as shapefile:
            return bool(shapefile.GetLayer(0).GetFeatureCount() == len(ids))
    return False


def _shape_type(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(36)[32:]
