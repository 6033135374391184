"""From a rule and the features' locations to weights."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
from scipy import sparse

from ..base.arrays import Flags, Floats, Ints, inverse_order
from ..base.errors import InputError, counted
from ..base.progress import Progress, part, silent
from ..data.categories import Categories
from ..data.locations import Locations, LocationsLike, as_locations
from . import search
from .caveats import band_caveats, stack_caveats
from .graph import Weights
from .groups import small_group_notes, within_groups
from .join import check_keyed_on_ids, file_weights
from .spec import Kernel, Neighbours
from .touching.contiguity import contiguity_weights
from .touching.voronoi import voronoi_weights


class _Graph(Protocol):
    """A libpysal `Graph` or `W`."""

    @property
    def sparse(self) -> Any: ...


class _SparseMatrix(Protocol):
    def tocsr(self) -> Any: ...


type NeighboursLike = Neighbours | Weights | _Graph | _SparseMatrix | Floats

_KERNELS: dict[Kernel, Callable[[Floats], Floats]] = {
    "triangular": lambda z: 1 - z,
    "uniform": np.ones_like,
    "quadratic": lambda z: 1 - z**2,
    "bisquare": lambda z: (1 - z**2) ** 2,
    "gaussian": lambda z: np.exp(-(z**2) / 2),
}


def build_weights(
    locations: LocationsLike | None,
    neighbours: NeighboursLike | None = None,
    *,
    count: int | None = None,
    progress: Progress = silent,
) -> Weights:
    """Row-standardised weights for these locations.

    Args:
        locations: `Locations`, or x and y in metres. Ready-made weights need none.
        neighbours: A `Neighbours` rule, by default the 8 nearest. Or ready-made weights with rows in the order of the
            features: `Weights`, a libpysal `Graph` or `W`, or a square matrix. Those are used as they are, whatever the
            locations' groups.
        count: The number of features that the weights must cover.
        progress: Called with the fraction done. It may raise to cancel.
    """
    neighbours = Neighbours() if neighbours is None else neighbours
    if isinstance(neighbours, Neighbours):
        places = as_locations(locations, count)
        weights = replace(weights_by_rule(places, neighbours, progress), ids=places.ids)
    else:
        weights = neighbours if isinstance(neighbours, Weights) else Weights.from_matrix(neighbours)
    if count is not None and len(weights) != count:
        raise InputError(f"The weights cover {len(weights):,} features, but there are {count:,} rows of values.")
    check_islands(weights)
    return weights


def weights_by_rule(
    locations: Locations, rule: Neighbours, progress: Progress, visitors: Locations | None = None
) -> Weights:
    """Weights by a rule. `visitors` follow the features, take their neighbours among them, and are nobody's."""
    if len(locations) < 2:
        raise InputError(
            f"With {counted(len(locations), 'usable feature')} there are no neighbours. Use more features."
        )
    rule = with_group_field(rule, locations, visitors)
    if rule.by_distance:
        rule, progress = with_distance(rule, locations, part(progress, 0, 0.1)), part(progress, 0.1, 1)
    if locations.groups is None or rule.kind == "file":
        weights = _among(locations, rule, progress, visitors)
    else:
        weights = _among_groups(locations, locations.groups, rule, progress, visitors)
    caveats = band_caveats(rule, locations) + stack_caveats(weights.share_at_own_spot())
    return replace(weights, rule=rule, notes=caveats + weights.notes)


def weights_towards(locations: Locations, is_resident: Flags, rule: Neighbours, progress: Progress) -> Weights:
    """Weights for all the features, in which only the residents are anyone's neighbours."""
    if is_resident.all():
        return weights_by_rule(locations, rule, progress)
    weights = weights_by_rule(locations[is_resident], rule, progress, locations[~is_resident])
    return replace(weights, site=weights.site[inverse_order(np.argsort(~is_resident, kind="stable"))])


def with_distance(rule: Neighbours, locations: Locations, progress: Progress) -> Neighbours:
    """The rule with its band chosen from the data, if it has none. All groups share one band."""
    if rule.distance is not None:
        return rule
    straight = search.automatic_band([group.sites for _, group in locations.by_group()], progress)
    return replace(rule, distance=float(locations.metres(np.asarray(straight))))


def link_metres(weights: Weights, locations: Locations) -> Floats:
    """The length of each link over the ground."""
    if weights.lengths is not None and weights.rule and weights.rule.kind != "file":
        return weights.lengths
    one_feature = np.empty(weights.matrix.shape[0], dtype=np.intp)
    one_feature[weights.site] = np.arange(len(weights))
    return locations.between(one_feature[weights.link_sources()], one_feature[weights.matrix.indices])


def check_islands(weights: Weights) -> None:
    islands, rule = int(weights.is_island.sum()), weights.rule
    if rule and rule.by_contact and islands > len(weights) / 2:
        raise InputError(
            f"{islands:,} of the {len(weights):,} features touch no other, so they would have no neighbours. Use the "
            "K nearest neighbours or a distance band, or raise the gap tolerance if slivers part the polygons."
        )
    if islands == len(weights):
        raise InputError(
            f"No feature has a neighbour among {weights}. Use a longer distance (in metres), or the K nearest."
        )


