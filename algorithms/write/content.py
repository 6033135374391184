"""What an output layer is to hold: features, and result columns to add to them."""

from __future__ import annotations

import errno
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from qgis.core import Qgis, QgsCoordinateReferenceSystem, QgsFeature, QgsFeatureSink, QgsField, QgsFields, QgsGeometry

from ...core.base.progress import Progress, slices
from ..read.centroids import first_of_each_type
from ..read.reading import Table
from ..read.sources import BATCH
from ..run.failures import brief
from .columns import Column

Batches = Iterator[list[QgsFeature]]


@dataclass(frozen=True)
class Content:
    """The features of `table`, or else new ones, with the geometries that `shapes` makes for each run of rows."""

    columns: Sequence[Column]
    table: Table | None = None
    shapes: Callable[[slice], Sequence[QgsGeometry]] | None = None
    wkb_type: Qgis.WkbType = Qgis.WkbType.NoGeometry
    crs: QgsCoordinateReferenceSystem = field(default_factory=QgsCoordinateReferenceSystem)

    def __len__(self) -> int:
        return len(self.columns[0].values)

    @property
    def carried(self) -> list[QgsField]:
        """The input's own fields."""
        return [] if self.table is None else [QgsField(field) for field in self.table.source.fields]

    def fields(self, names: Sequence[str] | None = None) -> list[QgsField]:
        fields = self.carried + [QgsField(column.name, column.type) for column in self.columns]
        for each, name in zip(fields, names or ()):
            each.setName(name)
        return fields

    def carried_features(self, progress: Progress) -> list[QgsFeature]:
        """The input's own features."""
        return [] if self.table is None else self.table.features(progress)

    def specimens(self, features: list[QgsFeature]) -> list[QgsFeature]:
        """Some of the input's features, among them one of each geometry type."""
        wkb = None if self.table is None else self.table.rows.wkb
        return features if wkb is None else [features[at] for at in first_of_each_type(wkb)]

    def batches(self, progress: Progress) -> Batches:
        """The features with their results filled in."""
        first, carried = len(self.carried), self.carried_features(lambda _: progress(0))
        for rows in slices(len(self), BATCH, progress):
            batch = carried[rows] or [QgsFeature() for _ in range(rows.start, rows.stop)]
            for feature, shape in zip(batch, self.shapes(rows) if self.shapes else ()):
                feature.setGeometry(shape)
            for feature in batch:
                feature.resizeAttributes(first + len(self.columns))
            for at, column in enumerate(self.columns, first):
                for feature, value in zip(batch, column.cells(rows)):
                    feature.setAttribute(at, value)
            yield batch


def as_fields(fields: Sequence[QgsField]) -> QgsFields:
    collection = QgsFields()
    for each in fields:
        collection.append(each)
    return collection


def fill(sink: QgsFeatureSink, batches: Iterable[list[QgsFeature]]) -> None:
    is_written = all(sink.addFeatures(batch, QgsFeatureSink.Flag.FastInsert) for batch in batches)
    if not (is_written and sink.flushBuffer()):
        raise OSError(errno.EIO, brief(sink.lastError()))
