"""Each column's average effect on the probability: on the feature itself, on the others, and in all."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ....base.arrays import Floats, Ints, as_columns, concatenated_ranges
from ....base.errors import InputError
from ....base.progress import Progress, part, silent, slices
from .fit import SarFit
from .inputs import checked_coefficients, checked_weights
from .links import Link, link_named
from .marginal import Multipliers, deviations, latent_mean, multipliers
from .solve import Tick

# The estimates use every feature. The intervals' widths need only a sample.
PATCHES, PATCH_ROWS, SAMPLED_ROWS = 10, 1000, 1000


@dataclass(frozen=True)
class Effects:
    """A row for each column of the design: the estimate, and the low and high ends of its 95% interval."""

    direct: Floats
    indirect: Floats
    total: Floats


def sar_effects(
    design: ArrayLike,
    weights: sparse.csr_array,
    fit: SarFit,
    *,
    link: str,
    lag_of: Mapping[int, int] | None = None,
    progress: Progress = silent,
) -> Effects:
    """The change in probability for one unit of each column, averaged over the features.

    `lag_of` maps a field's column to the column that holds W times that field, whose effect is then included.
    """
    errors = link_named(link)
    columns = as_columns(design)
    progress(0.0)
    matrix = checked_weights(weights, len(columns))
    coefficients = checked_coefficients(fit.coefficients, fit.rho, columns.shape[1])
    lags = dict(lag_of or {})
    if not all(0 <= column < len(coefficients) for pair in lags.items() for column in pair):
        raise InputError("`lag_of` names a column that the design lacks. Number the columns from 0.")

    fields = _latent_fields((columns @ coefficients)[:, None], matrix, fit.rho, partial(progress, 0.0))
    factors = _factors(fields[3], fields, fit.rho, errors)
    parameters = np.vstack([np.append(coefficients, fit.rho), fit.draws])
    drawn = _sampled_factors(columns, matrix, parameters, errors, part(progress, 0.6, 1.0))
    # Rescale the sample to the whole layer, then remove what difference is left at the estimate.
    drawn *= factors[2] / max(drawn[2, 0], 1e-300)
    drawn += (factors - drawn[:, 0])[:, None]

    own, lagged = parameters[:, :-1], np.zeros_like(parameters[:, :-1])
    lagged[:, list(lags)] = own[:, list(lags.values())]
    direct = drawn[0, :, None] * own + drawn[1, :, None] * lagged
    total = drawn[2, :, None] * own + drawn[3, :, None] * lagged
    progress(1.0)
    return Effects(_summary(direct), _summary(total - direct), _summary(total))


def _summary(values: Floats) -> Floats:
    return np.column_stack([values[0], *np.quantile(values[1:], [0.025, 0.975], axis=0)])


def _latent_fields(columns: Floats, weights: sparse.csr_array, rho: float, tick: Tick) -> Floats:
    """As rows: the two multipliers, S W 1, and S times each column."""
    sources = np.column_stack([weights @ np.ones(len(columns)), columns])
    sizes = np.linalg.norm(sources, axis=0) + 1e-300
    spread_out = latent_mean(weights, rho, sources / sizes, tick) * sizes
    return np.vstack([*multipliers(weights, rho, tick), spread_out.T])


def _factors(mean: Floats, fields: Floats, rho: float | Floats, link: Link) -> Floats:
    """The effects of a unit coefficient: direct for a field and for its lag, then total for each."""
    echo, borrowed, reach = fields[:3]
    widths = deviations(Multipliers(echo, borrowed), rho, link)
    density = sum(share / width * np.exp(-0.5 * (mean / width) ** 2) for share, width in zip(link.shares, widths))
    gains = 1 + rho * echo, echo, 1 + rho * reach, reach
    return np.array([np.mean(density * gain, axis=-1) / np.sqrt(2 * np.pi) for gain in gains])


def _patches(design: Floats, weights: sparse.csr_array) -> tuple[Floats, sparse.csr_array]:
    """A large layer's stand-in: evenly spaced runs of rows, each of which is a patch of the map."""
    if len(design) <= PATCHES * PATCH_ROWS:
        return design, weights
    rows = concatenated_ranges(_evenly(len(design) - PATCH_ROWS + 1, PATCHES), np.full(PATCHES, PATCH_ROWS))
    kept = sparse.csr_array(weights[rows][:, rows])
    kept.eliminate_zeros()
    kept.data /= np.repeat(kept @ np.ones(len(rows), dtype=np.float32), np.diff(kept.indptr))
    return design[rows], kept


def _evenly(rows: int, count: int) -> Ints:
    return np.linspace(0, rows - 1, min(rows, count)).round().astype(int)


def _sampled_factors(
    design: Floats, weights: sparse.csr_array, parameters: Floats, link: Link, progress: Progress
) -> Floats:
    """The factors for each row of parameters, with the solves interpolated between a few values of rho."""
    design, weights = _patches(design, weights)
    rows = _evenly(len(design), SAMPLED_ROWS)
    # The fields grow as powers of 1 / (1 - rho), so the nodes are spaced evenly in its logarithm.
    rho = parameters[:, -1]
    first, last = np.log1p(-rho.min()), np.log1p(-rho.max())
    nodes = -np.expm1(np.linspace(first, last, 2 + int((first - last) / 0.25)))
    solved = np.array(
        [
            _latent_fields(design, weights, float(node), partial(progress, 0.7 * number / len(nodes)))[:, rows]
            for number, node in enumerate(nodes)
        ]
    )
    blend = np.column_stack([np.interp(1 / (1 - rho), 1 / (1 - nodes), unit) for unit in np.eye(len(nodes))])
    factors = np.empty((4, len(parameters)))
    for run in slices(len(parameters), 50, part(progress, 0.7, 1.0)):
        mean = sum(blend[run, node, None] * (parameters[run, :-1] @ solved[node, 3:]) for node in range(len(nodes)))
        fields = np.tensordot(blend[run], solved[:, :3], axes=1).swapaxes(0, 1)
        factors[:, run] = _factors(np.asarray(mean), fields, rho[run, None], link)
    return factors
