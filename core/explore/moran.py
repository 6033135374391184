"""Moran's I: whether neighbours are alike, over the whole layer and around each feature."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse, special

from ..base import limits
from ..base.arrays import Floats, Ints, as_columns
from ..base.errors import InputError
from ..base.progress import Progress, part, silent
from ..base.threads import single_threaded_algebra
from ..data.locations import Locations
from ..data.scaling import check_variation, standardised
from ..weights.build import build_weights
from ..weights.graph import Weights
from .permutation import LagPermutations

CORRECTIONS = ("fdr", "none")
LISA_CLASSES = ("HH", "LL", "HL", "LH", "NS")
_FEW_AS_EXTREME = 10
_LINKS_TRACED_BACK = 1_000_000


@dataclass(frozen=True)
class GlobalMoran:
    """The p-value is two-sided, from the normal approximation under randomisation."""

    i: float
    expected: float
    z: float
    p_value: float


@dataclass(frozen=True)
class LocalMoran:
    """`lisa` holds places in `LISA_CLASSES`. Islands have NaN, and -1 there. `p_value` is before correction."""

    local_i: Floats
    p_value: Floats
    lisa: Ints
    cutoff: float
    overall: GlobalMoran
    standardised: Floats
    lag: Floats
    field: str
    correction: str
    significance: float
    neighbours: str
    warnings: tuple[str, ...]

    def counts(self) -> dict[str, int]:
        return dict(zip(LISA_CLASSES, np.bincount(self.lisa + 1, minlength=6)[1:].tolist()))


def global_moran(values: Floats, weights: Weights) -> list[GlobalMoran]:
    """Moran's I of each column. Islands count in the mean and variance, and not in n."""
    z = standardised(values)
    observed = np.nansum(z * weights.lag(z), axis=0) / len(z)
    n = float((~weights.is_island).sum())
    if n < 4:
        return [GlobalMoran(i, np.nan, np.nan, np.nan) for i in observed.tolist()]
    matrix = weights.matrix
    # Finding each link's way back is slow, so on a large layer a sample of the sites stands in for all.
    sites = np.arange(0, matrix.shape[0], 1 + matrix.nnz // _LINKS_TRACED_BACK)
    links = sparse.coo_array(matrix[sites])
    source, target = sites[links.row], links.col
    by_pair = links.data * weights.counts[source] * (weights.counts[target] - (source == target))
    returned = np.asarray(matrix[target, source]).ravel() if len(source) else links.data
    squares = weights.site_means(lambda run: matrix.data[run]) @ weights.counts
    s1 = float(squares * (1 + by_pair @ returned / max(by_pair @ links.data, 1e-300)))
    received = (matrix.T @ weights.counts)[weights.site] - weights.mate_weight
    s2 = float(((received + ~weights.is_island) ** 2).sum())
    usual = n * ((n**2 - 3 * n + 3) * s1 - n * s2 + 3 * n**2)
    heavy_tails = np.einsum("ij,ij->j", z * z, z * z) / len(z) * ((n**2 - n) * s1 - 2 * n * s2 + 6 * n**2)
    expected = -1 / (n - 1)
    variance = (usual - heavy_tails) / ((n - 1) * (n - 2) * (n - 3) * n**2) - expected**2
    scores = (observed - expected) / np.sqrt(np.where(variance > 1e-9 * expected**2, variance, np.inf))
    return [
        GlobalMoran(i, expected, score, float(2 * special.ndtr(-abs(score))))
        for i, score in zip(observed.tolist(), scores.tolist())
    ]


@single_threaded_algebra()
def local_moran(
    values: ArrayLike,
    locations: Locations | ArrayLike | None,
    neighbours: Any = None,
    *,
    name: str = "x",
    permutations: int = 999,
    significance: float = 0.05,
    correction: str = "fdr",
    seed: int = 0,
    progress: Progress = silent,
) -> LocalMoran:
    """Find hot spots, cold spots and high-low outliers by conditional permutation.

    Features that too few of the `permutations` outdo get more, until the correction can judge them.
    """
    table = as_columns(values)
    if not 1 <= permutations <= limits.PERMUTATIONS:
        raise InputError(f"The number of permutations must be between 1 and the limit of {limits.PERMUTATIONS:,}.")
    if correction not in CORRECTIONS or not 0 < significance < 1:
        raise InputError("The correction must be 'fdr' or 'none', and the significance between 0 and 1.")
    weights = build_weights(locations, neighbours, count=len(table), progress=part(progress, 0, 0.3))
    check_variation(table, [name])
    z = standardised(table)[:, 0]
    lag = weights.lag(z)

    test = LagPermutations(z, lag, weights, seed)
    linked = np.flatnonzero(~weights.is_island)
    pending, more, span = linked, permutations, (0.3, 0.7)
    while True:
        test.draw(pending, more, part(progress, *span))
        fdr_cutoff = _fdr_cutoff(test.p_values(linked), significance)
        drawn = int(test.drawn[pending[0]])
        pending = pending[test.as_extreme(pending) < _FEW_AS_EXTREME]
        # Fine enough once a p-value at the correction's cut-off rests on several draws.
        if (
            not len(pending)
            or drawn * max(fdr_cutoff, significance / len(linked)) >= 2 * _FEW_AS_EXTREME
            or drawn >= 10**7
        ):
            break
        more, span = 4 * (drawn + 1), (span[1], (1 + 2 * span[1]) / 3)

    p_value = np.full(len(z), np.nan)
    p_value[linked] = test.p_values(linked)
    cutoff = fdr_cutoff if correction == "fdr" else significance
    quadrant = np.where(z > 0, np.where(lag > 0, 0, 2), np.where(lag > 0, 3, 1))
    lisa = np.where(weights.is_island, -1, np.where(p_value <= cutoff, quadrant, 4))
    overall = global_moran(table, weights)[0]
    return LocalMoran(
        z * lag, p_value, lisa, cutoff, overall, z, lag, name, correction, significance, str(weights), weights.warnings
    )


def _fdr_cutoff(p_values: Floats, rate: float) -> float:
    """Benjamini and Hochberg's cut-off; 0 where nothing passes."""
    allowed = rate * np.arange(1, len(p_values) + 1) / len(p_values)
    return float(allowed[np.sort(p_values) <= allowed].max(initial=0))
