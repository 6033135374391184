"""Wide empty stretches between points, across which Voronoi cells touch although the points are no neighbours."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.csgraph import connected_components

from ...base.arrays import Array, Flags, Floats, Ints
from ...data.sites import Sites

_COMPANY = 8  # so few points, or fewer, are sparse points and no town
_WIDE = 10  # times the reach of that company


def reach_of_company(sites: Sites) -> Floats:
    """How far each site must look to find as many others as make a town."""
    return np.asarray(sites.tree.query(sites.points, [min(_COMPANY + 1, len(sites))])[0][:, 0])


@dataclass(frozen=True)
class Towns:
    """The sets of sites that short links hold together, and the shortest link that is too long for each.

    A link inside a town is never cut, however long. A lone point's reach is long, so it keeps its links too.
    """

    of_site: Ints
    too_long: Floats

    @classmethod
    def of(cls, reach: Floats, first: Ints, second: Ints, lengths: Floats) -> Towns:
        short = lengths <= _WIDE * np.minimum(reach[first], reach[second])
        links = sparse.coo_array((np.ones(short.sum()), (first[short], second[short])), shape=(len(reach),) * 2)
        count, town = connected_components(links, directed=False)
        usual_reach = ndimage.median(reach, town, np.arange(count)) if count > 1 else [np.inf]
        return cls(town, _WIDE * np.asarray(usual_reach))

    def are_parted(self, first: Array, second: Array, lengths: Floats) -> Flags:
        """Which of these links between sites cross a wide gap."""
        one, other = self.of_site[first], self.of_site[second]
        too_long = np.maximum(self.too_long[one], self.too_long[other])
        return np.asarray((one != other) & (lengths > too_long))
