"""The boosted learners as estimators."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Self, Unpack, override

import numpy as np
from numpy.typing import ArrayLike

from ..base.arrays import Floats
from ..base.errors import InputError
from ..base.libraries import require
from ..data.categories import Categories
from ..data.features import Features, frame_names
from ..data.locations import LocationsLike
from ..learn.applying.apply import AppliedNumbers, apply_regression
from ..learn.options import Balance, SharedOptions
from ..learn.report import training_report
from ..learn.training import Trained
from ..models.boosted.learner import boosted_classify, boosted_regression
from ..report.render import as_text
from .classifier import Classifier
from .reading import Located, base, validation


class _Boosted(Located):
    """X may have gaps. Without `use_location`, all its columns are predictors."""

    ALLOWS_GAPS = True
    use_location: bool

    @override
    def _features(self, table: Floats, names: tuple[str, ...], locations: LocationsLike | None) -> Features:
        return super()._features(table, names, locations) if self.use_location else Features(table, names=names)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _more_tags(self) -> dict[str, bool]:
        """The same, for scikit-learn before 1.6."""
        return {"allow_nan": True}


class BoostedClassifier(_Boosted, Classifier):
    """See `boosted_classify`. Locations are given beside X, or else are its columns at `coordinates`."""

    def __init__(
        self,
        *,
        use_location: bool = True,
        coordinates: tuple[int, int] = (-2, -1),
        lonlat: bool = False,
        cutoff: float | None = None,
        balance: Balance = "none",
        balance_ratio: float = 1.0,
        folds: int = 5,
        seed: int = 0,
    ) -> None:
        self.use_location, self.coordinates, self.lonlat = use_location, coordinates, lonlat
        self.cutoff, self.balance, self.balance_ratio = cutoff, balance, balance_ratio
        self.folds, self.seed = folds, seed

    @override
    def _train(self, features: Features, y: Categories, **options: Unpack[SharedOptions]) -> Trained[Any]:
        options["validation"] = "random"  # its trials are made anyway
        return boosted_classify(features.values, y, features.locations, **self._settings(), **options)

    @override
    def _reference(self) -> Features | None:
        return self._training


class BoostedRegressor(base.RegressorMixin, _Boosted):  # type: ignore[misc]
    """See `boosted_regression`. Locations are given beside X, or else are its columns at `coordinates`."""

    def __init__(
        self,
        *,
        use_location: bool = True,
        coordinates: tuple[int, int] = (-2, -1),
        lonlat: bool = False,
        coverage: float = 0.9,
        folds: int = 5,
        seed: int = 0,
    ) -> None:
        self.use_location, self.coordinates, self.lonlat = use_location, coordinates, lonlat
        self.coverage, self.folds, self.seed = coverage, folds, seed

    def fit(self, X: ArrayLike, y: ArrayLike, locations: LocationsLike | None = None) -> Self:
        """A y of NaN marks a row that is only a neighbour."""
        if y is None:
            raise InputError("A regressor requires y to be passed, but the target y is None. Give each row's number.")
        features, target = self._fit_features(X, locations), validation.column_or_1d(y, warn=True)
        if np.isinf(target.astype(float)).any():
            raise InputError("Input y contains infinity. Make such values NaN.")
        self._training = replace(features, target=target)
        self.result_ = boosted_regression(
            features.values,
            target,
            features.locations,
            names=features.names,
            target_name=(frame_names(y) or ["target"])[0],
            diagnose=False,
            **self._settings(),
        )
        return self

    def _applied(self, X: ArrayLike, locations: LocationsLike | None, y: ArrayLike | None = None) -> AppliedNumbers:
        features = self._new_features(X, locations)
        return apply_regression(self.result_.model, features, reference=self._training, target=y, trust_units=True)

    def predict(self, X: ArrayLike, locations: LocationsLike | None = None) -> Floats:
        return self._applied(X, locations).predicted

    def predict_interval(self, X: ArrayLike, locations: LocationsLike | None = None) -> Floats:
        """A column for the low ends, and one for the high."""
        found = self._applied(X, locations).prediction
        return np.column_stack([found.low, found.high])

    def score(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, locations: LocationsLike | None = None
    ) -> float:
        """R² on the rows that have a y."""
        applied = self._applied(X, locations, y)
        truth = np.asarray(applied.truth)
        known = ~np.isnan(truth)
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        return float(
            require("sklearn.metrics", "scores").r2_score(truth[known], applied.predicted[known], sample_weight=weights)
        )

    def summary(self) -> str:
        """The report, as plain text."""
        return as_text(training_report(self.result_))
