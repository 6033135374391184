"""Bringing the model files of earlier releases up to the present format. `tests/models` has files of each version."""

from __future__ import annotations

import numpy as np

from .base.arrays import Floats
from .base.saved import Json, Saved


def upgraded(document: Json) -> Json:
    """The document, changed in place."""
    if document["version"] == 1:
        _from_1_to_2(document)
    return document


def _from_1_to_2(document: Json) -> None:
    document["version"] = 2
    document["conventions"] = {"notations": {}, "no_data": [], "well_known_no_data": True, "sampled": []}
    if familiarity := document["familiarity"]:
        familiarity["sizes"] = _normal_sizes(Saved(familiarity)).tolist()
    if document["kind"] == "kmeans":
        document |= {"directions": [], "origins": [], "transforms": [], "categories": []}
        return
    document["cutoff"] = None
    document["design"]["terms"]["fields"] |= {"directions": [], "lagged_categories": False}
    if document["kind"] == "sar":
        document["use_labels"] = False
    if neighbourhood := document["neighbourhood"]:
        neighbourhood["lags"] = None
        if neighbourhood["rule"]:
            neighbourhood["rule"]["group_field"] = None


def _normal_sizes(familiarity: Saved) -> Floats:
    """Each field's typical sizes as if it were normal; zeros, which mean unknown, if it is too skewed for that."""
    count = len(familiarity.value("centre", list))
    centre, whitening = familiarity.numbers("centre", count), familiarity.numbers("whitening", count, count)
    deviation = np.linalg.norm(np.linalg.inv(whitening), axis=0)
    sizes = np.abs(centre)[:, None] + np.outer(deviation, [-1.28, 0, 1.28])
    return np.where(sizes[:, :1] > 0, sizes, 0)
