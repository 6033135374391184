"""Getting a layer's columns and geometries: in bulk from a plain file, and feature by feature from anything else."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsFeature,
    QgsGeometry,
    QgsRectangle,
)
from qgis.PyQt.QtCore import QByteArray, QDate, QDateTime, Qt, QTime, QVariant

from ...core.base.arrays import Array, Ints
from ...core.base.errors import InputError
from ...core.base.progress import Progress, slices
from ..run.call import Call
from ..run.failures import brief
from ..run.opening import noted_failures
from .bulk import PlainFile, RawColumn, has_its_fields, plain_file, read_bulk

BATCH = 10_000
BULK_FROM = 2_000
_PLAIN = {float, int, str, bool, type(None)}


@dataclass
class Rows:
    """What was read. `wkb` has an entry for every feature, empty for one without geometry.

    After reading in bulk there are no `features` until something asks for them.
    """

    ids: Ints
    columns: dict[int, RawColumn]
    wkb: Array | None
    features: list[QgsFeature] | None = None
    file: PlainFile | None = None


class Source:
    """One input parameter's features, as they were when the run began. If they no longer are, the run stops."""

    def __init__(self, call: Call, parameter: str) -> None:
        if parameter not in call.inputs.layers:
            raise InputError(f"The layer for {parameter} cannot be opened. Check its path.")
        self._call, self._layer = call, call.inputs.layers[parameter]
        layer = self._layer
        self.fields, self.crs, self.wkb_type, self.name = layer.fields, layer.crs, layer.wkb_type, layer.name
        self.is_in_memory, self.is_selection = layer.provider == "memory", layer.selected is not None
        self._count: int = layer.count if layer.selected is None else len(layer.selected)
        self._stamp = layer.first_stamp
        self._read_in_bulk: list[Rows] = []

    @cached_property
    def file(self) -> PlainFile | None:
        """The file behind the layer, if it can be read in bulk and enough of it is wanted."""
        with suppress(OSError):
            return plain_file(self._layer) if self._count >= max(BULK_FROM, self._layer.count / 20) else None
        return None

    def extent(self) -> QgsRectangle:
        """A box around the features. For a selection from a layer with a CRS it may be the whole layer's."""
        if self._layer.extent is not None:
            return self._layer.extent
        box = QgsRectangle()
        for feature in self._fetch(self._call.progress(0, 0))[0]:
            box.combineExtentWith(feature.geometry().boundingBox())
        return box

    def primary_key(self) -> str | None:
        keys = self._layer.keys
        return str(self.fields[keys[0]].name()) if len(keys) == 1 else None

    def read(
        self, fields: Sequence[int], geometry: bool, crs: QgsCoordinateReferenceSystem | None, progress: Progress
    ) -> Rows:
        """With a `crs`, the geometries come in that one."""
        moved = geometry and crs is not None and crs != self.crs
        if not moved and (rows := self.read_in_bulk(fields, geometry, progress)):
            self._read_in_bulk.append(rows)
            self.check_unchanged(lambda _: progress(1))
            return rows
        features = self.features(progress)
        return Rows(
            np.array([feature.id() for feature in features], dtype=np.int64),
            {at: _plain([feature[at] for feature in features], progress) for at in fields},
            self._wkb(features, crs if moved else None, progress) if geometry else None,
            features,
        )

    def read_in_bulk(self, fields: Sequence[int], geometry: bool, progress: Progress) -> Rows | None:
        """What the file holds now, if it can be read that way."""
        names = [self.fields[at].name() for at in fields]
        with suppress(OSError):
            if self.file and (found := read_bulk(self.file, names, geometry, self._layer.selected, progress)):
                ids, columns, wkb = found
                return Rows(ids, dict(zip(fields, columns)), wkb, file=self.file)
        return None

    def features(self, progress: Progress) -> list[QgsFeature]:
        """The features in the layer's order. Invalid geometries pass: a centroid needs no valid ring."""
        found, failure = self._fetch(progress)
        was_written_to = self.is_written_to()
        self.check_unchanged(lambda _: progress(1))
        if self._layer.edits_saved.is_set() or (was_written_to and self._fetch(lambda _: progress(1))[0] != found):
            raise self._changed()
        if failure and (len(found) != self._count or not all(map(QgsFeature.hasGeometry, found))):
            raise InputError(
                f"The layer '{self.name}' cannot be read in full ({brief(failure)}). If its file is damaged or cut "
                "short, get a sound copy, or export the features that are left to a new file."
            )
        if any(list(map(QgsFeature.id, found)) != rows.ids.tolist() for rows in self._read_in_bulk):
            raise self._changed()
        return found

    def attributes(self, ids: Ints, progress: Progress) -> dict[str, list[Any]]:
        """Every field of a few features."""
        with closing(self._layer.features(ids.tolist())) as features:
            found = {feature.id(): feature.attributes() for feature in features}
        rows = [found.get(each, [None] * len(self.fields)) for each in ids.tolist()]
        return {name: _plain(list(column), progress) for name, column in zip(self.fields.names(), zip(*rows))}

    def whole_column(self, name: str) -> list[Any]:
        """A field's distinct values in the whole layer, if a selection or a filter hides some; otherwise none."""
        layer, progress = self._layer, self._call.progress(0, 0)
        if not layer.is_part:
            return []
        with suppress(OSError):
            file = plain_file(layer)
            if file and (found := read_bulk(replace(file, condition=""), [name], False, None, progress)):
                return list(set(_listed(found[1][0])))
        values: set[Any] = set()
        with closing(layer.whole_column(name)) as column:
            while batch := list(islice(column, BATCH)):
                values.update(_plain(batch, progress))
        return list(values)

    def is_written_to(self) -> bool:
        """Whether its files have been, since they were last checked."""
        return self._layer.stamp() != self._stamp

    def check_unchanged(self, progress: Progress) -> None:
        """A GeoPackage may have changed only in another table, so what was read from it is read again."""
        stamp = self._layer.stamp()
        if stamp == self._stamp:
            return
        if self._layer.storage != "GPKG" or not has_its_fields(self._layer):
            raise self._changed()
        for rows in self._read_in_bulk:
            again = self.read_in_bulk(list(rows.columns), rows.wkb is not None, progress)
            if again is None or not _are_alike(rows, again):
                raise self._changed()
        self._stamp = stamp

    def _changed(self) -> InputError:
        return InputError(f"The layer '{self.name}' was changed during the run. Run again.")

    def _fetch(self, progress: Progress) -> tuple[list[QgsFeature], str | None]:
        """The features, and GDAL's first failure: QGIS takes damage for the end of the file."""
        layer = self._layer
        features = layer.features()
        found: list[QgsFeature] = []
        with closing(features), noted_failures() as failures:
            while batch := list(islice(features, BATCH)):
                progress(min(len(found) / max(self._count, 1), 1))
                found += batch
        if layer.selected is not None:  # a selection comes in any order; unsaved features count down from -1
            by_id = {feature.id(): feature for feature in found}
            found = [by_id[key] for key in sorted(by_id.keys() & layer.selected, key=lambda key: (key < 0, abs(key)))]
        return found[: layer.limit], next(iter(failures), None)

    def _wkb(self, features: list[QgsFeature], crs: QgsCoordinateReferenceSystem | None, progress: Progress) -> Array:
        transform = crs and QgsCoordinateTransform(self.crs, crs, self._call.context.transformContext())
        wkb = np.empty(len(features), dtype=object)
        for rows in slices(len(features), BATCH, lambda _: progress(1)):
            # One at a time: in a list they would set off the garbage collector, which then takes longer than they do.
            geometries: Iterable[QgsGeometry] = map(QgsFeature.geometry, features[rows])
            if transform:
                geometries = (_transformed(geometry, transform) for geometry in geometries)
            wkb[rows] = [geometry.asWkb().data() for geometry in geometries]
        return wkb


def source_of(call: Call, parameter: str) -> Source:
    return call.once(Source, parameter)


def _listed(column: RawColumn | None) -> list[Any]:
    return list(column.tolist() if isinstance(column, np.ndarray) else column or [])


def _are_alike(one: Rows, other: Rows) -> bool:
    pairs = [(one.ids, other.ids), (one.wkb, other.wkb), *zip(one.columns.values(), other.columns.values())]
    return all(_listed(first) == _listed(second) for first, second in pairs)


def _transformed(geometry: QgsGeometry, transform: QgsCoordinateTransform) -> QgsGeometry:
    geometry.transform(transform)
    return geometry


def _plain(values: list[Any], progress: Progress) -> list[Any]:
    progress(1)
    return (
        values
        if set(map(type, values)) <= _PLAIN
        else [value if type(value) in _PLAIN else _from_qt(value) for value in values]
    )


def _from_qt(value: Any) -> str | None:
    if isinstance(value, QVariant):
        return None
    if isinstance(value, QDate | QDateTime | QTime):
        return str(value.toString(Qt.DateFormat.ISODate))
    return str(value.data().hex() if isinstance(value, QByteArray) else value)
