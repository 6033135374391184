"""A task: checked predictors and a target, which is all that a learner sees."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ..base.arrays import Flags, Ints, row_hashes
from ..base.errors import InputError, listing
from ..base.progress import Progress
from ..data.categories import CategoryField, Labels, read_categories
from ..data.directions import check_directions, in_parts
from ..data.features import frame_names, named_columns
from ..data.locations import Locations, LocationsLike, as_locations
from ..data.scaling import constant_columns
from ..weights.build import NeighboursLike, build_weights
from .classes.balance import balanced_counts
from .classes.target import Classes
from .options import Options
from .predictors import Fields, Predictors


@dataclass(frozen=True)
class Task:
    """A fold's task has the held-out features unlabelled, so that no learner can see their targets."""

    fields: Fields
    predictors: Predictors
    target: Classes
    locations: Locations
    options: Options
    warnings: tuple[str, ...]
    _whole: Task | None = None

    @property
    def is_labelled(self) -> Flags:
        return self.target.is_known

    @property
    def is_fold(self) -> bool:
        """A fold's fit is only scored, so it needs no standard errors and less precision."""
        return self._whole is not None

    @property
    def added_rows(self) -> int:
        """How many oversampling adds."""
        counts, options = self.target.counts(), self.options
        return 0 if options.balance == "none" else int((balanced_counts(counts, options.balance_ratio) - counts).sum())

    def among(self, neighbours: NeighboursLike | None, progress: Progress) -> Task:
        """With these neighbours, and the lags that they give."""
        weights = build_weights(self.locations, neighbours, count=len(self.predictors), progress=progress)
        predictors = self.predictors.among(weights, self.fields)
        return replace(self, predictors=predictors, warnings=self.warnings + weights.warnings)

    def knowing(self, rows: Flags) -> Task:
        """The fold in which only these features are labelled."""
        return replace(self, target=self.target.only(rows), _whole=self._whole or self)

    def shuffled(self) -> Ints:
        """The labelled features, in a seeded random order that their order in the layer does not change."""
        order = (self._whole or self)._shuffle
        return order[self.is_labelled[order]]

    @cached_property
    def _shuffle(self) -> Ints:
        predictors = self.predictors
        seeded = np.full(len(predictors), np.random.default_rng(self.options.seed).random())
        hashes = row_hashes(seeded, predictors.values, np.nan_to_num(predictors.lags), predictors.codes)
        return np.argsort(hashes >> np.uint64(8) << np.uint64(8) | (self.target.codes + 1).astype(np.uint64))


def prepare(
    values: ArrayLike,
    target: Labels,
    locations: LocationsLike | None,
    options: Options,
    *,
    direct: Sequence[str] | None = None,
    lagged: Sequence[str] | None = (),
) -> Task:
    """Check the data. `direct` defaults to all the columns, and a `lagged` of None to `direct`."""
    table, numbers = named_columns(values, options.names)
    classes = _read_target(target, options, len(table))
    given = {} if options.categories is None else options.categories
    categories = {name: read_categories(column, name) for name, column in given.items()}
    direct = numbers if direct is None else tuple(direct)
    lagged = direct if lagged is None else tuple(lagged)
    levels = tuple(CategoryField.of(field, classes.is_known) for field in categories.values())
    directions = check_directions(numbers, options.directions)
    fields = Fields.of(numbers, direct, lagged, levels, directions)
    table = in_parts(table, numbers, directions)
    if not (direct or lagged or categories):
        raise InputError("There is nothing to predict from. Choose at least one field.")
    if constant_columns(table).all() and all(len(field.levels) == 1 for field in levels):
        raise InputError(
            f"Every feature has the same value of {listing([*numbers, *categories])} (constant). Choose a field that "
            "varies."
        )
    predictors = Predictors.of(fields, table, list(categories.values()))
    warnings = (
        *classes.warnings,
        *(warning for field in categories.values() for warning in field.warnings),
        *predictors.unseen_categories(fields, list(categories.values())),
        *_restatements(fields, predictors, classes),
    )
    return Task(fields, predictors, classes, as_locations(locations, len(table)), options, warnings)


def _read_target(target: Labels, options: Options, count: int) -> Classes:
    field = read_categories(target, options.target_name or (frame_names(target) or ["target"])[0])
    if len(field.codes) != count:
        raise InputError(f"There are {len(field.codes):,} labels for {count:,} rows of values. Give one for each row.")
    if options.cutoff is not None and len(field.labels) > 2:
        raise InputError(f"A cutoff parts two classes, and '{field.name}' has {len(field.labels)}. Leave it empty.")
    return Classes.of(field, options.positive_class)


def _restatements(fields: Fields, predictors: Predictors, target: Classes) -> Iterator[str]:
    """Name the fields that alone give the target away."""
    numbers, categories = zip(fields.numbers, predictors.values.T), zip(fields.categories, predictors.codes.T)
    for name in [
        *(name for name, column in numbers if target.is_told_by_number(column)),
        *(field.name for field, codes in categories if target.is_told_by_category(codes)),
    ]:
        yield (
            f"The field '{name}' alone tells the classes apart (perfect separation). If it only restates the target, "
            "leave it out: the accuracy then says nothing about new data."
        )
