"""What neighbourhoods were like in training, so that a model is not applied to very different ones."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..base.arrays import Flags, Floats
from ..data.locations import Locations
from ..weights.build import link_metres
from ..weights.graph import Weights
from ..weights.spec import Neighbours

_SPARSER = 3


@dataclass(frozen=True)
class Neighbourhood:
    """`rule` is None for ready-made weights. The distances are None where the rule does not depend on density."""

    rule: Neighbours | None
    mean_count: float
    usual_distance: float | None = None
    longest_distance: float | None = None

    @classmethod
    def of(cls, weights: Weights, locations: Locations) -> Neighbourhood:
        count = float(np.diff(weights.matrix.indptr).mean())
        reach = _reach(weights, locations)
        if reach is None:
            return cls(weights.rule, count)
        return cls(weights.rule, count, float(np.quantile(reach, 0.75)), float(reach.max()))

    def mismatch(self, weights: Weights, locations: Locations) -> str | None:
        """How these neighbourhoods are much sparser than in training, if they are."""
        now = Neighbourhood.of(weights, locations)
        if self.usual_distance and now.usual_distance and now.usual_distance > _SPARSER * self.usual_distance:
            return (
                f"neighbours are about {now.usual_distance:,.0f} m away, against {self.usual_distance:,.0f} m in "
                "training"
            )
        # A band holds features by area, so three times the spacing leaves a ninth of them.
        fewest = max(self.mean_count / _SPARSER**2, min(self.mean_count / 2, 3))
        if (now.usual_distance is None or (self.rule and self.rule.kind == "file")) and now.mean_count < fewest:
            return (
                f"features have {now.mean_count:.1f} neighbours on average, against {self.mean_count:.1f} in training"
            )
        return None

    def is_remote(self, weights: Weights, locations: Locations) -> Flags:
        """Which features lie much farther from their neighbours than any did in training."""
        reach = _reach(weights, locations)
        if reach is None or not self.longest_distance:
            return np.zeros(len(weights), dtype=bool)
        return np.asarray(reach > 2 * self.longest_distance)


def _reach(weights: Weights, locations: Locations) -> Floats | None:
    """Each feature's distance to its farthest neighbour, under rules that reach as far as they must."""
    rule = weights.rule
    if rule is None or rule.by_distance or (rule.by_contact and locations.shapes) or not locations.has_points:
        return None
    return np.nan_to_num(weights.site_reduce(np.maximum, link_metres(weights, locations)))[weights.site]
