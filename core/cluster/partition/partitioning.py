"""The entry point: check the request, choose the number of regions, search, and describe the result."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from ...base.arrays import Floats, Ints, as_columns
from ...base.errors import InputError, counted
from ...base.progress import Progress, in_turn, silent, steps
from ..elbow import elbow
from .bounds import Bounds, check_count, checked_bounds, not_found
from .graph import Graph, feature_graph
from .merging import merge
from .search import Search, Solution

# The first search runs on a sketch of the layer, of this many nodes or this many a region, whichever is more.
SKETCH_NODES = 400
SKETCH_NODES_PER_REGION = 20


@dataclass(frozen=True)
class Partition:
    """Connected regions within the size bounds."""

    labels: Ints  # from 0
    wcss: float
    curve_counts: Ints  # the numbers of regions compared; empty when the number was given or the only one possible
    curve_wcss: Floats  # from a quick search, so usually above `wcss` at the number chosen
    n_components: int
    warnings: tuple[str, ...]


def partition(
    values: Floats,
    adjacency: sparse.sparray,
    *,
    n_regions: int | None = None,
    max_regions: int = 12,
    sizes: Floats | None = None,
    min_size: float | None = None,
    max_size: float | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Partition:
    """Cut the features into connected regions with a low within-region sum of squares (WCSS).

    `adjacency` is a sparse matrix, in which an entry stored either way makes two features neighbours. A region's size
    is the sum of its `sizes`, by default its number of features. `n_regions` is the exact total; without it the
    elbow chooses among `max_regions` numbers, starting from the fewest that the components and the bounds allow.
    Raises `InputError` if no regions within the bounds exist, or none are found.
    """
    values = as_columns(values)
    progress = _never_backwards(progress)
    progress(0.0)
    normalised, unit = _normalised(values)
    graph = feature_graph(normalised, adjacency, _checked_sizes(sizes, values, adjacency))
    bounds = checked_bounds(graph, min_size, max_size)
    if n_regions is not None:
        check_count(graph, bounds, n_regions, min_size, max_size)
    counts = _counts_to_compare(bounds, max_regions) if n_regions is None else np.array([n_regions])
    rng = np.random.default_rng(seed)
    sketching, drafting, refining, bounding, polishing = steps(progress, 1, 1, 1, 0, 2)

    n_nodes = max(SKETCH_NODES, SKETCH_NODES_PER_REGION * int(counts[-1]))
    levels, sketch = merge(graph, n_nodes, bounds, rng, sketching)
    drafts, tries = [], max(2 * _tries(sketch) // len(counts), 1)
    for count, step in in_turn(counts.tolist(), drafting):
        search = Search(sketch, count, bounds.with_room(sketch, count) if levels else bounds, rng)
        drafts.append(search.best_of(tries, step))
    inside_nodes = max(graph.wcss(np.zeros(len(graph), int)) - sketch.wcss(np.zeros(len(sketch), int)), 0)
    curve = np.array([draft.wcss + inside_nodes for draft in drafts]) * unit
    chosen = min(elbow(np.arange(len(counts)), curve), max(max_regions - 1, 0))

    search = Search(graph, int(counts[chosen]), bounds, rng)
    best = search.within_bounds(
        search.refined(levels, drafts[chosen].labels, refining), 8 + 4 * _tries(graph), bounding
    )
    if best.violation and n_regions is None:
        search, best = _with_another_count(search, best, bounding)
    if best.violation:
        raise not_found(graph.totals(best.labels)[2], min_size, max_size, count_given=n_regions is not None)
    best = search.best_of(_tries(graph), polishing, start=best)
    progress(1.0)

    shown = slice(None if len(counts) > 1 else 0)
    warnings = tuple(_warnings(graph, best, int(counts[chosen])))
    return Partition(best.labels, best.wcss * unit, counts[shown], curve[shown], len(bounds.fewest), warnings)


def _with_another_count(search: Search, best: Solution, progress: Progress) -> tuple[Search, Solution]:
    """Try other numbers of regions until one meets the bounds."""
    graph = search.graph
    for count in _other_counts(graph, search.bounds, search.n_regions):
        search = replace(search, n_regions=count)
        best = min(best, search.within_bounds(search.fresh(0.0, progress), 2 + _tries(graph) // 2, progress))
        if not best.violation:
            break
    return search, best


def _checked_sizes(sizes: Floats | None, values: Floats, adjacency: sparse.sparray) -> Floats:
    count = len(values)
    checked = np.ones(count) if sizes is None else np.asarray(sizes, dtype=float)
    if checked.shape != (count,) or adjacency.shape != (count, count):
        raise InputError("The values, the neighbours and the sizes must cover the same features.")
    if not (np.isfinite(checked) & (checked >= 0)).all():
        raise InputError("Some sizes are negative, missing or infinite. Use a size field such as population.")
    return checked


def _normalised(values: Floats) -> tuple[Floats, float]:
    """The values with a mean square of 1, which fixes what counts as rounding error, and the mean square before."""
    if not values.size:
        raise InputError("Regions need at least one feature and one field.")
    shifted = values - values[0]  # makes a constant column exactly zero
    centred = shifted - shifted.mean(axis=0)
    unit = float(np.mean(centred**2)) or 1.0
    return np.ascontiguousarray(centred / math.sqrt(unit)), unit


def _never_backwards(progress: Progress) -> Progress:
    """Steps that are repeated until they succeed report their fractions afresh each time."""
    reached = 0.0

    def report(fraction: float) -> None:
        nonlocal reached
        reached = min(max(reached, fraction), 1.0)
        progress(reached)

    return report


def _tries(graph: Graph) -> int:
    """Small graphs are cheap to search, and luck matters most in them."""
    return max(min(round(500 / math.sqrt(len(graph))), len(graph)), 2)


def _counts_to_compare(bounds: Bounds, max_regions: int) -> Ints:
    """The fewest regions allowed and `max_regions` numbers above it.

    Where the maximum size forces many regions, one more changes little, so the numbers are spread over half as many
    again.
    """
    fewest, most = int(bounds.fewest.sum()), int(bounds.most.sum())
    steps = max(max_regions, 1)
    stride = max(min((fewest - len(bounds.fewest)) // 2, most - fewest) // steps, 1)
    return np.arange(fewest, min(fewest + stride * steps, most) + 1, stride)


def _other_counts(graph: Graph, bounds: Bounds, failed: int) -> list[int]:
    """Numbers ever farther from one that failed, first on the side where the bounds leave more room."""
    fewest, most = int(bounds.fewest.sum()), int(bounds.most.sum())
    fewer, more = [], []
    offset = max(failed // 20, 1)
    while offset < 2 * len(graph):
        fewer.append(max(failed - offset, fewest))
        more.append(min(failed + offset, most))
        offset += max(offset // 2, 1)
    if not bounds.low:
        order = more
    elif bounds.high == math.inf:
        order = fewer
    else:
        crowded = graph.sizes.sum() / failed > (bounds.low + bounds.high) / 2
        order = [count for pair in (zip(more, fewer) if crowded else zip(fewer, more)) for count in pair]
    return [count for count in dict.fromkeys(order) if count != failed]


def _warnings(graph: Graph, best: Solution, preferred: int) -> Iterator[str]:
    parts, features = np.bincount(graph.components), np.bincount(best.labels)
    islands = int((parts == 1).sum())
    if len(parts) > 1:
        among = f", including {counted(islands, 'feature')} with no neighbour at all" if islands else ""
        yield (
            f"The features fall into {len(parts):,} separate parts with no neighbours between them{among}. A region "
            f"cannot span two parts, so they take up {len(parts):,} of the {len(features):,} regions whatever their "
            "values. K nearest neighbours can link the parts."
        )
    if len(features) != preferred:
        yield (
            f"No way was found to meet the size limits with {counted(preferred, 'region')}, the number that suited "
            f"the values, so the result has {len(features):,}."
        )
    lone = int((features == 1).sum()) - islands
    if lone and len(graph) >= 5 * len(features):
        yield (
            f"In {counted(lone, 'region')} a single feature stands alone, apart from its neighbours. "
            "Set a minimum size to avoid that."
        )
    if not graph.means.any():
        yield "Every feature has the same values, so the borders between the regions mean nothing."
