"""Honest scores: each feature is predicted by a model that never saw its label."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..base.arrays import Flags, Ints
from ..base.errors import InputError, counted
from ..base.progress import Progress, part, side_by_side, steps
from .classes.prediction import Prediction
from .classes.scores import Scores
from .fit import THREADED_FROM, Fit, Fitting
from .folds import assign_folds, held_out_rows, scheme_for
from .options import Scheme
from .task import Task

_CELLS_AT_ONCE = 50_000_000


@dataclass(frozen=True)
class Validation:
    """The model, its simpler rivals and always guessing the commonest class, on the same folds.

    With the scheme 'none' the scores are those of the training rows, and every fold is -1.
    """

    scheme: Scheme
    fold: Ints
    model: Scores
    rivals: dict[str, Scores]
    commonest: Scores
    warnings: tuple[str, ...]

    @property
    def held_out_label(self) -> Ints:
        """The class predicted while each feature was held out; -1 if it never was."""
        label = np.full(len(self.fold), -1)
        if self.scheme != "none":
            label[self.fold >= 0] = self.model.prediction.label
        return label


def predicted_by(fit: Fit, task: Task, rows: Flags) -> Prediction:
    return fit.prediction[rows] if fit.prediction else fit.formula.predict(task.predictors, rows)


def training_scores(task: Task, trained: Prediction, rivals: Mapping[str, Fitting], progress: Progress) -> Validation:
    """What stands in for validation when nothing is to be held out."""
    target, rows = task.target, task.is_labelled
    theirs = {
        title: target.scores(predicted_by(rival(task, progress), task, rows), rows) for title, rival in rivals.items()
    }
    commonest = target.scores(target.guess(int(rows.sum())), rows)
    return Validation("none", np.full(len(rows), -1), target.scores(trained[rows], rows), theirs, commonest, ())


def validate(task: Task, fitting: Fitting, rivals: Mapping[str, Fitting], width: int, progress: Progress) -> Validation:
    """Refit fold by fold. `width` is that of a fit."""
    target, scheme = task.target, scheme_for(task)
    fold = _folds(task, scheme)
    scored, held_out = fold >= 0, held_out_rows(fold)
    threads = min(5, _CELLS_AT_ONCE // (len(fold) * (width + 20))) if len(fold) >= THREADED_FROM else 1
    own_step, *rival_steps = steps(progress, 3, *[1] * len(rivals))

    prediction, unconverged = _cross_predict(task, fitting, held_out, threads, own_step)
    theirs = {
        title: target.scores(_cross_predict(task, rival, held_out, threads, step)[0], scored)
        for (title, rival), step in zip(rivals.items(), rival_steps)
    }
    # The commonest overall: that of each fold's training rows is, under blocks, a worse guess that flatters the model.
    commonest = target.scores(target.guess(int(scored.sum())), scored)

    warnings = []
    if scheme != task.options.validation:
        warnings.append("The features have no distinct locations, so random folds stand in for spatial blocks.")
    warnings += target.fold_warnings(held_out)
    if unconverged:
        warnings.append(f"The fit did not converge in {counted(unconverged, 'fold')}, so the scores are rough.")
    return Validation(scheme, fold, target.scores(prediction, scored), theirs, commonest, tuple(warnings))


def _folds(task: Task, scheme: Scheme) -> Ints:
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
    task: Task, fitting: Fitting, held_out: Sequence[Flags], threads: int, progress: Progress
) -> tuple[Prediction, int]:
    """The predictions for all the held-out rows, and how many fits did not converge."""

    def predict(rows: Flags, step: Progress) -> tuple[Prediction, bool]:
        fold = task.knowing(~rows)
        if not fold.target.varies:
            return fold.target.guess(int(rows.sum())), True
        fit = fitting(fold, part(step, 0, 0.9))
        return predicted_by(fit, fold, rows), fit.converged

    parts, converged = zip(*side_by_side(predict, held_out, progress, threads))
    scored = np.any(held_out, axis=0)
    return Prediction.gathered(parts, [np.flatnonzero(rows[scored]) for rows in held_out]), converged.count(False)
