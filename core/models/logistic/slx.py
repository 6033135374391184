"""SLX classification: logistic regression on a feature's own fields and on its neighbours' averages."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike

from ...base.errors import InputError
from ...base.progress import Progress, part, silent
from ...data.locations import Locations
from ...learn.task import Options, prepare
from ...learn.workflow import Classification, classify
from .training import unpenalised


def slx_classify(
    values: ArrayLike,
    target: Any,
    locations: Locations | ArrayLike | None,
    neighbours: Any = None,
    *,
    fields: Sequence[str] | None = None,
    lag_fields: Sequence[str] | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Classification:
    """Fit one unpenalised model for each class against the rest, and predict every feature.

    `fields` (by default all the columns) enter as they are, and `lag_fields` (by default `fields`) as the neighbours'
    mean. A missing or blank `target` marks a feature to predict. `options` are those of `Options`.
    """
    settings = Options(**options)
    task = prepare(
        values,
        target,
        locations,
        settings,
        part(progress, 0, 0.3),
        spatial=True,
        neighbours=neighbours,
        direct=fields,
        lagged=lag_fields,
    )
    if not task.terms.fields.lagged:
        raise InputError("SLX needs a field of numbers to average over the neighbours. Choose at least one.")
    return classify(task, unpenalised("slx"), unpenalised("logistic"), part(progress, 0.3, 1))
