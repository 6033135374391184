"""What each cluster is like, for K-Means and for regions."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..base.arrays import Flags, Floats, Ints, inverse_order
from ..data.compass import RADIUS, Compass

type KMethod = Literal["elbow", "silhouette"]
_NOTABLE = 0.4  # standard deviations from the layer's mean
_CLEAR_DIRECTION = 0.3  # the length of the mean of unit vectors


@dataclass(frozen=True)
class Curve:
    """The figure by which the number of clusters was chosen."""

    method: KMethod
    counts: Ints
    scores: Floats


@dataclass(frozen=True)
class Profiles:
    """Each cluster's size, and its means in the fields' own units.

    `standardised` is how far each lies from the layer's mean, in standard deviations; a direction's is negative
    where it lies anticlockwise. `is_scattered` marks the directions in which a cluster has no clear one.
    """

    fields: tuple[str, ...]
    directions: tuple[str, ...]
    sizes: Ints
    means: Floats
    layer_means: Floats
    standardised: Floats
    is_scattered: Flags

    @classmethod
    def of(cls, parts: Floats, labels: Ints, compass: Compass) -> Profiles:
        means, layer = cluster_means(parts, labels), compass.scaling(parts)
        gaps = layer.apply(means)
        return cls(
            fields=compass.fields,
            directions=tuple(compass.origins),
            sizes=np.bincount(labels),
            means=compass.whole(means),
            layer_means=compass.whole(layer.centre[None])[0],
            standardised=np.copysign(compass.lengths(gaps), gaps[:, compass.first_parts]),
            is_scattered=compass.lengths(means) < _CLEAR_DIRECTION * RADIUS,
        )

    def descriptions(self) -> list[str]:
        """Each cluster in a few words: the two fields in which it stands out most."""
        return [self._description(cluster) for cluster in range(len(self.sizes))]

    def _description(self, cluster: int) -> str:
        distances = np.abs(self.standardised[cluster])
        notable = [at for at in np.argsort(-distances, kind="stable")[:2] if distances[at] >= _NOTABLE]
        return ", ".join(self._trait(cluster, at) for at in notable) or "near average"

    def _trait(self, cluster: int, at: int) -> str:
        name, distance = self.fields[at], self.standardised[cluster, at]
        if name not in self.directions:
            return f"{'very ' if abs(distance) > 2 else ''}{'high' if distance > 0 else 'low'} {name}"
        if self.is_scattered[cluster, at]:
            return f"no clear {name}"
        return f"{name} near {round(self.means[cluster, at]) % 360}°"


def cluster_means(values: Floats, labels: Ints) -> Floats:
    sums = np.column_stack([np.bincount(labels, column) for column in values.T])
    return np.asarray(sums / np.maximum(np.bincount(labels), 1)[:, None])


def within_squares(values: Floats, labels: Ints) -> float:
    """The within-cluster sum of squares."""
    return float(((values - cluster_means(values, labels)[labels]) ** 2).sum())


def size_ranks(values: Floats, labels: Ints) -> Ints:
    """Each cluster's rank by size from 0 for the largest; equal sizes go by their means."""
    return inverse_order(np.lexsort([*cluster_means(values, labels).T[::-1], -np.bincount(labels)]))
