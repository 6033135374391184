"""SLX, SAR and logistic regression as estimators."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal, Unpack, override

from ..base.errors import InputError
from ..data.categories import Categories
from ..data.features import Features
from ..learn.options import Balance, SharedOptions
from ..learn.training import Trained
from ..models.logistic.regression import PenaltyName, SolverName, logistic_regression
from ..models.logistic.training import Multiclass
from ..models.sar.formula import Link
from ..models.sar.learner import Method, sar_classify
from ..models.slx import slx_classify
from ..weights.spec import Neighbours
from .classifier import Classifier
from .reading import Located


class SpatialClassifier(Located, Classifier):
    lags_from: Literal["training", "input"]

    @override
    def _reference(self) -> Features | None:
        if self.lags_from not in ("training", "input"):
            raise InputError("`lags_from` must be 'training' or 'input'.")
        return self._training if self.lags_from == "training" else None


class SLXClassifier(SpatialClassifier):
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


class SARClassifier(SpatialClassifier):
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


class LogisticClassifier(Classifier):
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
