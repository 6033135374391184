"""Standard errors that allow for near features being alike."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...base.arrays import Flags, Floats
from ...learn.checking.areas import Areas
from ...learn.training import Trained
from .columns import Columns
from .fit import LinearFit
from .rounding import rounding_shares


@dataclass(frozen=True)
class Errors:
    """A row for each modelled class and a column for each term. `by_areas` marks where the `classic` one is wrong."""

    spatial: Floats
    classic: Floats
    by_areas: Flags


def standard_errors(result: Trained[Any]) -> Errors:
    """The textbook's error is right unless both a term and the model's residuals cluster on the map."""
    fit: LinearFit[Any] = result.fit
    task, design = result.task, fit.formula.design
    classic = np.vstack([estimate.std_errors for estimate in fit.estimates])
    by_areas = np.zeros(classic.shape, dtype=bool)
    areas = None if np.isnan(classic).all() else Areas.of(task, task.is_labelled)
    if areas is None:
        return Errors(classic, classic, by_areas)
    residuals_cluster = areas.is_clustered(task.target.residuals(result.prediction)[1][task.is_labelled])
    if not residuals_cluster.any():
        return Errors(classic, classic, by_areas)
    training = task.predictors[task.is_labelled]
    columns = Columns.of(design.matrix(training), design.terms, rounding_shares(training.values), drop_collinear=True)
    by_areas[:, columns.kept] = np.outer(residuals_cluster | fit.is_joint, areas.is_clustered(columns.matrix))
    jackknifed = np.sqrt(fit.variances_by_area(columns, task.target.codes[task.is_labelled], areas))
    return Errors(np.where(by_areas, np.maximum(classic, jackknifed), classic), classic, by_areas)
