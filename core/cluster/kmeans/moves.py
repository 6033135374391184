"""Improving k-means on a small layer, where fresh starts keep ending in poorer fits than the best.

One centre is moved to another row, and the clusters settle again: by Lloyd's steps, and then by Hartigan's, which move
one row at a time and get further. Many tries run side by side: a library call for each would cost ten times more.
"""

from __future__ import annotations

import numpy as np

from ...base.arrays import Floats, Ints
from ...base.progress import Progress, slices

_AT_ONCE = 24
_MOST_STEPS = 40
_ROW_BY_ROW_UP_TO = 1_000


def improved(rows: Floats, centres: Floats, tries: int, random: np.random.Generator, progress: Progress) -> Floats:
    rows, centres, middle = rows - rows.mean(axis=0), centres - rows.mean(axis=0), rows.mean(axis=0)
    least = np.inf
    for _ in slices(tries, _AT_ONCE, progress):
        tried, moved = np.repeat(centres[None], _AT_ONCE, axis=0), np.arange(1, _AT_ONCE)
        tried[moved, random.integers(len(centres), size=len(moved))] = rows[random.integers(len(rows), size=len(moved))]
        labels = _settled(rows, tried)
        found, sizes = _means(rows, labels, len(centres))
        wcss = np.square(rows).sum() - np.einsum("tk,tkd,tkd->t", sizes, found, found)
        wcss[(sizes == 0).any(axis=1)] = np.inf
        best = int(np.argmax(wcss <= wcss.min() + 1e-9 * abs(wcss.min())))  # the first of equals, whatever the rounding
        if wcss[best] < least * (1 - 1e-9):
            centres, least = found[best], wcss[best]
    return centres + middle


def _settled(rows: Floats, centres: Floats) -> Ints:
    """Each try's labels."""
    count, labels = centres.shape[1], _squared(rows, centres).argmin(axis=2)
    active = np.arange(len(labels))
    for _ in range(_MOST_STEPS):
        before = labels[active]
        labels[active] = _squared(rows, _means(rows, before, count)[0]).argmin(axis=2)
        if not len(active := active[(before != labels[active]).any(axis=1)]):
            break
    active = np.arange(len(labels))
    for _ in range(_MOST_STEPS if len(rows) <= _ROW_BY_ROW_UP_TO else 0):
        own = labels[active]
        centres, sizes = _means(rows, own, count)
        squared, size = _squared(rows, centres), np.take_along_axis(sizes, own, axis=1)
        saving = np.take_along_axis(squared, own[..., None], axis=2) * (size / np.maximum(size - 1, 1))[..., None]
        gains = saving - squared * (sizes / (sizes + 1))[:, None, :]
        np.put_along_axis(gains, own[..., None], 0, axis=2)
        row, target = np.divmod(gains.reshape(len(active), -1).argmax(axis=1), count)
        moves = gains[np.arange(len(active)), row, target] > 1e-9 * squared.mean()
        labels[active[moves], row[moves]] = target[moves]
        if not len(active := active[moves]):
            break
    return labels


def _means(rows: Floats, labels: Ints, count: int) -> tuple[Floats, Floats]:
    """Each try's centres and sizes."""
    members = (labels[:, None, :] == np.arange(count)[:, None]).astype(float)
    sizes = members.sum(axis=2)
    return members @ rows / np.maximum(sizes, 1)[..., None], sizes


def _squared(rows: Floats, centres: Floats) -> Floats:
    """For each try, from each row to each centre."""
    squared = rows @ (-2 * centres.transpose(0, 2, 1))
    squared += np.square(centres).sum(axis=2)[:, None, :]
    squared += np.square(rows).sum(axis=1)[:, None]
    return squared
