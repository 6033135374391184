"""Joining a weights file to features by their ids."""

from __future__ import annotations

import re
from collections import Counter
from pathlib import Path

import numpy as np
from scipy import sparse

from ..base.arrays import Array, run_starts
from ..base.errors import InputError, counted, listing
from ..base.progress import Progress
from .files import file_kind, read_links
from .graph import Weights
from .spec import Neighbours


def id_texts(ids: Array | None) -> list[str]:
    """The ids as a weights file spells them, each present and none repeated."""
    if ids is None:
        raise InputError("A weights file is joined to the features by id. Give their ids.")
    texts = [_id_text(value) for value in ids.tolist()]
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


def file_weights(ids: Array | None, rule: Neighbours, progress: Progress) -> Weights:
    """The part of the file that links these features. The file's values are kept as the links' lengths."""
    path, texts = rule.path or "", id_texts(ids)
    name, links = Path(path).name, read_links(path, progress)
    in_file = links.ids
    if not set(texts) <= set(in_file):
        # One side may keep as a number what the other keeps as text: 1001 or 1001.0 for '01001'.
        plain = [[_plain_number(text) for text in side] for side in (texts, in_file)]
        if all(len(set(side)) == len(side) for side in plain):
            texts, in_file = plain
    row_of = {text: row for row, text in enumerate(texts)}
    row = np.array([row_of.get(text, -1) for text in in_file], dtype=np.intp)
    absent, surplus = np.setdiff1d(np.arange(len(texts)), row), int((row < 0).sum())
    if len(absent) > links.unnamed:
        raise InputError(
            f"The ids {listing(texts[at] for at in absent)} are missing from the weights file '{name}'. "
            "Check the id field, or build the weights again from this layer."
        )

    source, target = row[links.source], row[links.target]
    kept = np.flatnonzero((source >= 0) & (target >= 0) & (source != target))
    kept = kept[np.unique(source[kept] * len(texts) + target[kept], return_index=True)[1]]
    values = None if links.values is None else links.values[kept]
    if values is not None and not (np.isfinite(values) & (values >= 0)).all():
        raise InputError(f"The weights file '{name}' holds negative or missing values. Build or export it again.")
    starts = run_starts(np.bincount(source[kept], minlength=len(texts)))
    matrix = sparse.csr_array((np.ones(len(kept)), target[kept], starts), shape=(len(texts), len(texts)))
    notes = (f"{counted(surplus, 'id')} in '{name}' belong to no feature in use, so their links are left out.",)
    weights = Weights(matrix, np.arange(len(texts)), values, rule, notes if surplus else ())
    if values is None or (file_kind(path) == "gwt" and not rule.use_file_values):
        return weights.reweighted(matrix.data)
    weights = weights.reweighted(values)
    return weights.keeping(weights.for_links(weights.site_sums(values) > 0))


def _id_text(value: object) -> str:
    if isinstance(value, float):
        return "" if np.isnan(value) else str(int(value) if value.is_integer() else value)
    return "" if value is None else str(value).strip()


def _plain_number(text: str) -> str:
    number = re.fullmatch(r"0*(\d+)(\.0*)?", text)
    return number[1] if number else text
