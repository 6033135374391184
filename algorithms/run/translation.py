"""Translating what users read."""

from __future__ import annotations

from qgis.PyQt.QtCore import QCoreApplication

CONTEXT = "SpatialLearn"


def tr(text: str) -> str:
    return str(QCoreApplication.translate(CONTEXT, text))
