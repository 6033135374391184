"""Spatial Learn: machine learning that takes location into account, as a QGIS plugin and a Python library."""

from __future__ import annotations

from typing import Any


def classFactory(iface: Any) -> Any:
    """QGIS's entry point."""
    from .plugin import SpatialLearnPlugin

    return SpatialLearnPlugin(iface)


def register_provider() -> Any:
    """Add the algorithms to Processing in a standalone PyQGIS script, after `initQgis()`. Returns the provider."""
    from .provider import register

    return register()
