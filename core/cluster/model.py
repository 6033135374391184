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
from ..data.compass import Compass
from ..data.familiarity import Familiarity, unfamiliar_note
from ..data.features import matched_columns
from ..data.reading.conventions import Conventions
from ..data.scaling import Scaling, without_jitter


@dataclass(frozen=True)
class ClusterModel:
    """What is needed to put new rows into the clusters. `centres` are scaled, largest cluster first.

    `scaling`, `centres` and `familiarity` have a column for each of the compass's parts.
    """

    KIND: ClassVar[str] = "kmeans"

    compass: Compass
    scaling: Scaling
    centres: Floats
    descriptions: tuple[str, ...]
    familiarity: Familiarity
    conventions: Conventions = field(default_factory=Conventions)

    @property
    def fields(self) -> tuple[str, ...]:
        return self.compass.fields

    def to_json(self) -> Json:
        return {
            "kind": self.KIND,
            "fields": self.fields,
            "directions": list(self.compass.origins),
            "origins": list(self.compass.origins.values()),
            "scaling": self.scaling.to_json(),
            "centres": self.centres.tolist(),
            "descriptions": self.descriptions,
            "familiarity": self.familiarity.to_json(),
            "conventions": self.conventions.to_json(),
        }

    @classmethod
    def from_json(cls, saved: Saved) -> ClusterModel:
        fields, descriptions = saved.values("fields", str), saved.values("descriptions", str)
        directions = saved.values("directions", str)
        expect(len(set(directions) & set(fields)) == len(directions), "directions")
        compass = Compass(fields, dict(zip(directions, saved.numbers("origins", len(directions)).tolist())))
        size = len(compass.field_of_part)
        centres = saved.numbers("centres", len(descriptions), size)
        expect(centres.size, "centres")
        scaling = Scaling.from_json(saved.part("scaling"), size)
        familiarity = Familiarity.from_json(saved.part("familiarity"), size)
        conventions = Conventions.from_json(saved.part("conventions"))
        return cls(compass, scaling, centres, descriptions, familiarity, conventions)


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
    parts = model.compass.parts(without_jitter(matched_columns(values, model.fields, names)))
    if not trust_units:
        columns = model.compass.part_names
        model.familiarity.check_units(parts, columns, but=set(columns) - set(model.fields))
    labels, squared = nearest_centres(model.scaling.apply(parts), model.centres, progress)
    unfamiliar = model.familiarity.is_unfamiliar(parts)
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
