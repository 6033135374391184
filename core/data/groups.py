"""Groups of features that have no neighbours outside, and finding the field that tells repeated places apart."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ..base import limits
from ..base.arrays import Array, Ints, run_starts
from ..base.errors import InputError
from .categories import Categories, read_categories

type GroupsLike = Categories | ArrayLike

_TIME_NAME = re.compile(r"year|yr|date|time|month|week|day|quarter|season|period|wave|jahr|ann[eéo]|^a[nñ]o", re.I)
_TIME_VALUE = re.compile(r"(1[89]|20)\d\d($|[-/.]|\s?[qQ]|[01]\d$|[01]\d[0-3]\d$)")
_DWELLING_NAME = re.compile(
    r"flat|apartment|(?<![a-z])(apt|unit|door|lot)(?![a-z]{4})|floor|storey|suite|dwelling|wohnung|[eé]tage|piso", re.I
)


def as_groups(groups: GroupsLike | None, count: int) -> Categories | None:
    """A column of labels, one for each feature, named as a pandas series is."""
    if groups is None:
        return None
    found = read_categories(groups, str(getattr(groups, "name", None) or "group"))
    if len(found.codes) != count or (found.codes < 0).any():
        raise InputError(f"Each of the {count:,} features needs a group. Leave out the rows that have none.")
    if len(found.labels) > limits.GROUPS:
        raise InputError(
            f"The field '{found.name}' makes {len(found.labels):,} groups, and the limit is {limits.GROUPS:,}. Choose "
            "a field with fewer values, such as the year."
        )
    return found


def rows_by_code(codes: Ints, count: int) -> list[Ints]:
    """The rows that have each code from 0 to `count` - 1.

    >>> [rows.tolist() for rows in rows_by_code(np.array([2, -1, 0, 2]), 3)]
    [[2], [], [0, 3]]
    """
    starts = run_starts(np.bincount(codes + 1, minlength=count + 1))
    return [*np.split(np.argsort(codes, kind="stable"), starts[1:-1])[1:]]


def end_to_end(first: Categories, second: Categories) -> Categories:
    """The groups of some features and then of some more."""
    labels = first.labels + second[second.coded_as(first.labels) < 0].labels
    return replace(first, codes=np.append(first.codes, second.coded_as(labels)), labels=labels)


def is_mostly_stacked(place: Ints) -> bool:
    """Whether most features share their place with another."""
    return bool((np.bincount(place) == 1).sum() < len(place) / 2)


def field_of_repeats(place: Ints, fields: Iterable[Categories]) -> Categories | None:
    """The field by which the places are repeated, as in a table with a row for each place and year.

    Each of its values is found once at most of the places. A time may skip more, since records have gaps, whereas the
    numbers of flats would pass for such a field too, and are known by their name.
    """
    found = []
    for field in fields:
        known = field.codes >= 0
        if known.mean() < 0.9 or len(field.labels) < 2:
            continue
        is_time = bool(_TIME_NAME.search(field.name)) or all(_TIME_VALUE.match(str(each)) for each in field.labels)
        coverage = _coverage(place[known], field.codes[known])
        if coverage >= (0.3 if is_time else 0.8) and not _DWELLING_NAME.search(field.name):
            found.append(((is_time, coverage), field))
    return max(found, key=lambda scored: scored[0])[1] if found else None


def _coverage(place: Ints, codes: Ints) -> float:
    """The share of all pairs of a place and a value that occur; 0 if the values do not part the features at a place."""
    at_place, with_value = (np.unique(each, return_counts=True)[1] for each in (place, codes))
    in_cell = np.unique(place * (codes.max() + 1) + codes, return_counts=True)[1]
    alike_by_chance = _pairs(at_place) * _pairs(with_value) / max(_pairs(np.array([len(codes)])), 1)
    if len(at_place) < 3 or _pairs(in_cell) > 0.2 * alike_by_chance:
        return 0.0
    return len(in_cell) / (len(at_place) * len(with_value)) if len(codes) >= 2.5 * len(with_value) else 0.0


def _pairs(sizes: Array) -> float:
    return float((sizes * (sizes - 1.0)).sum() / 2)
