"""The search for the best centres, by scikit-learn's k-means."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...base import limits
from ...base.arrays import Floats, Ints, row_hashes
from ...base.errors import InputError, counted
from ...base.libraries import require
from ...base.progress import Progress, in_threads, interruptibly, slices
from ...base.threads import scikit_threads
from ..model import nearest_centres
from .moves import improved

SAMPLE_ROWS = 10_000
SILHOUETTE_ROWS = 5_000
_SMALL_LAYER, _CELLS_FOR_A_START = 5_000, 50_000
_FINALISTS = 3


class Rows:
    """The scaled rows, and the samples of them on which starts are tried and silhouettes measured."""

    def __init__(self, scaled: Floats, most_clusters: int, max_iter: int, seed: int) -> None:
        self.kmeans: Any = require("sklearn.cluster", "k-means clustering").KMeans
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
            with scikit_threads(1):
                model = self.kmeans(job[0], n_init=job[1], max_iter=self.max_iter, random_state=job[2])
                return model.fit(self.sample, sample_weight=self.weight)

        fits = in_threads(fit, jobs, progress)
        ranked = (sorted(fits[run], key=lambda fit: fit.inertia_) for run in slices(len(jobs), len(batches)))
        return [[fit.cluster_centers_ for fit in best[:_FINALISTS]] for best in ranked]

    def improved(self, candidates: list[Floats], starts: int, progress: Progress) -> list[Floats]:
        """On a small layer, the best candidate made better. On a large one the starts all end alike."""
        count = len(candidates[0])
        tries = min(starts * min(3 * (count - 2), 30), starts * _CELLS_FOR_A_START // (len(self.sample) * count))
        is_hard = count * 200 > len(self.scaled) or count > 5  # a few large clusters are found by the starts alone
        if len(self.scaled) > _SMALL_LAYER or count >= self.distinct or tries < starts or not is_hard:
            return candidates
        return [improved(self.sample, min(candidates, key=self.wcss), tries, self.rng, progress)]

    def settle(self, candidates: list[Floats], progress: Progress) -> tuple[Floats, int]:
        """Run the candidate that suits all the rows best to its end on all of them; and count the iterations."""
        best = min(
            candidates, key=lambda centres: nearest_centres(self.scaled, centres, lambda _: progress(0))[1].sum()
        )
        model = self.kmeans(
            len(best), init=best, n_init=1, max_iter=self.max_iter, tol=0 if self.weight is None else 1e-5
        )

        def fit() -> None:
            with scikit_threads(1 if self.weight is None else None):
                model.fit(self.sample if self.weight is None else self.scaled)

        interruptibly(fit, progress)
        return model.cluster_centers_, int(model.n_iter_)

    def wcss(self, centres: Floats) -> float:
        squared = nearest_centres(self.sample, centres)[1]
        return float(squared.sum() if self.weight is None else squared @ self.weight)


def _evenly(order: Ints, count: int) -> Ints:
    return order if len(order) <= count else order[np.linspace(0, len(order) - 1, count).astype(int)]
