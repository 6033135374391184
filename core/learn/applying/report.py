"""The report of Apply Model."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from ...base.arrays import Ints
from ...cluster.model import Assigned
from ...report.blocks import Axes, Block, Plot, Report, Section, Table, percent, share_of, shown
from ...report.drawing import clipped, whole_number_ticks
from ...report.palette import category_colour
from ..classes.report import class_blocks, score_table
from .apply import Applied


def applied_report(result: Applied | Assigned) -> Report:
    unfamiliar, total = int(result.is_unfamiliar.sum()), len(result.is_unfamiliar)
    if isinstance(result, Assigned):
        names = [f"{at + 1}: {words}" for at, words in enumerate(result.model.descriptions)]
        places, scores, what = result.cluster - 1, None, "The saved K-Means model put {} features into its clusters"
    else:
        names, places, scores = [str(label) for label in result.model.classes], result.prediction.label, result.scores
        what = f"The saved {result.model.formula.TITLE} model predicted {{}} features"
    counts = np.bincount(places, minlength=len(names))
    sentences = [
        f"{what.format(shown(total))}; the commonest result is '{names[counts.argmax()]}' "
        f"({percent(counts.max() / total)})."
    ]
    figures = {"Features": shown(total), "Unfamiliar": shown(unfamiliar)}
    if scores is not None:
        sentences.append(
            f"It is right for {percent(scores.accuracy)} of the {len(scores.truth):,} features whose class is known."
        )
        figures |= {"Accuracy": percent(scores.accuracy), "Balanced accuracy": percent(scores.balanced_accuracy)}
    sentences.append(
        f"{share_of(unfamiliar, total)} are unlike anything that it was trained on."
        if unfamiliar
        else "All are like those that it was trained on."
    )

    def body() -> Iterator[Block]:
        yield Section("Results")
        yield Table(
            ["Result", "Features", "Share"],
            [[name, count, percent(count / total)] for name, count in zip(names, counts)],
        )
        yield Plot(
            lambda axes: _draw_counts(axes, names[:20], counts[:20]),
            "The features with each result.",
            height=1 + 0.3 * min(len(names), 20),
        )
        if isinstance(result, Applied) and result.truth and scores:
            yield Section(
                "How good the predictions are",
                "If the model was trained on these same features, the scores flatter it.",
            )
            yield score_table({"This model": scores})
            yield from class_blocks(scores, result.truth.classes, result.model.formula.modelled)

    return Report("Apply Model", " ".join(sentences), figures, result.warnings, body)


def _draw_counts(axes: Axes, names: Sequence[str], counts: Ints) -> None:
    axes.barh(range(len(names)), counts, color=[category_colour(at) for at in range(len(names))])
    axes.set_yticks(range(len(names)), [clipped(name) for name in names])
    axes.invert_yaxis()
    axes.set_xlabel("Features")
    whole_number_ticks(axes.xaxis)
