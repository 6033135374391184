"""A task: checked predictors and a target, which is all that a learner sees."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..base.arrays import Flags, Floats, Ints, row_hashes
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
from .numbers.target import Numbers
from .options import Options
from .predictors import Fields, Predictors


@dataclass(frozen=True)
class Task[T: (Classes, Numbers)]:
    """A fold's task has the held-out features unlabelled, so that no learner can see their targets."""

    fields: Fields
    predictors: Predictors
    target: T
    locations: Locations
    options: Options
    warnings: tuple[str, ...]
    _whole: Task[T] | None = None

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
        if self.options.balance == "none" or not isinstance(self.target, Classes):
            return 0
        counts = self.target.counts()
        return int((balanced_counts(counts, self.options.balance_ratio) - counts).sum())

    @property
    def has_wanted(self) -> bool:
        """Whether there are features to predict."""
        return self.options.wanted_at is not None or not self.is_labelled.all()

    def wanted_points(self) -> Floats:
        """Where those are; NaN for some that have no location."""
        further = as_locations(self.options.wanted_at)
        own = self.locations.points[~self.is_labelled]
        return np.vstack([own, further.points]) if further.has_points else own

    def among(self, neighbours: NeighboursLike | None, progress: Progress) -> Task[T]:
        """With these neighbours, and the lags that they give."""
        weights = build_weights(self.locations, neighbours, count=len(self.predictors), progress=progress)
        predictors = self.predictors.among(weights, self.fields)
        return replace(self, predictors=predictors, warnings=self.warnings + weights.warnings)

    def knowing(self, rows: Flags) -> Task[T]:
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
        tables = [predictors.values, predictors.lags, predictors.codes]
        if predictors.places is not None and predictors.places.has_points and not predictors.values.size:
            tables.append(predictors.places.points)  # nothing else tells such features apart
        hashes = row_hashes(seeded, *map(np.nan_to_num, tables))
        return np.argsort(hashes >> np.uint64(8) << np.uint64(8) | (self.target.strata() + 1).astype(np.uint64))


def prepare(
    values: ArrayLike,
    target: Labels,
    locations: LocationsLike | None,
    options: Options,
    *,
    direct: Sequence[str] | None = None,
    lagged: Sequence[str] | None = (),
    gaps: bool = False,
) -> Task[Classes]:
    """Check the data. `direct` defaults to all the columns, and a `lagged` of None to `direct`.

    With `gaps`, predictors may be missing, and there may be none.
    """
    field = read_categories(target, _target_name(target, options))
    if options.cutoff is not None and len(field.labels) > 2:
        raise InputError(f"A cutoff parts two classes, and '{field.name}' has {len(field.labels)}. Leave it empty.")
    return _task(values, Classes.of(field, options.positive_class), locations, options, direct, lagged, gaps)


def prepare_numbers(
    values: ArrayLike,
    target: ArrayLike,
    locations: LocationsLike | None,
    options: Options,
    *,
    coverage: float = 0.9,
    direct: Sequence[str] | None = None,
    lagged: Sequence[str] | None = (),
    gaps: bool = False,
) -> Task[Numbers]:
    """As `prepare` does for classes."""
    return _task(
        values, Numbers.of(target, _target_name(target, options), coverage), locations, options, direct, lagged, gaps
    )


def _target_name(target: object, options: Options) -> str:
    return options.target_name or (frame_names(target) or ["target"])[0]


def _task(
    values: ArrayLike,
    target: Any,
    locations: LocationsLike | None,
    options: Options,
    direct: Sequence[str] | None,
    lagged: Sequence[str] | None,
    gaps: bool,
) -> Task[Any]:
    table, numbers = named_columns(values, options.names, gaps=gaps)
    if len(target.is_known) != len(table):
        raise InputError(
            f"There are {len(target.is_known):,} labels for {len(table):,} rows of values. Give one for each row."
        )
    given = {} if options.categories is None else options.categories
    categories = {name: read_categories(column, name) for name, column in given.items()}
    direct = numbers if direct is None else tuple(direct)
    lagged = direct if lagged is None else tuple(lagged)
    levels = tuple(CategoryField.of(field, target.is_known, gaps=gaps) for field in categories.values())
    directions = check_directions(numbers, options.directions)
    fields = Fields.of(numbers, direct, lagged, levels, directions)
    table = in_parts(table, numbers, directions)
    if not (direct or lagged or categories or gaps):
        raise InputError("There is nothing to predict from. Choose at least one field.")
    if not gaps and constant_columns(table).all() and all(len(field.levels) == 1 for field in levels):
        raise InputError(
            f"Every feature has the same value of {listing([*numbers, *categories])} (constant). Choose a field that "
            "varies."
        )
    predictors = Predictors.of(fields, table, list(categories.values()))
    warnings = (
        *target.warnings,
        *(warning for field in categories.values() for warning in field.warnings),
        *predictors.unseen_categories(fields, list(categories.values())),
        *_restatements(fields, predictors, target),
    )
    return Task(fields, predictors, target, as_locations(locations, len(table)), options, warnings)


def _restatements(fields: Fields, predictors: Predictors, target: Classes | Numbers) -> Iterator[str]:
    """Name the fields that alone give the target away."""
    numbers, categories = zip(fields.numbers, predictors.values.T), zip(fields.categories, predictors.codes.T)
    for name in [
        *(name for name, column in numbers if target.is_told_by_number(column)),
        *(field.name for field, codes in categories if target.is_told_by_category(codes + 1)),
    ]:
        tells = "tells the classes apart (perfect separation)" if isinstance(target, Classes) else "gives the target"
        yield (
            f"The field '{name}' alone {tells}. If it only restates the target, leave it out: the accuracy then says "
            "nothing about new data."
        )
