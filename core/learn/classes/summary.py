"""The opening of a classifier's report: how good it is, in words and in a few figures."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...report.blocks import percent
from ..checking.validation import Validation
from ..checking.verdicts import beats_guessing, compared
from ..fit import Explanation
from ..task import Task
from .report import in_words, score_figures

_WHERE = {
    "blocks": "In areas that it had not seen",
    "random": "Among features that it had not seen",
    "holdout": "Among the features that were held out",
    "none": "Among the features that it was trained on",
}
_VERDICTS = {"better": "helped", "alike": "made little difference", "no better": "did not help"}
_WORTH_A_RERUN = 0.01


def headline(task: Task, validations: Sequence[Validation], cutoff: float | None) -> Iterator[str]:
    target, (leading, *others) = task.target, validations
    positive = f"'{target.labels[target.positive]}'"
    if not beats_guessing(task, leading):
        yield "The model is no better than guessing, as far as these features can tell. Do not rely on it."
    what = f"the {len(target.labels)} classes of '{target.name}'"
    if len(target.labels) == 2:
        what = f"whether '{target.name}' is {positive} (the positive class)"
    matched = "For new features among these" if task.is_labelled.all() else "For the features to predict"
    yield f"{_WHERE.get(leading.scheme, matched)}, the model predicts {what} with {in_words(leading.model)}."
    if others:
        new_area = others[0].model
        yield (
            f"In a new area the balanced accuracy would be {percent(new_area.balanced_accuracy)}, and the accuracy "
            f"{percent(new_area.accuracy)}."
        )
    if cutoff is not None:
        why = ", since at a half the rarer class would all but never be" if task.options.cutoff is None else ""
        yield f"{positive} is predicted from a probability of {cutoff:.3g}{why}."


def main_figures(validations: Sequence[Validation]) -> dict[str, str]:
    leading, *others = validations
    figures = score_figures(leading.model, " (training rows)" if leading.scheme == "none" else "")
    if others:
        figures["Balanced accuracy in a new area"] = percent(others[0].model.balanced_accuracy)
    return figures


def comparisons(task: Task, validation: Validation, own: Explanation) -> Iterator[str]:
    """Whether the model beats its simpler rival, and whether an alternative would do clearly better."""
    ours, rows = validation.model, "rows" if validation.scheme == "none" else "folds"
    # After oversampling, or with a rare class, the aim is to find every class.
    balanced = bool(task.added_rows) or validation.commonest.accuracy > 0.8
    measure = "balanced_accuracy" if balanced else "accuracy"
    for title, theirs in validation.rivals.items():
        figure, our_figure = getattr(theirs, measure), getattr(ours, measure)
        gets = f"gets {percent(figure)} in {measure.replace('_', ' ')}, against {percent(our_figure)}"
        if title not in own.alternatives:
            verdict = _VERDICTS[compared(task, validation, ours, theirs, balanced=balanced)]
            yield f"{own.addition} {verdict}: on the same {rows}, {title.lower()} {gets}."
        elif (
            figure - our_figure >= _WORTH_A_RERUN
            and compared(task, validation, theirs, ours, balanced=balanced) == "better"
        ):
            yield f"{title} would do clearly better: it {gets}. {own.alternatives[title]}"
