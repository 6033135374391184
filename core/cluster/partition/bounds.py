"""Limits on the size of a region, the numbers of regions that they allow, and why they allow none."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import SupportsFloat

import numpy as np

from ...base.arrays import Floats, Ints
from ...base.errors import InputError, counted
from .graph import Graph

# Three sizes of 0.1 must fit a maximum of 0.3.
ROUNDING = 1e-12
LINK_THEM = "use K nearest neighbours, with K large enough to link the parts"


@dataclass(frozen=True)
class Bounds:
    """The least and greatest size of a region, and the fewest and most regions in each component."""

    low: float
    high: float
    fewest: Ints
    most: Ints

    @property
    def binding(self) -> bool:
        """Whether any region could be too small or too large."""
        return self.low > 0 or self.high < math.inf

    def violations(self, sizes: Floats) -> Floats:
        """How far each size lies outside the bounds."""
        outside: Floats = np.maximum(self.low - sizes, sizes - self.high)
        return outside.clip(min=0)

    def with_room(self, graph: Graph, n_regions: int) -> Bounds:
        """The bounds, widened where needed so that an average region can gain or lose an average node."""
        if not self.binding:
            return self
        total = float(graph.sizes.sum())
        region, node = total / n_regions, total / len(graph)
        return Bounds(min(self.low, region - node), max(self.high, region + node), self.fewest, self.most)


def checked_bounds(graph: Graph, min_size: float | None, max_size: float | None) -> Bounds:
    """The bounds, unless the sizes alone show that no number of regions can meet them."""
    low = 0.0 if min_size is None else float(min_size)
    high = math.inf if max_size is None else float(max_size)
    if not (0 <= low < math.inf and high > 0):
        raise InputError("The minimum size must be zero or more, and the maximum size more than zero.")
    if low > high:
        raise InputError(f"The minimum size, {_number(low)}, is above the maximum, {_number(high)}. Change one.")
    wanted = size_range(min_size, max_size)
    totals = np.bincount(graph.components, graph.sizes)
    features = np.bincount(graph.components)
    _check_largest_feature(graph.sizes, high)
    _check_smallest_component(totals, features, low)

    low, high = low * (1 - ROUNDING), high * (1 + ROUNDING)
    if (graph.sizes % 1 == 0).all():
        low, high = float(np.ceil(low)), float(np.floor(high))
    fewest = np.maximum(np.ceil(totals / max(high, np.finfo(float).tiny)), 1).astype(np.int64)
    most = np.minimum(np.floor(totals / low), features).astype(np.int64) if low else features
    if (fewest > most).any():
        worst = (fewest > most).argmax()
        what = "The layer" if len(totals) == 1 else f"A separate part of {counted(int(features[worst]), 'feature')}"
        raise InputError(
            f"{what} has a total size of {_number(totals[worst])}, which no number of regions can share with each "
            f"having a size of {wanted}. Lower the minimum size or raise the maximum."
        )
    return Bounds(low, high, fewest, most)


def check_count(graph: Graph, bounds: Bounds, n_regions: int, min_size: float | None, max_size: float | None) -> None:
    """Refuse a number of regions that the components or the total size rule out."""
    parts, fewest, most = len(bounds.fewest), int(bounds.fewest.sum()), int(bounds.most.sum())
    asked = counted(n_regions, "region")
    if n_regions < 1:
        raise InputError("The number of regions must be at least 1.")
    if n_regions > len(graph):
        raise InputError(f"{counted(len(graph), 'feature')} cannot make {asked}. Ask for fewer regions.")
    if n_regions < parts:
        raise InputError(
            f"The features fall into {parts:,} separate parts with no neighbours between them, and each needs a region "
            f"of its own, so {asked} cannot cover them. Ask for at least {fewest:,} regions, or {LINK_THEM}."
        )
    total = f"a total size of {_number(graph.sizes.sum())}" + (f" in {parts:,} separate parts" if parts > 1 else "")
    if n_regions < fewest:
        raise InputError(
            f"The layer has {total}, too much for {asked} with a size of {size_range(None, max_size)}. "
            f"Ask for at least {fewest:,} regions, or raise the maximum size."
        )
    if n_regions > most:
        raise InputError(
            f"The layer has {total}, too little for {asked} with a size of {size_range(min_size, None)}. "
            f"Ask for at most {counted(most, 'region')}, or lower the minimum size."
        )


def not_found(closest: Floats, min_size: float | None, max_size: float | None, *, count_given: bool) -> InputError:
    """The refusal after a search whose best try had regions of the sizes `closest`."""
    regions = counted(len(closest), "connected region") if count_given else "connected regions"
    return InputError(
        f"No way was found to make {regions} that each have a size of {size_range(min_size, max_size)}. The totals "
        "allow it, but large features or narrow connections may not. The closest try had sizes from "
        f"{_number(closest.min())} to {_number(closest.max())}. Widen the size limits, "
        f"{'change the number of regions or leave it empty, ' if count_given else ''}"
        "give the features more neighbours, or try another seed."
    )


def size_range(min_size: float | None, max_size: float | None) -> str:
    """The bounds in words.

    >>> size_range(5, None), size_range(1000, 2500.5)
    ('at least 5', '1,000 to 2,500.5')
    """
    if max_size is None:
        return f"at least {_number(min_size or 0)}"
    if not min_size:
        return f"at most {_number(max_size)}"
    return f"exactly {_number(min_size)}" if min_size == max_size else f"{_number(min_size)} to {_number(max_size)}"


def _check_largest_feature(sizes: Floats, high: float) -> None:
    too_large = int((sizes > high * (1 + ROUNDING)).sum())
    if too_large:
        raise InputError(
            f"The maximum size, {_number(high)}, is exceeded by {counted(too_large, 'single feature')}, and a feature "
            f"cannot be divided. Raise the maximum size to at least {_number(sizes.max())}."
        )


def _check_smallest_component(totals: Floats, features: Ints, low: float) -> None:
    too_small = totals < low * (1 - ROUNDING)
    if not too_small.any():
        return
    if len(totals) == 1:
        raise InputError(
            f"The whole layer has a size of {_number(totals[0])}, below the minimum size, {_number(low)}. "
            "Lower the minimum size."
        )
    raise InputError(
        f"The features fall into {len(totals):,} separate parts with no neighbours between them, and a region cannot "
        f"span two. The minimum size, {_number(low)}, is out of reach for {too_small.sum():,} of these parts "
        f"({counted(int(features[too_small].sum()), 'feature')} in all). Lower the minimum size to "
        f"{_number(totals.min())}, leave those features out, or {LINK_THEM}."
    )


def _number(value: SupportsFloat) -> str:
    return f"{float(value):,.13g}"
