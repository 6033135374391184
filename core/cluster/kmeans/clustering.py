"""K-means clustering by attributes."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike

from ...base.arrays import Array, Floats, Ints, inverse_order
from ...base.errors import InputError, counted
from ...base.progress import Progress, silent, steps
from ...base.threads import single_threaded_algebra
from ...data.categories import Labels, read_categories
from ...data.familiarity import Familiarity
from ...data.features import named_columns
from ...data.scaling import check_variation
from ...data.transforms import TransformName
from ..elbow import elbow
from ..model import ClusterModel, nearest_centres
from ..profiles import Curve, KMethod, Profiles, size_ranks
from ..space import Space
from .gaps import separate_groups
from .silhouette import mean_silhouettes
from .starts import Rows

K_METHODS: tuple[KMethod, ...] = get_args(KMethod.__value__)
_CURVE_STARTS = 4
_USUAL_MOST = 12


@dataclass(frozen=True)
class Clustering:
    """`cluster` runs from 1 for the largest. Distances and sums of squares are in scaled units.

    `separate_groups` is how many of the clusters, or sets of them, have emptier space between them; 1 for one cloud.
    """

    cluster: Ints
    distance: Floats
    wcss: float
    iterations: int
    explained: float
    silhouette: float
    separate_groups: int
    profiles: Profiles
    curve: Curve | None
    model: ClusterModel
    warnings: tuple[str, ...]

    @property
    def n_clusters(self) -> int:
        return len(self.profiles.sizes)


@single_threaded_algebra()
def kmeans_cluster(
    values: ArrayLike,
    *,
    names: Sequence[str] | None = None,
    directions: Collection[str] = (),
    categories: Mapping[str, Labels] | None = None,
    n_clusters: int | None = None,
    method: KMethod = "elbow",
    max_clusters: int = 12,
    starts: int = 20,
    max_iter: int = 300,
    transform: TransformName = "auto",
    scale: bool = True,
    seed: int = 0,
    progress: Progress = silent,
) -> Clustering:
    """Group rows with similar values into clusters, wherever they are on the map.

    Args:
        values: A row for each feature, and a column for each field.
        names: A name for each column; by default a data frame's own.
        directions: The names of the columns that are compass directions in degrees, where 359 is next to 1.
        categories: Further fields to cluster by, by name, each with a label for every row.
        n_clusters: The number of clusters; by default it is chosen from the data.
        method: Choose the number by the "elbow" or by the "silhouette".
        max_clusters: The most clusters to try when the number is chosen.
        starts: The number of random starts, of which the best is kept. On a small layer it is then improved.
        max_iter: The most iterations for each start.
        transform: "log" compares the numbers by ratios, and "rank" by their order. "auto" does so only for a field
            so skewed that its few extremes would take the clusters for themselves.
        scale: Standardise the fields, so that none counts more just for its units.
        seed: The same input and seed give the same result.
        progress: Called with the fraction done. It may raise to cancel.
    """
    table, fields = named_columns(values, names)
    if method not in K_METHODS:
        raise InputError("The method of choosing the number of clusters must be 'elbow' or 'silhouette'.")
    kinds = [read_categories(column, name) for name, column in (categories or {}).items()]
    if not (fields or kinds):
        raise InputError("There is nothing to cluster by. Choose at least one field of numbers or categories.")
    space, scaled = Space.learn(
        table, fields, directions=directions, transform=transform, scale=scale, categories=kinds
    )
    comparable: list[Array] = [space.compass.comparable(table), *(kind.codes for kind in kinds)]
    warnings = check_variation(np.column_stack(comparable) if kinds else comparable[0], [*fields, *(categories or ())])
    warnings += tuple(warning for kind in kinds for warning in kind.warnings)
    rows = Rows(scaled, n_clusters or max(max_clusters, _USUAL_MOST) + 1, max_iter, seed)
    rows.check_count(n_clusters or 2, n_clusters or max_clusters)

    choosing, starting, moving, settling, assigning, judging = steps(progress, 0 if n_clusters else 15, 5, 3, 3, 1, 1)
    curve, chosen_centres = None, []
    if n_clusters is None:
        curve, centres = _choose(rows, method, max_clusters, min(starts, _CURVE_STARTS), choosing)
        n_clusters, chosen_centres = len(centres), [centres]
        if n_clusters == max_clusters:
            warnings += (f"The choice fell on the most clusters tried ({max_clusters}). Try a higher maximum.",)
    candidates = rows.starts([n_clusters], starts, starting)[0] + chosen_centres
    centres, iterations = rows.settle(rows.improved(candidates, starts, moving), settling)
    if iterations >= max_iter:
        warnings += (f"K-means did not converge in {counted(max_iter, 'iteration')}. Raise the iteration limit.",)

    labels, squared = nearest_centres(rows.scaled, centres, assigning)
    ranks = size_ranks(rows.scaled, labels)
    labels, centres = ranks[labels], centres[inverse_order(ranks)]
    profiles, wcss = Profiles.of(table, scaled, labels, space, kinds), float(squared.sum())
    familiarity = Familiarity.learn(space.compass.parts(table)) if fields else None
    return Clustering(
        cluster=labels + 1,
        iterations=iterations,
        distance=np.sqrt(squared),
        wcss=wcss,
        explained=1 - wcss / rows.total,
        silhouette=float(mean_silhouettes(rows.scaled[rows.judged], [labels[rows.judged]], judging)[0]),
        separate_groups=separate_groups(scaled[rows.judged], labels[rows.judged], centres),
        profiles=profiles,
        curve=curve,
        model=ClusterModel(space, centres, tuple(profiles.descriptions()), familiarity),
        warnings=warnings,
    )


def _choose(rows: Rows, method: KMethod, most: int, starts: int, progress: Progress) -> tuple[Curve, Floats]:
    """The curve over the numbers of clusters, and the centres at the number chosen from it."""
    # The elbow is found on the same curve whatever the most, with one count more to judge the last. The silhouette
    # needs a cluster with two rows.
    last = (
        min(max(most, _USUAL_MOST) + 1, rows.distinct)
        if method == "elbow"
        else min(most, rows.distinct, max(len(rows.scaled) - 1, 2))
    )
    counts = np.arange(2, max(last, 2) + 1)
    fitting, judging = steps(progress, 9, 1)
    fits = [best[0] for best in rows.starts(counts.tolist(), starts, fitting)]
    if method == "silhouette":
        judged = rows.scaled[rows.judged]
        scores = mean_silhouettes(judged, [nearest_centres(judged, fit)[0] for fit in fits], judging)
        return Curve(method, counts, scores), fits[int(scores.argmax())]
    counts, scores = np.append(1, counts), np.array([rows.total, *map(rows.wcss, fits)])
    return Curve(method, counts[:most], scores[:most]), fits[min(elbow(counts, scores, _USUAL_MOST + 1), most) - 2]
