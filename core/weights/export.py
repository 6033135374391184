"""Saving weights as a file."""

from __future__ import annotations

import os

import numpy as np

from ..base.progress import Progress, silent
from ..data.locations import Locations
from .build import link_metres
from .files import WRITABLE, file_kind, write_links
from .graph import Weights
from .join import id_texts


def save_weights(
    weights: Weights,
    locations: Locations,
    path: str | os.PathLike[str],
    *,
    layer: str = "layer",
    id_field: str = "id",
    progress: Progress = silent,
) -> tuple[str, ...]:
    """Write a GAL (neighbours), GWT (metres) or KWT (weights) keyed on `locations.ids`; return what it cannot hold."""
    kind, ids = file_kind(str(path), WRITABLE), id_texts(locations.ids)
    matrix = weights.to_sparse(link_metres(weights, locations) if kind == "gwt" else None)
    write_links(str(path), matrix, ids, layer, id_field, progress)
    spread = weights.site_reduce(np.maximum, weights.matrix.data) - weights.site_reduce(np.minimum, weights.matrix.data)
    warnings = []
    if kind != "kwt" and (spread > 1e-12).any():
        warnings.append(
            f"Some neighbours count more than others, and in a {kind.upper()} file all count alike. To keep the "
            "weights, write a .kwt file."
        )
    if kind != "gal" and weights.is_island.any():
        warnings.append(
            f"A {kind.upper()} file has no line for an island, and other programs may drop them. A .gal file lists "
            "them."
        )
    return tuple(warnings)
