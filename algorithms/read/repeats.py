"""Refusing a layer whose places are repeated, as by a row for each year, until its group field is chosen."""

from __future__ import annotations

import zlib

import numpy as np

from ...core.base.arrays import Ints
from ...core.base.errors import InputError, listing
from ...core.base.progress import Progress, interruptibly
from ...core.data.categories import read_categories
from ...core.data.groups import field_of_repeats, is_mostly_stacked
from ...core.data.locations import Locations
from .sources import Source

_ENOUGH_ROWS = 3_000
_ENOUGH_PLACES = 10


def check_repeats(
    source: Source, ids: Ints, locations: Locations, *, by_contact: bool, target: str | None, progress: Progress
) -> None:
    """`ids` are the feature ids of the `locations`. The layer's fields are read only if most features are stacked."""
    place = interruptibly(lambda: _places(locations, by_contact), progress)
    if not is_mostly_stacked(place):
        return
    places = int(place.max()) + 1
    sample = place % max(1, min(len(place) // _ENOUGH_ROWS, places // _ENOUGH_PLACES)) == 0
    columns = source.attributes(ids[sample], progress)
    # Groups that were classes would give the answer away.
    fields = (read_categories(column, name) for name, column in columns.items() if name != target)
    if field := field_of_repeats(place[sample], fields):
        raise InputError(
            f"In '{source.name}', {len(place):,} features stand at only {places:,} places, and the field "
            f"'{field.name}' ({listing(field.labels, 3)}) tells the repeats apart. Each place would be its own "
            f"neighbour. Choose '{field.name}' as the group field (GROUP_FIELD), or filter the layer to one of its "
            "values."
        )


def _places(locations: Locations, by_contact: bool) -> Ints:
    """Number the distinct places. Shapes that need no centroids are told apart by a checksum."""
    if by_contact and locations.shapes:
        sums = np.fromiter(map(zlib.crc32, locations.shapes.wkb), np.uint32, len(locations))
        return np.unique(sums, return_inverse=True)[1]
    return locations.sites.of_feature
