"""Which shapes come within a short reach of each other along edges that they do not share exactly."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ...base.arrays import Array, Flags, Floats, Ints
from ...base.limits import check_links
from ...base.progress import Progress, in_threads, interruptibly, slices

REMEDY = "Many shapes lie on top of each other. Remove the duplicates, or use the K nearest neighbours."
_CORNER = 3  # contact that spreads over no more than so many reaches is a corner


class Edges(NamedTuple):
    start: Array  # x + iy
    end: Array
    owner: Ints


class _Meetings(NamedTuple):
    """A row for each place at which two edges meet. Two edges have a number, and their shapes a key."""

    pair: Ints
    edges: Ints
    place: Array


class EdgeSearch:
    """Pairs of shapes are keyed as first * n + second, with first < second."""

    def __init__(self, shapely: Any, edges: Edges, wkb: Array, reach: float, progress: Progress) -> None:
        self._shapely, self._edges, self._wkb, self._reach, self._progress = shapely, edges, wkb, reach, progress
        ends = np.column_stack([edges.start, edges.end]).view(float).reshape(-1, 2, 2)
        self._tree = interruptibly(lambda: shapely.STRtree(shapely.linestrings(ends)), lambda _: progress(0))
        self._padded = np.stack([ends.min(axis=1) - reach, ends.max(axis=1) + reach], axis=1)
        sample = self._padded[:: max(1, len(ends) // 200)]
        crowding = self._tree.query(shapely.linestrings(sample)).shape[1] / len(sample)
        check_links(crowding * len(ends) / 2, REMEDY)
        self._at_once = max(1, int(300_000 / crowding))

    def touching(self) -> Ints:
        """The pairs that meet anywhere."""
        found = in_threads(lambda rows: np.unique(self._meetings(rows).pair), self._runs(), self._progress)
        return np.unique(np.concatenate(found))

    def bordering(self, known: Ints) -> Ints:
        """The pairs, besides those `known`, that meet along a stretch or overlap. Corners, however many, do not."""
        found = in_threads(self._spreads, self._runs(), self._progress)
        pairs, least = _least(*(np.concatenate(column) for column in zip(*found)))
        is_plain = -least[:, 4] > _CORNER * self._reach  # two single edges run together
        doubtful = pairs[~is_plain & self._is_stretch(least)]
        doubtful = doubtful[~np.isin(doubtful, known)]
        if not len(doubtful):
            return pairs[is_plain]
        along = self._along_short_edges(doubtful)
        return np.concatenate([pairs[is_plain], along, self._overlapping(np.setdiff1d(doubtful, along))])

    def _runs(self, among: Flags | None = None) -> list[Ints]:
        rows = np.arange(len(self._padded)) if among is None else np.flatnonzero(among)
        return [rows[run] for run in slices(len(rows), self._at_once)]

    def _meetings(self, rows: Ints, pairs: Ints | None = None) -> _Meetings:
        """Where these edges meet those of shapes with higher numbers, in any pair or only in `pairs`."""
        start, end, owner = self._edges
        mine, theirs = self._tree.query(self._shapely.linestrings(self._padded[rows]))
        mine = rows[mine]
        pair = owner[mine] * len(self._wkb) + owner[theirs]
        wanted = owner[mine] < owner[theirs] if pairs is None else np.isin(pair, pairs)
        mine, theirs = mine[wanted], theirs[wanted]
        which, place = _contacts(start[mine], end[mine], start[theirs], end[theirs], self._reach)
        return _Meetings(pair[wanted][which], which, place)

    def _spreads(self, rows: Ints) -> tuple[Ints, Floats]:
        """For each pair, the box around its meetings, and minus the farthest apart that two edges meet twice."""
        pair, edges, place = self._meetings(rows)
        anchor = np.empty(edges.max(initial=0) + 1, dtype=complex)
        anchor[edges] = place
        return _least(pair, np.column_stack([_corners(place), -np.abs(place - anchor[edges])]))

    def _along_short_edges(self, pairs: Ints) -> Ints:
        """Those of the pairs whose meetings join up, edge after edge, into a stretch."""

        def along(rows: Ints) -> Ints:
            pair, edges, place = self._meetings(rows, pairs)
            spot = np.unique(np.column_stack([pair, place.real, place.imag]), axis=0, return_inverse=True)[1].ravel()
            anchor = np.empty(edges.max(initial=0) + 1, dtype=np.intp)
            anchor[edges] = spot
            steps = sparse.coo_array((np.ones(len(spot)), (spot, anchor[edges])), shape=(len(spot), len(spot)))
            chain = connected_components(steps, directed=False)[1][spot]
            chains, boxes = _least(chain, _corners(place))
            return np.unique(pair[np.isin(chain, chains[self._is_stretch(boxes)])])

        runs = self._runs(np.isin(self._edges.owner, pairs // len(self._wkb)))
        return np.unique(np.concatenate(in_threads(along, runs, lambda _: self._progress(1))))

    def _overlapping(self, pairs: Ints) -> Ints:
        """Those of the pairs whose borders cross, and enclose more than a corner."""
        shapely = self._shapely

        def overlapping(run: slice) -> Ints:
            rows = np.divmod(pairs[run], len(self._wkb))
            ends = self._wkb[np.array(rows)]
            first, second = shapely.make_valid(shapely.from_wkb(ends, on_invalid="ignore"))
            parts, which = shapely.get_parts(shapely.intersection(first, second), return_index=True)
            return pairs[run][np.unique(which[self._is_stretch(shapely.bounds(parts) * [1, 1, -1, -1])])]

        found = in_threads(overlapping, list(slices(len(pairs), 1_000)), lambda _: self._progress(1))
        return np.concatenate([pairs[:0], *found])

    def _is_stretch(self, boxes: Floats) -> Flags:
        return np.asarray(np.hypot(boxes[:, 0] + boxes[:, 2], boxes[:, 1] + boxes[:, 3]) > _CORNER * self._reach)


def _corners(place: Array) -> Floats:
    """Columns whose least values make a box."""
    return np.column_stack([place.real, place.imag, -place.real, -place.imag])


def _least(key: Ints, columns: Floats) -> tuple[Ints, Floats]:
    """Each distinct key, with the least of each column among its rows."""
    order = np.argsort(key)
    keys, starts = np.unique(key[order], return_index=True)
    return keys, np.minimum.reduceat(columns[order], starts) if len(key) else columns


def _contacts(a: Array, b: Array, c: Array, d: Array, reach: float) -> tuple[Ints, Array]:
    """Where each edge ab meets its edge cd: at an end within `reach` of the other edge, or where they cross."""
    which, place = [], []
    for end, edge in ((a, (c, d)), (b, (c, d)), (c, (a, b)), (d, (a, b))):
        near = np.flatnonzero(_distance_to_edge(end, *edge) <= reach)
        which.append(near)
        place.append(end[near])
    with np.errstate(divide="ignore", invalid="ignore"):
        slant = ((b - a).conj() * (d - c)).imag
        along_ab, along_cd = ((c - a).conj() * (d - c)).imag / slant, ((c - a).conj() * (b - a)).imag / slant
    parallel = np.abs(slant) <= 1e-9 * np.abs(b - a) * np.abs(d - c)
    cross = np.flatnonzero(~parallel & (along_ab > 0) & (along_ab < 1) & (along_cd > 0) & (along_cd < 1))
    return np.concatenate([*which, cross]), np.concatenate([*place, a[cross] + along_ab[cross] * (b - a)[cross]])


def _distance_to_edge(point: Array, start: Array, end: Array) -> Floats:
    along = np.clip(((point - start) / (end - start)).real, 0, 1)
    return np.asarray(np.abs(point - start - along * (end - start)))
