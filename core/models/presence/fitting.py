"""Fitting sightings against their background, which weighs as much in all."""

from __future__ import annotations

import numpy as np
from scipy import special

from ...base.arrays import Flags, Floats, Ints
from ...base.libraries import require
from ...base.progress import Progress, slices
from ..boosted.stage.trees import MOST_LEAVES, Trees
from .formula import Basis, PresenceFormula, forest_inputs

_STEPS, _FIRST_PENALTY = 14, 3.0
_CAUTION = 1.5  # sightings cluster, and so say less than their number
_TREES, _MOST_IN_A_TREE = 100, 2_000


def fit_smooth(terms: Floats, groups: Ints, is_sighting: Flags, progress: Progress) -> Floats:
    """The log density of sightings, by Newton's method, with the constant at which the two sides weigh alike.

    Each group of terms gets the ridge penalty that the data favour (MacKay's rule), so an idle predictor drops out.
    """
    seen, around = terms[is_sighting].sum(axis=0), terms[~is_sighting]
    weights, penalties, count = (
        np.zeros(terms.shape[1]),
        np.full(groups.max() + 1, _FIRST_PENALTY),
        int(is_sighting.sum()),
    )
    for turn in slices(_STEPS, 1, progress):
        density = special.softmax(around @ weights)
        centred = around - density @ around
        covariance = np.linalg.inv(count * (centred.T * density) @ centred + np.diag(penalties[groups]))
        step = covariance @ (seen - count * density @ around - penalties[groups] * weights)
        weights += step / max(1, float(np.abs(centred @ step) @ density))
        if 2 <= turn.start < _STEPS - 2:
            freedom = np.bincount(groups, 1 - penalties[groups] * np.diag(covariance))
            penalties = np.clip(_CAUTION * freedom / (np.bincount(groups, weights**2) + 1e-12), 0.05, 1e5)
    scores = around @ weights
    return np.append(np.log(len(scores)) - special.logsumexp(scores), weights)


def with_forest(
    basis: Basis, weights: Floats, columns: Floats, codes: Ints, is_sighting: Flags, seed: int, progress: Progress
) -> PresenceFormula:
    """Each tree learns from as many of the background as there are sightings."""
    library, state, trees = require("sklearn", "the forest"), np.random.RandomState(seed % 2**32), []
    ranks, sides = basis.ranks(columns), (np.flatnonzero(is_sighting), np.flatnonzero(~is_sighting))
    inputs = forest_inputs(ranks, columns, basis.terms(ranks, codes) @ weights[1:] + weights[0])
    count = min(len(sides[0]), _MOST_IN_A_TREE)
    with library.config_context(skip_parameter_validation=True):
        for _ in slices(_TREES, 1, progress):
            rows = np.concatenate([state.choice(side, count) for side in sides])
            tree = require("sklearn.tree", "the forest").ExtraTreeRegressor(
                max_features=0.5, min_samples_leaf=5, max_leaf_nodes=MOST_LEAVES // 2, random_state=state
            )
            trees.append(
                tree.fit(
                    np.asfortranarray(inputs[rows]), np.repeat([[1.0], [0]], count, axis=0), check_input=False
                ).tree_
            )
    return PresenceFormula(basis, weights, Trees.of_forest(trees))
