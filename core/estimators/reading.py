"""How the estimators read X and its locations."""

from __future__ import annotations

import inspect
import warnings
from dataclasses import replace
from typing import TYPE_CHECKING, Any, override

import numpy as np
from numpy.typing import ArrayLike

from ..base.arrays import Floats, as_columns
from ..base.errors import InputError
from ..base.libraries import require
from ..data.features import Features, frame_names, matched_columns, named_columns
from ..data.locations import Locations, LocationsLike

if TYPE_CHECKING:
    from sklearn import base as base
    from sklearn.utils import validation as validation
else:
    base = require("sklearn.base", "the estimators")
    validation = require("sklearn.utils.validation", "the estimators")

_ONLY_COORDINATES = (
    "X has only two columns, so they are taken as the coordinates, and the model learns from nothing else. If they are "
    "not coordinates, give `locations`."
)


class Estimator(base.BaseEstimator):  # type: ignore[misc]
    """Reads X by scikit-learn's rules, except that a data frame's columns are taken by name, in any order."""

    ALLOWS_GAPS = False

    def _fit_table(self, X: ArrayLike) -> tuple[Floats, tuple[str, ...]]:
        table, names = named_columns(self._checked(X, fewest_rows=2), frame_names(X), gaps=self.ALLOWS_GAPS)
        self.n_features_in_, self._names = len(names), names
        self.__dict__.pop("feature_names_in_", None)
        if all(isinstance(name, str) for name in getattr(X, "columns", [0])):
            self.feature_names_in_ = np.array(names, dtype=object)
        return table, names

    def _table(self, X: ArrayLike) -> Floats:
        validation.check_is_fitted(self)
        if hasattr(X, "columns"):
            return matched_columns(X, self._names, gaps=self.ALLOWS_GAPS)
        table = self._checked(X)
        if table.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {table.shape[1]} features, but {type(self).__name__} is expecting {self.n_features_in_} "
                "features as input. Give it the columns that it was fitted on."
            )
        return table

    def _checked(self, X: ArrayLike, fewest_rows: int = 1) -> Floats:
        finite = (
            "ensure_all_finite"
            if "ensure_all_finite" in inspect.signature(validation.check_array).parameters
            else "force_all_finite"
        )
        options = {finite: "allow-nan"} if self.ALLOWS_GAPS else {}
        try:
            return validation.check_array(X, dtype=float, ensure_min_samples=fewest_rows, input_name="X", **options)
        except ValueError as error:
            raise InputError(str(error)) from error

    def _features(self, table: Floats, names: tuple[str, ...], locations: LocationsLike | None) -> Features:
        return Features(table, names=names)

    def _fit_features(self, X: ArrayLike, locations: LocationsLike | None) -> Features:
        return self._features(*self._fit_table(X), locations)

    def _new_features(self, X: ArrayLike, locations: LocationsLike | None) -> Features:
        return self._features(self._table(X), self._names, locations)

    def _settings(self) -> dict[str, Any]:
        """The parameters that are the function's own."""
        options = self.get_params(deep=False)
        return {name: value for name, value in options.items() if name not in ("coordinates", "lonlat", "lags_from")}


class Located(Estimator):
    """Locations are given beside X, or else are the two columns of X at the positions in `coordinates`."""

    coordinates: tuple[int, int]
    lonlat: bool

    @override
    def _fit_features(self, X: ArrayLike, locations: LocationsLike | None) -> Features:
        self._had_coordinates = locations is None
        return super()._fit_features(X, locations)

    @override
    def _new_features(self, X: ArrayLike, locations: LocationsLike | None) -> Features:
        validation.check_is_fitted(self)
        if self._had_coordinates == (locations is None):
            return super()._new_features(X, locations)
        # X has gained or lost the coordinates since the fit, so it is for the model to match the other columns.
        features = self._features(*named_columns(X, gaps=self.ALLOWS_GAPS), locations)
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
        return Features(table, locations if isinstance(locations, Locations) else self._placed(locations), names=names)

    def _placed(self, coordinates: ArrayLike) -> Locations:
        given, read = (
            as_columns(coordinates, gaps=self.ALLOWS_GAPS),
            Locations.lonlat if self.lonlat else Locations.planar,
        )
        is_placed = ~np.isnan(given).any(axis=1)
        if is_placed.all():
            return read(given)
        points = np.full((len(given), 3 if self.lonlat else 2), np.nan)
        points[is_placed] = read(given[is_placed]).points if is_placed.any() else np.nan
        return Locations(len(points), points)
