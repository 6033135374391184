"""The mean log-loss of a binary or softmax model, and its derivatives.

Sums over the rows use `np.dot`: where the result is small, `@` holds Python's lock and threads take turns.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...base.arrays import BLOCK_CELLS, Floats, Ints
from ...base.progress import Progress, slices


class Derivatives(NamedTuple):
    loss: float
    gradient: Floats
    hessian: Floats


@dataclass(frozen=True)
class LogLoss:
    """With one row of coefficients `labels` are 0 and 1; with more, each label names its row."""

    design: Floats
    labels: Ints
    progress: Progress

    def every(self, step: int) -> LogLoss:
        return LogLoss(np.asfortranarray(self.design[::step]), self.labels[::step], self.progress)

    def at(self, coefficients: Floats, *, curvature: bool = True) -> Derivatives:
        size = coefficients.size * curvature
        loss, gradient, hessian = 0.0, np.zeros_like(coefficients), np.zeros((size, size))
        add = _binary if len(coefficients) == 1 else _softmax
        for rows in slices(len(self.labels), max(1_000, BLOCK_CELLS // coefficients.size), self.progress):
            loss += add(self.design[rows].T, self.labels[rows], coefficients, gradient, hessian)
        count = len(self.labels)
        return Derivatives(loss / count, gradient / count, hessian / count)


def _binary(terms: Floats, labels: Ints, coefficients: Floats, gradient: Floats, hessian: Floats) -> float:
    against = 1.0 - 2 * labels
    wrongness = against * (coefficients[0] @ terms)
    root_odds = np.exp(np.clip(wrongness, -300, 300) / 2)
    odds = root_odds * root_odds
    if hessian.size:
        weighted = terms * (root_odds / (1 + odds))
        gradient[0] += np.dot(weighted, against * root_odds)
        hessian += np.dot(weighted, weighted.T)
    else:
        gradient[0] += terms @ (against * odds / (1 + odds))
    return float(np.log1p(odds).sum() + (wrongness[wrongness > 300] - 300).sum())


def _softmax(terms: Floats, labels: Ints, coefficients: Floats, gradient: Floats, hessian: Floats) -> float:
    terms = np.ascontiguousarray(terms)
    scores = coefficients @ terms
    scores -= scores.max(axis=0)
    chances = np.exp(np.maximum(scores, -300))
    total = chances.sum(axis=0)
    chances /= total
    is_own = labels == np.arange(len(coefficients))[:, None]
    gradient += np.dot(chances - is_own, terms.T)
    if hessian.size:
        weighted = (chances[:, None] * terms).reshape(coefficients.size, -1)
        hessian -= np.dot(weighted, weighted.T)
        within = np.dot(weighted, terms.T)
        for rows in slices(coefficients.size, len(terms)):
            hessian[rows, rows] += within[rows]
    return float(np.log(total).sum() - (scores * is_own).sum())
