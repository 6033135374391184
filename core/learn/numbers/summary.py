"""The opening of a report on predicted numbers: how good they are, in words and in a few figures."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from ...base.arrays import Floats
from ...report.blocks import shown
from ..checking.report import where_scored
from ..checking.validation import Validation
from ..checking.verdicts import NO_SKILL, VERDICT_WORDS, Verdict, verdict_on
from ..fit import Explanation
from ..task import Task
from .report import error_figures, errors_in_words, r2_text
from .scores import Errors
from .target import Numbers


def headline(task: Task[Numbers], validations: Sequence[Validation[Errors]]) -> Iterator[str]:
    leading, *others = validations
    # Against the best single guess for the error that is compared, which is the median.
    if _compared(task, leading, np.abs(leading.model.truth - np.median(leading.model.truth))) != "better":
        squares = np.square(leading.guess.residuals)
        gains = (squares - np.square(leading.model.residuals)) / (squares.mean() or 1)
        if verdict_on(task, leading, gains) != "better":
            yield NO_SKILL
    far = f"; in a new area its error would be {shown(others[0].model.mae)}" if others else ""
    how_well = errors_in_words(leading.model)
    yield f"{where_scored(task, leading)}, the model predicts '{task.target.name}' with {how_well}{far}."


def main_figures(validations: Sequence[Validation[Errors]]) -> dict[str, str]:
    leading, *others = validations
    figures = error_figures(leading.model, " (training rows)" if leading.scheme == "none" else "")
    if others:
        figures |= {"R² in a new area": r2_text(others[0].model), "RMSE in a new area": shown(others[0].model.rmse)}
    return figures


def comparisons(task: Task[Numbers], validation: Validation[Errors], own: Explanation) -> Iterator[str]:
    """Whether the model beats its first rival."""
    for title, theirs in list(validation.rivals.items())[:1]:
        verdict = VERDICT_WORDS[_compared(task, validation, np.abs(theirs.residuals))]
        yield f"{own.addition} {verdict}: {title.lower()} has a mean error of {shown(theirs.mae)}."


def _compared(task: Task[Numbers], validation: Validation[Errors], their_errors: Floats) -> Verdict:
    gains = (their_errors - np.abs(validation.model.residuals)) / (their_errors.mean() or 1)
    return verdict_on(task, validation, gains)
