"""Classes as what is to be learned."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from ...base import limits
from ...base.arrays import Flags, Floats, Ints
from ...base.errors import InputError, counted, listing
from ...data.categories import Categories, Label, check_categorical, label_key, label_number, places_among
from ...data.reading.words import yes_or_higher
from .prediction import Prediction
from .scores import Scores

_CLEARLY_RARER = 0.4


@dataclass(frozen=True)
class Classes(Categories):
    """Each feature's class, and -1 where it is unlabelled. With two classes, `positive` is the one that is modelled."""

    positive: int = 0

    @classmethod
    def of(cls, field: Categories, positive: Label | None) -> Classes:
        if len(field.labels) < 2:
            found = f"only one class, {listing(field.labels)}" if field.labels else "no labels"
            raise InputError(
                f"The target '{field.name}' has {found} among {counted(len(field.codes), 'usable feature')}. Label "
                "features of at least two classes."
            )
        check_categorical(field, role="the target", most=limits.CLASSES)
        return cls(field.name, field.codes, field.labels, field.warnings, _positive(field, positive))

    @cached_property
    def is_known(self) -> Flags:
        return self.codes >= 0

    @property
    def as_numbers(self) -> Floats:
        """NaN where unlabelled."""
        return np.where(self.is_known, self.codes, np.nan)

    @property
    def modelled(self) -> tuple[int, ...]:
        """The classes that get a model of their own against the rest."""
        return (self.positive,) if len(self.labels) == 2 else tuple(np.flatnonzero(self.counts()).tolist())

    @property
    def varies(self) -> bool:
        return bool(np.count_nonzero(self.counts()) > 1)

    def strata(self) -> Ints:
        """The groups of which each random fold gets its share."""
        return self.codes

    def only(self, rows: Flags) -> Classes:
        """With all other features unlabelled."""
        return replace(self, codes=np.where(rows, self.codes, -1))

    def guess(self, count: int) -> Prediction:
        """What can be said of so many features without looking at them."""
        shares = self.counts() / self.is_known.sum()
        return Prediction(np.full(count, shares.argmax()), np.broadcast_to(shares, (count, len(shares))))

    def scores(self, prediction: Prediction, rows: Flags) -> Scores:
        """Of a prediction for just the marked rows."""
        return Scores(self.codes[rows], prediction)

    def residuals(self, prediction: Prediction) -> tuple[list[Label], Floats]:
        """The modelled classes, and a column of observed minus predicted for each."""
        modelled = list(self.modelled)
        residuals = (self.codes[:, None] == modelled) - prediction.probabilities[:, modelled]
        return [self.labels[at] for at in modelled], residuals

    def is_told_by_number(self, column: Floats) -> bool:
        """Whether the classes' ranges of this number do not overlap."""
        rows = np.flatnonzero(self.is_known & ~np.isnan(column))
        sample = rows[:: 1 + len(rows) // 500]  # which clears almost every field
        return 2 * len(rows) > int(self.is_known.sum()) and all(
            _ranges_apart(column[some], self.codes[some]) for some in (sample, rows)
        )

    def is_told_by_category(self, levels: Ints) -> bool:
        """Whether each level has one class only."""
        levels, codes = levels[self.is_known], self.codes[self.is_known]
        pairs = np.bincount(levels * len(self.labels) + codes)
        return bool(np.count_nonzero(pairs) == np.count_nonzero(np.bincount(levels)))

    def fold_warnings(self, held_out: Sequence[Flags]) -> Iterator[str]:
        """Name the classes that these folds cannot score well."""
        in_one_fold = np.max([np.bincount(self.codes[rows], minlength=len(self.labels)) for rows in held_out], axis=0)
        for label, count, together in zip(self.labels, self.counts(), in_one_fold):
            rare = f"The class '{label}' ({counted(count, 'feature')})"
            if together == 0:
                yield f"{rare} is too rare to hold any out, so the scores say nothing about it."
            elif together == count:
                yield (
                    f"{rare} lies wholly in one fold, so it could not be learned while held out, and counts as missed "
                    "in the scores."
                )
            elif together > 0.9 * count or count < 10:
                yield f"{rare} is rare or lies mostly in one fold, so its scores are uncertain."


def _positive(classes: Categories, asked: Label | None) -> int:
    """The yes or the higher; else a clearly rarer class; else the later one, which no sample can change."""
    if len(classes.labels) > 2:
        return 0
    if asked is not None:
        if (place := places_among([asked], classes.labels)[0]) < 0:
            raise InputError(
                f"The positive class '{asked}' is not in '{classes.name}'. Choose from {listing(classes.labels)}."
            )
        return place
    if (told := yes_or_higher(*map(label_key, classes.labels))) is not None:
        return told
    counts, are_numbers = classes.counts(), not np.isnan(list(map(label_number, classes.labels))).any()
    return int(counts.argmin()) if counts.min() < _CLEARLY_RARER * counts.sum() and not are_numbers else 1


def _ranges_apart(values: Floats, labels: Ints) -> bool:
    ranges = sorted((values[labels == label].min(), values[labels == label].max()) for label in np.unique(labels))
    return all(lower[1] < upper[0] for lower, upper in pairwise(ranges))
