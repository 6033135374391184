"""The run's rasters and distance layers, as predictors with names."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from qgis.core import QgsCoordinateReferenceSystem

from ....core.base.arrays import Array, Floats, Ints
from ....core.base.errors import InputError, listing
from ....core.base.libraries import require
from ....core.base.progress import Progress
from ....core.data.categories import Categories, read_categories
from ....core.data.directions import bearing, east_and_north
from ....core.data.reading.no_data import NoData
from ...run.call import Call
from ..ground import moved
from .distance import Distance
from .grid import Grid
from .raster import Raster
from .shapes import as_shapes, commonest, means, spots_in_batches


@dataclass(frozen=True)
class Sampled:
    """A band or a distance. It answers to each of its `names`, of which the later are the more particular."""

    source: Raster | Distance
    band: int
    names: tuple[str, ...]
    is_category: bool = False


class Layers:
    def __init__(self, call: Call) -> None:
        self._call, given = call, call.inputs.rasters
        no_data, opened = NoData.parse(call.text("NO_DATA") or "") if given else NoData(), dict[str, Raster]()
        numbers, categories = (
            {layer.source for layer in given.get(name, ())} for name in ("RASTERS", "CATEGORY_RASTERS")
        )
        self.predictors: list[Sampled] = []
        for layer in (*given.get("RASTERS", ()), *given.get("CATEGORY_RASTERS", ())):
            if layer.source not in opened:
                opened[layer.source] = raster = Raster(call, layer, no_data)
                for band, words in raster.descriptions.items():
                    names = (*([words, f"{raster.name}_{words}"] if words else []), f"{raster.name}_{band + 1}")
                    # One file may hold both kinds, and is then chosen twice.
                    is_category = layer.source in categories and (layer.source not in numbers or raster.is_whole(band))
                    self.predictors.append(Sampled(raster, band, names, is_category))
        self.rasters = list(opened.values())
        for key in call.inputs.distance_layers:
            distance = Distance(call, key)
            self.predictors.append(Sampled(distance, 0, (f"distance to {distance.name}",)))

    def named(self, taken: Collection[str]) -> dict[str, Sampled]:
        """Each by its plainest name that no other predictor has, and that is not `taken` by a field."""
        uses = Counter([*taken, *(name for each in self.predictors for name in set(each.names))])
        chosen = [next((name for name in each.names if uses[name] == 1), None) for each in self.predictors]
        if twins := [each.names[-1] for each, name in zip(self.predictors, chosen) if name is None]:
            raise InputError(f"Two predictors are both called {listing(twins[:1])}. Rename one of the layers.")
        return {str(name): each for name, each in zip(chosen, self.predictors)}

    def matching(self, wanted: Sequence[str]) -> dict[str, Sampled]:
        """Those that a model's fields name, in whatever order they were given."""
        found: dict[str, Sampled] = {}
        for each in self.predictors:
            if (name := next((name for name in reversed(each.names) if name in wanted), None)) is not None:
                if name in found:
                    raise InputError(f"Two of the rasters have a band called '{name}'. Give only one of them.")
                found[name] = each
        return found

    def move(self, xy: Floats, start: QgsCoordinateReferenceSystem, end: QgsCoordinateReferenceSystem) -> Floats:
        return moved(xy, start, end, self._call.context.transformContext())

    def at(
        self, chosen: Mapping[str, Sampled], xy: Floats, crs: QgsCoordinateReferenceSystem, progress: Progress
    ) -> dict[str, Floats]:
        """The values at points, with NaN for none."""
        found: dict[str, Floats] = {}
        for source, own in _by_source(chosen).items():
            if isinstance(source, Distance):
                found |= dict.fromkeys(own, source.at(self.move(xy, crs, source.crs), progress))
            else:
                found |= zip(own, source.at(self.move(xy, crs, source.grid.crs), list(own.values()), progress).T)
        return found

    def of_shapes(
        self,
        chosen: Mapping[str, Sampled],
        wkb: Array,
        centroids: Floats,
        crs: QgsCoordinateReferenceSystem,
        categories: Collection[str],
        progress: Progress,
    ) -> dict[str, Floats]:
        """Each line's or polygon's mean or commonest value. Distances are from its centroid."""
        distances = {name: each for name, each in chosen.items() if isinstance(each.source, Distance)}
        found, shapes = self.at(distances, centroids, crs, progress), as_shapes(wkb)
        directions = (
            self._call.fields("DIRECTION_FIELDS")
            if self._call.algorithm.parameterDefinition("DIRECTION_FIELDS")
            else []
        )
        for source, own in _by_source(chosen).items():
            if isinstance(source, Raster):
                found |= {name: np.full(len(wkb), np.nan) for name in own}
                for spots, owner in spots_in_batches(self.on_grid(shapes, crs, source.grid), source.grid, progress):
                    for name, values in zip(own, source.at(spots, list(own.values()), progress).T):
                        if name in directions:
                            summary = bearing(*(means(part, owner, len(wkb)) for part in east_and_north(values, name)))
                        else:
                            summary = (commonest if name in categories else means)(values, owner, len(wkb))
                        found[name][owner] = summary[owner]
        return found

    def on_grid(self, shapes: Array, crs: QgsCoordinateReferenceSystem, grid: Grid) -> Array:
        """The shapes in the grid's CRS."""
        shapely = require("shapely", "sampling lines and polygons")
        return np.asarray(shapely.transform(shapes, lambda xy: self.move(xy, crs, grid.crs)))


def layers_of(call: Call) -> Layers:
    return call.once(Layers)


def gap_counts(found: Mapping[str, Floats], count: int) -> Ints:
    """How many of the predictors each of so many rows lacks."""
    return np.isnan(np.reshape(list(found.values()), (len(found), count))).sum(axis=0)


def as_categories(values: Floats, name: str) -> Categories:
    levels, level = np.unique(values, return_inverse=True)
    few = read_categories(levels, name)
    return Categories(name, few.codes[level], few.labels)


def _by_source(chosen: Mapping[str, Sampled]) -> dict[Raster | Distance, dict[str, int]]:
    found: dict[Raster | Distance, dict[str, int]] = {}
    for name, each in chosen.items():
        found.setdefault(each.source, {})[name] = each.band
    return found
