"""Bringing the model files of earlier releases up to the present format. `tests/models` has files of each version."""

from __future__ import annotations

from .base.saved import Json


def upgraded(document: Json) -> Json:
    """The document, changed in place."""
    if document["version"] == 1:
        _from_1_to_2(document)
    return document


def _from_1_to_2(document: Json) -> None:
    document["version"] = 2
    if document["kind"] != "kmeans":
        document["design"]["terms"]["fields"]["directions"] = []
