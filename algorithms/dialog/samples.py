"""The rows that a learner sees. They are the features, except that a polygon with a class gives many of its cells."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...core.base.arrays import Floats, Ints, concatenated_ranges, run_starts
from ...core.data.categories import Categories
from ...core.data.features import Features
from ...core.data.locations import Locations
from ...core.learn.classes.prediction import Prediction
from ..read.centroids import has_extent
from ..read.reading import Needs, Table
from ..read.sampled.layers import as_categories, gap_counts, layers_of
from ..read.sampled.raster import Raster
from ..read.sampled.shapes import as_shapes, spots_in_batches
from ..run.call import Call

_CAP = (20, 500)  # of a polygon's cells
_MOST_CELLS = 1_000_000


@dataclass(frozen=True)
class Samples:
    """`owner` is each row's place in the table, or None if they are its rows."""

    values: Floats
    categories: dict[str, Categories]
    target: Any
    locations: Locations
    owner: Ints | None = None

    def as_features(self, category_names: list[str] | None = None) -> Features:
        categories = dict(zip(category_names or self.categories, self.categories.values()))
        return Features(self.values, self.locations, categories, target=self.target)

    def by_feature(self, prediction: Prediction) -> Prediction:
        """A polygon gets the mean probabilities of its cells, and their commonest class."""
        if self.owner is None:
            return prediction
        sums = np.column_stack([np.bincount(self.owner, column) for column in prediction.probabilities.T])
        return Prediction(self.commonest(prediction.label), sums / np.bincount(self.owner)[:, None])

    def commonest(self, labels: Ints) -> Ints:
        """For each feature, of labels that may be -1."""
        if self.owner is None:
            return labels
        votes = np.zeros((self.owner.max() + 1, labels.max() + 2))
        np.add.at(votes, (self.owner, labels + 1), 1)
        return votes.argmax(axis=1) - 1


def samples_of(call: Call, table: Table, needs: Needs) -> Samples:
    plain = Samples(table.values, table.categories, table.target, table.locations)
    raster = next((each.source for each in needs.sampled.values() if isinstance(each.source, Raster)), None)
    wkb, ground = table.rows.wkb, table.ground
    if (
        raster is None
        or wkb is None
        or ground is None
        or not isinstance(table.target, Categories)
        or not has_extent(wkb)
    ):
        return plain
    layers, progress, shapes = layers_of(call), call.progress(12, 12), as_shapes(wkb[table.used])
    is_labelled_polygon = np.array([shape is not None and shape.area > 0 for shape in shapes]) & (
        table.target.codes >= 0
    )
    if not is_labelled_polygon.any():
        return plain
    shapes[~is_labelled_polygon] = None
    shapes = layers.on_grid(shapes, ground.crs, raster.grid)
    batches = [_capped(*batch, _CAP[1]) for batch in spots_in_batches(shapes, raster.grid, progress)]
    spots, owner = np.vstack([each[0] for each in batches]), np.concatenate([each[1] for each in batches])
    found = layers.at(needs.sampled, spots, raster.grid.crs, progress)
    complete = np.flatnonzero(gap_counts(found, len(spots)) == 0)
    sizes = np.bincount(owner[complete])
    cap = min(np.clip(2 * np.median(sizes[sizes > 0]), *_CAP), 1 + _MOST_CELLS // len(shapes)) if len(complete) else 1
    kept, owner = _capped(complete, owner[complete], int(cap))
    others = np.setdiff1d(np.arange(len(shapes)), owner)  # they stay one row each
    rows, cells = np.append(owner, others), slice(len(owner))
    values, categories = table.values[rows], {name: field[rows] for name, field in table.categories.items()}
    for name in needs.sampled:
        if name in categories:
            whole = np.array([*map(float, table.categories[name].labels), np.nan])[table.categories[name].codes[others]]
            categories[name] = as_categories(np.append(found[name][kept], whole), name)
        else:
            values[cells, list(needs.numbers).index(name)] = found[name][kept]
    points = ground.points(layers.move(spots[kept], raster.grid.crs, ground.crs), table.locations.on_sphere)
    groups = table.locations.groups and table.locations.groups[rows]
    locations = Locations(len(rows), np.vstack([points, table.locations.points[others]]), groups=groups)
    call.log(f"The polygons give {len(owner):,} cells to learn from, at most {int(cap):,} each.")
    return Samples(values, categories, replace(table.target, codes=table.target.codes[rows]), locations, rows)


def _capped(rows: Any, owner: Ints, cap: int) -> tuple[Any, Ints]:
    """Evenly many of each owner's rows, which come in runs."""
    counts = np.unique(owner, return_counts=True)[1]
    wanted = np.minimum(counts, cap)
    steps = concatenated_ranges(np.zeros_like(wanted), wanted) + 0.5
    kept = np.repeat(run_starts(counts)[:-1], wanted) + (steps * np.repeat(counts / wanted, wanted)).astype(np.intp)
    return rows[kept], owner[kept]
