"""K-means clustering by attributes."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np
from numpy.typing import ArrayLike

from ..base import limits
from ..base.arrays import Floats, Ints, inverse_order, row_hashes
from ..base.errors import InputError, counted
from ..base.libraries import require
from ..base.progress import Progress, in_threads, interruptibly, silent, slices, steps
from ..base.threads import single_threaded_algebra, thread_pools
from ..data.compass import Compass
from ..data.familiarity import Familiarity
from ..data.features import named_columns
from .elbow import elbow
from .model import ClusterModel, nearest_centres
from .profiles import Curve, KMethod, Profiles, size_ranks
from .silhouette import mean_silhouettes

K_METHODS: tuple[KMethod, ...] = get_args(KMethod.__value__)
SAMPLE_ROWS = 10_000
SILHOUETTE_ROWS = 5_000
_CURVE_STARTS = 4
_FINALISTS = 3


@dataclass(frozen=True)
class Clustering:
    """`cluster` runs from 1 for the largest. Distances and sums of squares are in scaled units."""

    cluster: Ints
    distance: Floats
    wcss: float
    iterations: int
    explained: float
    silhouette: float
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
    n_clusters: int | None = None,
    method: KMethod = "elbow",
    max_clusters: int = 12,
    starts: int = 20,
    max_iter: int = 300,
    scale: bool = True,
    seed: int = 0,
    progress: Progress = silent,
) -> Clustering:
    """Group rows with similar values into clusters, wherever they are on the map.

    Args:
        values: A row for each feature, and a column for each field.
        names: A name for each column; by default a data frame's own.
        directions: The names of the columns that are compass directions in degrees, where 359 is next to 1.
        n_clusters: The number of clusters; by default it is chosen from the data.
        method: Choose the number by the "elbow" or by the "silhouette".
        max_clusters: The most clusters to try when the number is chosen.
        starts: The number of random starts, of which the best is kept.
        max_iter: The most iterations for each start.
        scale: Standardise the fields, so that none counts more just for its units.
        seed: The same input and seed give the same result.
        progress: Called with the fraction done. It may raise to cancel.
    """
    table, fields = named_columns(values, names)
    if method not in K_METHODS:
        raise InputError("The method of choosing the number of clusters must be 'elbow' or 'silhouette'.")
    compass = Compass.learn(table, fields, directions)
    warnings, parts = compass.check_variation(table), compass.parts(table)
    scaling = compass.scaling(parts, enabled=scale)
    rows = _Rows(scaling.apply(parts), n_clusters or max_clusters + 1, max_iter, seed)
    rows.check_count(n_clusters or 2, n_clusters or max_clusters)

    choosing, starting, settling, assigning, judging = steps(progress, 0 if n_clusters else 15, 5, 3, 1, 1)
    curve, chosen_centres = None, []
    if n_clusters is None:
        curve, centres = _choose(rows, method, max_clusters, min(starts, _CURVE_STARTS), choosing)
        n_clusters, chosen_centres = len(centres), [centres]
        if n_clusters == max_clusters:
            warnings += (f"The choice fell on the most clusters tried ({max_clusters}). Try a higher maximum.",)
    centres, iterations = rows.settle(rows.starts([n_clusters], starts, starting)[0] + chosen_centres, settling)
    if iterations >= max_iter:
        warnings += (f"K-means did not converge in {counted(max_iter, 'iteration')}. Raise the iteration limit.",)

    labels, squared = nearest_centres(rows.scaled, centres, assigning)
    ranks = size_ranks(rows.scaled, labels)
    labels, centres = ranks[labels], centres[inverse_order(ranks)]
    profiles, wcss = Profiles.of(parts, labels, compass), float(squared.sum())
    return Clustering(
        cluster=labels + 1,
        iterations=iterations,
        distance=np.sqrt(squared),
        wcss=wcss,
        explained=1 - wcss / rows.total,
        silhouette=float(mean_silhouettes(rows.scaled[rows.judged], [labels[rows.judged]], judging)[0]),
        profiles=profiles,
        curve=curve,
        model=ClusterModel(compass, scaling, centres, tuple(profiles.descriptions()), Familiarity.learn(parts)),
        warnings=warnings,
    )


class _Rows:
    """The scaled rows, and the samples of them on which starts are tried and silhouettes measured."""

    def __init__(self, scaled: Floats, most_clusters: int, max_iter: int, seed: int) -> None:
        self.kmeans: Any = require("sklearn.cluster", "k-means clustering").KMeans
        self.threads = thread_pools("sklearn.cluster")
        self.scaled, self.max_iter = scaled, max_iter
        self.rng = np.random.default_rng(seed)
        hashes = row_hashes(scaled)
        order = np.argsort(hashes)
        self.distinct = 1 + int(np.count_nonzero(np.diff(hashes[order])))
        self.judged = _evenly(order, SILHOUETTE_ROWS)
        spread = nearest_centres(scaled, np.einsum("ij->j", scaled)[None] / len(scaled))[1]
        self.total = float(spread.sum())
        size = max(SAMPLE_ROWS, 100 * most_clusters)
        if len(scaled) <= 2 * size:
            self.sample, self.weight = scaled[order], None
        else:
            # Far rows are drawn more often and weigh less, so that a small remote cluster is not missed.
            chance = (1 / len(scaled) + spread[order] / self.total) * size / 2
            drawn = np.flatnonzero(np.diff(np.floor(np.cumsum(chance) + self.rng.random()), prepend=0))
            self.sample, self.weight = scaled[order[drawn]], 1 / np.minimum(chance[drawn], 1)
            if len(np.unique(hashes[order[drawn]])) < min(most_clusters, self.distinct):
                _, first, copies = np.unique(hashes, return_index=True, return_counts=True)
                self.sample, self.weight = scaled[first], copies.astype(float)

    def check_count(self, fewest: int, most: int) -> None:
        if not 1 <= most <= limits.CLUSTERS:
            raise InputError(f"The number of clusters must be between 1 and the limit of {limits.CLUSTERS:,}.")
        if fewest > self.distinct:
            raise InputError(
                f"{fewest} clusters cannot be made from {counted(self.distinct, 'distinct row')} of values. "
                "Ask for fewer clusters, or add fields."
            )

    def starts(self, counts: Sequence[int], starts: int, progress: Progress) -> list[list[Floats]]:
        """For each number of clusters, the centres that the best of its fresh starts reach on the sample."""
        batches = [run.stop - run.start for run in slices(starts, 5)]
        jobs = [(count, size, int(self.rng.integers(2**31))) for count in counts for size in batches]

        def fit(job: tuple[int, int, int]) -> Any:
            # One core each: on so few rows, scikit-learn's threads mostly wait for each other.
            with self.threads.limit(limits=1, user_api="openmp"):
                model = self.kmeans(job[0], n_init=job[1], max_iter=self.max_iter, random_state=job[2])
                return model.fit(self.sample, sample_weight=self.weight)

        fits = in_threads(fit, jobs, progress)
        ranked = (sorted(fits[run], key=lambda fit: fit.inertia_) for run in slices(len(jobs), len(batches)))
        return [[fit.cluster_centers_ for fit in best[:_FINALISTS]] for best in ranked]

    def settle(self, candidates: list[Floats], progress: Progress) -> tuple[Floats, int]:
        """Run the candidate that suits all the rows best to its end on all of them; and count the iterations."""
        best = min(
            candidates, key=lambda centres: nearest_centres(self.scaled, centres, lambda _: progress(0))[1].sum()
        )
        model = self.kmeans(
            len(best), init=best, n_init=1, max_iter=self.max_iter, tol=0 if self.weight is None else 1e-5
        )

        def fit() -> None:
            with self.threads.limit(limits=1 if self.weight is None else None, user_api="openmp"):
                model.fit(self.sample if self.weight is None else self.scaled)

        interruptibly(fit, progress)
        return model.cluster_centers_, int(model.n_iter_)

    def wcss(self, centres: Floats) -> float:
        squared = nearest_centres(self.sample, centres)[1]
        return float(squared.sum() if self.weight is None else squared @ self.weight)


def _choose(rows: _Rows, method: KMethod, most: int, starts: int, progress: Progress) -> tuple[Curve, Floats]:
    """The curve over the numbers of clusters, and the centres at the number chosen from it."""
    # The elbow needs one count more, to judge the last; the silhouette needs a cluster with two rows.
    last = min(most + 1, rows.distinct) if method == "elbow" else min(most, rows.distinct, max(len(rows.scaled) - 1, 2))
    counts = np.arange(2, max(last, 2) + 1)
    fitting, judging = steps(progress, 9, 1)
    fits = [best[0] for best in rows.starts(counts.tolist(), starts, fitting)]
    if method == "silhouette":
        judged = rows.scaled[rows.judged]
        scores = mean_silhouettes(judged, [nearest_centres(judged, fit)[0] for fit in fits], judging)
        return Curve(method, counts, scores), fits[int(scores.argmax())]
    counts, scores = np.append(1, counts), np.array([rows.total, *map(rows.wcss, fits)])
    return Curve(method, counts[:most], scores[:most]), fits[min(elbow(counts, scores), most) - 2]


def _evenly(order: Ints, count: int) -> Ints:
    return order if len(order) <= count else order[np.linspace(0, len(order) - 1, count).astype(int)]
