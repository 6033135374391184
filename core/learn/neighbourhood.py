"""What neighbourhoods were like in training, so that a model is not applied to very different ones."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..base.arrays import Flags, Floats
from ..base.saved import Json, Saved
from ..data.locations import Locations
from ..data.scaling import Scaling
from ..weights.build import link_metres
from ..weights.graph import Weights
from ..weights.spec import Neighbours

USUAL = 0.75  # the share of the features whose neighbours all lie within the usual distance
_SPARSER, _DENSER = 3, 1.3  # in distance


@dataclass(frozen=True)
class Neighbourhood:
    """`rule` is None for ready-made weights. The distances are None where the rule does not depend on density.

    `lags` has the mean and deviation of each lagged field's lag. Models of format version 1 lack it.
    """

    rule: Neighbours | None
    mean_count: float
    usual_distance: float | None = None
    longest_distance: float | None = None
    lags: Scaling | None = None

    @classmethod
    def of(cls, weights: Weights, locations: Locations, first: int | None = None) -> Neighbourhood:
        """Of all the features, or of so many `first` ones."""
        count = float(np.diff(weights.matrix.indptr).mean())
        reach = _reach(weights, locations)
        if reach is None:
            return cls(weights.rule, count)
        return cls(weights.rule, count, float(np.quantile(reach[:first], USUAL)), float(reach.max()))

    def to_json(self) -> Json:
        return {
            "rule": self.rule and _rule_to_json(self.rule),
            "mean_count": self.mean_count,
            "usual_distance": self.usual_distance,
            "longest_distance": self.longest_distance,
            "lags": self.lags and self.lags.to_json(),
        }

    @classmethod
    def from_json(cls, saved: Saved, lag_count: int) -> Neighbourhood:
        rule, lags = (saved.optional(key, saved.part) for key in ("rule", "lags"))
        usual, longest = (saved.optional(key, saved.number) for key in ("usual_distance", "longest_distance"))
        return cls(
            None if rule is None else _rule_from_json(rule),
            saved.number("mean_count"),
            usual,
            longest,
            None if lags is None else Scaling.from_json(lags, lag_count),
        )

    def spans_more_than(self, now: Neighbourhood) -> bool:
        """Whether the same rule reaches over clearly less ground now, as it does on a denser layer."""
        if not (self.rule and self.rule.kind != "file" and self.usual_distance) or now.usual_distance is None:
            return False
        return self.usual_distance > _DENSER * now.usual_distance

    def mismatch(self, now: Neighbourhood) -> str | None:
        """How neighbourhoods are now much sparser than in training, if they are."""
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


def _rule_to_json(rule: Neighbours) -> Json:
    return {
        "kind": rule.kind,
        "k": int(rule.k),
        "distance": None if rule.distance is None else float(rule.distance),
        "kernel": rule.kernel,
        "power": float(rule.power),
        "tolerance": None if rule.tolerance is None else float(rule.tolerance),
        "path": rule.path,
        "id_field": rule.id_field,
        "use_file_values": bool(rule.use_file_values),
        "group_field": rule.group_field,
    }


def _rule_from_json(saved: Saved) -> Neighbours:
    return Neighbours(
        kind=saved.value("kind", str),
        k=saved.value("k", int),
        distance=saved.optional("distance", saved.number),
        kernel=saved.value("kernel", str),
        power=saved.number("power"),
        tolerance=saved.optional("tolerance", saved.number),
        path=saved.optional("path", saved.text),
        id_field=saved.optional("id_field", saved.text),
        use_file_values=saved.value("use_file_values", bool),
        group_field=saved.optional("group_field", saved.text),
    )


def _reach(weights: Weights, locations: Locations) -> Floats | None:
    """Each feature's distance to its farthest neighbour, under rules that reach as far as they must."""
    rule = weights.rule
    if rule is None or rule.by_distance or (rule.by_contact and locations.shapes) or not locations.has_points:
        return None
    return np.nan_to_num(weights.site_reduce(np.maximum, link_metres(weights, locations)))[weights.site]
