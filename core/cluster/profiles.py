"""What each cluster is like, for K-Means and for regions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..base.arrays import Floats, Ints, inverse_order
from ..data.scaling import Scaling

type KMethod = Literal["elbow", "silhouette"]
_NOTABLE = 0.4  # standard deviations from the layer's mean


@dataclass(frozen=True)
class Curve:
    """The figure by which the number of clusters was chosen."""

    method: KMethod
    counts: Ints
    scores: Floats


@dataclass(frozen=True)
class Profiles:
    """Each cluster's size, and its means in the fields' own units."""

    fields: tuple[str, ...]
    sizes: Ints
    means: Floats
    layer: Scaling

    @classmethod
    def of(cls, values: Floats, labels: Ints, fields: Sequence[str]) -> Profiles:
        return cls(tuple(fields), np.bincount(labels), cluster_means(values, labels), Scaling.learn(values))

    @property
    def standardised(self) -> Floats:
        return self.layer.apply(self.means)

    def descriptions(self) -> list[str]:
        """Each cluster in a few words: the two fields in which it stands out most."""
        return [self._description(row) for row in self.standardised]

    def _description(self, standardised: Floats) -> str:
        farthest = np.argsort(-np.abs(standardised), kind="stable")[:2]
        notable = [at for at in farthest if abs(standardised[at]) >= _NOTABLE]
        return ", ".join(f"{_level(standardised[at])} {self.fields[at]}" for at in notable) or "near average"


def _level(standardised: float) -> str:
    side = "high" if standardised > 0 else "low"
    return f"very {side}" if abs(standardised) > 2 else side


def cluster_means(values: Floats, labels: Ints) -> Floats:
    sums = np.column_stack([np.bincount(labels, column) for column in values.T])
    return np.asarray(sums / np.maximum(np.bincount(labels), 1)[:, None])


def within_squares(values: Floats, labels: Ints) -> float:
    """The within-cluster sum of squares."""
    return float(((values - cluster_means(values, labels)[labels]) ** 2).sum())


def size_ranks(values: Floats, labels: Ints) -> Ints:
    """Each cluster's rank by size from 0 for the largest; equal sizes go by their means."""
    return inverse_order(np.lexsort([*cluster_means(values, labels).T[::-1], -np.bincount(labels)]))
