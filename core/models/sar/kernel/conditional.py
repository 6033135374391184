"""The probability of the class given the labels that are known."""

from __future__ import annotations

from functools import partial

import numpy as np
from scipy import sparse, special

from ....base.arrays import Floats
from ....base.progress import Progress
from .inputs import checked_weights
from .links import link_named
from .propagation import Propagation
from .search import BOLD_SWEEPS, MOST_SWEEPS

_SETTLED = 0.003  # the root mean square change in the latent means, in deviations of the error


def sar_probability_given(
    predictor: Floats, outcome: Floats, weights: sparse.csr_array, *, rho: float, link: str, progress: Progress
) -> Floats:
    """P(y = 1) given every feature's X b and all the labels, for those features whose `outcome` is NaN."""
    errors, rows = link_named(link), len(predictor)
    probe_count = min(2 * rows, int(np.clip(400_000 // rows, 16, 64)))
    state = Propagation(predictor[:, None], outcome, checked_weights(weights, rows), errors, probe_count, seed=0)
    state.move(np.array([1.0, rho]), partial(progress, 0))
    for sweep in range(MOST_SWEEPS):
        before = state.latent
        state.absorb_labels(1.0 if sweep < BOLD_SWEEPS else 0.5, partial(progress, sweep / (sweep + 4)))
        if sweep and np.mean(np.square(state.latent - before)) < _SETTLED**2 * errors.variance:
            break
    # A feature's own error keeps its distribution, and the doubt that it borrows is taken as normal.
    unknown = np.isnan(outcome)
    own, borrowed = state.variances[:, unknown]
    widths = np.sqrt(np.outer(errors.variances / errors.variance, own) + borrowed)
    return np.minimum(errors.shares @ special.ndtr(state.latent[unknown] / widths), 1)
