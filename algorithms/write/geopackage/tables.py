"""Putting new tables and their styles into a GeoPackage without harm to what else is there."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from osgeo import gdal

from ....core.base.errors import InputError
from ...read.bulk import safe_streams
from ...run.call import Call
from ...run.destinations import STYLES_TABLE, Destination
from ...run.files import JOURNALS, is_held_open
from ...run.opening import gdal_dataset, gdal_failures
from ..columns import free_name
from .styles import DESCRIPTION, has_users_styles, store_style


@dataclass(frozen=True)
class StagedTable:
    """The one table in the file at `path`."""

    name: str
    path: Path
    qml: str | None


class Package:
    """A GeoPackage that one or more of a run's outputs go to. They are published together."""

    def __init__(self, call: Call, path: Path) -> None:
        self._staging, self._path = call.staging, path
        self._claimed = [each.table for each in call.destinations.values() if each.path == path and each.table]
        self._tables: list[StagedTable] = []
        self._has_others = False
        call.staging.publish_in_transaction(self._publishing)

    def claim(self, destination: Destination, purpose: str) -> str:
        """The table asked for, or else the file's name, unless that would replace an input or someone else's table."""
        if destination.table:
            return destination.table
        tables, stem = _existing_tables(self._path), self._path.stem
        kept = [
            name for name, is_ours in tables.items() if destination.holds_input or (len(tables) > 1 and not is_ours)
        ] + self._claimed
        stem = f"layer_{stem}" if stem.lower().startswith(("gpkg", "sqlite_", "rtree_")) else stem
        self._claimed.append(stem if free_name(stem, kept) == stem else free_name(f"{stem}_{purpose}", kept))
        return self._claimed[-1]

    def add(self, table: StagedTable) -> None:
        self._tables.append(table)
        if table.qml is not None:
            with _transaction(table.path) as dataset:
                store_style(dataset, table.name, table.qml)

    def location(self, table: str) -> str:
        """Known once it is published."""
        return f"{self._path}|layername={table}" if self._has_others or len(self._tables) > 1 else str(self._path)

    @contextmanager
    def _publishing(self) -> Iterator[None]:
        """Replace a file that holds nothing else and is not open. Otherwise change just our tables in it."""
        path, existing = self._path, _existing_tables(self._path)
        self._has_others = bool(set(map(str.lower, existing)) - {table.name.lower() for table in self._tables})
        if self._has_others or (existing and (_is_open(path) or path.is_symlink() or has_users_styles(path))):
            with _transaction(path) as dataset:
                _copy_tables(self._tables, dataset)
                yield
        else:
            first, *others = self._tables
            if others:
                with _transaction(first.path) as dataset:
                    _copy_tables(others, dataset)
            self._staging.publish_file(first.path)
            yield


def _is_open(path: Path) -> bool:
    return is_held_open(path) or any(path.with_name(path.name + ending).exists() for ending in JOURNALS)


def _existing_tables(path: Path) -> dict[str, bool]:
    """Each table's name, and whether this plugin made it. Rasters count as one table that is not ours."""
    if not path.is_file() or not path.stat().st_size:
        return {}
    try:
        with gdal_dataset(
            path, gdal.OF_RASTER, allowed_drivers=["GPKG"], open_options=["LIST_ALL_TABLES=YES"]
        ) as dataset:
            layers = [dataset.GetLayer(at) for at in range(dataset.GetLayerCount())]
            tables = {layer.GetName(): layer.GetMetadataItem("DESCRIPTION") == DESCRIPTION for layer in layers}
            with dataset.ExecuteSQL("SELECT table_name FROM gpkg_contents") as contents:
                tables |= {row[0]: False for row in contents if row[0] not in tables}
    except OSError as error:
        with path.open("rb") as file:
            if file.read(6) == b"SQLite":
                raise InputError(
                    f"'{path.name}' cannot be opened ({error.strerror}), so it is left alone. Choose another file."
                ) from error
        return {}
    return {name: is_ours for name, is_ours in tables.items() if name != STYLES_TABLE}


@contextmanager
def _transaction(path: Path) -> Iterator[gdal.Dataset]:
    with gdal_dataset(path, gdal.OF_UPDATE) as dataset:
        dataset.StartTransaction()
        try:
            with gdal_failures():
                yield dataset
        except BaseException:
            with suppress(OSError), gdal_failures():  # SQLite has already rolled back after a full disk
                dataset.RollbackTransaction()
            raise
        dataset.CommitTransaction()


def _copy_tables(tables: list[StagedTable], dataset: gdal.Dataset) -> None:
    for table in tables:
        with gdal_dataset(table.path) as source:
            layer = source.GetLayer(0)
            # -gt 0 keeps GDAL from starting transactions of its own.
            options = ["-overwrite", "-nln", table.name, "-preserve_fid", "-gt", "0"]
            options += ["-lco", f"FID={layer.GetFIDColumn()}", "-lco", f"DESCRIPTION={DESCRIPTION}"]
            options += ["-lco", f"GEOMETRY_NAME={layer.GetGeometryColumn() or 'geom'}"]
            with safe_streams(source, layer):
                gdal.VectorTranslate(dataset, source, options=options, layers=[layer.GetName()])
            copy = dataset.GetLayerByName(table.name)
            copy.SyncToDisk()
            if copy.GetFeatureCount() != layer.GetFeatureCount():
                raise RuntimeError("the table was cut short")
            if table.qml is not None:
                store_style(dataset, table.name, table.qml)
