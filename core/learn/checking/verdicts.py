"""Whether a model is better than a guess, or than a rival, by more than chance."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np

from ...base.arrays import Floats
from ..classes.scores import Scores
from ..task import Task
from .areas import Areas, is_clearly_positive
from .validation import Validation

type Verdict = Literal["better", "alike", "no better"]

VERDICT_WORDS = {"better": "helped", "alike": "made little difference", "no better": "did not help"}
NO_SKILL = "The model is no better than guessing, as far as these features can tell. Do not rely on it."
_ENOUGH_OF_A_CLASS = 2_500
# On a very large layer, a gain too small to matter would be significant.
_LEAST_GAIN, _LEAST_AUC = 0.002, 0.53


def verdict_on(task: Task[Any], validation: Validation[Any], gains: Floats) -> Verdict:
    """From each scored feature's gain: in accuracy, or as a share of the rival's error."""
    if gains.mean() <= 0:
        return "no better"
    is_clear = gains.mean() >= _LEAST_GAIN and is_clearly_positive(gains, Areas.of(task, validation.scored))
    return "better" if is_clear else "alike"


def beats_guessing(task: Task[Any], validation: Validation[Any]) -> bool:
    """Whether the AUC is clearly over a half."""
    scores, scored = validation.model, validation.scored
    if not scores.auc >= _LEAST_AUC:
        return False
    if scores.auc > 0.75 and np.bincount(scores.truth).min() >= 200:  # past any doubt
        return True
    shuffled, sample = task.shuffled(), np.zeros(len(scored), dtype=bool)
    shuffled = shuffled[scored[shuffled]]
    for label in np.unique(scores.truth):
        sample[shuffled[task.target.codes[shuffled] == label][:_ENOUGH_OF_A_CLASS]] = True
    some = Scores(task.target.codes[sample], scores.prediction[sample[scored]])
    return is_clearly_positive(some.auc_by_feature() - 0.5, Areas.of(task, sample))
