"""What each cluster is like, for K-Means and for regions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ..base.arrays import Flags, Floats, Ints, inverse_order
from ..data.categories import Categories, Label
from ..data.compass import RADIUS
from .space import Space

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
class Commonest:
    """Each cluster's commonest level of a category, its share there, and how far that is over the layer's."""

    levels: Categories
    shares: Floats
    excess: Floats  # in standard deviations

    @classmethod
    def of(cls, field: Categories, labels: Ints) -> Commonest:
        counts = np.zeros((labels.max() + 1, len(field.labels)))
        np.add.at(counts, (labels, field.codes), 1)
        level, shares = counts.argmax(axis=1), counts.max(axis=1) / np.maximum(counts.sum(axis=1), 1)
        overall = field.counts()[level] / len(labels)
        return cls(replace(field, codes=level), shares, (shares - overall) / np.sqrt(overall * (1 - overall) + 1e-12))

    def label(self, cluster: int) -> Label:
        return self.levels.labels[self.levels.codes[cluster]]

    def in_words(self, cluster: int) -> str:
        return f"{self.levels.name} {'is' if self.shares[cluster] > 0.9 else 'often'} {self.label(cluster)}"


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
    commonest: tuple[Commonest, ...]

    @classmethod
    def of(
        cls, table: Floats, scaled: Floats, labels: Ints, space: Space, categories: Sequence[Categories] = ()
    ) -> Profiles:
        """`scaled` are the rows of the `table` in the `space`."""
        compass = space.compass
        parts, sizes = compass.parts(table), np.bincount(labels)
        means, compared = cluster_means(parts, labels), scaled[:, : parts.shape[1]]
        gaps = compass.scaling(compared).apply(cluster_means(compared, labels))
        return cls(
            fields=compass.fields,
            directions=tuple(compass.origins),
            sizes=sizes,
            means=compass.whole(means),
            layer_means=compass.whole(sizes[None] @ means / len(labels))[0],
            standardised=np.copysign(compass.lengths(gaps), gaps[:, compass.first_parts]),
            is_scattered=compass.lengths(means) < _CLEAR_DIRECTION * RADIUS,
            commonest=tuple(Commonest.of(field, labels) for field in categories),
        )

    def descriptions(self) -> list[str]:
        """Each cluster in a few words: the two fields in which it stands out most."""
        return [self._description(cluster) for cluster in range(len(self.sizes))]

    def _description(self, cluster: int) -> str:
        distances = np.append(np.abs(self.standardised[cluster]), [each.excess[cluster] for each in self.commonest])
        notable = [at for at in np.argsort(-distances, kind="stable")[:2] if distances[at] >= _NOTABLE]
        return ", ".join(self._trait(cluster, at) for at in notable) or "near average"

    def _trait(self, cluster: int, at: int) -> str:
        if at >= len(self.fields):
            return self.commonest[at - len(self.fields)].in_words(cluster)
        name, distance = self.fields[at], self.standardised[cluster, at]
        if name not in self.directions:
            return f"{'very ' if abs(distance) > 2 else ''}{'high' if distance > 0 else 'low'} {name}"
        if self.is_scattered[cluster, at]:
            return f"no clear {name}"
        return f"{name} near {round(self.means[cluster, at]) % 360}°"


def cluster_means(values: Floats, labels: Ints) -> Floats:
    sizes = np.maximum(np.bincount(labels), 1)
    return np.array([np.bincount(labels, column) / sizes for column in values.T]).reshape(-1, len(sizes)).T


def within_squares(values: Floats, labels: Ints) -> float:
    """The within-cluster sum of squares."""
    return float(((values - cluster_means(values, labels)[labels]) ** 2).sum())


def size_ranks(values: Floats, labels: Ints) -> Ints:
    """Each cluster's rank by size from 0 for the largest; equal sizes go by their means."""
    return inverse_order(np.lexsort([*cluster_means(values, labels).T[::-1], -np.bincount(labels)]))
