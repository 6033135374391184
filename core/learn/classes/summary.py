"""The opening of a classifier's report: how good it is, in words and in a few figures."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...report.blocks import percent
from ..checking.report import where_scored
from ..checking.validation import Validation
from ..checking.verdicts import NO_SKILL, VERDICT_WORDS, beats_guessing, verdict_on
from ..fit import Explanation
from ..task import Task
from .report import in_words, score_figures
from .scores import Scores
from .target import Classes

_WORTH_A_RERUN = 0.01


def headline(task: Task[Classes], validations: Sequence[Validation[Scores]], cutoff: float | None) -> Iterator[str]:
    target, (leading, *others) = task.target, validations
    positive = f"'{target.labels[target.positive]}'"
    if not beats_guessing(task, leading):
        yield NO_SKILL
    what = f"the {len(target.labels)} classes of '{target.name}'"
    if len(target.labels) == 2:
        what = f"whether '{target.name}' is {positive} (the positive class)"
    yield f"{where_scored(task, leading)}, the model predicts {what} with {in_words(leading.model)}."
    if others:
        new_area = others[0].model
        yield (
            f"In a new area the balanced accuracy would be {percent(new_area.balanced_accuracy)}, and the accuracy "
            f"{percent(new_area.accuracy)}."
        )
    if cutoff is not None:
        why = ", since at a half the rarer class would all but never be" if task.options.cutoff is None else ""
        yield f"{positive} is predicted from a probability of {cutoff:.3g}{why}."


def main_figures(validations: Sequence[Validation[Scores]]) -> dict[str, str]:
    leading, *others = validations
    figures = score_figures(leading.model, " (training rows)" if leading.scheme == "none" else "")
    if others:
        figures["Balanced accuracy in a new area"] = percent(others[0].model.balanced_accuracy)
    return figures


def comparisons(task: Task[Classes], validation: Validation[Scores], own: Explanation) -> Iterator[str]:
    """Whether the model beats its simpler rival, and whether an alternative would do clearly better."""
    ours, rows = validation.model, "rows" if validation.scheme == "none" else "folds"
    # After oversampling, or with a rare class, the aim is to find every class.
    balanced = bool(task.added_rows) or validation.guess.accuracy > 0.8
    measure = "balanced_accuracy" if balanced else "accuracy"
    for title, theirs in validation.rivals.items():
        figure, our_figure = getattr(theirs, measure), getattr(ours, measure)
        gets = f"gets {percent(figure)} in {measure.replace('_', ' ')}, against {percent(our_figure)}"
        if title == next(iter(validation.rivals)):
            verdict = VERDICT_WORDS[verdict_on(task, validation, ours.gains_over(theirs, balanced=balanced))]
            yield f"{own.addition} {verdict}: on the same {rows}, {title.lower()} {gets}."
        elif (
            title in own.alternatives
            and figure - our_figure >= _WORTH_A_RERUN
            and verdict_on(task, validation, theirs.gains_over(ours, balanced=balanced)) == "better"
        ):
            yield f"{title} would do clearly better: it {gets}. {own.alternatives[title]}"
