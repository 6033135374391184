"""Evidence from features that are not independent: near ones are alike, so each says less than a textbook assumes.

The map is cut into a few areas, and an estimate is trusted as far as it holds when each of them is left out in turn.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from ...base.arrays import Flags, Floats, Ints
from ...data.sites import spatial_order
from ..task import Task
from .folds import blocks_of, has_distinct_places

AREAS = 8
_CLUSTERED_BELOW = 0.03  # the p-value, at any one scale


@dataclass(frozen=True)
class Areas:
    """For some labelled features: the `area` of each, and an `order` of them that keeps near ones near."""

    area: Ints
    order: Ints

    @classmethod
    def of(cls, task: Task[Any], rows: Flags) -> Areas | None:
        """None if the features have no locations to tell them apart, or are too few."""
        if rows.sum() < 2 * AREAS or not has_distinct_places(task.locations, rows):
            return None
        shuffled = task.shuffled()
        members = shuffled[rows[shuffled]]
        points = np.nan_to_num(task.locations.points[rows])
        order = spatial_order(points, tie_break=np.argsort(members))
        return cls(blocks_of(task.locations, members, AREAS)[rows], order)

    def members(self) -> list[Flags]:
        return [self.area == number for number in np.unique(self.area)]

    def is_clustered(self, values: Floats) -> Flags:
        """For each column, whether patches of the map differ by more than chance, at any size of patch."""
        sums = values[self.order].astype(float)
        sums -= sums.mean(axis=0)
        variance = np.square(sums).mean(axis=0)
        found = variance == 0  # a constant is the same everywhere, which is as smooth as can be
        while len(sums) >= 12:
            sums = (sums[:-1:2] + sums[1::2]) / np.sqrt(2)
            found |= np.square(sums).sum(axis=0) > variance * special.chdtri(len(sums) - 1, _CLUSTERED_BELOW)
        return found


def jackknife_covariance(scores: Floats, informations: Floats) -> Floats:
    """From how the estimates move when each area is left out, by one Newton step from its score and information."""
    rest = informations.sum(axis=0) - informations
    # What only the missing area could tell, such as the effect of a category that lies wholly in it, does not move.
    shifts = np.einsum("aij,aj->ai", np.linalg.pinv(rest, 1e-9, hermitian=True), scores)
    shifts -= shifts.mean(axis=0)
    return shifts.T @ shifts * (1 - 1 / len(shifts))


def p_values(z: Floats, by_areas: Flags) -> Floats:
    """Two-sided. An error that comes from a few areas is itself unsure, so it is read against Student's t."""
    return 2 * np.where(by_areas, special.stdtr(AREAS - 1, -np.abs(z)), special.ndtr(-np.abs(z)))


def reach_of_95(by_areas: Flags) -> Floats:
    """How many errors a 95% interval reaches to each side."""
    return np.where(by_areas, special.stdtrit(AREAS - 1, 0.975), special.ndtri(0.975))


def is_clearly_positive(gains: Floats, areas: Areas | None) -> bool:
    """Whether the mean of these gains, one for each feature, is above zero by more than chance."""
    mean, variance = float(gains.mean()), float(gains.var()) / len(gains)
    if areas is not None:
        scores, counts = (np.bincount(areas.area, each, AREAS).astype(float) for each in (gains - mean, None))
        variance = max(variance, jackknife_covariance(scores[:, None], counts[:, None, None]).item())
    return bool(mean > reach_of_95(np.array(areas is not None)) * np.sqrt(variance))
