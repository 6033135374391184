"""The table of direct and spillover effects."""

from __future__ import annotations

from typing import Any

from ...base.progress import Progress, in_turn, silent
from ...base.threads import single_threaded_algebra
from ...learn.fit import Rows
from ...learn.training import Trained
from .fitting import SarClassFits
from .kernel import sar_effects


def effects_table(result: Trained[SarClassFits], progress: Progress = silent) -> Rows:
    """Each term's average effect on the probability of each class, with 95% intervals. A field's includes its lag's."""
    formula, predictors = result.fit.formula, result.task.predictors
    order, weights = predictors.graph
    matrix, terms = formula.design.matrix(predictors)[order], formula.design.terms
    rows = []
    for (label, fit), step in in_turn(list(zip(formula.modelled, result.fit.by_class)), progress):
        with single_threaded_algebra():
            effects = sar_effects(matrix, weights, fit, link=formula.link, lag_of=terms.lag_of, progress=step)
        for at in sorted(set(range(1, len(terms.names))) - set(terms.lag_of.values())):
            row: dict[str, Any] = {"class": str(result.model.classes[label]), "term": terms.names[at]}
            found = {"direct": effects.direct[at], "indirect": effects.indirect[at], "total": effects.total[at]}
            row |= {name: float(figures[0]) for name, figures in found.items()}
            for name, short in zip(found, ("dir", "indir", "total")):  # short enough for a shapefile
                row |= {f"{short}_low": float(found[name][1]), f"{short}_high": float(found[name][2])}
            rows.append(row)
    return rows
