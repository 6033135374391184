"""The methods, on arrays: the Python API. Nothing here imports QGIS or Qt.

Names are imported on first use, so that loading the plugin loads no scipy.
"""

from __future__ import annotations

import importlib
from typing import Any

_MODULES = {
    "apply": ("Features", "apply_classifier", "apply_clusters"),
    "autoregressive": ("effects_table", "sar_classify"),
    "classify.tables": ("coefficient_table", "fit_table"),
    "errors": ("InputError",),
    "estimators": ("KMeansClusterer", "LogisticClassifier", "SARClassifier", "SLXClassifier"),
    "kmeans": ("kmeans_cluster",),
    "lag": ("spatial_lag",),
    "locations": ("Locations",),
    "lof": ("attribute_lof", "spatial_lof"),
    "logistic": ("logistic_regression",),
    "model_file": ("load_model", "save_model"),
    "moran": ("local_moran",),
    "outliers": ("spatial_outliers",),
    "regions": ("spatial_regions",),
    "slx": ("slx_classify",),
    "variogram": ("variogram_cloud",),
    "weights.build": ("build_weights",),
    "weights.export": ("save_weights",),
    "weights.spec": ("Neighbours",),
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
