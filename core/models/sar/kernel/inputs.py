"""Checks on what the public functions are given."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ....base.arrays import Floats
from ....base.errors import InputError
from .solve import single_precision


def checked_weights(weights: sparse.csr_array, rows: int) -> sparse.csr_array:
    """Row-standardised weights for this many features, in single precision."""
    if not sparse.issparse(weights) or weights.shape != (rows, rows):
        raise InputError("The weights must be a sparse matrix with a row and a column for each feature.")
    matrix = single_precision(weights)
    sums = matrix @ np.ones(rows, dtype=np.float32)
    if matrix.data.min(initial=0) < 0 or not np.all((sums == 0) | (np.abs(sums - 1) < 1e-3)):
        raise InputError("The weights are not row-standardised. Make them positive and divide each row by its sum.")
    if matrix.diagonal().any():
        raise InputError("Some features are their own neighbours. Set the diagonal of the weights to zero.")
    return matrix


def checked_outcome(outcome: ArrayLike, rows: int) -> Floats:
    """One label a feature, with both classes among them."""
    labels = np.asarray(outcome, dtype=float)
    if labels.shape != (rows,) or not np.all((labels == 0) | (labels == 1) | np.isnan(labels)):
        raise InputError("The outcome must hold one value for each feature: 1, 0, or NaN where the class is unknown.")
    if not ((labels == 0).any() and (labels == 1).any()):
        raise InputError("The labelled features do not include both classes. Label some features of each class.")
    return labels


def checked_coefficients(coefficients: ArrayLike, rho: float, columns: int) -> Floats:
    """The coefficients of a model that can be applied to this many columns."""
    values = np.asarray(coefficients, dtype=float)
    if values.shape != (columns,) or not np.isfinite(values).all():
        raise InputError("The model needs one finite coefficient for each column. Use the fields it was fitted on.")
    if not -1 < rho < 1:
        raise InputError(f"The model's rho is {rho}, but must lie between -1 and 1. Fit the model again.")
    return values
