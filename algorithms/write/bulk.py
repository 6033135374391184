"""Filling a new file straight from the input's, without making a feature of each row.

QGIS makes the file empty, so that it is laid out as on the general path. That path takes over wherever these cannot
go on, since it can tell what is wrong with the input.
"""

from __future__ import annotations

from qgis.core import Qgis

from ...core.base.progress import Progress, steps
from ..read.bulk import PlainFile
from ..read.reading import Table
from ..read.sources import source_of
from ..run.failures import lacks_room
from .geopackage.conversion import start_conversion
from .geopackage.splice import splice_geopackage
from .new_file import NewFile
from .shapefile.fields import fit_columns
from .shapefile.splice import geopackage_columns, splice_columns, splice_shapefile


def write_in_bulk(new: NewFile, progress: Progress) -> bool:
    """False if the file is still to be written."""
    table = new.content.table
    if table is None or table.rows.file is None or new.encoding != "UTF-8":
        return False
    table.source.check_unchanged(lambda _: progress(0))
    try:
        return _splice(new, table, table.rows.file, progress) and not table.source.is_written_to()
    except OSError as error:
        if lacks_room(error):
            raise
        return False


def _splice(new: NewFile, table: Table, file: PlainFile, progress: Progress) -> bool:
    if new.suffix == ".gpkg":
        return _to_geopackage(new, table, file, progress)
    if new.suffix == ".shp" and file.is_geopackage:
        return _from_geopackage_to_shapefile(new, table, file, progress)
    if new.suffix == file.path.suffix.lower():
        new.write(new.content.wkb_type)
        return splice_shapefile(new.content, file, new.path, progress)
    return False


def _to_geopackage(new: NewFile, table: Table, file: PlainFile, progress: Progress) -> bool:
    is_input = new.content.table is not None and new.content.table.source is source_of(new.call, "INPUT")
    conversion = new.call.once(start_conversion) if is_input else None
    geopackage = file if file.is_geopackage else conversion and conversion(progress)
    if geopackage is None:
        return False
    new.write(Qgis.WkbType.Unknown if geopackage.is_generic else new.content.wkb_type)
    return splice_geopackage(new, table, geopackage, progress)


def _from_geopackage_to_shapefile(new: NewFile, table: Table, file: PlainFile, progress: Progress) -> bool:
    reading, writing = steps(progress, 1, 9)
    carried = geopackage_columns(table, file, reading)
    if not carried:
        return False
    fit_columns(new.fields[: len(carried)], carried, new.encoding)
    new.write(new.content.wkb_type)
    return splice_columns(new.call.staging, table.rows.ids, file, [*carried, *new.content.columns], new.path, writing)
