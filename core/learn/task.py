"""A classification task: checked data and the options that all classifiers take."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..base import limits
from ..base.arrays import Flags, Floats, Ints, as_columns, column_names, row_hashes
from ..base.errors import InputError, counted, listing
from ..base.progress import Progress
from ..data.categories import Categories, Label, check_categorical, label_key, read_categories
from ..data.locations import Locations, as_locations
from ..data.scaling import constant_columns
from ..models.linear.design import Terms
from ..weights.build import build_weights
from .classes.balance import BALANCES, balanced_counts
from .predictors import CategoryField, Fields, Predictors

VALIDATIONS = ("blocks", "random", "holdout", "none")


@dataclass(frozen=True)
class Options:
    """`diagnose` adds the comparison with plain logistic regression and Moran's I of the residuals."""

    names: Sequence[str] | None = None
    categories: Mapping[str, Any] | None = None
    target_name: str = "target"
    positive_class: Label | None = None
    scale: bool = True
    balance: str = "none"
    balance_ratio: float = 1.0
    validation: str = "blocks"
    folds: int = 5
    test_size: float = 0.2
    diagnose: bool = True
    seed: int = 0

    def __post_init__(self) -> None:
        if self.balance not in BALANCES or not 0 <= self.balance_ratio <= 1:
            raise InputError(f"The balance must be one of {listing(BALANCES)}, with a ratio from 0 to 1.")
        if self.validation not in VALIDATIONS:
            raise InputError(f"The validation must be one of {listing(VALIDATIONS)}.")
        if self.folds < 2 or not 0 < self.test_size < 1:
            raise InputError("Validation needs two folds or more, and a test share between 0 and 1.")


@dataclass(frozen=True)
class Task:
    """`labels` holds each feature's place among the classes, and -1 where it is unlabelled."""

    terms: Terms
    predictors: Predictors
    target: Categories
    positive: int
    locations: Locations | None
    options: Options
    warnings: tuple[str, ...]

    @property
    def labels(self) -> Ints:
        return self.target.codes

    @cached_property
    def is_labelled(self) -> Flags:
        return self.labels >= 0

    @cached_property
    def shuffle(self) -> Ints:
        """The features in a seeded random order that their order in the layer does not change."""
        predictors = self.predictors
        seeded = np.full(len(predictors), np.random.default_rng(self.options.seed).random())
        hashes = row_hashes(seeded, predictors.values, np.nan_to_num(predictors.lags), predictors.codes)
        return np.argsort(hashes >> np.uint64(8) << np.uint64(8) | (self.labels + 1).astype(np.uint64))


def prepare(
    values: ArrayLike,
    target: Any,
    locations: Locations | ArrayLike | None,
    options: Options,
    progress: Progress,
    *,
    spatial: bool = False,
    neighbours: Any = None,
    direct: Sequence[str] | None = None,
    lagged: Sequence[str] | None = (),
    degree: int = 1,
    intercept: bool = True,
) -> Task:
    """Check the data and take the lags. `direct` defaults to all the columns, and a `lagged` of None to `direct`."""
    table = as_columns(values)
    classes = _read_target(target, options.target_name, len(table))
    labelled = classes.codes >= 0
    categories = {name: read_categories(column, name) for name, column in (options.categories or {}).items()}
    numbers = tuple(column_names(options.names, table.shape[1]))
    direct = numbers if direct is None else tuple(direct)
    lagged = direct if lagged is None else tuple(lagged)
    fields = Fields(numbers, direct, lagged, tuple(_category_field(field, labelled) for field in categories.values()))
    if not (direct or lagged or categories):
        raise InputError("There is nothing to predict from. Choose at least one field.")
    if constant_columns(table).all() and all(len(field.levels) == 1 for field in fields.categories):
        raise InputError(
            f"Every feature has the same value of {listing([*numbers, *categories])} (constant). Choose a field that "
            "varies."
        )
    terms = Terms(fields, degree, intercept)
    added = (balanced_counts(classes.counts(), options.balance_ratio) - classes.counts()).sum()
    terms.check_size(len(table) + int(added) * (options.balance != "none"))

    places = None if locations is None else as_locations(locations, len(table))
    weights = build_weights(places, neighbours, count=len(table), progress=progress) if spatial else None
    predictors = Predictors.of(fields, table, categories, weights)
    warnings = sum((field.warnings for field in categories.values()), classes.warnings)
    warnings += predictors.unseen_categories(fields, categories)
    warnings += _restatements(fields, predictors, classes) + (() if weights is None else weights.warnings)
    on_map = places if places is not None and places.has_points else None
    return Task(terms, predictors, classes, _positive(classes, options.positive_class), on_map, options, warnings)


def _read_target(target: Any, name: str, count: int) -> Categories:
    classes = read_categories(target, name)
    if len(classes.codes) != count:
        raise InputError(
            f"There are {len(classes.codes):,} labels for {count:,} rows of values. Give one for each row."
        )
    if len(classes.labels) < 2:
        found = f"only one class, {listing(classes.labels)}" if classes.labels else "no labels"
        raise InputError(
            f"The target '{classes.name}' has {found} among {counted(count, 'usable feature')}. Label features of at "
            "least two classes."
        )
    check_categorical(classes, role="the target", most=limits.CLASSES)
    return classes


def _category_field(field: Categories, labelled: Flags) -> CategoryField:
    if len(field.codes) != len(labelled) or (field.codes < 0).any():
        raise InputError(f"The category '{field.name}' is missing for some rows. Leave those rows out first.")
    known = field[labelled]
    check_categorical(known, role="a category", most=limits.CATEGORIES)
    return CategoryField(field.name, known.labels, known.counts() / labelled.sum())


def _positive(classes: Categories, asked: Label | None) -> int:
    """The class that is modelled when there are two."""
    keys = [label_key(label) for label in classes.labels]
    if asked is not None and len(keys) == 2:
        if label_key(asked) not in keys:
            raise InputError(
                f"The positive class '{asked}' is not in '{classes.name}'. Choose from {listing(classes.labels)}."
            )
        return keys.index(label_key(asked))
    return next((keys.index(key) for key in ("1", "yes") if key in keys), int(classes.counts().argmin()))


def _restatements(fields: Fields, predictors: Predictors, classes: Categories) -> tuple[str, ...]:
    """Name the fields that alone give the class away."""
    rows = np.flatnonzero(classes.codes >= 0)
    names = []
    for name, column in zip(fields.numbers, predictors.values.T):
        # A sample clears almost every field.
        if all(_ranges_apart(column[some], classes.codes[some]) for some in (rows[:: 1 + len(rows) // 500], rows)):
            names.append(name)
    for field, codes in zip(fields.categories, predictors.codes.T):
        if np.count_nonzero(np.bincount(codes[rows] * len(classes.labels) + classes.codes[rows])) == len(field.levels):
            names.append(field.name)
    return tuple(
        f"The field '{name}' alone tells the classes apart (perfect separation). If it only restates the target, leave "
        "it out: the accuracy then says nothing about new data."
        for name in names
    )


def _ranges_apart(values: Floats, labels: Ints) -> bool:
    ranges = sorted((values[labels == label].min(), values[labels == label].max()) for label in np.unique(labels))
    return all(lower[1] < upper[0] for lower, upper in pairwise(ranges))
