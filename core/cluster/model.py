"""What k-means learned, and its use on other features."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from ..base.arrays import Flags, Floats, Ints
from ..base.progress import Progress, in_threads, silent, slices
from ..base.saved import Json, Saved, expect
from ..data.familiarity import Familiarity, unfamiliar_note
from ..data.features import matched_columns
from ..data.reading.conventions import Conventions
from ..data.scaling import Scaling


@dataclass(frozen=True)
class ClusterModel:
    """What is needed to put new rows into the clusters. `centres` are scaled, largest cluster first."""

    KIND: ClassVar[str] = "kmeans"

    fields: tuple[str, ...]
    scaling: Scaling
    centres: Floats
    descriptions: tuple[str, ...]
    familiarity: Familiarity
    conventions: Conventions = field(default_factory=Conventions)

    def to_json(self) -> Json:
        return {
            "kind": self.KIND,
            "fields": self.fields,
            "scaling": self.scaling.to_json(),
            "centres": self.centres.tolist(),
            "descriptions": self.descriptions,
            "familiarity": self.familiarity.to_json(),
            "conventions": self.conventions.to_json(),
        }

    @classmethod
    def from_json(cls, saved: Saved) -> ClusterModel:
        fields, descriptions = saved.values("fields", str), saved.values("descriptions", str)
        centres = saved.numbers("centres", len(descriptions), len(fields))
        expect(centres.size, "centres")
        scaling = Scaling.from_json(saved.part("scaling"), len(fields))
        familiarity = Familiarity.from_json(saved.part("familiarity"), len(fields))
        return cls(
            fields, scaling, centres, descriptions, familiarity, Conventions.from_json(saved.part("conventions"))
        )


@dataclass(frozen=True)
class Assigned:
    """`cluster` runs from 1, and `distance` is from its centre, in scaled units."""

    model: ClusterModel
    cluster: Ints
    distance: Floats
    is_unfamiliar: Flags
    warnings: tuple[str, ...]


def apply_clusters(
    model: ClusterModel,
    values: ArrayLike,
    *,
    names: Sequence[str] | None = None,
    trust_units: bool = False,
    progress: Progress = silent,
) -> Assigned:
    """Put each row into the cluster with the nearest centre.

    Args:
        model: The `model` of a `kmeans_cluster` result, or one from `load_model`.
        values: A row for each feature. Named columns are taken by name, and unnamed ones in the model's order.
        names: A name for each column; by default a data frame's own.
        trust_units: Go on even where a field seems to be in other units than in training.
        progress: Called with the fraction done. It may raise to cancel.
    """
    table = matched_columns(values, model.fields, names)
    if not trust_units:
        model.familiarity.check_units(table, model.fields)
    labels, squared = nearest_centres(model.scaling.apply(table), model.centres, progress)
    unfamiliar = model.familiarity.is_unfamiliar(table)
    return Assigned(model, labels + 1, np.sqrt(squared), unfamiliar, unfamiliar_note(unfamiliar))


def nearest_centres(scaled: Floats, centres: Floats, progress: Progress = silent) -> tuple[Ints, Floats]:
    """Each row's nearest centre, and its squared distance from it."""
    labels, squared = np.empty(len(scaled), dtype=np.intp), np.empty(len(scaled))

    def assign(rows: slice) -> None:
        distances = cdist(scaled[rows], centres, "sqeuclidean")
        labels[rows] = distances.argmin(axis=1)
        squared[rows] = np.take_along_axis(distances, labels[rows, None], axis=1)[:, 0]

    in_threads(assign, list(slices(len(scaled), max(1_000, 200_000 // len(centres)))), progress)
    return labels, squared
