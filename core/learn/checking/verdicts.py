"""Whether a model is better than a guess, or than a rival, by more than chance."""

from __future__ import annotations

from typing import Literal

import numpy as np

from ..classes.scores import Scores
from ..task import Task
from .areas import Areas, is_clearly_positive
from .validation import Validation

type Verdict = Literal["better", "alike", "no better"]

_ENOUGH_OF_A_CLASS = 2_500
# On a very large layer, a gain too small to matter would be significant.
_LEAST_GAIN, _LEAST_AUC = 0.002, 0.53


def compared(task: Task, validation: Validation, ours: Scores, theirs: Scores, *, balanced: bool) -> Verdict:
    """`balanced` weighs every class alike."""
    gains = ours.gains_over(theirs, balanced=balanced)
    if gains.mean() <= 0:
        return "no better"
    is_clear = gains.mean() >= _LEAST_GAIN and is_clearly_positive(gains, Areas.of(task, validation.scored))
    return "better" if is_clear else "alike"


def beats_guessing(task: Task, validation: Validation) -> bool:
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
