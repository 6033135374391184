"""Saving weights as a file."""

from __future__ import annotations

import os

import numpy as np
from scipy import sparse

from ..base.arrays import Flags
from ..base.progress import Progress, silent
from ..data.locations import Locations, LocationsLike, as_locations
from .build import link_metres
from .files import FORMATS, NO_ID_FIELD, file_kind, write_links
from .graph import Weights
from .join import id_texts


def save_weights(
    weights: Weights,
    locations: LocationsLike | None,
    path: str | os.PathLike[str],
    *,
    layer: str = "layer",
    id_field: str = "id",
    progress: Progress = silent,
) -> tuple[str, ...]:
    """Write a weights file, and return warnings of what its format cannot hold.

    Args:
        weights: From `build_weights`.
        locations: The same features. The file is keyed on their ids, or without ids on row number from 1. A GWT also
            needs their points.
        path: Its ending chooses the format. `.gal` and `.txt` (Stata) hold the neighbours, `.gwt` their distances in
            metres, and `.kwt`, `.swm` and `.dbf` (ArcGIS) and `.mtx` (Matrix Market, always by row number) their
            weights.
        layer, id_field: The names that the file's header gives.
        progress: Called with the fraction done. It may raise to cancel.
    """
    places = as_locations(locations, len(weights))
    return save_listed(weights, weights.listed_links(), places, os.fspath(path), layer, id_field, progress)


def save_listed(
    weights: Weights,
    listed: sparse.csr_array,
    locations: Locations,
    path: str,
    layer: str,
    id_field: str,
    progress: Progress,
) -> tuple[str, ...]:
    """`save_weights`, for a caller that has the weights' `listed_links` already."""
    kind = file_kind(path)
    by_link = link_metres(weights, locations) if FORMATS[kind].values == "distances" else weights.matrix.data
    matrix = sparse.csr_array((by_link[listed.data], listed.indices, listed.indptr), shape=listed.shape)
    warnings = _what_is_lost(weights, kind)
    if locations.ids is None or kind == "mtx":
        matrix = _over_all_rows(matrix, locations.used_rows)
        ids, id_field = [str(row + 1) for row in range(matrix.shape[0])], NO_ID_FIELD
        warnings.append("The file is keyed on row number, so it fits only these features in this order.")
    else:
        ids = id_texts(locations)
    write_links(path, matrix, ids, layer, id_field, progress)
    return tuple(warnings)


def _over_all_rows(matrix: sparse.csr_array, used_rows: Flags | None) -> sparse.csr_array:
    """Features that were left out keep their row numbers, as islands."""
    if used_rows is None:
        return matrix
    starts = matrix.indptr[np.append(0, np.cumsum(used_rows))]
    return sparse.csr_array((matrix.data, np.flatnonzero(used_rows)[matrix.indices], starts), (len(used_rows),) * 2)


def _what_is_lost(weights: Weights, kind: str) -> list[str]:
    form, data, warnings = FORMATS[kind], weights.matrix.data, []
    spread = weights.site_reduce(np.maximum, data) - weights.site_reduce(np.minimum, data)
    if form.values != "weights" and (spread > 1e-12).any():
        warnings.append(
            f"Some neighbours count more than others, and in a {form.name} file all count alike. To keep the "
            "weights, write a .kwt file."
        )
    if kind == "dbf" and data.min(initial=1) < 1e-4:
        warnings.append("A DBF file rounds weights to six decimals, and some are very small. A .swm file keeps them.")
    if not form.lists_islands and weights.is_island.any():
        warnings.append(
            f"A {form.name} file has no line for an island, and other programs may drop them. A .gal file lists them."
        )
    return warnings
