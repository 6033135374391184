"""scikit-learn estimators over the classifiers and K-Means, for use in a `Pipeline` or a grid search."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, Self, Unpack, override

import numpy as np
from numpy.typing import ArrayLike

from .base.arrays import Array, Floats, Ints
from .base.errors import InputError
from .base.libraries import require
from .cluster.kmeans.clustering import kmeans_cluster
from .cluster.kmeans.report import kmeans_report
from .cluster.model import Assigned, apply_clusters
from .data.categories import Categories, Labels, read_categories
from .data.features import Features, frame_names, matched_columns, named_columns
from .data.locations import Locations, LocationsLike
from .data.transforms import TransformName
from .learn.applying.apply import apply_classifier
from .learn.classes.prediction import Prediction
from .learn.options import Balance, SharedOptions
from .learn.report import training_report
from .learn.training import Trained
from .models.linear.formula import LinearFormula
from .models.logistic.regression import PenaltyName, SolverName, logistic_regression
from .models.logistic.training import Multiclass
from .models.sar.formula import Link
from .models.sar.learner import Method, sar_classify
from .models.slx import slx_classify
from .report.render import as_text
from .weights.spec import Neighbours

if TYPE_CHECKING:
    from sklearn import base
    from sklearn.utils import validation
else:
    base = require("sklearn.base", "the estimators")
    validation = require("sklearn.utils.validation", "the estimators")

_ONLY_COORDINATES = (
    "X has only two columns, so they are taken as the coordinates, and the model learns from nothing else. If they are "
    "not coordinates, give `locations`."
)


class _Estimator(base.BaseEstimator):  # type: ignore[misc]
    """Reads X by scikit-learn's rules, except that a data frame's columns are taken by name, in any order."""

    def _fit_table(self, X: ArrayLike) -> tuple[Floats, tuple[str, ...]]:
        table, names = named_columns(_checked(X, fewest_rows=2), frame_names(X))
        self.n_features_in_, self._names = len(names), names
        self.__dict__.pop("feature_names_in_", None)
        if all(isinstance(name, str) for name in getattr(X, "columns", [0])):
            self.feature_names_in_ = np.array(names, dtype=object)
        return table, names

    def _table(self, X: ArrayLike) -> Floats:
        validation.check_is_fitted(self)
        if hasattr(X, "columns"):
            return matched_columns(X, self._names)
        table = _checked(X)
        if table.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {table.shape[1]} features, but {type(self).__name__} is expecting {self.n_features_in_} "
                "features as input. Give it the columns that it was fitted on."
            )
        return table


class _Classifier(base.ClassifierMixin, _Estimator):  # type: ignore[misc]
    """After a fit, `result_` is the function's whole result."""

    def _train(self, features: Features, y: Categories, **options: Unpack[SharedOptions]) -> Trained[Any]:
        raise NotImplementedError

    def _features(self, table: Floats, names: tuple[str, ...], locations: LocationsLike | None) -> Features:
        return Features(table, names=names)

    def _new_features(self, X: ArrayLike, locations: LocationsLike | None) -> Features:
        return self._features(self._table(X), self._names, locations)

    def _reference(self) -> Features | None:
        return None

    def fit(self, X: ArrayLike, y: Labels, locations: LocationsLike | None = None) -> Self:
        """A missing or blank y marks a row that is only a neighbour."""
        given = _labels(y)
        target = read_categories(given, (frame_names(y) or ["target"])[0])
        self._training = features = replace(self._features(*self._fit_table(X), locations), target=target)
        self.result_ = self._train(features, target, names=features.names, validation="none", diagnose=False)
        if isinstance(formula := self.result_.fit.formula, LinearFormula):
            self.coefficients_, self.terms_ = formula.coefficients, formula.design.terms.names
        self._spellings = _spellings(given, target)
        # scikit-learn's metrics take the columns of the probabilities to be in numpy's order.
        self._columns = _sorting(self._spellings)
        self.classes_ = self._spellings[self._columns]
        return self

    def _predict(self, X: ArrayLike, locations: LocationsLike | None) -> Prediction:
        features = self._new_features(X, locations)
        return apply_classifier(self.result_.model, features, reference=self._reference(), trust_units=True).prediction

    def predict(self, X: ArrayLike, locations: LocationsLike | None = None) -> Array:
        """Each row's class, as y gave it."""
        label = self._predict(X, locations).label
        return self._spellings[label]

    def predict_proba(self, X: ArrayLike, locations: LocationsLike | None = None) -> Floats:
        """A column for each of `classes_`."""
        return self._predict(X, locations).probabilities[:, self._columns]

    def fit_predict(self, X: ArrayLike, y: Labels, locations: LocationsLike | None = None) -> Array:
        label = self.fit(X, y, locations).result_.prediction.label
        return self._spellings[label]

    def score(
        self, X: ArrayLike, y: Labels, sample_weight: ArrayLike | None = None, locations: LocationsLike | None = None
    ) -> float:
        """The share of the labelled rows that are predicted right."""
        label, truth = self._predict(X, locations).label, read_categories(y, "y", self.result_.model.classes)
        weights = np.where(truth.codes >= 0, 1 if sample_weight is None else sample_weight, 0)
        return float(np.average(label == truth.coded_as(self.result_.model.classes), weights=weights))

    def summary(self) -> str:
        """The report, as plain text."""
        return as_text(training_report(self.result_))

    def _settings(self) -> dict[str, Any]:
        """The parameters that are the function's own."""
        options = self.get_params(deep=False)
        return {name: value for name, value in options.items() if name not in ("coordinates", "lonlat", "lags_from")}


