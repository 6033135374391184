"""Honest scores: each feature is predicted by a model that never saw its label."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...base.arrays import Array, Flags, Ints
from ...base.errors import InputError, counted
from ...base.progress import Progress, in_turn, part, side_by_side, steps
from ..classes.scores import Scores
from ..fit import THREADED_FROM, Fitting, predicted_by
from ..numbers.scores import Errors
from ..options import Scheme
from ..task import Task
from .folds import assign_folds, held_out_rows, scheme_for

_CELLS_AT_ONCE = 50_000_000


@dataclass(frozen=True)
class Validation[S: (Scores, Errors)]:
    """The model, its simpler rivals and a guess, on the same folds.

    With the scheme 'none' the scores are those of the training rows, and every fold is -1.
    """

    scheme: Scheme
    fold: Ints
    scored: Flags
    model: S
    rivals: dict[str, S]
    guess: S
    warnings: tuple[str, ...]

    def held_out(self, predicted: Array, never: float) -> Array:
        """A value of the model's prediction, for every feature: `never` for one that was not held out."""
        spread = np.full(len(self.fold), never)
        if self.scheme != "none":
            spread[self.scored] = predicted
        return spread


def schemes_to_report(task: Task[Any]) -> list[Scheme]:
    """The one that a report leads with comes first: that for the features to predict, if there are any."""
    asked = task.options.validation
    if asked == "none" or not task.options.diagnose or (asked != "matched" and not task.has_wanted):
        return [asked]
    if scheme_for(task, "blocks") != "blocks":
        return [asked]
    return list(dict.fromkeys(["matched", "blocks", asked]))


def training_scores(
    task: Task[Any], trained: Any, rivals: Mapping[str, Fitting], progress: Progress
) -> Validation[Any]:
    """What stands in for validation when nothing is to be held out."""
    target, rows = task.target, task.is_labelled
    theirs = {
        title: target.scores(predicted_by(rival(task, progress), task, rows, progress), rows)
        for title, rival in rivals.items()
    }
    guess = target.scores(target.guess(int(rows.sum())), rows)
    return Validation("none", np.full(len(rows), -1), rows, target.scores(trained[rows], rows), theirs, guess, ())


def validate(
    task: Task[Any], fitting: Fitting, rivals: Mapping[str, Fitting], width: int, progress: Progress
) -> list[Validation[Any]]:
    """By each of the `schemes_to_report`. The rivals are scored by the first alone. `width` is that of a fit."""
    count, done = len(task.predictors), list[Validation[Any]]()
    threads = min(5, _CELLS_AT_ONCE // (count * (width + 20))) if count >= THREADED_FROM else 1
    for asked, step in in_turn(schemes_to_report(task), progress):
        scheme = scheme_for(task, asked)
        fold = _folds(task, scheme)
        found = next((earlier for earlier in done if np.array_equal(earlier.fold, fold)), None)
        found = found or _on_folds(task, fold, fitting, {} if done else rivals, threads, step)
        if scheme != asked:
            note = "The features have no distinct locations, so random folds stand in for spatial ones."
            found = replace(found, warnings=(note, *found.warnings))
        done.append(replace(found, scheme=scheme))
    return done


def _on_folds(
    task: Task[Any], fold: Ints, fitting: Fitting, rivals: Mapping[str, Fitting], threads: int, progress: Progress
) -> Validation[Any]:
    target, scored, held_out = task.target, fold >= 0, held_out_rows(fold)
    own_step, *rival_steps = steps(progress, 3, *[1] * len(rivals))
    prediction, unconverged = _cross_predict(task, fitting, held_out, threads, own_step)
    theirs = {
        title: target.scores(_cross_predict(task, rival, held_out, threads, step)[0], scored)
        for (title, rival), step in zip(rivals.items(), rival_steps)
    }
    # A guess from all the labels: under blocks, that from a fold's training rows is worse, and flatters the model.
    guess = target.scores(target.guess(int(scored.sum())), scored)
    warnings = list(target.fold_warnings(held_out))
    if unconverged:
        warnings.append(f"The fit did not converge in {counted(unconverged, 'fold')}, so the scores are rough.")
    return Validation("random", fold, scored, target.scores(prediction, scored), theirs, guess, tuple(warnings))


def _folds(task: Task[Any], scheme: Scheme) -> Ints:
    count = task.options.folds
    if scheme != "holdout" and count > task.is_labelled.sum():
        raise InputError(f"{count} folds need as many labelled features. Use fewer folds, or no validation.")
    fold = assign_folds(task, scheme, count)
    if (fold < 0).all():
        raise InputError(
            "No class has two labelled features, so none can be held out. Label more, or use no validation."
        )
    return fold


def _cross_predict(
    task: Task[Any], fitting: Fitting, held_out: Sequence[Flags], threads: int, progress: Progress
) -> tuple[Any, int]:
    """The predictions for all the held-out rows, and how many fits did not converge."""

    def predict(rows: Flags, step: Progress) -> tuple[Any, bool]:
        fold = task.knowing(~rows)
        if not fold.target.varies:
            return fold.target.guess(int(rows.sum())), True
        fit = fitting(fold, part(step, 0, 0.9))
        return predicted_by(fit, fold, rows, part(step, 0.9, 1)), fit.converged

    parts, converged = zip(*side_by_side(predict, held_out, progress, threads))
    scored = np.any(held_out, axis=0)
    return type(parts[0]).gathered(parts, [np.flatnonzero(rows[scored]) for rows in held_out]), converged.count(False)
