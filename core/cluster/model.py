"""What k-means learned, and its use on other features."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from ..base.arrays import Flags, Floats, Ints
from ..base.errors import InputError
from ..base.progress import Progress, in_threads, silent, slices
from ..base.saved import Json, Saved, expect
from ..data.categories import Labels
from ..data.familiarity import Familiarity, unfamiliar_note
from ..data.features import Features
from ..data.reading.conventions import Conventions
from ..data.scaling import without_jitter
from .space import Space


@dataclass(frozen=True)
class ClusterModel:
    """What is needed to put new rows into the clusters. `centres` are in the `space`, largest cluster first."""

    KIND: ClassVar[str] = "kmeans"

    space: Space
    centres: Floats
    descriptions: tuple[str, ...]
    familiarity: Familiarity | None
    conventions: Conventions = field(default_factory=Conventions)

    @property
    def fields(self) -> tuple[str, ...]:
        return self.space.compass.fields

    def to_json(self) -> Json:
        return {
            "kind": self.KIND,
            **self.space.to_json(),
            "centres": self.centres.tolist(),
            "descriptions": self.descriptions,
            "familiarity": self.familiarity and self.familiarity.to_json(),
            "conventions": self.conventions.to_json(),
        }

    @classmethod
    def from_json(cls, saved: Saved) -> ClusterModel:
        space, descriptions = Space.from_json(saved), saved.values("descriptions", str)
        centres, parts = saved.numbers("centres", len(descriptions), space.size), len(space.scaling.centre)
        expect(centres.size, "centres")
        familiarity = Familiarity.from_json(saved.part("familiarity"), parts) if parts else None
        return cls(space, centres, descriptions, familiarity, Conventions.from_json(saved.part("conventions")))


@dataclass(frozen=True)
class Assigned:
    """`cluster` runs from 1, and `distance` is from its centre, in scaled units. `parts` are the values as read."""

    model: ClusterModel
    parts: Floats
    cluster: Ints
    distance: Floats
    is_unfamiliar: Flags
    warnings: tuple[str, ...]


def apply_clusters(
    model: ClusterModel,
    values: ArrayLike,
    *,
    names: Sequence[str] | None = None,
    categories: Mapping[str, Labels] | None = None,
    trust_units: bool = False,
    progress: Progress = silent,
) -> Assigned:
    """Put each row into the cluster with the nearest centre.

    Args:
        model: The `model` of a `kmeans_cluster` result, or one from `load_model`.
        values: A row for each feature. Named columns are taken by name, and unnamed ones in the model's order.
        names: A name for each column; by default a data frame's own.
        categories: The model's category fields, by name; by default a data frame's own.
        trust_units: Go on even where a field seems to be in other units than in training.
        progress: Called with the fraction done. It may raise to cancel.
    """
    features, space = Features(values, categories=categories, names=names), model.space
    table = without_jitter(features.numbers(model.fields))
    given = [features.category(each.name, each.levels) for each in space.categories]
    if any(len(each.codes) != len(table) for each in given):
        raise InputError(f"Each category needs one label for each of the {len(table):,} rows.")
    parts, unfamiliar = space.compass.parts(table), np.zeros(len(table), dtype=bool)
    if model.familiarity is not None:
        columns = space.compass.part_names
        if not trust_units:
            model.familiarity.check_units(parts, columns, but=set(columns) - set(model.fields))
        unfamiliar = model.familiarity.is_unfamiliar(parts)
    for known, each in zip(space.categories, given):
        unfamiliar |= each.coded_as(known.levels) < 0
    labels, squared = nearest_centres(space.place(table, given), model.centres, progress)
    return Assigned(model, parts, labels + 1, np.sqrt(squared), unfamiliar, unfamiliar_note(unfamiliar))


def nearest_centres(scaled: Floats, centres: Floats, progress: Progress = silent) -> tuple[Ints, Floats]:
    """Each row's nearest centre, and its squared distance from it."""
    labels, squared = np.empty(len(scaled), dtype=np.intp), np.empty(len(scaled))

    def assign(rows: slice) -> None:
        distances = cdist(scaled[rows], centres, "sqeuclidean")
        labels[rows] = distances.argmin(axis=1)
        squared[rows] = np.take_along_axis(distances, labels[rows, None], axis=1)[:, 0]

    in_threads(assign, list(slices(len(scaled), max(1_000, 200_000 // len(centres)))), progress)
    return labels, squared
