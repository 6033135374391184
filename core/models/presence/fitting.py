"""Fitting sightings against their background, which weighs as much in all."""

from __future__ import annotations

import numpy as np
from scipy import special

from ...base.arrays import Flags, Floats, Ints
from ...base.libraries import require
from ...base.progress import Progress, slices
from ..boosted.stage.trees import MOST_LEAVES, Trees
from .formula import Basis, PresenceFormula, forest_inputs

PENALTIES = (300.0, 60.0, 12.0, 2.5, 0.5)
_TREES, _MOST_IN_A_TREE = 100, 2_000


def fit_smooth(terms: Floats, is_sighting: Flags, penalty: float, start: Floats | None, progress: Progress) -> Floats:
    """Ridge logistic regression by Newton's method."""
    design = np.column_stack([np.ones(len(terms)), terms])
    counts = np.where(is_sighting, 1, is_sighting.sum() / (~is_sighting).sum())
    ridge, weights = (
        np.append(1e-9, np.full(terms.shape[1], penalty)),
        np.zeros(design.shape[1]) if start is None else start,
    )
    for _ in slices(30, 1, progress):
        chance = special.expit(design @ weights)
        curvature = (design.T * (counts * chance * (1 - chance))) @ design + np.diag(ridge)
        step = np.linalg.solve(curvature, (counts * (is_sighting - chance)) @ design - ridge * weights)
        weights = weights + step
        if np.abs(step).max() < 1e-2:
            break
    return weights


def with_forest(
    basis: Basis, weights: Floats, columns: Floats, codes: Ints, is_sighting: Flags, seed: int, progress: Progress
) -> PresenceFormula:
    """Each tree learns from as many of the background as there are sightings."""
    library, random, trees = require("sklearn", "the forest"), np.random.RandomState(seed % 2**32), []
    ranks, sides = basis.ranks(columns), (np.flatnonzero(is_sighting), np.flatnonzero(~is_sighting))
    inputs = forest_inputs(ranks, columns, basis.terms(ranks, codes) @ weights[1:] + weights[0])
    count = min(len(sides[0]), _MOST_IN_A_TREE)
    with library.config_context(skip_parameter_validation=True):
        for _ in slices(_TREES, 1, progress):
            rows = np.concatenate([random.choice(side, count) for side in sides])
            tree = require("sklearn.tree", "the forest").ExtraTreeRegressor(
                max_features=0.5, min_samples_leaf=5, max_leaf_nodes=MOST_LEAVES // 2, random_state=random
            )
            trees.append(
                tree.fit(
                    np.asfortranarray(inputs[rows]), np.repeat([[1.0], [0]], count, axis=0), check_input=False
                ).tree_
            )
    return PresenceFormula(basis, weights, Trees.of_forest(trees))
