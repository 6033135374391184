"""Weights that link features only within their own groups, such as the years of a panel."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy import sparse

from ..base.arrays import Ints, run_starts
from ..base.errors import InputError, counted, listing
from ..base.limits import check_links
from ..base.progress import Progress, in_turn
from ..data.categories import Categories
from ..data.groups import rows_by_code
from .graph import Weights

type GroupBuilder = Callable[[int, Ints, Progress], Weights]


def within_groups(groups: Categories, visiting: Categories | None, build: GroupBuilder, progress: Progress) -> Weights:
    """Weights for the features and then their visitors, from those of each group.

    `build` takes a group's code and the rows of its visitors. A visitor from an unknown group is an island.
    """
    count = len(groups.codes)
    visitor_codes = np.zeros(0, dtype=np.intp) if visiting is None else visiting.coded_as(groups.labels)
    strangers = np.flatnonzero(visitor_codes < 0)
    notes = () if visiting is None or not len(strangers) else (_unknown_groups(visiting, strangers),)
    members, visitors = (rows_by_code(codes, len(groups.labels)) for codes in (groups.codes, visitor_codes))
    site = np.empty(count + len(visitor_codes), dtype=np.intp)
    parts, targets, sites, links = [], [], 0, 0
    for code, step in in_turn(range(len(members)), progress):
        part = build(code, visitors[code], step)
        site[np.append(members[code], count + visitors[code])] = part.site + sites
        parts.append(part)
        targets.append(part.matrix.indices + sites)
        sites, links = sites + part.matrix.shape[0], links + part.matrix.nnz
        check_links(links, "Use fewer neighbours.")
    site[count + strangers] = sites + np.arange(len(strangers))
    per_site = np.concatenate([*(np.diff(part.matrix.indptr) for part in parts), np.zeros(len(strangers), dtype=int)])
    data = np.concatenate([part.matrix.data for part in parts])
    starts = run_starts(per_site).astype(np.int32)
    matrix = sparse.csr_array((data, np.concatenate(targets), starts), shape=(len(per_site), len(per_site)))
    lengths = [part.lengths for part in parts if part.lengths is not None]
    return Weights(matrix, site, np.concatenate(lengths) if len(lengths) == len(parts) else None, notes=notes)


def small_group_notes(groups: Categories, k: int) -> tuple[str, ...]:
    """What to say of the groups that cannot give a feature `k` neighbours."""
    small = [label for label, size in zip(groups.labels, groups.counts()) if size <= k]
    note = f"In '{groups.name}', {listing(small)} have too few features for {k} neighbours, so each takes all the rest."
    return (note,) if small else ()


def _unknown_groups(visiting: Categories, strangers: Ints) -> str:
    problem = f"The reference has no feature whose '{visiting.name}' is {listing(visiting[strangers].labels)}"
    if len(strangers) == len(visiting.codes):
        raise InputError(f"{problem}, so there are no neighbours. Use a reference that has them, or no reference.")
    return f"{problem}, which leaves {counted(len(strangers), 'feature')} without neighbours."
