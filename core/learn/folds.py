"""Dividing the labelled features into folds. A feature that is never held out is in fold -1."""

from __future__ import annotations

import numpy as np

from ..base.arrays import Flags, Floats, Ints
from .options import Scheme
from .task import Task


def scheme_for(task: Task) -> Scheme:
    """The validation asked for, except that blocks need locations to tell apart."""
    scheme = task.options.validation
    if scheme != "blocks":
        return scheme
    points = task.locations.points[task.is_labelled] if task.locations.has_points else np.zeros((0, 2))
    placed = ~np.isnan(points[:, 0])
    return scheme if placed.any() and (points[placed] != points[placed.argmax()]).any() else "random"


def assign_folds(task: Task, scheme: Scheme, count: int) -> Ints:
    """Blocks depend on where the features are, and not on their labels."""
    labels, members = task.target.codes, task.shuffled()
    fold = np.full(len(labels), -1)
    if scheme == "blocks":
        points = task.locations.flat()
        placed = ~np.isnan(points[members, 0])
        fold[members[~placed]] = np.arange((~placed).sum()) % count
        _bisect(points, members[placed], range(count), fold)
        return fold
    # Dealing the shuffled features out class by class gives every fold its share of each.
    members = members[np.argsort(labels[members].astype(np.uint8), kind="stable")]
    if scheme == "holdout":
        sizes = np.bincount(labels[members])
        held = np.minimum(np.maximum(np.rint(sizes * task.options.test_size), 1), sizes - 1)
        place = np.arange(len(members)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
        fold[members[place < np.repeat(held, sizes)]] = 0
    else:
        fold[members] = np.arange(len(members)) % count
    return fold


def held_out_rows(fold: Ints) -> list[Flags]:
    """The members of each fold that has any."""
    return [fold == number for number in np.flatnonzero(np.bincount(fold + 1)[1:])]


def _bisect(points: Floats, members: Ints, folds: range, fold: Ints) -> None:
    """Cut the features across their longer side, again and again, into compact blocks of equal size."""
    if len(folds) == 1 or len(members) < 2:
        fold[members] = folds[0]
        return
    along = max((axis[members] for axis in points.T), key=lambda axis: np.ptp(np.quantile(axis, [0.2, 0.8])))
    half = len(folds) // 2
    wanted = max(1, len(members) * half // len(folds))
    border = np.partition(along, wanted - 1)[wanted - 1]
    # Features on the border stay together, unless that would leave one side far too large.
    lower = along <= border
    if lower.sum() > min(1.5 * wanted, len(members) - 1):
        lower = (along < border) | (lower & (np.cumsum(along == border) <= wanted - (along < border).sum()))
    _bisect(points, members[lower], folds[:half], fold)
    _bisect(points, members[~lower], folds[half:], fold)
