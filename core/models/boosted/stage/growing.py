"""Fitting a stage, with scikit-learn. The outcomes are a column of numbers, or a column of 0 and 1 for each class."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import optimize, special

from ....base.arrays import Floats, Ints
from ....base.libraries import require
from ....base.progress import Progress, interruptibly
from ....base.threads import scikit_threads
from ....data.scaling import Scaling
from .models import Linear, Stage, tree_inputs
from .trees import MOST_LEAVES, Trees

FOREST_UP_TO = 3_000  # rows; on more, a forest adds nothing to boosting
_LINEAR_ROWS, _LEAD = 6_000, 50
_ABSENT = -30.0  # the score of a class that no row has


@dataclass(frozen=True)
class Effort:
    """How fast the boosting learns, the trees in a forest, and the most rows to learn from."""

    rate: float
    forest_trees: int
    rows: int
    threads: int | None = 1
    is_final: bool = False


def evenly(rows: Ints, most: int) -> Ints:
    return rows if len(rows) <= most else rows[np.linspace(0, len(rows) - 1, most).astype(np.intp)]


def fit_linear(inputs: Floats, outcomes: Floats, leading: int = 0) -> Linear:
    """Ridge regression or a lightly penalised softmax, on a sample of the rows.

    So many `leading` inputs are predictions already, and are hardly penalised.
    """
    some = evenly(np.arange(len(inputs)), max(_LINEAR_ROWS, int(20 * len(inputs) / _rarest(outcomes))))
    scaling = Scaling.learn(inputs[some])
    scaling.spread[:leading] /= _LEAD if outcomes.shape[1] == 1 else 1
    scaled = scaling.apply(inputs[some])
    weights = (_ridge if outcomes.shape[1] == 1 else _softmax)(scaled, outcomes[some])
    weights[1:] /= scaling.spread[:, None]
    weights[0] -= scaling.centre @ weights[1:]
    return Linear(weights)


def fit_stage(
    inputs: Floats, outcomes: Floats, effort: Effort, depth: float, seed: int, progress: Progress, leading: int = 0
) -> Stage:
    """`depth` is how far the boosting goes, from 0 to 1."""
    linear, count, outputs = fit_linear(inputs, outcomes, leading), len(inputs), outcomes.shape[1]
    scores, none = linear.scores(inputs), (Trees.of_boosting([]),) * outputs
    present = np.flatnonzero(outcomes.any(axis=0))
    if not inputs.shape[1] or (outputs > 1 and len(present) < 2):
        return Stage(linear, np.zeros(1) if outputs == 1 else scores[0], none, none, None)
    columns, ensemble = tree_inputs(inputs, scores), require("sklearn.ensemble", "boosting")
    rate, length, leaves = _pace(effort, count, len(present) if outputs > 1 else 0)
    model = (ensemble.HistGradientBoostingRegressor if outputs == 1 else ensemble.HistGradientBoostingClassifier)(
        learning_rate=rate,
        max_iter=max(3, round(depth * length / rate)),
        max_leaf_nodes=leaves,
        min_samples_leaf=int(np.clip(count // 100, 4, 30)),
        l2_regularization=1.0 if outputs == 1 else 5.0,
        max_features=0.4 if inputs.shape[1] > 8 else 0.8,
        max_bins=int(np.clip(count // 4, 16, 255)),
        early_stopping=False,
        random_state=seed,
    )

    def boost() -> None:
        with scikit_threads(effort.threads):
            model.fit(columns, (outcomes - scores)[:, 0] if outputs == 1 else outcomes.argmax(axis=1))

    interruptibly(boost, progress)
    start, short, rest = np.where(outcomes.any(axis=0) | (outputs == 1), 0, _ABSENT), list(none), list(none)
    first_trees, cut = model._predictors[0], len(model._predictors) // 3
    for at, output in enumerate(present[-len(first_trees) :].tolist() if outputs > 1 else [0]):
        start[output] = np.ravel(model._baseline_prediction)[at]
        trees = [each[at] for each in model._predictors]
        short[output], rest[output] = Trees.of_boosting(trees[:cut]), Trees.of_boosting(trees[cut:])
    forest = _forest(columns, outcomes, effort.forest_trees, seed) if effort.forest_trees else None
    return Stage(linear, start, tuple(short), tuple(rest), forest)


def _pace(effort: Effort, count: int, classes: int) -> tuple[float, float, int]:
    """The learning rate, its sum over the rounds, and a tree's leaves.

    Classes are learned by Newton's steps, which get there sooner, and cost a tree for each class in every round.
    """
    most_length, most_leaves = (14, 31) if not classes else (11, 20) if effort.is_final else (7, 14)
    rate = min(0.3, effort.rate * (1.2 * (classes / 2) ** 0.2 if classes else 1))
    return rate, float(np.clip(1.2 * np.log2(count) - 4.5, 3, most_length)), int(np.clip(count // 40, 4, most_leaves))


def _rarest(outcomes: Floats) -> float:
    counts = outcomes.sum(axis=0)
    return len(outcomes) if outcomes.shape[1] == 1 else float(counts[counts > 0].min())


def _ridge(scaled: Floats, outcomes: Floats) -> Floats:
    """The penalty is chosen by generalised cross-validation."""
    count, centred = len(scaled), outcomes[:, 0] - outcomes.mean()
    sizes, axes = np.linalg.eigh(scaled.T @ scaled)
    along, penalties = axes.T @ (scaled.T @ centred), np.geomspace(0.01, 10 * count, 25)[:, None]
    weights = along / (sizes + penalties)
    left = centred @ centred - (2 * weights * along - weights**2 * sizes).sum(axis=1)
    freedom = np.maximum(count - 1 - (sizes / (sizes + penalties)).sum(axis=1), 0.5)
    return np.append(outcomes.mean(), axes @ weights[np.argmin(left / freedom**2)])[:, None]


def _softmax(scaled: Floats, outcomes: Floats) -> Floats:
    present = outcomes.any(axis=0)
    design, wanted = np.column_stack([np.ones(len(scaled)), scaled]), outcomes[:, present]
    penalty = np.append(0, np.full(scaled.shape[1], 1 + scaled.shape[1] / 5))[:, None]

    def loss(flat: Floats) -> tuple[float, Floats]:
        weights = flat.reshape(len(penalty), -1)
        logs = special.log_softmax(weights.T @ design.T, axis=0)
        value = (penalty * weights**2).sum() / 2 - np.vdot(logs, wanted.T)
        return value / len(design), (((np.exp(logs) - wanted.T) @ design).T + penalty * weights).ravel() / len(design)

    first = np.vstack([np.log(wanted.mean(axis=0)), np.zeros((scaled.shape[1], wanted.shape[1]))])
    found = optimize.minimize(loss, first.ravel(), jac=True, method="L-BFGS-B", options={"maxiter": 30})
    weights = np.zeros((len(penalty), len(present)))
    weights[0], weights[:, present] = _ABSENT, found.x.reshape(first.shape)
    return weights


def _forest(columns: Floats, outcomes: Floats, count: int, seed: int) -> Trees:
    """Extremely randomised trees, grown one by one: scikit-learn's forest spends most of its time on checks."""
    library, random, trees = require("sklearn", "boosting"), np.random.RandomState(seed), list[Any]()
    grower = require("sklearn.tree", "boosting").ExtraTreeRegressor
    with library.config_context(skip_parameter_validation=True):
        for _ in range(count):
            tree = grower(max_features=0.6, min_samples_leaf=2, max_leaf_nodes=MOST_LEAVES, random_state=random)
            trees.append(tree.fit(columns, outcomes, check_input=False).tree_)
    return Trees.of_forest(trees)
