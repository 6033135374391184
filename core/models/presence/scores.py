"""How well sightings are told from their background."""

from __future__ import annotations

import numpy as np

from ...base.arrays import Flags, Floats
from ...learn.classes.prediction import Prediction
from ...learn.classes.scores import Scores

_WINDOWS = 100


def as_scores(suitability: Floats, is_sighting: Flags) -> Scores:
    chances = np.column_stack([1 - suitability, suitability])
    return Scores(is_sighting.astype(np.intp), Prediction(chances.argmax(axis=1), chances))


def boyce_curve(suitability: Floats, is_sighting: Flags) -> tuple[Floats, Floats]:
    """The middles of windows a tenth of the range wide, and in each the share of sightings over that of background."""
    width = np.ptp(suitability) / 10
    starts = np.linspace(suitability.min(), suitability.max() - width, _WINDOWS)
    seen, expected = (
        (np.searchsorted(side, starts + width, "right") - np.searchsorted(side, starts)) / len(side)
        for side in (np.sort(suitability[is_sighting]), np.sort(suitability[~is_sighting]))
    )
    return (starts + width / 2)[expected > 0], seen[expected > 0] / expected[expected > 0]


def boyce_index(suitability: Floats, is_sighting: Flags) -> float:
    """The rank correlation along that curve (Hirzel and others, 2006): 1 if sightings grow steadily with the index.

    >>> boyce_index(np.append(np.linspace(0, 1, 500) ** 0.5, np.linspace(0, 1, 500)), np.arange(1000) < 500) > 0.99
    True
    """
    ratios = boyce_curve(suitability, is_sighting)[1]
    ratios = ratios[np.append(np.diff(ratios) != 0, True)]
    if len(ratios) < 3:
        return 0.0
    ordered = np.sort(ratios)
    ranks = np.searchsorted(ordered, ratios) + np.searchsorted(ordered, ratios, "right")
    return float(np.corrcoef(np.arange(len(ratios)), ranks).min())
