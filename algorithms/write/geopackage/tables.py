"""Putting a new table and its style into a GeoPackage without harm to what else is there."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from osgeo import gdal, ogr

from ....core.base.errors import InputError
from ...run.destinations import STYLES_TABLE, Destination
from ...run.gdal_errors import gdal_dataset, gdal_failures
from ...run.staging import move_into_place
from ..columns import free_name

DESCRIPTION = "Made by Spatial Learn"
_STYLE_FIELDS = (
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


def existing_tables(path: Path) -> dict[str, bool]:
    """Each table's name, and whether this plugin made it. Rasters count as one table that is not ours."""
    if not path.is_file() or not path.stat().st_size:
        return {}
    try:
        with gdal_dataset(
            path, gdal.OF_RASTER, allowed_drivers=["GPKG"], open_options=["LIST_ALL_TABLES=YES"]
        ) as dataset:
            layers = [dataset.GetLayer(at) for at in range(dataset.GetLayerCount())]
            tables = {
                layer.GetName(): layer.GetMetadataItem("DESCRIPTION") == DESCRIPTION
                for layer in layers
                if layer.GetName() != STYLES_TABLE
            }
            contents = dataset.ExecuteSQL("SELECT table_name FROM gpkg_contents")
            tables |= {row[0]: False for row in contents if row[0] not in tables and row[0] != STYLES_TABLE}
            dataset.ReleaseResultSet(contents)
    except OSError as error:
        with path.open("rb") as file:
            if file.read(6) == b"SQLite":
                raise InputError(
                    f"'{path.name}' cannot be opened ({error.strerror}), so it is left alone. Choose another file."
                ) from error
        return {}
    return tables


def table_name(destination: Destination, path: Path, purpose: str, taken: list[str]) -> str:
    """The table asked for, or else the file's name, unless that would replace an input or someone else's table."""
    if destination.table:
        return destination.table
    tables = existing_tables(path)
    kept = [
        name for name, is_ours in tables.items() if destination.holds_input or (len(tables) > 1 and not is_ours)
    ] + taken
    stem = f"layer_{path.stem}" if path.stem.lower().startswith(("gpkg", "sqlite_", "rtree_")) else path.stem
    return stem if free_name(stem, kept) == stem else free_name(f"{stem}_{purpose}", kept)


def publish_table(staged: Path, path: Path, table: str, qml: str | None) -> str:
    """Replace a file that holds nothing else and is not open. Otherwise change just this table, in one transaction."""
    others = [name for name in existing_tables(path) if name.lower() != table.lower()]
    is_open = any(path.with_name(path.name + ending).exists() for ending in ("-wal", "-journal"))
    if not others and not (is_open and path.exists()) and not path.is_symlink():
        return move_into_place(staged, path)
    store(path, staged, table, qml)
    return f"{path}|layername={table}" if others else str(path)


def store(path: Path, staged: Path | None, table: str, qml: str | None) -> None:
    """Copy the table in from `staged` and save its style, as far as each is given, in one transaction."""
    with gdal_dataset(path, gdal.OF_UPDATE) as dataset:
        dataset.StartTransaction()
        try:
            with gdal_failures():
                if staged is not None:
                    _copy_table(staged, dataset, table)
                if qml is not None:
                    _store_style(dataset, table, qml)
        except BaseException:
            with suppress(OSError), gdal_failures():  # SQLite has already rolled back after a full disk
                dataset.RollbackTransaction()
            raise
        dataset.CommitTransaction()


def _copy_table(staged: Path, dataset: gdal.Dataset, table: str) -> None:
    with gdal_dataset(staged) as source:
        layer = source.GetLayer(0)
        # -gt 0 keeps GDAL from starting transactions of its own.
        options = ["-overwrite", "-nln", table, "-preserve_fid", "-gt", "0", "-lco", f"FID={layer.GetFIDColumn()}"]
        options += [
            "-lco",
            f"GEOMETRY_NAME={layer.GetGeometryColumn() or 'geom'}",
            "-lco",
            f"DESCRIPTION={DESCRIPTION}",
        ]
        gdal.VectorTranslate(dataset, source, options=options, layers=[layer.GetName()])
        copy = dataset.GetLayerByName(table)
        copy.SyncToDisk()
        if copy.GetFeatureCount() != layer.GetFeatureCount():
            raise RuntimeError("the table was cut short")


def _store_style(dataset: gdal.Dataset, table: str, qml: str) -> None:
    """As QGIS keeps a default style. The user's other styles for the table stay, but not as the default."""
    styles = dataset.GetLayerByName(STYLES_TABLE)
    if styles is None:
        styles = dataset.CreateLayer(STYLES_TABLE, geom_type=ogr.wkbNone, options=["FID=id"])
        for name in _STYLE_FIELDS:
            field = ogr.FieldDefn(
                name, {"useAsDefault": ogr.OFTInteger, "update_time": ogr.OFTDateTime}.get(name, ogr.OFTString)
            )
            field.SetSubType(ogr.OFSTBoolean if name == "useAsDefault" else ogr.OFSTNone)
            styles.CreateField(field)
    for old in [row for row in styles if row["f_table_name"] == table]:
        if old["description"] == DESCRIPTION:
            styles.DeleteFeature(old.GetFID())
        else:
            old["useAsDefault"] = 0
            styles.SetFeature(old)
    row = ogr.Feature(styles.GetLayerDefn())
    shape = dataset.GetLayerByName(table).GetGeometryColumn()
    for name, value in zip(_STYLE_FIELDS, ("", "", table, shape, "Spatial Learn", qml, "", 1, DESCRIPTION)):
        row[name] = value
    styles.CreateFeature(row)
