"""The methods, on arrays: the Python API. Nothing here imports QGIS or Qt.

Names are imported on first use, so that loading the plugin loads no scipy.
"""

from __future__ import annotations

import importlib
from typing import Any

_MODULES = {
    "learn.apply": ("Features", "apply_classifier"),
    "cluster.model": ("apply_clusters",),
    "models.sar.learner": ("effects_table", "sar_classify"),
    "models.linear.tables": ("coefficient_table", "fit_table"),
    "base.errors": ("InputError",),
    "estimators": ("KMeansClusterer", "LogisticClassifier", "SARClassifier", "SLXClassifier"),
    "cluster.kmeans": ("kmeans_cluster",),
    "explore.lag": ("spatial_lag",),
    "data.locations": ("Locations",),
    "explore.outliers.lof": ("attribute_lof", "spatial_lof"),
    "models.logistic.regression": ("logistic_regression",),
    "model_file": ("load_model", "save_model"),
    "explore.moran": ("local_moran",),
    "explore.outliers.misfits": ("spatial_outliers",),
    "cluster.regions": ("spatial_regions",),
    "models.logistic.slx": ("slx_classify",),
    "explore.outliers.variogram": ("variogram_cloud",),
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
