"""Sparse iterative solvers, and the probes that stand in for a dense inverse.

Each solver treats a block of columns as one long vector: a sparse product costs little more for a
dozen columns than for one, and scalar step sizes avoid slow column-wise arithmetic.
"""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import CancelledError
from threading import Event
from typing import Any

import numpy as np
from scipy import sparse

from ....base.arrays import Floats, Ints
from ....base.progress import in_threads

Tick = Callable[[], None]
MOST_STEPS = 400


def single_precision(weights: sparse.csr_array) -> sparse.csr_array:
    """The weights in the form whose products are quickest."""
    matrix = sparse.csr_array(weights)
    index = np.int32 if matrix.nnz < 2**31 else np.int64
    parts = matrix.data.astype(np.float32), matrix.indices.astype(index), matrix.indptr.astype(index)
    return sparse.csr_array(parts, shape=matrix.shape)


def with_values(weights: sparse.csr_array, values: Floats) -> sparse.csr_array:
    """Other values on the same links, which are shared and not copied."""
    return sparse.csr_array((values, weights.indices, weights.indptr), shape=weights.shape)


def probes(column: Ints, count: int, rng: np.random.Generator) -> Floats:
    """Noise with one random sign a row, in the given column. Its product with its transpose averages the identity.

    Only rows that share a column disturb each other, so that with a column for each row nothing is left to chance.
    """
    noise = np.zeros((len(column), count), dtype=np.float32)
    noise[np.arange(len(column)), column] = 2 * rng.integers(0, 2, len(column)) - 1
    return noise


def side_by_side[First, Second](
    first: Callable[[Tick], First], second: Callable[[Tick], Second], tick: Tick, *, threads: bool
) -> tuple[First, Second]:
    """Run two independent steps, at once if `threads`. Only this thread calls `tick`, yet a cancel stops both."""
    if not threads:
        return first(tick), second(tick)
    stopped = Event()

    def check() -> None:
        if stopped.is_set():
            raise CancelledError

    steps: list[Callable[[Tick], Any]] = [first, second]
    try:
        results = in_threads(lambda step: step(check), steps, lambda _: tick())
    finally:
        stopped.set()
    return results[0], results[1]


def row_products(left: Floats, right: Floats) -> Floats:
    """The inner product of each row of `left` with the same row of `right`."""
    return np.asarray(np.einsum("ij,ij->i", left, right), dtype=float)


def _inner(left: Floats, right: Floats) -> float:
    return float(np.vdot(left, right))


def conjugate_gradients(multiply: Callable[[Floats], Floats], target: Floats, reduction: float, tick: Tick) -> Floats:
    """Solve a positive definite system until the residual has shrunk by `reduction`. Overwrites `target`."""
    solution, residual, direction = np.zeros_like(target), target, target.copy()
    size = _inner(residual, residual)
    goal = max(size * reduction**2, 1e-20)
    for _ in range(MOST_STEPS):
        if size <= goal:
            break
        tick()
        image = multiply(direction)
        curvature = _inner(direction, image)
        if curvature <= 0:  # rounding has hidden it
            break
        image *= size / curvature
        residual -= image
        solution += np.multiply(direction, size / curvature, out=image)
        previous, size = size, _inner(residual, residual)
        direction *= size / previous
        direction += residual
    return solution


def spread(
    weights: sparse.csr_array, rho: float, source: Floats, reduction: float, tick: Tick, start: Floats | None = None
) -> Floats:
    """Solve (I - rho W) x = source, until the residual of `start`, or else of the source, has shrunk by `reduction`.

    The method is BiCGSTAB. Where it breaks down, terms of the power series, which always converges, restart it.
    """

    def multiply(block: Floats) -> Floats:
        tick()
        image: Floats = weights @ block
        image *= -rho
        image += block
        return image

    solution = (source if start is None else start).copy()
    residual = source - multiply(solution)
    shadow, direction = residual.copy(), residual.copy()
    overlap = size = _inner(residual, residual)
    rounding = 5 * float(np.finfo(source.dtype).eps)
    goal = max(reduction**2 * size, rounding**2 * _inner(solution, solution))
    for _ in range(10 * MOST_STEPS):
        if size <= goal:
            break
        image = multiply(direction)
        slope = _inner(shadow, image)
        if abs(overlap) >= 1e4 * abs(slope) or overlap == 0:
            for _ in range(3):
                solution += residual
                residual -= multiply(residual)
            shadow, direction = residual.copy(), residual.copy()
            overlap = size = _inner(residual, residual)
            continue
        step = overlap / slope
        solution += step * direction
        residual -= step * image
        if _inner(residual, residual) <= goal:
            break
        second = multiply(residual)
        smoothing = _inner(second, residual) / _inner(second, second)
        solution += smoothing * residual
        second *= smoothing
        residual -= second
        overlap, size = _inner(shadow, residual), _inner(residual, residual)
        image *= smoothing
        direction -= image
        direction *= overlap / (slope * smoothing) if smoothing else 0.0
        direction += residual
    return solution
