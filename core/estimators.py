"""Thin scikit-learn estimators over the classifiers and K-Means, for use in a `Pipeline` or a grid search."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from .base.arrays import Array, Floats, Ints, as_columns, column_names
from .base.errors import InputError, listing
from .base.libraries import require
from .cluster.kmeans import kmeans_cluster
from .cluster.kmeans_report import kmeans_report
from .cluster.model import Assigned, apply_clusters
from .data.categories import read_categories
from .data.locations import Locations
from .learn.apply import Features, apply_classifier
from .learn.model import Prediction
from .learn.report import classification_report
from .learn.workflow import Classification
from .models.logistic.regression import logistic_regression
from .models.logistic.slx import slx_classify
from .models.sar.learner import sar_classify
from .report.render import as_text
from .weights.spec import Neighbours

if TYPE_CHECKING:
    from sklearn import base
else:
    base = require("sklearn.base", "the estimators")


class _Classifier(base.ClassifierMixin, base.BaseEstimator):  # type: ignore[misc]
    """`result_` holds the whole `Classification` after a fit."""

    def _train(self, features: Features, y: Any, **options: Any) -> Classification:
        raise NotImplementedError

    def _features(self, X: Any, locations: Any) -> tuple[Features, list[str]]:
        table = as_columns(X)
        return Features(table), column_names(getattr(X, "columns", None), table.shape[1])

    def fit(self, X: Any, y: Any, locations: Any = None) -> _Classifier:
        _remember_columns(self, X)
        features, names = self._features(X, locations)
        self.result_ = self._train(features, y, names=names, validation="none", diagnose=False)
        self._training, model = features, self.result_.model
        # scikit-learn's metrics take the columns of the probabilities to be in numpy's order.
        self.classes_, self._columns = np.unique(model.classes, return_index=True)
        self.coefficients_, self.terms_, self.n_features_in_ = (
            model.coefficients,
            model.design.terms.names,
            np.shape(X)[1],
        )
        return self

    def _predict(self, X: Any, locations: Any) -> Prediction:
        X = _as_in_fit(self, X)
        reference = self._training if getattr(self, "lags_from", None) == "training" else None
        return apply_classifier(self.result_.model, self._features(X, locations)[0], reference=reference).prediction

    def predict(self, X: Any, locations: Any = None) -> Array:
        label = self._predict(X, locations).label
        return np.array(self.result_.model.classes)[label]

    def predict_proba(self, X: Any, locations: Any = None) -> Floats:
        return self._predict(X, locations).probabilities[:, self._columns]

    def fit_predict(self, X: Any, y: Any, locations: Any = None) -> Array:
        return self.fit(X, y, locations).result_.predicted

    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None, locations: Any = None) -> float:
        """The share of the labelled rows that are predicted right."""
        label, truth = self._predict(X, locations).label, read_categories(y, "y")
        weights = (truth.codes >= 0) * (1 if sample_weight is None else np.asarray(sample_weight))
        return float(np.average(label == truth.coded_as(self.result_.model.classes), weights=weights))

    def summary(self) -> str:
        return as_text(classification_report(self.result_))


class _SpatialClassifier(_Classifier):
    """Locations are given beside X, or else are the two columns of X at the positions in `coordinates`."""

    coordinates: tuple[int, int]
    lonlat: bool
    lags_from: str

    def _features(self, X: Any, locations: Any) -> tuple[Features, list[str]]:
        if self.lags_from not in ("training", "input"):
            raise InputError("`lags_from` must be 'training' or 'input'.")
        features, names = super()._features(X, None)
        table = np.asarray(features.values)
        if locations is None:
            where = list(self.coordinates)
            locations, table, names = table[:, where], np.delete(table, where, axis=1), np.delete(names, where).tolist()
        if not isinstance(locations, Locations):
            locations = Locations.lonlat(locations) if self.lonlat else Locations.planar(locations)
        return Features(table, locations), names


class SLXClassifier(_SpatialClassifier):
    """See `slx_classify`. At prediction, neighbours come from the training rows, or with `lags_from="input"` from X."""

    def __init__(
        self,
        neighbours: Neighbours | None = None,
        *,
        lag_fields: list[str] | None = None,
        coordinates: tuple[int, int] = (-2, -1),
        lonlat: bool = False,
        lags_from: str = "training",
        scale: bool = True,
        balance: str = "none",
        balance_ratio: float = 1.0,
        seed: int = 0,
    ) -> None:
        self.neighbours, self.lag_fields = neighbours, lag_fields
        self.coordinates, self.lonlat, self.lags_from = coordinates, lonlat, lags_from
        self.scale, self.balance, self.balance_ratio, self.seed = scale, balance, balance_ratio, seed

    def _train(self, features: Features, y: Any, **options: Any) -> Classification:
        return slx_classify(features.values, y, features.locations, **_method_options(self), **options)


class SARClassifier(_SpatialClassifier):
    """See `sar_classify`. Locations and `lags_from` are as for `SLXClassifier`."""

    def __init__(
        self,
        neighbours: Neighbours | None = None,
        *,
        lag_fields: tuple[str, ...] = (),
        link: str = "logit",
        method: str = "auto",
        coordinates: tuple[int, int] = (-2, -1),
        lonlat: bool = False,
        lags_from: str = "training",
        scale: bool = True,
        seed: int = 0,
    ) -> None:
        self.neighbours, self.lag_fields, self.link, self.method = neighbours, lag_fields, link, method
        self.coordinates, self.lonlat, self.lags_from = coordinates, lonlat, lags_from
        self.scale, self.seed = scale, seed

    def _train(self, features: Features, y: Any, **options: Any) -> Classification:
        return sar_classify(features.values, y, features.locations, **_method_options(self), **options)


class LogisticClassifier(_Classifier):
    """See `logistic_regression`."""

    def __init__(
        self,
        penalty: str = "none",
        *,
        strength: float | None = None,
        l1_ratio: float = 0.5,
        degree: int = 1,
        multiclass: str = "softmax",
        intercept: bool = True,
        solver: str = "auto",
        learning_rate: float = 0.5,
        max_iter: int = 1_000,
        tolerance: float = 1e-6,
        scale: bool = True,
        balance: str = "none",
        balance_ratio: float = 1.0,
        seed: int = 0,
    ) -> None:
        self.penalty, self.strength, self.l1_ratio = penalty, strength, l1_ratio
        self.degree, self.multiclass, self.intercept = degree, multiclass, intercept
        self.solver, self.learning_rate, self.max_iter, self.tolerance = solver, learning_rate, max_iter, tolerance
        self.scale, self.balance, self.balance_ratio, self.seed = scale, balance, balance_ratio, seed

    def _train(self, features: Features, y: Any, **options: Any) -> Classification:
        return logistic_regression(features.values, y, **_method_options(self), **options)


class KMeansClusterer(base.ClusterMixin, base.BaseEstimator):  # type: ignore[misc]
    """See `kmeans_cluster`. As in scikit-learn, `labels_` run from 0 and index `cluster_centers_`."""

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        method: str = "elbow",
        max_clusters: int = 12,
        starts: int = 20,
        max_iter: int = 300,
        scale: bool = True,
        seed: int = 0,
    ) -> None:
        self.n_clusters, self.method, self.max_clusters = n_clusters, method, max_clusters
        self.starts, self.max_iter, self.scale, self.seed = starts, max_iter, scale, seed

    def fit(self, X: Any, y: Any = None) -> KMeansClusterer:
        _remember_columns(self, X)
        self.result_ = result = kmeans_cluster(X, names=getattr(X, "columns", None), **self.get_params())
        self.labels_, self.inertia_, self.n_clusters_ = result.cluster - 1, result.wcss, result.n_clusters
        self.cluster_centers_, self.n_features_in_ = result.profiles.means, len(result.model.fields)
        return self

    def _assigned(self, X: Any) -> Assigned:
        X = _as_in_fit(self, X)
        return apply_clusters(self.result_.model, X)

    def predict(self, X: Any) -> Ints:
        return self._assigned(X).cluster - 1

    def score(self, X: Any, y: Any = None) -> float:
        """Minus the sum of squared distances to the centres, so that higher is better."""
        return -float((self._assigned(X).distance ** 2).sum())

    def summary(self) -> str:
        return as_text(kmeans_report(self.result_))


def _remember_columns(estimator: Any, X: Any) -> None:
    estimator.columns_ = list(X.columns) if hasattr(X, "columns") else None


def _as_in_fit(estimator: Any, X: Any) -> Any:
    """A data frame's columns are taken by name."""
    require("sklearn.utils.validation", "the estimators").check_is_fitted(estimator)
    if estimator.columns_ is None or not hasattr(X, "columns"):
        return X
    missing = [name for name in estimator.columns_ if name not in X.columns]
    if missing:
        raise InputError(f"X lacks the columns {listing(missing)}, which the estimator was fitted on.")
    return X[estimator.columns_]


def _method_options(estimator: _Classifier) -> dict[str, Any]:
    options = estimator.get_params(deep=False)
    return {name: value for name, value in options.items() if name not in ("coordinates", "lonlat", "lags_from")}
