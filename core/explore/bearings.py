"""The neighbours' mean and median direction. Directions are turns, as `Compass.turned` gives them."""

from __future__ import annotations

import numpy as np

from ..base.arrays import Floats
from ..base.progress import Progress, in_turn
from ..data.compass import on_circle, turn, turn_of
from ..weights.graph import Weights
from ..weights.summaries import median_and_deviation


def mean_direction(weights: Weights, turns: Floats) -> Floats:
    """NaN for islands, and where the neighbours are all level or cancel out."""
    return turn_of(*weights.lag(np.column_stack(on_circle(turns))).T)


def median_direction(weights: Weights, turns: Floats, progress: Progress) -> tuple[Floats, Floats]:
    """The neighbours' median and their deviation from it, on a circle cut open on the far side from their mean."""
    mean = mean_direction(weights, turns)
    # A level neighbour has no direction, and goes along with those around it.
    filled = np.where(np.isnan(turns), np.nan_to_num(mean), turns)
    quarter = np.round(mean / 90) % 4 * 90
    median, deviation = np.full((2, len(turns)), np.nan)
    for middle, step in in_turn(np.unique(quarter[~np.isnan(quarter)]).tolist(), progress):
        found, spread = median_and_deviation(weights, turn(filled - middle), step)
        rows = quarter == middle
        median[rows], deviation[rows] = turn(found[rows] + middle), spread[rows]
    return median, deviation
