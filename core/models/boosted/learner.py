"""Boosted Classify and Boosted Regression."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Unpack

from numpy.typing import ArrayLike

from ...base.errors import InputError
from ...base.libraries import require
from ...base.progress import Progress, silent, steps
from ...base.threads import single_threaded_algebra
from ...data.categories import Labels
from ...data.locations import LocationsLike
from ...learn.checking.folds import has_distinct_places
from ...learn.fit import Explanation, Fitting
from ...learn.options import NumberOptions, Options, SharedOptions, with_number_options, with_shared_options
from ...learn.task import Task, prepare, prepare_numbers
from ...learn.training import Learned, Regressed, Trained, learn
from .blend import LINEAR_ALONE
from .fits import BoostedFit, TrialFit, View
from .formula import BoostedFormula, one_hot
from .report import boosted_explanation
from .trials import FINAL, Trials
from .tuning import blend_without, scale_of, tuned_for_classes, tuned_for_numbers

_FEWEST_LABELLED = 10


@with_shared_options
def boosted_classify(
    values: ArrayLike,
    target: Labels,
    locations: LocationsLike | None = None,
    *,
    use_location: bool = True,
    progress: Progress = silent,
    **options: Unpack[SharedOptions],
) -> Trained[BoostedFit]:
    """Predict every feature's class as well as can be, with nothing to tune. Validation is "matched" by default.

    Args:
        values: A row for each feature, and a column for each number, if any. NaN is a missing value.
        target: Each feature's class. A missing or blank one marks a feature to predict.
        locations: x and y in metres, or `Locations`.
        use_location: Whether the fields and the known targets around a feature are used.
    """
    chosen = replace(Options(**options), validation=options.get("validation", "matched"))
    task = _checked(prepare(values, target, locations, chosen, gaps=True), use_location)
    trying, training = steps(progress, 3, 2)
    with single_threaded_algebra():
        outcomes = one_hot(task.target.as_numbers, len(task.target.labels))
        trials = Trials(task, outcomes, use_location=use_location, progress=trying)
        learner = Boosting(trials, *tuned_for_classes(trials, task))
    return learn(Trained, learner, task, learner.rivals(), training, fitting_cost=150)


@with_number_options
def boosted_regression(
    values: ArrayLike,
    target: ArrayLike,
    locations: LocationsLike | None = None,
    *,
    use_location: bool = True,
    coverage: float = 0.9,
    progress: Progress = silent,
    **options: Unpack[NumberOptions],
) -> Regressed[BoostedFit]:
    """Predict every feature's number as well as can be, with nothing to tune. Validation is "matched" by default.

    Args:
        values: A row for each feature, and a column for each number, if any. NaN is a missing value.
        target: Each feature's number. NaN marks a feature to predict.
        locations: x and y in metres, or `Locations`.
        use_location: Whether the fields and the known targets around a feature are used.
        coverage: The share of the true values that the intervals are to hold.
    """
    chosen = replace(Options(**options), validation=options.get("validation", "matched"))
    task = _checked(prepare_numbers(values, target, locations, chosen, coverage=coverage, gaps=True), use_location)
    trying, training = steps(progress, 3, 2)
    with single_threaded_algebra():
        scale = scale_of(task.target)
        trials = Trials(task, scale.apply(task.target.as_numbers), use_location=use_location, progress=trying)
        learner = Boosting(trials, tuned_for_numbers(trials, scale, coverage), None)
    return learn(Regressed, learner, task, learner.rivals(), training, fitting_cost=150)


def _checked[T: Task[Any]](task: T, use_location: bool) -> T:
    require("sklearn.ensemble", "boosting")
    if task.is_labelled.sum() < _FEWEST_LABELLED:
        raise InputError(
            f"Only {task.is_labelled.sum()} features have a value of '{task.target.name}', and boosting needs "
            f"{_FEWEST_LABELLED}. Label more."
        )
    has_places = has_distinct_places(task.locations, task.is_labelled)
    if not (task.fields.numbers or task.fields.categories or (use_location and has_places)):
        raise InputError("There is nothing to predict from. Choose at least one field, or use the features' locations.")
    return replace(task, predictors=replace(task.predictors, places=task.locations))


@dataclass(frozen=True)
class Boosting:
    """Every fold shares the calibration in `tuned`, which comes from all the trials. Its trees and mix are its own."""

    trials: Trials
    tuned: BoostedFormula[Any]
    cutoff: float | None

    def fit(self, task: Task[Any], progress: Progress) -> Any:
        if task.is_fold:
            return self._trial("whole", task, progress)
        trials, (fitting, predicting) = self.trials, steps(progress, 3, 1)
        stages, known = trials.fit(trials.outcomes, FINAL, fitting)
        formula = replace(self.tuned, stages=stages)
        prediction = formula.predict_on(trials.ground, trials.lags, known, trials.ground.place_of, predicting)
        return BoostedFit(formula, prediction, self.cutoff, trials)

    def rivals(self) -> dict[str, Fitting]:
        """Training rows flatter trees so much that there is nothing to compare without validation."""
        views: dict[str, View] = {"The same model without location": "plain", "A linear model": "linear"}
        wanted = list(views.items())[0 if self.tuned.uses_targets else 1 :]
        return (
            {}
            if self.trials.task.options.validation == "none"
            else {title: partial(self._trial, view) for title, view in wanted}
        )

    def _trial(self, view: View, task: Task[Any], progress: Progress) -> TrialFit:
        trial = self.trials.without(self.trials.task.is_labelled & ~task.is_labelled, progress)
        blend = LINEAR_ALONE if view == "linear" else blend_without(self.trials, trial.rows)
        return TrialFit(replace(self.tuned, stages=trial.stages, blend=blend), self.cutoff, self.trials, trial, view)

    def explain(self, result: Learned[BoostedFit], progress: Progress) -> Explanation:
        return boosted_explanation(result, progress)
