"""The styles that QGIS keeps inside a GeoPackage."""

from __future__ import annotations

from pathlib import Path

from osgeo import gdal, ogr

from ...run.destinations import STYLES_TABLE
from ...run.opening import gdal_dataset

DESCRIPTION = "Made by Spatial Learn"
_FIELDS = (
    "f_table_catalog",
    "f_table_schema",
    "f_table_name",
    "f_geometry_column",
    "styleName",
    "styleQML",
    "styleSLD",
    "useAsDefault",
    "description",
    "owner",
    "ui",
    "update_time",
)


def has_users_styles(path: Path) -> bool:
    with gdal_dataset(path, gdal.OF_RASTER) as dataset:
        styles = dataset.GetLayerByName(STYLES_TABLE)
        return styles is not None and not all(map(_is_ours, styles))


def store_style(dataset: gdal.Dataset, table: str, qml: str) -> None:
    """As QGIS keeps a default style. The user's other styles for the table stay, but not as the default."""
    styles = dataset.GetLayerByName(STYLES_TABLE)
    if styles is None:
        styles = _create_table(dataset)
    for old in [row for row in styles if row["f_table_name"] == table]:
        if _is_ours(old):
            styles.DeleteFeature(old.GetFID())
        else:
            old["useAsDefault"] = 0
            styles.SetFeature(old)
    row = ogr.Feature(styles.GetLayerDefn())
    shape = dataset.GetLayerByName(table).GetGeometryColumn()
    for name, value in zip(_FIELDS, ("", "", table, shape, "Spatial Learn", qml, "", 1, DESCRIPTION)):
        row[name] = value
    styles.CreateFeature(row)


def _is_ours(style: ogr.Feature) -> bool:
    """When a user saves over ours, QGIS adds an SLD."""
    return style["description"] == DESCRIPTION and not style["styleSLD"]


def _create_table(dataset: gdal.Dataset) -> ogr.Layer:
    styles = dataset.CreateLayer(STYLES_TABLE, geom_type=ogr.wkbNone, options=["FID=id"])
    for name in _FIELDS:
        kind = {"useAsDefault": ogr.OFTInteger, "update_time": ogr.OFTDateTime}.get(name, ogr.OFTString)
        field = ogr.FieldDefn(name, kind)
        field.SetSubType(ogr.OFSTBoolean if name == "useAsDefault" else ogr.OFSTNone)
        styles.CreateField(field)
    return styles
