"""Regions: clusters that are each one connected piece."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..base import limits
from ..base.arrays import Floats, Ints, as_columns, column_names, inverse_order
from ..base.errors import InputError
from ..base.libraries import MissingLibraryError
from ..base.progress import Progress, part, silent
from ..base.threads import single_threaded_algebra
from ..data.locations import Locations
from ..data.scaling import check_variation, standardised
from ..weights.build import build_weights
from ..weights.spec import Neighbours
from .kmeans import Curve, kmeans_cluster
from .partition import partition
from .profiles import Profiles, size_ranks, within_squares


@dataclass(frozen=True)
class Regions:
    """`cluster` runs from 1 for the region with most features. `totals` are the regions' summed sizes."""

    cluster: Ints
    wcss: float
    explained: float
    kmeans_explained: float | None
    profiles: Profiles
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
    locations: Locations | ArrayLike | None,
    neighbours: Any = None,
    *,
    names: Sequence[str] | None = None,
    n_clusters: int | None = None,
    max_clusters: int = 12,
    sizes: ArrayLike | None = None,
    min_size: float | None = None,
    max_size: float | None = None,
    scale: bool = True,
    compare: bool = True,
    seed: int = 0,
    progress: Progress = silent,
) -> Regions:
    """Divide the features into connected regions of similar values, by default over queen neighbours.

    The bounds apply to the sum of `sizes`, or else to the count of features. `compare` also runs k-means, to show
    how much fit it costs to keep the regions in one piece.
    """
    table = as_columns(values)
    fields = column_names(names, table.shape[1])
    if max(n_clusters or 0, 0 if n_clusters else max_clusters) > limits.CLUSTERS:
        raise InputError(f"The number of regions is over the limit of {limits.CLUSTERS:,}. Ask for fewer.")
    warnings = check_variation(table, fields)
    size = None if sizes is None else as_columns(sizes)[:, 0]
    rule = Neighbours("queen") if neighbours is None else neighbours
    weights = build_weights(locations, rule, count=len(table), progress=part(progress, 0, 0.15))
    scaled = standardised(table, enabled=scale)
    order = weights.content_order(table)
    found = partition(
        scaled[order],
        weights.to_sparse()[order][:, order],
        n_regions=n_clusters,
        max_regions=max_clusters,
        sizes=None if size is None else size[order],
        min_size=min_size,
        max_size=max_size,
        seed=seed,
        progress=part(progress, 0.15, 0.9),
    )
    labels = found.labels[inverse_order(order)]
    labels = size_ranks(scaled, labels)[labels]
    totals = np.bincount(labels, size).astype(float)
    explained = 1 - found.wcss / within_squares(scaled, np.zeros_like(labels))
    free = _kmeans_explained(scaled, len(totals), seed, part(progress, 0.9, 1)) if compare else None
    return Regions(
        cluster=labels + 1,
        wcss=float(found.wcss),
        explained=explained,
        kmeans_explained=None if free is None else max(free, explained),
        profiles=Profiles.of(table, labels, fields),
        totals=totals,
        curve=Curve("elbow", np.asarray(found.curve_counts), np.asarray(found.curve_wcss))
        if len(found.curve_counts)
        else None,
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
