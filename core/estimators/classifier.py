"""What the classifiers share: labels go in and come out as they were given."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike

from ..base.arrays import Array, Floats, Ints
from ..base.errors import InputError
from ..data.categories import Categories, Labels, read_categories
from ..data.features import Features, frame_names
from ..data.locations import LocationsLike
from ..learn.applying.apply import apply_classifier
from ..learn.classes.prediction import Prediction
from ..learn.options import SharedOptions
from ..learn.report import training_report
from ..learn.training import Trained
from ..models.linear.formula import LinearFormula
from ..report.render import as_text
from .reading import Estimator, base, validation


class Classifier(base.ClassifierMixin, Estimator):  # type: ignore[misc]
    """After a fit, `result_` is the function's whole result."""

    def _train(self, features: Features, y: Categories, **options: Unpack[SharedOptions]) -> Trained[Any]:
        raise NotImplementedError

    def _reference(self) -> Features | None:
        return None

    def fit(self, X: ArrayLike, y: Labels, locations: LocationsLike | None = None) -> Self:
        """A missing or blank y marks a row that is only a neighbour."""
        given = _labels(y)
        target = read_categories(given, (frame_names(y) or ["target"])[0])
        self._training = features = replace(self._fit_features(X, locations), target=target)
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
