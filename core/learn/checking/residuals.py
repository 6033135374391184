"""Whether a model's errors are alike among neighbours."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...base.arrays import inverse_order
from ...base.progress import Progress
from ...data.categories import Label
from ...data.sites import spatial_order
from ...explore.moran.index import GlobalMoran, global_moran
from ...weights.build import weights_by_rule
from ...weights.spec import Neighbours
from ..task import Task

_MORAN_ROWS = 100_000


def residual_moran(task: Task[Any], prediction: Any, progress: Progress) -> dict[Label, GlobalMoran]:
    """Moran's I of observed minus predicted, over the model's own neighbours or else the 8 nearest."""
    rows, weights = task.is_labelled, task.predictors.weights
    if weights is not None:
        weights = weights.among(rows)
    elif task.locations.has_points:
        rows = rows & ~np.isnan(task.locations.points[:, 0])
        if rows.sum() > 2 * _MORAN_ROWS:  # patches of the map stand in for all of it
            patch = inverse_order(spatial_order(task.locations.points[rows])) // (_MORAN_ROWS // 20)
            rows[rows] = patch % (rows.sum() // _MORAN_ROWS) == 0
        if rows.sum() > Neighbours().k + 1:
            weights = weights_by_rule(task.locations[rows], Neighbours(), progress)
    if weights is None or weights.is_island.all():
        return {}
    names, residuals = task.target.residuals(prediction)
    return dict(zip(names, global_moran(residuals[rows], weights)))
