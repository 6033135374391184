"""Array types, and the few array idioms that several methods share."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .errors import InputError

type Floats = NDArray[np.floating[Any]]
type Ints = NDArray[np.integer[Any]]
type Flags = NDArray[np.bool_]
type Array = NDArray[Any]
BLOCK_CELLS = 250_000  # few enough for the processor's cache, and enough for threads not to queue


def as_columns(values: ArrayLike, *, gaps: bool = False) -> Floats:
    """The values as a finite float matrix with a row for each feature. With `gaps`, NaN may stand for a missing one."""
    try:
        given: Any = values
        matrix = np.asarray(given.astype(float) if gaps and hasattr(given, "isna") else given, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The values must be a table of numbers, none missing ({error}). Check each column."
        ) from error
    matrix = matrix[:, None] if matrix.ndim == 1 else matrix
    if matrix.ndim != 2:
        raise InputError("The values must be a table with one row for each feature.")
    if not np.isfinite(matrix).all():
        if gaps:
            return np.where(np.isinf(matrix), np.nan, matrix)
        raise InputError("Some values are missing or infinite. Leave those rows out first.")
    return matrix


def row_hashes(*tables: Array) -> NDArray[np.uint64]:
    """A well-mixed number for each row that depends on its values alone."""
    mixed = np.zeros(len(tables[0]), dtype=np.uint64)
    for table in tables:
        for column in table.reshape(len(table), -1).T:
            # Single precision hides the last digits, in which file formats differ.
            with np.errstate(over="ignore"):
                mixed ^= (column.astype(np.float32) + np.float32(0)).view(np.uint32)
            mixed *= np.uint64(0x9E3779B97F4A7C15)
            mixed ^= mixed >> np.uint64(29)
    return mixed


def content_order(*tables: Array) -> Ints:
    """A shuffle of the rows that is the same however they arrive, so that row order changes no random result."""
    return np.argsort(row_hashes(*tables))


def inverse_order(order: Ints) -> Ints:
    """The permutation that undoes `order`."""
    inverse = np.empty_like(order)
    inverse[order] = np.arange(len(order))
    return inverse


def run_starts(lengths: Array) -> Ints:
    """Where each run starts when runs of these lengths are laid end to end, and where the last one ends."""
    starts = np.zeros(len(lengths) + 1, dtype=np.int64)
    np.cumsum(lengths, dtype=np.int64, out=starts[1:])
    return starts


def concatenated_ranges(starts: Array, lengths: Array) -> Ints:
    """The ranges start, start + 1, ... of each length, end to end.

    >>> concatenated_ranges(np.array([5, 0]), np.array([2, 3])).tolist()
    [5, 6, 0, 1, 2]
    """
    offsets = run_starts(lengths)
    return np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])
