"""Finding neighbours for the features that a model is applied to, over as much ground as in training."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import cKDTree

from ...base.arrays import Flags, row_hashes
from ...base.errors import InputError, counted
from ...base.progress import Progress, steps
from ...data.locations import Locations
from ...weights.build import NeighboursLike, build_weights, weights_towards
from ...weights.graph import Weights
from ...weights.spec import Neighbours
from ..neighbourhood import USUAL, Neighbourhood
from .reference import Pool

# A mean over more neighbours than this is taken over a sample of them, once the links are that many.
_ENOUGH_NEIGHBOURS, _ENOUGH_LINKS = 64, 10_000_000
_PROBES = 2_000


@dataclass(frozen=True)
class Surroundings:
    """The weights among a pool's features. `adaptation` says how the model's rule was changed, if it was."""

    weights: Weights
    adaptation: str
    warnings: tuple[str, ...]


class TooSparseError(InputError):
    """The features cannot be each other's neighbours."""


def surroundings(
    trained: Neighbourhood, pool: Pool, given: NeighboursLike | None, progress: Progress, *, may_be_sparse: bool
) -> Surroundings:
    """Neighbours that are `given` are used as they are."""
    rule, count = trained.rule if given is None else given, pool.residents
    if rule is None:
        raise InputError("The model was trained on ready-made weights. Give the weights for these features too.")
    if not isinstance(rule, Neighbours):
        return _noting_islands(build_weights(pool.locations, rule, count=count, progress=progress), pool)
    if count <= (rule.k if rule.by_count else 3) and not may_be_sparse:
        raise _unsuitable(rule, f"there are only {count}")
    first, again = steps(progress, 1, 2)
    is_resident = np.arange(len(pool.locations)) < count
    weights = weights_towards(pool.locations, is_resident, rule, first)
    now = Neighbourhood.of(weights, pool.locations, count)
    if not may_be_sparse and (mismatch := trained.mismatch(now)):
        raise _unsuitable(rule, mismatch)
    if given is not None or not trained.spans_more_than(now):
        return _noting_islands(weights, pool)
    return _widened(rule, trained.usual_distance or 0, pool, is_resident, again)


def _widened(rule: Neighbours, metres: float, pool: Pool, is_resident: Flags, progress: Progress) -> Surroundings:
    """As many of the nearest as usually lie within so many metres."""
    wanted = max(_usual_count(pool.locations[is_resident], metres), rule.k if rule.by_count else 6)
    k = min(wanted, pool.residents - 1, max(rule.k, _ENOUGH_NEIGHBOURS, _ENOUGH_LINKS // len(is_resident)))
    if k < min(wanted, pool.residents - 1):
        hashes = row_hashes(np.nan_to_num(pool.predictors.values), pool.locations.points)
        is_resident = is_resident & (hashes / 2.0**64 < k / wanted)
    weights = weights_towards(
        pool.locations, is_resident, replace(rule, kind=rule.kind if rule.by_count else "nearest", k=k), progress
    )
    adaptation = (
        f"These features lie closer together than in training, so each has {wanted:,} neighbours, which reach about "
        f"{metres:,.0f} m as they did then."
    )
    return replace(_noting_islands(weights, pool), adaptation=adaptation)


def _usual_count(locations: Locations, metres: float) -> int:
    counts = []
    for _, group in locations.by_group():
        points = np.repeat(group.sites.points, group.sites.counts, axis=0)
        probes = points[:: 1 + len(locations) // _PROBES]
        tree = cKDTree(points, balanced_tree=False)
        counts.append(tree.query_ball_point(probes, locations.straight(metres), return_length=True) - 1)
    return int(np.quantile(np.concatenate(counts), 1 - USUAL))


def _noting_islands(weights: Weights, pool: Pool) -> Surroundings:
    islands = int(weights.is_island[pool.row].sum())
    note = (
        f"{counted(islands, 'island')} (features with no neighbours) found; the training mean stands in for their lags."
    )
    return Surroundings(weights, "", (note,) if islands else ())


def _unsuitable(rule: Neighbours, mismatch: str) -> InputError:
    if rule.kind == "file":
        return InputError(
            f"The weights file does not suit these features: {mismatch}. Choose their own file (WEIGHTS_FILE), or "
            "supply a REFERENCE."
        )
    return TooSparseError(
        f"These features are too sparse for their neighbours to mean what they did in training: {mismatch}. Supply a "
        "reference layer (REFERENCE), such as the training layer, to draw the neighbours from."
    )
