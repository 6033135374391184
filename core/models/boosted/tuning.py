"""The formula that the trials call for, all but its final trees."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ...base.arrays import Floats, Ints
from ...data.transforms import Transforms, log_if_more_symmetric
from ...learn.classes.balance import balanced_counts
from ...learn.classes.cutoff import automatic_cutoff
from ...learn.classes.target import Classes
from ...learn.numbers.target import Numbers
from ...learn.task import Task
from .blend import Blend, HeldOut
from .calibration import Intervals, Sample, Scale, Sharpness
from .formula import BoostedClasses, BoostedFormula, BoostedNumbers
from .stages import Parts
from .trials import Trial, Trials


def scale_of(target: Numbers) -> Scale:
    known = np.sort(target.known)[:, None]
    transforms = Transforms.learn(known, ["target"], "auto", log_if_more_symmetric, but=())
    scaled = transforms.apply(known)
    return Scale(transforms, float(scaled.mean()), float(scaled.std()), 0.0 if known.min() >= 0 else None)


def tuned_for_numbers(trials: Trials, scale: Scale, coverage: float) -> BoostedNumbers:
    shared, scattered, areas, plain = _blended(trials)
    return BoostedNumbers(
        **shared,
        scale=scale,
        coverage=coverage,
        intervals=Intervals.learn(scattered, areas, coverage),
        plain_intervals=Intervals.learn(plain, None, coverage),
    )


def tuned_for_classes(trials: Trials, task: Task[Classes]) -> tuple[BoostedClasses, float | None]:
    """And the cutoff, which held-out probabilities must decide: those of training rows are too sure."""
    (shared, scattered, areas, plain), target, counts = _blended(trials), task.target, task.target.counts()
    shares = counts / counts.sum()
    formula = BoostedClasses(
        **shared,
        modelled=target.modelled,
        shares=shares,
        boosts=balanced_counts(counts, task.options.balance_ratio) / counts
        if task.added_rows
        else np.ones(len(counts)),
        sharpness=Sharpness.learn(scattered, areas, shares),
        plain_sharpness=Sharpness.learn(plain, None, shares),
    )
    if task.options.cutoff is not None:
        return formula, task.options.cutoff
    distance = np.concatenate([trial.held_out.parts.distance for trial in trials.scattered])
    scored = replace(target, codes=scattered.outcomes.argmax(axis=1))
    return formula, automatic_cutoff(scored, lambda: formula.finish(scattered.predicted, distance))


def blend_without(trials: Trials, rows: Ints) -> Blend:
    """For scoring these rows. On a small layer, a blend that was chosen on them would flatter them."""

    def others(some: list[Trial]) -> HeldOut:
        return HeldOut.joined([trial.held_out[~np.isin(trial.rows, rows)] for trial in some])

    return Blend.learn(others(trials.scattered), others(trials.areas) if trials.areas else None)


def without_location(parts: Parts) -> Parts:
    return Parts(parts.by_stage, np.full(len(parts.distance), np.inf))


def _blended(trials: Trials) -> tuple[dict[str, Any], Sample, Sample | None, Sample]:
    """What both formulas have; and what it predicts of scattered features, of new areas, and without location."""
    scattered = HeldOut.joined([trial.held_out for trial in trials.scattered])
    areas = HeldOut.joined([trial.held_out for trial in trials.areas]) if trials.areas else None
    blend = Blend.learn(scattered, areas)
    shared: dict[str, Any] = {
        "stages": trials.scattered[0].stages,
        "blend": blend,
        "remoteness": _remoteness(scattered, areas),
    }
    remote = BoostedFormula(**shared).remote

    def sample(parts: Parts, outcomes: Floats) -> Sample:
        return Sample(blend.mixed(parts), outcomes, remote(parts.distance))

    return (
        shared,
        sample(scattered.parts, scattered.outcomes),
        None if areas is None else sample(areas.parts, areas.outcomes),
        sample(without_location(scattered.parts), scattered.outcomes),
    )


def _remoteness(scattered: HeldOut, areas: HeldOut | None) -> Floats:
    near, far = (each.parts.distance[np.isfinite(each.parts.distance)] for each in (scattered, areas or scattered))
    if not (len(near) and len(far)):
        return np.array([1.0, 2.0])
    start = max(float(np.quantile(near, 0.75)), float(np.median(far)) / 1e3, 1e-3)
    return np.array([start, max(float(np.median(far)), 2 * start)])