class _SpatialClassifier(_Classifier):
    """Locations are given beside X, or else are the two columns of X at the positions in `coordinates`."""

    coordinates: tuple[int, int]
    lonlat: bool
    lags_from: Literal["training", "input"]

    @override
    def fit(self, X: ArrayLike, y: Labels, locations: LocationsLike | None = None) -> Self:
        self._had_coordinates = locations is None
        return super().fit(X, y, locations)

    @override
    def _new_features(self, X: ArrayLike, locations: LocationsLike | None) -> Features:
        validation.check_is_fitted(self)
        if self._had_coordinates == (locations is None):
            return super()._new_features(X, locations)
        # X has gained or lost the coordinates since the fit, so it is for the model to match the other columns.
        features = self._features(*named_columns(X), locations)
        return features if frame_names(X) else replace(features, names=None)

    @override
    def _features(self, table: Floats, names: tuple[str, ...], locations: LocationsLike | None) -> Features:
        if locations is None:
            if len(names) < 2:
                raise InputError(
                    "X has 1 feature(s), so it has no coordinates. Add x and y to it, or give `locations`."
                )
            where = list(self.coordinates)
            locations = table[:, where]
            if len(names) > 2:
                table, names = np.delete(table, where, axis=1), tuple(np.delete(names, where).tolist())
            else:
                warnings.warn(_ONLY_COORDINATES, stacklevel=3)
        if not isinstance(locations, Locations):
            locations = Locations.lonlat(locations) if self.lonlat else Locations.planar(locations)
        return Features(table, locations, names=names)

    @override
    def _reference(self) -> Features | None:
        if self.lags_from not in ("training", "input"):
            raise InputError("`lags_from` must be 'training' or 'input'.")
        return self._training if self.lags_from == "training" else None


class SLXClassifier(_SpatialClassifier):
    """See `slx_classify`. At prediction, neighbours come from the training rows, or with `lags_from="input"` from X."""

    def __init__(
        self,
        neighbours: Neighbours | None = None,
        *,
        lag_fields: Sequence[str] | None = None,
        multiclass: Multiclass = "ovr",
        coordinates: tuple[int, int] = (-2, -1),
        lonlat: bool = False,
        lags_from: Literal["training", "input"] = "training",
        cutoff: float | None = None,
        scale: bool = True,
        balance: Balance = "none",
        balance_ratio: float = 1.0,
        seed: int = 0,
    ) -> None:
        self.neighbours, self.lag_fields, self.multiclass = neighbours, lag_fields, multiclass
        self.coordinates, self.lonlat, self.lags_from = coordinates, lonlat, lags_from
        self.cutoff, self.scale, self.seed = cutoff, scale, seed
        self.balance, self.balance_ratio = balance, balance_ratio

    @override
    def _train(self, features: Features, y: Categories, **options: Unpack[SharedOptions]) -> Trained[Any]:
        return slx_classify(features.values, y, features.locations, **self._settings(), **options)


class SARClassifier(_SpatialClassifier):
    """See `sar_classify`. Locations and `lags_from` are as for `SLXClassifier`."""

    def __init__(
        self,
        neighbours: Neighbours | None = None,
        *,
        lag_fields: Sequence[str] = (),
        auto_lags: bool = True,
        use_labels: bool = True,
        link: Link = "logit",
        method: Method = "auto",
        coordinates: tuple[int, int] = (-2, -1),
        lonlat: bool = False,
        lags_from: Literal["training", "input"] = "training",
        cutoff: float | None = None,
        scale: bool = True,
        seed: int = 0,
    ) -> None:
        self.neighbours, self.lag_fields, self.link, self.method = neighbours, lag_fields, link, method
        self.auto_lags, self.use_labels = auto_lags, use_labels
        self.coordinates, self.lonlat, self.lags_from = coordinates, lonlat, lags_from
        self.cutoff, self.scale, self.seed = cutoff, scale, seed

    @override
    def _train(self, features: Features, y: Categories, **options: Unpack[SharedOptions]) -> Trained[Any]:
        return sar_classify(features.values, y, features.locations, **self._settings(), **options)


