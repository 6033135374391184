"""Joining a weights file to features by their ids, or by their row numbers."""

from __future__ import annotations

import re
from collections import Counter
from pathlib import Path

import numpy as np
from scipy import sparse

from ..base.arrays import Ints, run_starts
from ..base.errors import InputError, counted, listing
from ..base.limits import check_links
from ..base.progress import Progress
from ..data.locations import Locations
from .files import FileLinks, file_kind, read_links
from .graph import Weights
from .spec import Neighbours


def check_keyed_on_ids(locations: Locations, rule: Neighbours) -> None:
    """Row numbers cannot tell the features of two layers apart."""
    if locations.ids is None or file_kind(rule.path or "") == "mtx":
        raise InputError(
            "With a reference, a weights file must be joined to the features by id, and not by row number. Use a file "
            "that has ids, and choose the id field (ID_FIELD), or in Python give the locations' ids."
        )


def rows_by_id(known: Locations, wanted: Locations, rule: Neighbours) -> Ints:
    """For each wanted feature, the row of the known one with its id, in its group; -1 for none."""
    both = known.followed_by(wanted)
    check_keyed_on_ids(both, rule)
    found = np.full(len(wanted), -1)
    for rows, group in both.by_group():
        is_known = rows < len(known)
        row_of = dict(zip(id_texts(group[is_known]), rows))
        found[rows[~is_known] - len(known)] = [row_of.get(text, -1) for text in id_texts(group[~is_known])]
    return found


def id_texts(locations: Locations) -> list[str]:
    """The ids as a weights file spells them, each present and none repeated."""
    texts = [_id_text(value) for value in np.asarray(locations.ids).tolist()]
    if "" in texts:
        raise InputError(
            f"The id is missing for {counted(texts.count(''), 'feature')}. Choose an id field that is always filled."
        )
    if len(set(texts)) < len(texts):
        repeated = [text for text, times in Counter(texts).items() if times > 1]
        raise InputError(
            f"The ids {listing(repeated)} are repeated. Choose an id field that is unique to each feature."
        )
    return texts


def file_weights(locations: Locations, rule: Neighbours, progress: Progress) -> Weights:
    """The part of the file that links these features. The file's values are kept as the links' lengths."""
    path, count = rule.path or "", len(locations)
    name = Path(path).name
    links, groups = read_links(path, progress), locations.groups
    if locations.ids is None or file_kind(path) == "mtx":
        row, notes = _join_by_row_number(links, locations, name)
    elif groups is not None and len(set(locations.ids.tolist())) < count:
        # The file lists the places, which each group has again.
        check_links(len(links.source) * len(groups.labels), "Use fewer groups, or a file with fewer links.")
        joins = [(rows, _join_by_id(links, id_texts(group), name)[0]) for rows, group in locations.by_group()]
        row, notes = np.array([np.append(rows, -1)[found] for rows, found in joins]), ()
    else:
        row, notes = _join_by_id(links, id_texts(locations), name)

    source, target = row[..., links.source].ravel(), row[..., links.target].ravel()
    kept = np.flatnonzero((source >= 0) & (target >= 0) & (source != target))
    if groups is not None:
        kept = kept[groups.codes[source[kept]] == groups.codes[target[kept]]]
    kept = kept[np.unique(source[kept] * count + target[kept], return_index=True)[1]]
    values = None if links.values is None or not len(kept) else links.values[kept % len(links.values)]
    if values is not None and not (np.isfinite(values) & (values >= 0)).all():
        raise InputError(f"The weights file '{name}' holds negative or missing values. Build or export it again.")
    starts = run_starts(np.bincount(source[kept], minlength=count))
    matrix = sparse.csr_array((np.ones(len(kept)), target[kept], starts), shape=(count, count))
    weights = Weights(matrix, np.arange(count), values, rule, notes)
    if values is None or (file_kind(path) == "gwt" and not rule.use_file_values):
        return weights.reweighted(matrix.data)
    weights = weights.reweighted(values)
    return weights.keeping(weights.for_links(weights.site_sums(values) > 0))


def _join_by_id(links: FileLinks, texts: list[str], name: str) -> tuple[Ints, tuple[str, ...]]:
    """The feature that each of the file's ids names, or -1, and what to say of the join."""
    in_file = links.ids
    if not set(texts) <= set(in_file):
        # One side may keep as a number what the other keeps as text: 1001 or 1001.0 for '01001'.
        plain = [[_plain_number(text) for text in side] for side in (texts, in_file)]
        if all(len(set(side)) == len(side) for side in plain):
            texts, in_file = plain
    row_of = {text: row for row, text in enumerate(texts)}
    row = np.array([row_of.get(text, -1) for text in in_file], dtype=np.intp)
    absent, surplus = np.setdiff1d(np.arange(len(texts)), row), int((row < 0).sum())
    if len(absent) > (len(texts) / 2 if links.unnamed is None else links.unnamed):
        raise InputError(
            f"The ids {listing(texts[at] for at in absent)} are missing from the weights file '{name}'. Check the id "
            "field, or build the weights again from this layer. For a file keyed on row number, give no id field."
        )
    note = f"{counted(surplus, 'id')} in '{name}' belong to no feature in use, so their links are left out."
    return row, (note,) if surplus else ()


def _join_by_row_number(links: FileLinks, locations: Locations, name: str) -> tuple[Ints, tuple[str, ...]]:
    """As `_join_by_id`, for ids that count the layer's rows from 0 or from 1."""
    used = np.ones(len(locations), dtype=bool) if locations.used_rows is None else locations.used_rows
    numbers = np.array([int(text) if re.fullmatch("[0-9]{1,18}", text) else -1 for text in links.ids], dtype=np.int64)
    remedy = "Choose the id field (ID_FIELD), or in Python give the locations' ids."
    if links.unnamed is not None and len(numbers) + links.unnamed != len(used):
        raise InputError(
            f"The weights file '{name}' names no id field, and cannot be joined by row number: it covers "
            f"{counted(len(numbers) + links.unnamed, 'feature')}, and there are {len(used):,}. Use all the features "
            f"that it was built for. {remedy}"
        )
    firsts = [first for first in (0, 1) if ((numbers >= first) & (numbers < first + len(used))).all()]
    if not firsts or len(np.unique(numbers)) < len(numbers):
        raise InputError(f"The weights file '{name}' names no id field, and its ids are not row numbers. {remedy}")
    if len(firsts) == 2:
        raise InputError(
            f"The row numbers in the weights file '{name}' are ambiguous: with neither 0 nor {len(used)} among them, "
            f"they could count from 0 or from 1. {remedy}"
        )
    note = f"'{name}' is joined by row number, from {firsts[0]}. That is right only in the order it was built for."
    return np.where(used, np.cumsum(used) - 1, -1)[numbers - firsts[0]], (note,)


def _id_text(value: object) -> str:
    if isinstance(value, float):
        return "" if np.isnan(value) else str(int(value) if value.is_integer() else value)
    return "" if value is None else str(value).strip()


def _plain_number(text: str) -> str:
    number = re.fullmatch(r"0*(\d+)(\.0*)?", text)
    return number[1] if number else text
