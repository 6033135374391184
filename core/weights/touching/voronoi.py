"""Which points' Voronoi cells touch."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import ConvexHull, Delaunay, QhullError, cKDTree

from ...base.arrays import Floats, Ints
from ...base.errors import InputError
from ...base.limits import check_links
from ...base.progress import Progress, in_threads, slices
from ...data.sites import Sites
from ..graph import Weights
from .gaps import Towns, reach_of_company

_CANDIDATES = 60


def voronoi_weights(sites: Sites, queen: bool, progress: Progress, visitors: Floats | None = None) -> Weights:
    """Equal weights on the features in the same or a touching cell, unless a wide gap lies between them.

    Each visitor is placed among the sites alone, and belongs to the town of the nearest.
    """
    if len(sites) == 1:
        raise InputError("All the features are at the same location, so they have no Voronoi cells. Check the layer.")
    steps: list[Callable[[], Any]] = [lambda: _touching_cells(sites.points, queen), lambda: reach_of_company(sites)]
    (cell, first, second), reach = in_threads(lambda step: step(), steps, progress)
    lengths = np.linalg.norm(sites.points.take(first, axis=0) - sites.points.take(second, axis=0), axis=1)
    towns = Towns.of(reach, first, second, lengths)
    if len(towns.too_long) > 1:
        first, second = np.array([first, second])[:, ~towns.are_parted(first, second, lengths)]
    site, site_count = cell[sites.of_feature], int(cell.max()) + 1
    stacks = np.flatnonzero(np.bincount(site) > 1)
    sources, targets = [cell[first], cell[second], stacks], [cell[second], cell[first], stacks]
    if visitors is not None:
        for row in slices(len(visitors), 1, progress):
            lengths, near = sites.tree.query(visitors[row.start], min(_CANDIDATES, len(sites)))
            local, first, second = _touching_cells(np.vstack([sites.points[near], visitors[row]]), queen)
            ends = local[np.array([first, second])]
            touched = np.isin(local[:-1], [local[-1], *ends[::-1][ends == local[-1]]])
            touched &= ~towns.are_parted(near[0], near, lengths)
            targets.append(cell[near[touched]])
            sources.append(np.full(touched.sum(), site_count + row.start))
        site = np.concatenate([site, site_count + np.arange(len(visitors))])
    return Weights.from_links(site, np.concatenate(sources), np.concatenate(targets), site_count=int(site.max()) + 1)


def _touching_cells(points: Floats, queen: bool) -> tuple[Ints, Ints, Ints]:
    """Each point's cell, and the pairs of points whose cells touch."""
    flat = _flatten(points)
    try:
        mesh: Any = Delaunay(flat) if flat.shape[1] == 2 else ConvexHull(flat)
    except QhullError:  # too few points, or all on one line: the cells are strips
        order = np.argsort(flat[:, np.ptp(flat, axis=0).argmax()])
        return np.arange(len(flat)), order[:-1], order[1:]
    triangles, across = mesh.simplices, mesh.neighbors
    # Qhull leaves out a point that it cannot tell from another; the two share a cell.
    meshed = np.flatnonzero(np.bincount(triangles.ravel(), minlength=len(flat)))
    cell = np.arange(len(flat)) if len(meshed) == len(flat) else cKDTree(flat[meshed]).query(flat)[1]

    # Triangles on one circle, as in a grid, are one corner where their cells all meet.
    centre, radius = _circumcircles(flat[triangles])
    with np.errstate(invalid="ignore"):
        apart = np.linalg.norm(centre[across] - centre[:, None], axis=2)
        same_corner = (across >= 0) & (apart <= 1e-6 * np.minimum(radius[across], radius[:, None]))
    if queen:
        joined = sparse.csr_array(
            (np.ones(same_corner.sum()), (np.nonzero(same_corner)[0], across[same_corner])), shape=(len(across),) * 2
        )
        corner = connected_components(joined, directed=False)[1]
        check_links(float(((np.bincount(corner) + 2.0) ** 2).sum()), "Use rook or the K nearest neighbours.")
        meets = sparse.csr_array((np.ones(triangles.size), (triangles.ravel(), np.repeat(corner, 3))))
        first, second = sparse.triu(meets @ meets.T, 1).nonzero()
    else:
        first, second = np.roll(triangles, 1, axis=1)[~same_corner], np.roll(triangles, 2, axis=1)[~same_corner]
    return cell, first, second


def _flatten(points: Floats) -> Floats:
    """Plane coordinates with the same Voronoi neighbours; points all round the globe stay on the sphere."""
    if points.shape[1] == 2:
        return np.asarray(points - np.median(points, axis=0))
    unit = points / np.linalg.norm(points, axis=1, keepdims=True)
    up = unit.mean(axis=0)
    if (unit @ up).min() <= 1e-9:
        return np.asarray(unit)
    axes = np.linalg.svd(up[None])[2]
    # The stereographic projection keeps circles, and so the triangulation.
    return np.asarray(unit @ axes[1:].T / (1 + np.abs(unit @ axes[0]))[:, None])


def _circumcircles(corners: Floats) -> tuple[Floats, Floats]:
    """The centre and radius of the circle through each triangle, in the plane or in space."""
    first, second = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]
    aa, bb, ab = (np.einsum("ij,ij->i", *pair)[:, None] for pair in ((first, first), (second, second), (first, second)))
    with np.errstate(divide="ignore", invalid="ignore"):
        offset = (bb * (aa - ab) * first + aa * (bb - ab) * second) / (2 * (aa * bb - ab**2))
    return corners[:, 0] + offset, np.linalg.norm(offset, axis=1)
