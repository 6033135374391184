"""Neighbours that say little about what is near what."""

from __future__ import annotations

import numpy as np
from scipy.spatial import cKDTree

from ..base.errors import Caveat
from ..data.locations import Locations
from ..data.sites import Sites
from .spec import Neighbours


def stack_caveats(share: float) -> tuple[str, ...]:
    """`share` is that of the neighbours which stand where the feature itself does."""
    caveat = Caveat(
        f"Most neighbours share the spot: {share:.0%} of them stand at the very place of the feature itself, so this "
        "mostly compares each place with itself. If the rows are repeats, such as years, choose the group field."
    )
    return (caveat,) if share > 0.5 else ()


def band_caveats(rule: Neighbours, locations: Locations) -> tuple[str, ...]:
    if not (rule.by_distance and rule.distance):
        return ()
    groups, radius = [group.sites for _, group in locations.by_group()], locations.straight(rule.distance)
    caveat = Caveat(
        f"The band of {rule.distance:,.6g} m links every feature to every other. Either it is too long, or the "
        "layer's CRS seems wrong, as when degrees are labelled as metres."
    )
    return (caveat,) if max(map(len, groups)) > 2 and all(_are_all_within(sites, radius) for sites in groups) else ()


def _are_all_within(sites: Sites, radius: float) -> bool:
    low, high = sites.tree.mins, sites.tree.maxes
    if (high - low).max() > radius:
        return False
    # Only a point that is out of reach of some corner of the box can be out of reach of another point.
    outer = sites.points[np.linalg.norm(np.maximum(sites.points - low, high - sites.points), axis=1) > radius]
    return not len(outer) or bool(cKDTree(outer).count_neighbors(cKDTree(outer), radius) == len(outer) ** 2)
