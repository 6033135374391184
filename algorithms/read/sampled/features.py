"""Sampling the other layers for a layer's features, and saying which lie off them."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from qgis.core import QgsCoordinateReferenceSystem

from ....core.base.arrays import Array, Floats
from ....core.base.errors import InputError, counted
from ....core.base.progress import Progress
from ...run.call import Call
from ..centroids import has_extent
from .layers import Sampled, gap_counts, layers_of
from .raster import Raster


def sampled_for(
    call: Call,
    layer: str,
    chosen: Mapping[str, Sampled],
    wkb: Array,
    xy: Floats,
    crs: QgsCoordinateReferenceSystem,
    categories: Collection[str],
    progress: Progress,
) -> dict[str, Floats]:
    """A value of each chosen predictor for every feature of the `layer`, or NaN."""
    layers = layers_of(call)
    if has_extent(wkb):
        found = layers.of_shapes(chosen, wkb, xy, crs, categories, progress)
    else:
        found = layers.at(chosen, xy, crs, progress)
    for raster in dict.fromkeys(each.source for each in chosen.values() if isinstance(each.source, Raster)):
        raster.check_unchanged()
        own = {name: found[name] for name, each in chosen.items() if each.source is raster}
        is_off = gap_counts(own, len(xy)) == len(own)
        if is_off.all():
            theirs, ours = (each.userFriendlyIdentifier() or "none" for each in (raster.grid.crs, crs))
            raise InputError(
                f"No feature of '{layer}' lies on the data of the raster '{raster.name}'. Check that each has the "
                f"right CRS: the raster's is {theirs}, and the features' is {ours}."
            )
        if is_off.any():
            off = counted(int(is_off.sum()), "feature")
            call.warn(f"Off the raster '{raster.name}', or on its no-data: {off} of '{layer}'.")
    return found