class LogisticClassifier(_Classifier):
    """See `logistic_regression`."""

    def __init__(
        self,
        penalty: PenaltyName = "none",
        *,
        strength: float | None = None,
        l1_ratio: float = 0.5,
        degree: int = 1,
        multiclass: Multiclass = "softmax",
        intercept: bool = True,
        solver: SolverName = "auto",
        learning_rate: float = 0.5,
        max_iter: int = 1_000,
        tolerance: float = 1e-6,
        cutoff: float | None = None,
        scale: bool = True,
        balance: Balance = "none",
        balance_ratio: float = 1.0,
        seed: int = 0,
    ) -> None:
        self.penalty, self.strength, self.l1_ratio = penalty, strength, l1_ratio
        self.degree, self.multiclass, self.intercept = degree, multiclass, intercept
        self.solver, self.learning_rate, self.max_iter, self.tolerance = solver, learning_rate, max_iter, tolerance
        self.cutoff, self.scale, self.seed = cutoff, scale, seed
        self.balance, self.balance_ratio = balance, balance_ratio

    @override
    def _train(self, features: Features, y: Categories, **options: Unpack[SharedOptions]) -> Trained[Any]:
        result = logistic_regression(features.values, y, **self._settings(), **options)
        self.n_iter_ = result.fit.formula.iterations
        return result


class KMeansClusterer(base.ClusterMixin, _Estimator):  # type: ignore[misc]
    """See `kmeans_cluster`. As in scikit-learn, `labels_` run from 0 and index `cluster_centers_`.

    Its `transform` is `field_transform` here, since scikit-learn keeps that name for a method.
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        method: Literal["elbow", "silhouette"] = "elbow",
        max_clusters: int = 12,
        starts: int = 20,
        max_iter: int = 300,
        field_transform: TransformName = "auto",
        scale: bool = True,
        seed: int = 0,
    ) -> None:
        self.n_clusters, self.method, self.max_clusters = n_clusters, method, max_clusters
        self.starts, self.max_iter, self.scale, self.seed = starts, max_iter, scale, seed
        self.field_transform = field_transform

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        table, names = self._fit_table(X)
        options = self.get_params()
        self.result_ = result = kmeans_cluster(table, names=names, transform=options.pop("field_transform"), **options)
        self.labels_, self.inertia_, self.n_clusters_ = result.cluster - 1, result.wcss, result.n_clusters
        self.cluster_centers_, self.n_iter_ = result.profiles.means, result.iterations
        return self

    def _assigned(self, X: ArrayLike) -> Assigned:
        table = self._table(X)
        return apply_clusters(self.result_.model, table, trust_units=True)

    def predict(self, X: ArrayLike) -> Ints:
        return self._assigned(X).cluster - 1

    def score(self, X: ArrayLike, y: object = None) -> float:
        """Minus the sum of squared distances to the centres, so that higher is better."""
        return -float((self._assigned(X).distance ** 2).sum())

    def summary(self) -> str:
        return as_text(kmeans_report(self.result_))


def _checked(X: ArrayLike, fewest_rows: int = 1) -> Floats:
    try:
        return validation.check_array(X, dtype=float, ensure_min_samples=fewest_rows, input_name="X")
    except ValueError as error:
        raise InputError(str(error)) from error


def _labels(y: Any) -> Array:
    """One label a row, in the type that y has. pandas's several kinds of missing value become None."""
    if y is None:
        raise InputError("A classifier requires y to be passed, but the target y is None. Give each row's class.")
    if hasattr(y, "isna") and np.asarray(y.isna()).any():
        missing, y = np.asarray(y.isna()), np.array(y, dtype=object)
        y[missing] = None
    labels = np.asarray(y)
    if isinstance(y, Sequence) and labels.dtype.kind == "U" and len(set(map(type, y))) > 1:
        labels = np.array(y, dtype=object)  # numpy would make text of them all
    return labels if labels.ndim == 1 else validation.column_or_1d(labels, warn=True)


def _spellings(given: Array, target: Categories) -> Array:
    """Each class as the most rows spell it."""
    commonest = [
        Counter(given[target.codes == code].tolist()).most_common(1)[0][0] for code in range(len(target.labels))
    ]
    is_plain = given.dtype == object and len(set(map(type, commonest))) == 1 and not isinstance(commonest[0], str)
    return np.array(commonest, dtype=None if is_plain else given.dtype)


def _sorting(labels: Array) -> Ints:
    try:
        return np.argsort(labels)
    except TypeError:  # numbers among words have no order
        return np.arange(len(labels))
