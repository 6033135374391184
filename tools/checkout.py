"""Using the checkout as the package `spatial_learn`, whatever its folder is called."""

from __future__ import annotations

import importlib.util
import sys
from functools import cache
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent


@cache
def import_checkout() -> Any:
    spec = importlib.util.spec_from_file_location("spatial_learn", ROOT / "__init__.py")
    if spec is None or spec.loader is None:
        raise ImportError(f"{ROOT} is not the plugin's folder")
    sys.modules["spatial_learn"] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@cache
def start_qgis() -> Any:
    """Start QGIS without a window, with Processing and the provider. Returns the application."""
    from qgis.core import QgsApplication

    application = QgsApplication([], True)
    application.initQgis()
    from processing.core.Processing import Processing

    Processing.initialize()
    import_checkout().register_provider()
    return application
