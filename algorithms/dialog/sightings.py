"""Reading sightings and their background, and writing what is learned from them."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ...core.base.arrays import Flags, Floats
from ...core.base.errors import InputError, counted
from ...core.base.libraries import require
from ...core.data.features import Features
from ...core.models.presence.learner import presence_only
from ...core.models.presence.report import presence_report
from ..read.ground import Ground
from ..read.reading import Needs, Place, Table, read, read_beside
from ..read.sampled.grid import Grid
from ..read.sampled.layers import layers_of
from ..read.sampled.shapes import as_shapes
from ..read.sources import source_of
from ..run.call import Call
from ..write import documents, writing
from .surfaces import Cells, grid_for, predict_surface

_BACKGROUND, _MOST_DRAWS = 10_000, 50


def learn_from_sightings(call: Call) -> dict[str, Any]:
    layers = layers_of(call)
    if not (sampled := layers.named(())):
        raise InputError("There is nothing to predict from. Choose at least one raster or distance layer.")
    numbers, categories = (
        [name for name, each in sampled.items() if each.is_category is kind] for kind in (False, True)
    )
    needs = Needs(numbers, categories, place=Place.USED, sampled=sampled)
    table = read(call, needs)
    cells = Cells(call, grid_for(call, table), sampled, numbers, categories, table)
    grid, area = layers.rasters[0].grid if layers.rasters else cells.grid, None
    if call.is_set("BOUNDARY"):
        area = _Area(call, grid)
    own = replace(cells, grid=grid)
    background = _given(call, needs, table) if call.is_set("BACKGROUND") else _drawn(call, own, area)
    result = presence_only(
        replace(_thinned(call, table, grid, area), names=numbers),
        replace(background, names=numbers),
        folds=call.integer("FOLDS"),
        seed=call.integer("SEED"),
        progress=call.progress(12, 45),
    )
    report = presence_report(result)
    if call.wants("SURFACE"):
        mapped = predict_surface(call, "SURFACE", replace(cells, like=None), result.model, None, call.progress(45, 90))
        report = replace(report, opening=f"{report.opening} {mapped.sentence}", figures=report.figures | mapped.figures)
    writing.write_table(call, "IMPORTANCE", result.importance)
    documents.save_model(call, table, result.model)
    documents.report(call, table, report)
    return {"AUC": result.auc, "BOYCE": result.boyce}


class _Area:
    """The study area, in a grid's CRS."""

    def __init__(self, call: Call, grid: Grid) -> None:
        source, self._shapely = source_of(call, "BOUNDARY"), require("shapely", "a study area")
        wkb = source.read([], True, None, call.progress(0, 0)).wkb
        shapes = layers_of(call).on_grid(as_shapes(np.zeros(0, dtype=object) if wkb is None else wkb), source.crs, grid)
        self._polygons = shapes[self._shapely.area(shapes) > 0]
        if not len(self._polygons):
            raise InputError(f"The study area '{source.name}' has no polygons. Choose another layer, or none.")
        self.bounds = self._shapely.total_bounds(self._polygons)

    def holds(self, xy: Floats) -> Flags:
        inside = np.zeros(len(xy), dtype=bool)
        inside[self._shapely.STRtree(self._shapely.points(xy)).query(self._polygons, predicate="intersects")[1]] = True
        return inside


def _thinned(call: Call, table: Table, grid: Grid, area: _Area | None) -> Features:
    """One sighting for each cell, within the study area."""
    xy = layers_of(call).move(table.xy(), table.ground.crs, grid.crs) if table.xy and table.ground else np.zeros((0, 2))
    order = np.lexsort(xy.T)
    if area is not None and not (inside := area.holds(xy[order])).all():
        call.warn(f"Outside the study area, and so left out: {counted(int((~inside).sum()), 'sighting')}.")
        order = order[inside]
    kept = order[np.unique(np.floor(grid.cells(xy[order]) + 1e-9), axis=0, return_index=True)[1]]
    if len(kept) < len(order):
        call.log(f"Repeats within a cell count once, which leaves {len(kept):,} of the {len(order):,} sightings.")
    return Features(
        table.values[kept], table.locations[kept], {name: each[kept] for name, each in table.categories.items()}
    )


def _given(call: Call, needs: Needs, like: Table) -> Features:
    table = read_beside(call, "BACKGROUND", needs, like)
    return Features(table.values, table.locations, table.categories)


def _drawn(call: Call, cells: Cells, area: _Area | None) -> Features:
    """At random, evenly by ground area, where every predictor has data."""
    grid, progress = cells.grid, call.progress(12, 12)
    box = np.array([*grid.extent.toRectF().getCoords()]).reshape(2, 2)
    if area is not None:
        bounds = area.bounds.reshape(2, 2)
        overlap = np.maximum(box[0], bounds[0]), np.minimum(box[1], bounds[1])
        box = np.array(overlap) if layers_of(call).rasters else bounds
    generator, ground, found = (
        np.random.default_rng(call.integer("SEED")),
        Ground(grid.crs, call.context.transformContext()),
        np.zeros((0, 2)),
    )
    for _ in range(_MOST_DRAWS if (box[0] < box[1]).all() else 0):
        xy = generator.uniform(box[0], box[1], (2 * _BACKGROUND, 2))
        xy = xy[generator.random(len(xy)) < _relative_areas(xy, ground, grid.cell_size)]
        xy = xy if area is None else xy[area.holds(xy)]
        found = np.vstack([found, xy[replace(cells, like=None).features(xy, progress)[1]]])
        if len(found) >= _BACKGROUND:
            break
    if not len(found):
        raise InputError("The study area lies off the rasters' data. Check its CRS, and theirs.")
    return cells.features(found[:_BACKGROUND], progress)[0]


def _relative_areas(xy: Floats, ground: Ground, step: float) -> Floats:
    """How much ground a unit of the map covers at each point, as a share of the most."""
    points = ground.points(xy)
    if points.shape[1] == 2:
        return np.ones(len(xy))
    inwards = np.where(xy < xy.mean(axis=0), 1, -1) * step / 10
    east, north = (ground.points(xy + inwards * axis, True) - points for axis in np.eye(2))
    areas = np.linalg.norm(np.cross(east, north), axis=1)
    return np.asarray(areas / areas.max())
