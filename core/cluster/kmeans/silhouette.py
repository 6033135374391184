"""The silhouette: how much nearer rows are to their own cluster than to the next."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import cdist

from ...base.arrays import Floats, Ints, run_starts
from ...base.progress import Progress, in_threads, slices


def mean_silhouettes(values: Floats, labelings: Sequence[Ints], progress: Progress) -> Floats:
    """The mean silhouette of each labelling. The distances are found once for all of them, a block at a time."""
    numbered = [np.unique(labels, return_inverse=True)[1] for labels in labelings]
    members = np.hstack([np.eye(labels.max() + 1)[labels] for labels in numbered])
    blocks = in_threads(lambda rows: cdist(values[rows], values) @ members, list(slices(len(values), 128)), progress)
    totals, starts = np.vstack(blocks), run_starts(np.array([labels.max() + 1 for labels in numbered]))
    return np.array([_mean(totals[:, start:end], labels) for labels, start, end in zip(numbered, starts, starts[1:])])


def _mean(total_distance: Floats, labels: Ints) -> float:
    sizes, own = np.bincount(labels), (np.arange(len(labels)), labels)
    if len(sizes) < 2:
        return 0.0
    inside = total_distance[own] / np.maximum(sizes[labels] - 1, 1)
    to_others = total_distance / sizes
    to_others[own] = np.inf
    outside = to_others.min(axis=1)
    widths = (outside - inside) / np.maximum(np.maximum(inside, outside), np.finfo(float).tiny)
    return float(np.where(sizes[labels] > 1, widths, 0).mean())
