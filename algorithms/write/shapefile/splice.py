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

from ....core.base.arrays import Ints
from ....core.base.progress import Progress, slices, steps
from ...read.bulk import PlainFile, RawColumn
from ...read.reading import Table
from ...run.background import GdalCallback, in_background
from ...run.opening import gdal_dataset, gdal_failures
from ...run.staging import Staging
from ..columns import Column, Type
from ..content import Content
from ..geopackage.sql import sql
from . import dbase
from .records import append_records

_SHAPE_FILES = (".shp", ".shx")
_SHAPES_AT_ONCE = 50_000


def splice_shapefile(content: Content, file: PlainFile, path: Path, progress: Progress) -> bool:
    """The input's shapes as they are, and its records with the results added."""
    if len(content) != file.count or not _is_whole(file.path) or not dbase.needs_no_recoding(file):
        return False
    with path.with_suffix(".dbf").open("rb") as table:
        carried = dbase.read_header(table).fields[: -len(content.columns)]
    with file.path.with_suffix(".dbf").open("rb") as old:
        width = 1 + sum(field.width for field in carried)
        if dbase.read_header(old) != (file.count, width, carried):
            return False
        if not append_records(
            path.with_suffix(".dbf"), partial(dbase.read_records, old, width), content.columns, progress
        ):
            return False
    for suffix in _SHAPE_FILES:
        shutil.copyfile(file.path.with_suffix(suffix), path.with_suffix(suffix))
    return True


def geopackage_columns(table: Table, file: PlainFile, progress: Progress) -> list[Column] | None:
    """The input's own fields, if it is a GeoPackage of straight shapes of one type, with only numbers and text."""
    source, rows = table.source, table.rows
    if file.is_generic or not 1 <= QgsWkbTypes.flatType(source.wkb_type) <= 6:
        return None
    others = source.read_in_bulk([at for at in range(len(source.fields)) if at not in rows.columns], False, progress)
    if others is None or not np.array_equal(others.ids, rows.ids):
        return None
    raw = rows.columns | others.columns
    columns = [_as_column(field, raw[at]) for at, field in enumerate(source.fields)]
    return None if any(np.isinf(column.values).any() for column in columns) else columns


def _as_column(field: QgsField, raw: RawColumn) -> Column:
    if field.type() == Type.Double:
        return Column(field.name(), np.ma.filled(raw, np.nan))
    values = raw.tolist() if isinstance(raw, np.ndarray) else raw
    is_present = np.array([value is not None for value in values])
    codes = np.where(is_present, is_present.cumsum() - 1, -1)
    return Column(field.name(), codes, field.type(), [value for value in values if value is not None])


def splice_columns(
    staging: Staging, ids: Ints, file: PlainFile, columns: Sequence[Column], path: Path, progress: Progress
) -> bool:
    """GDAL converts the GeoPackage's shapes while the records are made from `columns`."""
    shapes = staging.aside(staging.destination(path).with_name("shapes.shp"))
    are_converted = in_background(staging, partial(_convert_shapes, ids, file, shapes))
    writing, waiting = steps(progress, 9, 1)
    if not append_records(
        path.with_suffix(".dbf"), lambda count: np.full((count, 1), dbase.NOT_DELETED), columns, writing
    ):
        return False
    if not are_converted(waiting) or _header(shapes)[1] != _header(path)[1]:
        return False
    for suffix in _SHAPE_FILES:
        shapes.with_suffix(suffix).replace(path.with_suffix(suffix))
    return True


def _convert_shapes(ids: Ints, file: PlainFile, path: Path, goes_on: GdalCallback) -> bool:
    with suppress(OSError), gdal_dataset(file.path) as geopackage:
        before = sql("SELECT {} FROM {} WHERE {} IN (", file.shape, file.table, file.key)
        after = sql(") ORDER BY {}", file.key)
        # In runs, since GDAL calls no callback during a query.
        for rows in slices(len(ids), _SHAPES_AT_ONCE):
            if not goes_on():
                return False
            query = f"{before}{','.join(map(str, ids[rows].tolist()))}{after}"
            # With no geometry type: given one, GDAL would force each shape into it, making holes of a polygon's parts.
            options = ["-f", "ESRI Shapefile", "-nln", path.stem, "-sql", query]
            if rows.start:
                options.append("-append")
            with gdal_failures():
                gdal.VectorTranslate(str(path), geopackage, options=options)
        with gdal_dataset(path) as shapefile:
            return bool(shapefile.GetLayer(0).GetFeatureCount() == len(ids))
    return False


def _header(path: Path) -> tuple[int, bytes]:
    """The size in bytes that a .shp file claims, and the type of its shapes."""
    with path.open("rb") as file:
        header = file.read(36)
    return 2 * int.from_bytes(header[24:28]), header[32:]


def _is_whole(path: Path) -> bool:
    return path.stat().st_size >= _header(path)[0]