def with_group_field(rule: Neighbours, locations: Locations, visitors: Locations | None) -> Neighbours:
    """The rule names the groups, so that a model remembers to ask for them."""
    groups = [each.groups for each in (locations, visitors) if each is not None]
    name = rule.group_field or next((each.name for each in groups if each), None)
    if name and not all(groups):
        raise InputError(
            f"Features are to be neighbours only if they have the same '{name}', but some locations have no groups. "
            "Give them, as in Locations.planar(xy, groups=...)."
        )
    return replace(rule, group_field=name)


def _among(locations: Locations, rule: Neighbours, progress: Progress, visitors: Locations | None) -> Weights:
    if rule.kind == "file" or (rule.by_contact and locations.shapes):
        weights = _between_features(locations, rule, progress)
        return weights if visitors is None else _with_visiting_features(weights, locations, visitors, rule, progress)
    sites = locations.sites
    points = None if visitors is None else visitors.points
    if rule.group_field and (len(sites) == 1 if rule.by_contact else rule.by_count and len(locations) <= rule.k):
        weights = search.everyone(sites, progress, points)
    elif rule.by_contact:
        return voronoi_weights(sites, rule.kind == "queen", progress, points)
    elif rule.by_count:
        weights = search.nearest(sites, rule.k, progress, points)
    else:
        weights = search.within(sites, locations.straight(rule.distance or 0), progress, points)
    straight = np.asarray(weights.lengths)
    return _decayed(replace(weights, lengths=locations.metres(straight, out=straight)), rule, sites.rounding)


def _among_groups(
    locations: Locations, groups: Categories, rule: Neighbours, progress: Progress, visitors: Locations | None
) -> Weights:
    residents, guests = locations.by_group(), None if visitors is None else visitors.without_groups()

    def build(code: int, visiting: Ints, step: Progress) -> Weights:
        return _among(residents[code][1], rule, step, guests[visiting] if guests and len(visiting) else None)

    weights = within_groups(groups, None if visitors is None else visitors.groups, build, progress)
    return replace(weights, notes=weights.notes + (small_group_notes(groups, rule.k) if rule.by_count else ()))


def _between_features(locations: Locations, rule: Neighbours, progress: Progress) -> Weights:
    if rule.kind == "file" or locations.shapes is None:
        return file_weights(locations, rule, progress)
    return contiguity_weights(locations.shapes, rule.kind == "queen", rule.tolerance, progress)


def _with_visiting_features(
    weights: Weights, locations: Locations, visitors: Locations, rule: Neighbours, progress: Progress
) -> Weights:
    if rule.by_contact and visitors.shapes is None:
        raise InputError("Points cannot touch the reference layer's shapes. Give both layers the same geometry type.")
    everything = locations.followed_by(visitors)
    if rule.kind == "file":
        check_keyed_on_ids(everything, rule)
    together = _between_features(everything, rule, progress)
    theirs = together.keeping((together.link_sources() >= len(locations)) & (together.matrix.indices < len(locations)))
    ours, added = weights.matrix, theirs.matrix
    starts = np.append(ours.indptr, ours.nnz + added.indptr[len(locations) + 1 :])
    matrix = sparse.csr_array(
        (np.append(ours.data, added.data), np.append(ours.indices, added.indices), starts), added.shape
    )
    lengths = None if weights.lengths is None or theirs.lengths is None else np.append(weights.lengths, theirs.lengths)
    return replace(together, matrix=matrix, lengths=lengths)


def _decayed(weights: Weights, rule: Neighbours, rounding: float) -> Weights:
    """Make nearer neighbours count more, as the rule asks."""
    metres = weights.lengths
    if metres is None or rule.kind not in ("kernel", "inverse_distance"):
        return weights
    if rule.kind == "kernel":
        # The bandwidth reaches a little past the farthest neighbour, which would otherwise weigh nothing.
        if rule.distance is None:
            bandwidth = weights.for_links(weights.site_reduce(np.maximum, metres) * (1 + 1 / rule.k))
        else:
            bandwidth = np.asarray(rule.distance * (1 + 1e-7))
        decay = _KERNELS[rule.kernel](metres / (bandwidth + 2 * rounding + np.finfo(float).tiny))
    else:
        # A coincident neighbour counts as half as far as the nearest other one.
        apart = metres > rounding
        nearest = weights.for_links(weights.site_reduce(np.minimum, np.where(apart, metres, np.inf)))
        decay = np.divide(nearest / 2, metres, out=np.ones_like(metres), where=apart)
        decay = (decay / weights.for_links(weights.site_reduce(np.maximum, decay))) ** rule.power
    return weights.reweighted(weights.matrix.data * np.maximum(decay, 1e-300))
