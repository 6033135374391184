"""What matters to a boosted model, and how: both from features that its trials had not seen."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...base.arrays import Floats, Ints
from ...base.progress import Progress, in_threads, silent
from ...base.threads import single_threaded_algebra
from ...data.directions import in_parts, part_names
from ...learn.fit import Rows
from ...learn.training import Learned
from .fits import BoostedFit
from .stage.growing import evenly
from .stages import Inputs
from .trials import Trial

LOCATION = "location"
_ROWS = 3_000
_CURVE_ROWS, _CURVE_POINTS = 300, 15


@dataclass(frozen=True)
class Curve:
    """The mean prediction when a predictor is set to each of some values; a column for a number, or for each class."""

    term: str
    at: list[Any]
    predicted: Floats
    is_category: bool


def importance_table(result: Learned[BoostedFit], progress: Progress = silent) -> Rows:
    """Each predictor's and location's `importance`, the greatest first.

    That is how much the squared error grows when it is shuffled among held-out features, as a share of a guess's.
    """
    fit, fields = result.fit, result.model.fields
    terms = [*fields.inputs, *(field.name for field in fields.categories), LOCATION]
    with single_threaded_algebra():
        losses = np.sum(in_threads(lambda trial: list(_losses(fit, trial)), fit.trials.scattered, progress), axis=0)
    rows = [
        {"term": term, "importance": float(loss - losses[1]) / (losses[0] or 1)}
        for term, loss in zip(terms, losses[2:])
    ]
    return sorted(rows, key=lambda row: -row["importance"])


def _losses(fit: BoostedFit, trial: Trial) -> Iterator[float]:
    """Of a guess, of the model, and of the model with each term shuffled."""
    ground, fields, folds = fit.trials.ground, fit.formula.fields, len(fit.trials.scattered)
    some = evenly(np.arange(len(trial.rows)), _ROWS // folds)
    some = np.tile(some, min(8, max(1, _ROWS // 4 // folds // len(some))))  # few features are shuffled several times
    inputs, values, outcomes = trial.inputs[some], ground.values[trial.rows[some]], trial.held_out.outcomes[some]
    shuffle = np.random.default_rng(fit.trials.task.options.seed).permutation(len(some))

    def loss(changed: Inputs) -> float:
        return float(np.square(fit.formula.blend.mixed(trial.stages.parts(changed)) - outcomes).sum())

    yield float(np.square(outcomes - np.nanmean(fit.trials.outcomes, axis=0)).sum())
    yield loss(inputs)
    for name in fields.inputs:
        changed, places = values.copy(), fields.places(part_names([name], fields.directions))
        changed[:, places] = values[shuffle][:, places]
        yield loss(_with(fit, inputs, changed, inputs.codes))
    for at in range(len(fields.categories)):
        codes = inputs.codes.copy()
        codes[:, at] = codes[shuffle, at]
        yield loss(_with(fit, inputs, values, codes))
    yield loss(replace(inputs[shuffle], columns=inputs.columns, codes=inputs.codes))


def curve(fit: BoostedFit, term: str) -> Curve:
    """The final model's, with each feature's other fields and its surroundings as they are."""
    trial, fields = fit.trials.scattered[0], fit.formula.fields
    some = evenly(np.arange(len(trial.rows)), _CURVE_ROWS)
    values, category = fit.trials.ground.values, next((each for each in fields.categories if each.name == term), None)
    if category is not None:
        levels = np.sort(np.argsort(-category.shares, kind="stable")[:10])
        at: list[Any] = [category.levels[level] for level in levels]
    elif term in fields.directions:
        at = np.linspace(0, 360, _CURVE_POINTS).tolist()
    else:
        known = values[:, fields.numbers.index(term)]
        at = np.unique(np.nanquantile(known, np.linspace(0.02, 0.98, _CURVE_POINTS), method="lower")).tolist()
    rows = np.tile(some, len(at))
    inputs, changed = trial.inputs[rows], values[trial.rows[rows]]
    if category is not None:
        inputs.codes[:, [each.name for each in fields.categories].index(term)] = np.repeat(levels, len(some))
    else:
        parts = in_parts(np.repeat(at, len(some))[:, None], [term], [term] if term in fields.directions else [])
        changed[:, fields.places(part_names([term], fields.directions))] = parts
    found = fit.formula.stages.parts(_with(fit, inputs, changed, inputs.codes))
    prediction = fit.formula.finish(fit.formula.blend.mixed(found), found.distance)
    predicted = prediction.value if fit.formula.PREDICTS_NUMBERS else prediction.probabilities
    return Curve(term, at, predicted.reshape(len(at), len(some), -1).mean(axis=1), category is not None)


def _with(fit: BoostedFit, inputs: Inputs, values: Floats, codes: Ints) -> Inputs:
    return replace(inputs, columns=fit.trials.encoding.columns(values, codes), codes=codes)
