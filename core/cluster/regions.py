"""Regions: clusters that are each one connected piece."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..base import limits
from ..base.arrays import Floats, Ints, as_columns, inverse_order
from ..base.errors import InputError
from ..base.libraries import MissingLibraryError
from ..base.progress import Progress, silent, steps
from ..base.threads import single_threaded_algebra
from ..data.features import named_columns
from ..data.locations import LocationsLike
from ..data.transforms import TransformName, Transforms
from ..weights.build import NeighboursLike, build_weights
from ..weights.spec import Neighbours
from .kmeans.clustering import kmeans_cluster
from .partition import feature_links, partition
from .profiles import Curve, Profiles, size_ranks, within_squares
from .space import Space


@dataclass(frozen=True)
class Regions:
    """`cluster` runs from 1 for the region with most features. `totals` are the regions' summed sizes."""

    cluster: Ints
    wcss: float
    explained: float
    kmeans_explained: float | None
    profiles: Profiles
    transforms: Transforms
    totals: Floats
    curve: Curve | None
    n_components: int
    neighbours: str
    warnings: tuple[str, ...]

    @property
    def n_clusters(self) -> int:
        return len(self.totals)


@single_threaded_algebra()
def spatial_regions(
    values: ArrayLike,
    locations: LocationsLike | None,
    neighbours: NeighboursLike | None = None,
    *,
    names: Sequence[str] | None = None,
    directions: Collection[str] = (),
    n_clusters: int | None = None,
    max_clusters: int = 12,
    sizes: ArrayLike | None = None,
    min_size: float | None = None,
    max_size: float | None = None,
    transform: TransformName = "auto",
    scale: bool = True,
    compare: bool = True,
    seed: int = 0,
    progress: Progress = silent,
) -> Regions:
    """Divide the features into regions of similar values, each in one connected piece.

    Args:
        values: A row for each feature, and a column for each field.
        locations: `Locations`, or x and y in metres. None will do beside ready-made weights.
        neighbours: A `Neighbours` rule, by default queen, or ready-made weights.
        names: A name for each column; by default a data frame's own.
        directions: The names of the columns that are compass directions in degrees, where 359 is next to 1.
        n_clusters: The number of regions; by default it is chosen from the data and the size bounds.
        max_clusters: The most regions to try when the number is chosen.
        sizes: Each feature's size, such as its population; by default 1.
        min_size: The smallest total size of a region.
        max_size: The largest total size of a region.
        transform: "log" compares the numbers by ratios, and "rank" by their order. "auto" does so only for a field
            so skewed that its few extremes would take the clusters for themselves.
        scale: Standardise the fields, so that none counts more just for its units.
        compare: Also run k-means, to show how much fit it costs to keep the regions in one piece.
        seed: The same input and seed give the same result.
        progress: Called with the fraction done. It may raise to cancel.
    """
    table, fields = named_columns(values, names)
    if max(n_clusters or 0, 0 if n_clusters else max_clusters) > limits.CLUSTERS:
        raise InputError(f"The number of regions is over the limit of {limits.CLUSTERS:,}. Ask for fewer.")
    space, scaled = Space.learn(table, fields, directions=directions, transform=transform, scale=scale)
    warnings = space.compass.check_variation(table)
    size = None if sizes is None else as_columns(sizes)[:, 0]
    rule = Neighbours("queen") if neighbours is None else neighbours
    linking, listing, cutting, comparing = steps(progress, 12, 3, 75, 10)
    weights = build_weights(locations, rule, count=len(table), progress=linking)
    order = weights.content_order(space.compass.parts(table))
    found = partition(
        scaled[order],
        feature_links(weights, scaled, order, listing),
        n_regions=n_clusters,
        max_regions=max_clusters,
        sizes=None if size is None else size[order],
        min_size=min_size,
        max_size=max_size,
        seed=seed,
        progress=cutting,
    )
    labels = found.labels[inverse_order(order)]
    labels = size_ranks(scaled, labels)[labels]
    totals = np.bincount(labels, size).astype(float)
    explained = 1 - found.wcss / within_squares(scaled, np.zeros_like(labels))
    free = _kmeans_explained(scaled, len(totals), seed, comparing) if compare else None
    return Regions(
        cluster=labels + 1,
        wcss=float(found.wcss),
        explained=explained,
        kmeans_explained=None if free is None else max(free, explained),
        profiles=Profiles.of(table, scaled, labels, space),
        transforms=space.transforms,
        totals=totals,
        curve=Curve("elbow", found.curve_counts, found.curve_wcss) if len(found.curve_counts) else None,
        n_components=found.n_components,
        neighbours=str(weights),
        warnings=warnings + weights.warnings + found.warnings,
    )


def _kmeans_explained(scaled: Floats, count: int, seed: int, progress: Progress) -> float | None:
    try:
        starts = 10 if count <= 50 else 1
        return kmeans_cluster(
            scaled, n_clusters=count, starts=starts, scale=False, seed=seed, progress=progress
        ).explained
    except MissingLibraryError:  # the regions themselves need no scikit-learn
        return None
    except InputError:  # more regions than k-means can make: it would fit as good as perfectly, or is past its limit
        return 1.0 if count <= limits.CLUSTERS else None
