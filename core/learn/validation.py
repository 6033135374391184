"""Honest scores: each feature is predicted by a model that never saw its label."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..base.arrays import Flags, Ints
from ..base.errors import InputError, counted
from ..base.progress import Progress, part, side_by_side
from ..models.linear.design import Terms
from ..models.logistic.training import THREADED_FROM, Learner
from .classes.scores import Scores
from .folds import assign_folds, scheme_for
from .model import Prediction
from .task import Task

_CELLS_AT_ONCE = 50_000_000
# A fit to n rows raises the held-out log-loss by about weights / 2n, which this keeps under 0.0003.
_ENOUGH_ROWS, _ENOUGH_FOR_A_WEIGHT, _ENOUGH_OF_A_CLASS = 50_000, 2_000, 1_000
_THINNEST = 4  # one row in so many


@dataclass(frozen=True)
class Validation:
    """The model, plain logistic regression and always guessing the commonest class, on the same folds.

    With the scheme 'none' the scores are those of the training rows, and every fold is -1.
    """

    scheme: str
    fold: Ints
    model: Scores
    plain: Scores | None
    commonest: Scores
    warnings: tuple[str, ...]

    @property
    def held_out_label(self) -> Ints:
        """The class predicted while each feature was held out; -1 if it never was."""
        label = np.full(len(self.fold), -1)
        if self.scheme != "none":
            label[self.fold >= 0] = self.model.prediction.label
        return label


def splits(fold: Ints, rows: Flags) -> Iterator[tuple[Flags, Flags]]:
    """The training and the test rows of each fold."""
    for number in np.flatnonzero(np.bincount(fold + 1)[1:]):
        yield rows & (fold != number), fold == number


def validate(
    task: Task, learner: Learner, plain: Learner | None, trained: Prediction, progress: Progress
) -> Validation:
    """`trained` is the final model's prediction, which is scored only when nothing is to be held out."""
    scheme, labelled = scheme_for(task), task.is_labelled
    warnings = []
    if scheme != task.options.validation:
        warnings.append("The features have no distinct locations, so random folds stand in for spatial blocks.")
    if scheme == "none":
        fold, scored, divisions = np.full(len(labelled), -1), labelled, [(labelled, labelled)]
        model = trained[labelled]
    else:
        if scheme != "holdout" and task.options.folds > labelled.sum():
            raise InputError(
                f"{task.options.folds} folds need as many labelled features. Use fewer folds, or no validation."
            )
        fold = assign_folds(task, labelled, scheme, task.options.folds)
        scored, divisions = fold >= 0, list(splits(fold, labelled))
        if not divisions:
            raise InputError(
                "No class has two labelled features, so none can be held out. Label more, or use no validation."
            )
        model, unconverged = _held_out(task, learner, divisions, scored, part(progress, 0, 0.75 if plain else 1))
        warnings += _unlearnable_classes(task, divisions, scored)
        if unconverged:
            warnings.append(f"The fit did not converge in {counted(unconverged, 'fold')}, so the scores are rough.")
    truth = task.labels[scored]
    baseline = None
    if plain:
        divisions = divisions if scheme == "none" else [(_enough_of(train, task), test) for train, test in divisions]
        baseline = Scores(truth, _held_out(_without_extras(task), plain, divisions, scored, part(progress, 0.75, 1))[0])
    # The commonest overall: that of each fold's training rows is, under blocks, a worse guess that flatters the model.
    shares = task.target.counts() / labelled.sum()
    commonest = Scores(
        truth, Prediction(np.full(len(truth), shares.argmax()), np.broadcast_to(shares, (len(truth), len(shares))))
    )
    return Validation(scheme, fold, Scores(truth, model), baseline, commonest, tuple(warnings))


def _held_out(
    task: Task, learner: Learner, divisions: list[tuple[Flags, Flags]], scored: Flags, progress: Progress
) -> tuple[Prediction, int]:
    """The predictions for the scored rows, and how many fits did not converge."""
    label, chances = np.zeros(scored.sum(), dtype=np.intp), np.zeros((len(task.target.labels), scored.sum()))

    def predict(division: tuple[Flags, Flags], step: Progress) -> bool:
        train, test = division
        counts, into = np.bincount(task.labels[train], minlength=len(chances)), np.flatnonzero(test[scored])
        if np.count_nonzero(counts) < 2:
            label[into], chances[:, into] = counts.argmax(), (counts / counts.sum())[:, None]
            return True
        fitted = learner(task, train, part(step, 0, 0.9))
        prediction = fitted.prediction[test] if fitted.prediction else fitted.model.predict(task.predictors, test)
        label[into], chances[:, into] = prediction.label, prediction.probabilities.T
        return all(estimate.converged for estimate in fitted.estimates)

    # Threads gain nothing on few rows, and each holds a design of its own.
    threads = _CELLS_AT_ONCE // (len(scored) * (len(task.terms.names) + 20)) if len(scored) >= THREADED_FROM else 1
    converged = side_by_side(predict, divisions, progress, min(threads, 5))
    return Prediction(label, chances.T), converged.count(False)


def _without_extras(task: Task) -> Task:
    """The task for plain logistic regression: no lags and no powers."""
    predictors = replace(task.predictors, lags=task.predictors.lags[:, :0])
    return replace(task, terms=Terms(replace(task.terms.fields, lagged=())), predictors=predictors)


def _enough_of(rows: Flags, task: Task) -> Flags:
    """A sample of very many training rows, so large that more would not change the plain model's scores."""
    counts = np.bincount(task.labels[rows])
    terms = 1 + len(task.terms.fields.direct) + len(task.terms.indicators)
    enough = max(_ENOUGH_ROWS, _ENOUGH_FOR_A_WEIGHT * terms * len(counts))
    step = min(_THINNEST, int(counts.sum()) // enough, int(counts[counts > 0].min()) // _ENOUGH_OF_A_CLASS)
    if step < 2:
        return rows
    sample = np.zeros_like(rows)
    sample[task.shuffle[rows[task.shuffle]][::step]] = True
    return sample


def _unlearnable_classes(task: Task, divisions: list[tuple[Flags, Flags]], scored: Flags) -> list[str]:
    counts, warnings = task.target.counts(), []
    in_one_fold = np.max([np.bincount(task.labels[test], minlength=len(counts)) for _, test in divisions], axis=0)
    for label, count, together in zip(task.target.labels, counts, in_one_fold):
        rare = f"The class '{label}' ({counted(count, 'feature')})"
        if together == 0:
            warnings.append(f"{rare} is too rare to hold any out, so the scores say nothing about it.")
        elif together == count:
            warnings.append(
                f"{rare} lies wholly in one fold, so it could not be learned while held out, and counts as missed in "
                "the scores."
            )
        elif together > 0.9 * count or count < 10:
            warnings.append(f"{rare} is rare or lies mostly in one fold, so its scores are uncertain.")
    return warnings
