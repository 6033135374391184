"""A grid of cells on the map."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from qgis.core import QgsCoordinateReferenceSystem, QgsRectangle

from ....core.base.arrays import Floats, Ints

type Window = tuple[int, int, int, int]  # its first column and row, its width and height


@dataclass(frozen=True)
class Grid:
    """`transform` is GDAL's, from a column and row to x and y."""

    crs: QgsCoordinateReferenceSystem
    transform: tuple[float, ...]
    width: int
    height: int

    @classmethod
    def over(cls, extent: QgsRectangle, size: float, crs: QgsCoordinateReferenceSystem) -> Grid:
        """Square cells, from the top left corner."""
        width, height = (max(1, math.ceil(side / size - 1e-6)) for side in (extent.width(), extent.height()))
        return cls(crs, (extent.xMinimum(), size, 0, extent.yMaximum(), 0, -size), width, height)

    @property
    def cell_size(self) -> float:
        _, a, b, _, c, d = self.transform
        return math.sqrt(abs(a * d - b * c))

    @property
    def extent(self) -> QgsRectangle:
        corners = self.xy(np.array([[0.0, 0], [self.width, 0], [0, self.height], [self.width, self.height]]))
        return QgsRectangle(*corners.min(axis=0), *corners.max(axis=0))

    def xy(self, cells: Floats) -> Floats:
        """From columns and rows, in which a cell's centre is at a half."""
        x, a, b, y, c, d = self.transform
        return np.column_stack([x + a * cells[:, 0] + b * cells[:, 1], y + c * cells[:, 0] + d * cells[:, 1]])

    def cells(self, xy: Floats) -> Floats:
        """Undoes `xy`."""
        x, a, b, y, c, d = self.transform
        east, north, area = xy[:, 0] - x, xy[:, 1] - y, a * d - b * c
        with np.errstate(invalid="ignore"):
            return np.column_stack([(d * east - b * north) / area, (a * north - c * east) / area])

    def cell_of(self, xy: Floats) -> tuple[Ints, Ints]:
        """Each point's column and row; -1 off the grid. A point on an edge is in the cell to its east or south."""
        column, row = np.floor(self.cells(xy) + 1e-9).T
        is_on = (column >= 0) & (column < self.width) & (row >= 0) & (row < self.height)
        return np.where(is_on, column, -1).astype(np.intp), np.where(is_on, row, -1).astype(np.intp)

    def covering(self, extent: QgsRectangle) -> Grid:
        """The same cells, as many as cover the extent."""
        xs, ys = (extent.xMinimum(), extent.xMaximum()), (extent.yMinimum(), extent.yMaximum())
        corners = self.cells(np.array([[x, y] for x in xs for y in ys]))
        first, last = np.floor(corners.min(axis=0) + 1e-6), np.ceil(corners.max(axis=0) - 1e-6)
        (x, y), (width, height) = self.xy(first[None])[0].tolist(), np.maximum(last - first, 1).tolist()
        return Grid(self.crs, (x, *self.transform[1:3], y, *self.transform[4:]), int(width), int(height))

    def centres(self, window: Window, step: int = 1) -> Floats:
        """Row by row, of every cell or of every `step`-th each way."""
        left, top, width, height = window
        columns, rows = np.meshgrid(left + np.arange(0, width, step), top + np.arange(0, height, step))
        return self.xy(np.column_stack([columns.ravel(), rows.ravel()]) + 0.5)

    def some_centres(self, most: int) -> Floats:
        return self.centres((0, 0, self.width, self.height), math.ceil(math.sqrt(self.width * self.height / most)))

    def windows(self, width: int, height: int) -> Iterator[Window]:
        for top in range(0, self.height, height):
            for left in range(0, self.width, width):
                yield left, top, min(width, self.width - left), min(height, self.height - top)
