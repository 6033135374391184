"""A new file in any format, as QGIS's writer makes it."""

from __future__ import annotations

import errno
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from qgis.core import Qgis, QgsFeature, QgsField, QgsVectorFileWriter

from ..run.call import Call
from ..run.failures import brief
from ..run.opening import gdal_failures, in_its_turn
from .columns import Type, distinct_names, free_name
from .content import Content, as_fields, fill
from .geopackage.styles import DESCRIPTION
from .shapefile import fields as shapefile

_DRIVERS = {".json": "GeoJSON", ".mif": "MapInfo MIF"}  # where QGIS's own choice is another format


class NewFile:
    """`fields` are the content's, with names and sizes that the format can hold."""

    def __init__(self, call: Call, content: Content, path: Path, table: str, encoding: str) -> None:
        self.call, self.content, self.path, self.table = call, content, path, table
        self.suffix = path.suffix.lower()
        self.is_shapefile = self.suffix in shapefile.SUFFIXES
        self.encoding = encoding if self.is_shapefile or self.suffix == ".csv" else "UTF-8"  # others have no choice
        asked = [field.name() for field in content.fields()]
        self.names = distinct_names(asked, shapefile.NAME_BYTES if self.is_shapefile else None)
        self.fields = content.fields(self.names)
        if self.is_shapefile:
            shapefile.fit_columns(self.fields, content.columns, self.encoding)
        else:
            _without_set_decimals(self.fields)
        self._options = self._writer_options()

    def write(self, wkb_type: Qgis.WkbType, batches: Iterable[list[QgsFeature]] = ()) -> None:
        """Make the file anew."""
        # Without geometry, this makes just the .dbf.
        path = self.path.with_suffix(".shp") if self.is_shapefile else self.path
        layout = as_fields(self.fields), wkb_type, self.content.crs, self.call.context.transformContext()
        with gdal_failures():
            writer = in_its_turn(lambda: QgsVectorFileWriter.create(str(path), *layout, self._options))
            try:
                if writer.hasError():
                    raise OSError(errno.EIO, brief(writer.errorMessage()))
                fill(writer, batches)
            finally:
                del writer  # closes the file
        if not path.exists():  # QGIS adds the suffix that it prefers
            for file in [file for file in path.parent.iterdir() if file.stem == path.name]:
                file.rename(path)

    def _writer_options(self) -> QgsVectorFileWriter.SaveVectorOptions:
        options = QgsVectorFileWriter.SaveVectorOptions()
        options.driverName = driver = _DRIVERS.get(self.suffix) or QgsVectorFileWriter.driverForExtension(self.suffix)
        options.fileEncoding, options.layerName = self.encoding, self.table
        options.datasourceOptions = QgsVectorFileWriter.defaultDatasetOptions(driver)
        chosen = dict(option.split("=", 1) for option in QgsVectorFileWriter.defaultLayerOptions(driver))
        if self.suffix == ".gpkg":
            chosen |= {
                "FID": self._key_column(),
                "GEOMETRY_NAME": free_name("geom", self.names),
                "DESCRIPTION": DESCRIPTION,
            }
        elif self.suffix == ".fgb":
            chosen["SPATIAL_INDEX"] = "NO"  # the index reorders features, and drops those without geometry
        elif driver == "SQLite" and self.content.wkb_type == Qgis.WkbType.NoGeometry:
            options.datasourceOptions = ["METADATA=NO"]  # with it, only tables with geometry are listed
        options.layerOptions = [f"{key}={value}" for key, value in chosen.items()]
        return options

    def _key_column(self) -> str:
        key = free_name("fid", self.names)
        if key == "fid":
            return key
        if self._starts_with_a_key():
            return self.names[0]
        self.call.log(f"The field 'fid' cannot serve as the GeoPackage's key. It is kept, and the key is '{key}'.")
        return key

    def _starts_with_a_key(self) -> bool:
        """A GeoPackage puts its key first and its rows in the key's order, so `fid` must be so already."""
        table, first = self.content.table, self.fields[0]
        if table is None or first.name().lower() != "fid" or first.type() not in (Type.Int, Type.LongLong):
            return False
        if table.rows.file is not None and table.source.primary_key() == first.name():
            return True  # a plain file's keys were seen to rise
        ids = [feature[0] for feature in table.features(self.call.progress(70, 70))]
        return bool(set(map(type, ids)) == {int} and ids[0] >= 0 and (np.diff(ids) > 0).all())


def _without_set_decimals(fields: Sequence[QgsField]) -> None:
    """A writer would round to them."""
    for field in fields:
        if field.type() == Type.Double:
            field.setLength(0)
            field.setPrecision(0)
