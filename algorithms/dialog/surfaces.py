"""Predicting every cell of a grid, each as a point at its centre would be."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from qgis.core import QgsRectangle

from ...core.base import limits
from ...core.base.arrays import Flags, Floats
from ...core.base.errors import Caveat, InputError, listing
from ...core.base.progress import Progress
from ...core.data.features import Features
from ...core.data.locations import Locations
from ...core.learn.applying.apply import apply_classifier, apply_regression
from ...core.learn.model import Model
from ...core.report.blocks import percent
from ..read.ground import Ground
from ..read.reading import Table
from ..read.sampled.grid import Grid, Window
from ..read.sampled.layers import Sampled, as_categories, gap_counts, layers_of
from ..run.call import Call
from ..style import rasters
from ..write.surface import write_surface

_AUTOMATIC_CELLS = 300  # along the longer side
_GLIMPSE = 10_000


@dataclass(frozen=True)
class Cells:
    """A grid, and how its cells become features. Their locations are measured as those of the table `like` are."""

    call: Call
    grid: Grid
    sampled: Mapping[str, Sampled]
    numbers: Sequence[str]
    categories: Sequence[str]
    like: Table | None

    def features(self, xy: Floats, progress: Progress) -> tuple[Features, Flags]:
        """Those of the points that have every predictor, and which they are."""
        layers, like, locations = layers_of(self.call), self.like, None
        found = layers.at(self.sampled, xy, self.grid.crs, progress)
        has_data = gap_counts(found, len(xy)) == 0
        if like is not None and like.ground is not None and has_data.any():
            points = like.ground.points(
                layers.move(xy[has_data], self.grid.crs, like.ground.crs), like.locations.on_sphere
            )
            locations = Locations(len(points), points)
        values = (
            np.array([found[name][has_data] for name in self.numbers]).reshape(len(self.numbers), int(has_data.sum())).T
        )
        categories = {name: as_categories(found[name][has_data], name) for name in self.categories}
        return Features(values, locations, categories, are_apart=True), has_data

    def glimpse(self) -> Features:
        """Some cells from all over the grid."""
        for most in (_GLIMPSE, 100 * _GLIMPSE):
            features, has_data = self.features(self.grid.some_centres(most), self.call.progress(0, 0))
            if has_data.any():
                return features
        raise InputError("No cell of the surface has data in every raster. Check that they overlap, and the extent.")


@dataclass(frozen=True)
class Mapped:
    """How many cells were predicted, and how many of those are unlike the training data."""

    cells: int
    unfamiliar: int

    @property
    def sentence(self) -> str:
        share = percent(self.unfamiliar / self.cells)
        return f"Of the surface's {self.cells:,} cells, {share} are unfamiliar, that is unlike the training data."

    @property
    def figures(self) -> dict[str, str]:
        return {"Share of the map that is unfamiliar": percent(self.unfamiliar / self.cells)}


def check_mappable(fields: Sequence[str], rule: Any) -> None:
    """`fields` are the predictors that no raster or distance gives."""
    if fields:
        raise InputError(
            f"A surface needs every predictor at every cell, and no raster band or distance layer gives "
            f"{listing(fields)}. Give rasters with bands of those names, or train without those fields."
        )
    if rule is not None and (rule.kind == "file" or rule.group_field):
        raise InputError(
            "A cell has no place in a weights file and belongs to no group, so this model cannot make a surface. Train "
            "with neighbours by distance."
        )


def grid_for(call: Call, like: Table | None) -> Grid:
    """The first raster's, or else one over the features, with the size and extent that were asked for."""
    rasters, size = layers_of(call).rasters, call.optional_number("CELL_SIZE")
    if rasters:
        grid = rasters[0].grid
    elif like is not None and like.xy is not None and like.ground is not None:
        xy = like.xy()
        box = QgsRectangle(*np.nanmin(xy, axis=0), *np.nanmax(xy, axis=0))
        box = box.buffered(max(box.width(), box.height()) / 100 or 1)
        grid = Grid.over(box, max(box.width(), box.height()) / _AUTOMATIC_CELLS, like.ground.crs)
    else:
        raise InputError("A surface needs a place on the map. Give a raster, or features with locations.")
    extent = grid.extent
    if call.is_set("EXTENT"):
        extent = call.algorithm.parameterAsExtent(call.parameters, "EXTENT", call.context, grid.crs)
        if extent.isEmpty() or not extent.isFinite():
            raise InputError("The extent of the surface is empty. Choose another, or none.")
        grid = (
            grid.covering(extent)
            if rasters
            else Grid.over(extent, max(extent.width(), extent.height()) / _AUTOMATIC_CELLS, grid.crs)
        )
    if size:
        grid = Grid.over(extent, size / Ground(grid.crs, call.context.transformContext()).metres_per_unit, grid.crs)
    if grid.width * grid.height > limits.CELLS:
        raise InputError(
            f"The surface would have {grid.width:,} by {grid.height:,} cells, and the limit is {limits.CELLS:,} in "
            "all. Choose a larger cell size (in metres), or a smaller extent."
        )
    return grid


def predict_surface(
    call: Call, output: str, cells: Cells, model: Model[Any], reference: Features | None, progress: Progress
) -> Mapped:
    apply = apply_regression if model.formula.PREDICTS_NUMBERS else apply_classifier
    has_trust = call.algorithm.parameterDefinition("TRUST_UNITS")
    glimpsed: Any = apply(
        model, cells.glimpse(), reference=reference, trust_units=not has_trust or call.flag("TRUST_UNITS")
    )
    call.warn(*(warning for warning in glimpsed.warnings if isinstance(warning, Caveat)))
    names, counts, codes = list(_bands(model, glimpsed)), np.zeros(2, dtype=int), class_codes(model)

    def tile(window: Window, step: Progress) -> Floats:
        features, has_data = cells.features(cells.grid.centres(window), lambda _: step(0))
        bands = np.full((len(names), len(has_data)), np.nan, dtype=np.float32)
        if has_data.any():
            applied = apply(model, features, reference=reference, trust_units=True, progress=step)
            bands[:, has_data] = list(_bands(model, applied).values())
            counts[:] += has_data.sum(), applied.is_unfamiliar.sum()
        return bands

    style = rasters.classes(codes, model.classes) if model.classes else rasters.rising(glimpsed.prediction.value)
    write_surface(call, output, cells.grid, names, tile, style, progress)
    for raster in layers_of(call).rasters:
        raster.check_unchanged()
    return Mapped(*counts.tolist())


def class_codes(model: Model[Any]) -> list[float]:
    """A class that is a number is itself, if single precision holds it. Others are counted from 1."""
    if all(not isinstance(label, str) and float(np.float32(label)) == label for label in model.classes):
        return list(map(float, model.classes))
    return [place + 1.0 for place in range(len(model.classes))]


def _bands(model: Model[Any], applied: Any) -> dict[str, Any]:
    found = applied.prediction
    if model.classes:
        bands = {"pred": np.array(class_codes(model))[found.label]}
        bands |= {f"p_{label}": chances for label, chances in zip(model.classes, found.probabilities.T)}
    else:
        bands = {"pred": found.value} | (
            {"pred_low": found.low, "pred_high": found.high} if found.has_intervals else {}
        )
    return bands | {"unfamiliar": applied.is_unfamiliar}
