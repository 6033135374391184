"""Oversampling the smaller classes."""

from __future__ import annotations

import math

import numpy as np
from scipy.spatial import cKDTree

from ...base.arrays import Floats, Ints, content_order
from ...base.libraries import require
from ...base.progress import Progress
from ...data.scaling import Scaling

_NEIGHBOURS = 5
_BATCH = 2_000


def balanced_counts(counts: Ints, ratio: float) -> Ints:
    """Raise each class that is present to floor(ratio x the largest).

    >>> balanced_counts(np.array([1726, 800, 175, 49]), 0.05).tolist()
    [1726, 800, 175, 86]
    """
    return np.where(counts > 0, np.maximum(counts, math.floor(ratio * counts.max() + 1e-9)), 0)


def oversample(
    numbers: Floats, codes: Ints, labels: Ints, *, method: str, ratio: float, seed: int, progress: Progress
) -> tuple[Floats, Ints, Ints]:
    """The rows followed by the added ones. SMOTE blends the numbers only: a new row takes a real row's categories."""
    counts = np.bincount(labels)
    missing = balanced_counts(counts, ratio) - counts
    if method == "none" or not missing.any():
        return numbers, codes, labels
    rng = np.random.default_rng(seed)
    scaling = Scaling.learn(numbers)
    added_numbers, parents = [], []
    for label in np.flatnonzero(missing):
        rows = np.flatnonzero(labels == label)
        rows = rows[content_order(numbers[rows], codes[rows])]
        if method == "random" or len(rows) == 1 or not numbers.size:
            parents.append(rng.choice(rows, missing[label]))
            added_numbers.append(numbers[parents[-1]])
            continue
        # Neighbours are sought within random batches, so that a large class does not cost its size squared.
        batches = np.array_split(rows, math.ceil(len(rows) / _BATCH))
        for batch, wanted in zip(batches, rng.multinomial(missing[label], [1 / len(batches)] * len(batches))):
            progress(0)
            if wanted:
                real = scaling.apply(numbers[batch])
                blends = _smote(real, wanted, int(rng.integers(2**31)))
                added_numbers.append(scaling.undo(blends))
                parents.append(batch[cKDTree(real).query(blends)[1]] if codes.size else np.full(wanted, batch[0]))
    parent = np.concatenate(parents)
    together = np.empty((len(numbers) + len(parent), numbers.shape[1]), order="F")
    np.concatenate([numbers, *added_numbers], out=together)
    return together, np.vstack([codes, codes[parent]]), np.append(labels, labels[parent])


def _smote(rows: Floats, wanted: int, seed: int) -> Floats:
    smote = require("imblearn.over_sampling", "SMOTE").SMOTE
    search = require("sklearn.neighbors", "SMOTE").NearestNeighbors
    search = search(n_neighbors=min(_NEIGHBOURS + 1, len(rows)), algorithm="brute")
    # The library wants a second class, which gets one row and is left alone.
    sampler = smote(sampling_strategy={0: len(rows) + wanted}, k_neighbors=search, random_state=seed)
    resampled, _ = sampler.fit_resample(np.vstack([rows, rows[:1]]), np.append(np.zeros(len(rows), dtype=int), 1))
    return np.asarray(resampled[len(rows) + 1 :])
