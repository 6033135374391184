"""Moran's I: whether neighbours are alike, over the whole layer and around each feature."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse, special

from ...base import limits
from ...base.arrays import Flags, Floats, Ints
from ...base.errors import InputError, counted
from ...base.progress import Progress, silent, steps
from ...base.threads import single_threaded_algebra
from ...data.features import frame_names, named_columns
from ...data.locations import LocationsLike
from ...data.scaling import check_variation, standardised
from ...weights.build import NeighboursLike, build_weights
from ...weights.graph import Weights
from ..rates import Rates
from ..significance import fdr_cutoff
from .permutation import lag_p_values

type Correction = Literal["fdr", "none"]
CORRECTIONS: tuple[Correction, ...] = get_args(Correction.__value__)
LISA_CLASSES = ("HH", "LL", "HL", "LH", "NS")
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
    is_rate: bool
    correction: Correction
    significance: float
    neighbours: str
    warnings: tuple[str, ...]

    def counts(self, *, corrected: bool = True) -> dict[str, int]:
        lisa = self.lisa if corrected else _classes(self.standardised, self.lag, self.p_value <= self.significance)
        return dict(zip(LISA_CLASSES, np.bincount(lisa + 1, minlength=6)[1:].tolist()))


def global_moran(values: Floats, weights: Weights) -> list[GlobalMoran]:
    """Moran's I of each column. Islands count in the mean and variance, and not in n."""
    z = standardised(values)
    observed = np.nansum(z * weights.lag(z), axis=0) / len(z)
    n = float((~weights.is_island).sum())
    if n < 4:
        return [GlobalMoran(i, np.nan, np.nan, np.nan) for i in observed.tolist()]
    s1, s2 = _weight_sums(weights)
    usual = n * ((n**2 - 3 * n + 3) * s1 - n * s2 + 3 * n**2)
    heavy_tails = np.einsum("ij,ij->j", z * z, z * z) / len(z) * ((n**2 - n) * s1 - 2 * n * s2 + 6 * n**2)
    expected = -1 / (n - 1)
    variance = (usual - heavy_tails) / ((n - 1) * (n - 2) * (n - 3) * n**2) - expected**2
    scores = (observed - expected) / np.sqrt(np.where(variance > 1e-9 * expected**2, variance, np.inf))
    return [
        GlobalMoran(i, expected, score, float(2 * special.ndtr(-abs(score))))
        for i, score in zip(observed.tolist(), scores.tolist())
    ]


def _weight_sums(weights: Weights) -> tuple[float, float]:
    """Cliff and Ord's S1 and S2, on which the variance of I depends."""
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
    return s1, s2


@single_threaded_algebra()
def local_moran(
    values: ArrayLike,
    locations: LocationsLike | None,
    neighbours: NeighboursLike | None = None,
    *,
    name: str | None = None,
    population: ArrayLike | None = None,
    permutations: int = 999,
    significance: float = 0.05,
    correction: Correction = "fdr",
    seed: int = 0,
    progress: Progress = silent,
) -> LocalMoran:
    """Find hot spots, cold spots and high-low outliers by conditional permutation.

    Args:
        values: One number for each feature.
        locations: `Locations`, or x and y in metres. None will do beside ready-made weights.
        neighbours: A `Neighbours` rule, by default the 8 nearest, or ready-made weights.
        name: The field's name; by default a series's or a data frame's own.
        population: Each feature's population, above zero. The values are then counts of cases, and are mapped as
            rates that allow for chance in small populations.
        permutations: The least draws for a feature whose neighbours count unequally. Other p-values are exact.
        significance: The level of the test; with the correction, the share of the findings that may be false.
        correction: For the many tests, "fdr" to control the false discovery rate, or "none".
        seed: The same input and seed give the same result.
        progress: Called with the fraction done. It may raise to cancel.
    """
    table, field = _one_column(values, name)
    if not 1 <= permutations <= limits.PERMUTATIONS:
        raise InputError(f"The number of permutations must be between 1 and the limit of {limits.PERMUTATIONS:,}.")
    if correction not in CORRECTIONS or not 0 < significance < 1:
        raise InputError("The correction must be 'fdr' or 'none', and the significance between 0 and 1.")
    warnings: tuple[str, ...] = ()
    if population is not None:
        rates = Rates.of(table, population, [field])
        table, (field,), warnings = rates.standardised(), rates.names, rates.warnings
    linking, testing = steps(progress, 3, 7)
    weights = build_weights(locations, neighbours, count=len(table), progress=linking)
    check_variation(table, [field])
    z = standardised(table)[:, 0]
    lag = weights.lag(z)
    p_value = lag_p_values(z, lag, weights, permutations, significance, seed, testing)
    cutoff = fdr_cutoff(p_value[~weights.is_island], significance) if correction == "fdr" else significance
    return LocalMoran(
        local_i=z * lag,
        p_value=p_value,
        lisa=_classes(z, lag, p_value <= cutoff),
        cutoff=cutoff,
        overall=global_moran(table, weights)[0],
        standardised=z,
        lag=lag,
        field=field,
        is_rate=population is not None,
        correction=correction,
        significance=significance,
        neighbours=str(weights),
        warnings=warnings + weights.warnings,
    )


def _classes(z: Floats, lag: Floats, is_significant: Flags) -> Ints:
    quadrant = np.where(z > 0, np.where(lag > 0, 0, 2), np.where(lag > 0, 3, 1))
    return np.where(np.isnan(lag), -1, np.where(is_significant, quadrant, LISA_CLASSES.index("NS")))


def _one_column(values: ArrayLike, name: str | None) -> tuple[Floats, str]:
    table, fields = named_columns(values)
    if len(fields) != 1:
        raise InputError(f"Local Moran maps one field, and got {counted(len(fields), 'column')}. Give just one.")
    return table, name or (fields[0] if frame_names(values) else "x")
