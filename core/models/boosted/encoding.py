"""Fields as columns of tame numbers: without gaps, long tails, or a column for each of hundreds of categories."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...base.arrays import Floats, Ints
from ...base.saved import Json, Saved, expect
from ...data.scaling import Scaling
from ...data.transforms import Transforms, log_if_more_symmetric
from ...learn.predictors import Fields
from .stage.models import free_outputs

_FEW_LEVELS = 12
_CROSS_FITS, _KNOTS = 5, 7


@dataclass(frozen=True)
class Encoding:
    """What is learned without the target. A number is held within `low` and `high`, and a gap in it is its mean.

    The columns are the numbers, a flag for each in `with_gaps`, and the levels of each category that has few. With
    `knots`, each number's rank among its own follows, by which a linear model can bend where trees have too few rows.
    """

    fields: Fields
    low: Floats
    high: Floats
    transforms: Transforms
    scaling: Scaling
    with_gaps: tuple[int, ...]
    knots: Floats

    @classmethod
    def learn(cls, fields: Fields, values: Floats, *, with_ranks: bool = False) -> Encoding:
        ordered = np.sort(values, axis=0)  # so that no sum depends on the order of the rows
        known = (~np.isnan(ordered)).sum(axis=0)
        middle = np.nan_to_num(np.take_along_axis(ordered, known[None] // 2, axis=0))
        filled = np.where(np.isnan(ordered), middle, ordered)
        transforms = Transforms.learn(filled, fields.numbers, "auto", log_if_more_symmetric, but=())
        scaling = Scaling.learn(transforms.apply(filled))
        knots = np.quantile(scaling.apply(transforms.apply(filled)), np.linspace(0, 1, _KNOTS), axis=0).T
        gaps = tuple(np.flatnonzero(known < len(values)).tolist())
        return cls(
            fields,
            filled.min(axis=0),
            filled.max(axis=0),
            transforms,
            scaling,
            gaps,
            knots[: None if with_ranks else 0],
        )

    @property
    def few(self) -> list[int]:
        """The categories that get a column for each level."""
        return [at for at, field in enumerate(self.fields.categories) if len(field.levels) <= _FEW_LEVELS]

    @property
    def many(self) -> list[int]:
        return [at for at in range(len(self.fields.categories)) if at not in self.few]

    @property
    def width(self) -> int:
        return (
            len(self.low)
            + len(self.knots)
            + len(self.with_gaps)
            + sum(len(self.fields.categories[at].levels) for at in self.few)
        )

    def columns(self, values: Floats, codes: Ints) -> Floats:
        numbers = self.scaling.apply(self.transforms.apply(np.clip(values, self.low, self.high)))
        levels = [codes[:, [at]] == np.arange(len(self.fields.categories[at].levels)) for at in self.few]
        numbers = np.nan_to_num(numbers)
        ranks = [
            np.interp(column, knots, np.linspace(-2, 2, _KNOTS))[:, None]
            for column, knots in zip(numbers.T, self.knots)
        ]
        return np.hstack([numbers, np.isnan(values[:, list(self.with_gaps)]), *levels, *ranks])

    def to_json(self) -> Json:
        return {
            "fields": self.fields.to_json(),
            "low": self.low.tolist(),
            "high": self.high.tolist(),
            "transforms": self.transforms.to_json(),
            "scaling": self.scaling.to_json(),
            "with_gaps": self.with_gaps,
            "knots": self.knots.ravel().tolist(),
        }

    @classmethod
    def from_json(cls, saved: Saved) -> Encoding:
        fields, gaps = Fields.from_json(saved.part("fields")), saved.values("with_gaps", int)
        size = len(fields.numbers)
        expect(all(0 <= at < size for at in gaps), "with_gaps")
        low, high = (saved.numbers(key, size, most=1e101) for key in ("low", "high"))
        transforms = Transforms.from_json(saved.parts("transforms"), fields.numbers)
        knots = saved.numbers("knots", size * _KNOTS if saved.value("knots", list) else 0).reshape(-1, _KNOTS)
        expect((np.diff(knots) >= 0).all(), "knots")
        encoding = cls(fields, low, high, transforms, Scaling.from_json(saved.part("scaling"), size), gaps, knots)
        with np.errstate(all="ignore"):
            ends = encoding.scaling.apply(transforms.apply(np.vstack([low, high])))
        expect((np.abs(ends) < 1e6).all(), "scaling")
        return encoding


@dataclass(frozen=True)
class LevelMeans:
    """For each category with many levels, what each adds to the outcomes, beyond what the other fields say.

    A table's last row is for a missing or unknown level.
    """

    tables: tuple[Floats, ...]

    @classmethod
    def learn(cls, encoding: Encoding, codes: Ints, outcomes: Floats) -> LevelMeans:
        tables = []
        for at in encoding.many:
            size = len(encoding.fields.categories[at].levels) + 1
            columns = outcomes[:, -free_outputs(outcomes.shape[1]) :].T
            tables.append(np.column_stack([_shrunk_means(codes[:, at] % size, column, size) for column in columns]))
        return cls(tuple(tables))

    @classmethod
    def cross_fitted(cls, encoding: Encoding, codes: Ints, outcomes: Floats) -> Floats:
        """The columns for training rows, each from other rows: its own outcome in them would be given away."""
        found = cls.learn(encoding, codes, outcomes).columns(encoding, codes)
        for part in range(_CROSS_FITS if encoding.many else 0):
            rows = np.arange(len(codes)) % _CROSS_FITS == part
            found[rows] = cls.learn(encoding, codes[~rows], outcomes[~rows]).columns(encoding, codes[rows])
        return found

    @property
    def width(self) -> int:
        return sum(table.shape[1] for table in self.tables)

    def columns(self, encoding: Encoding, codes: Ints) -> Floats:
        return np.hstack(
            [np.zeros((len(codes), 0)), *(table[codes[:, at]] for table, at in zip(self.tables, encoding.many))]
        )

    def to_json(self) -> list[Json]:
        return [{"means": table.tolist()} for table in self.tables]

    @classmethod
    def from_json(cls, saved: Saved, encoding: Encoding, outputs: int) -> LevelMeans:
        parts, width = saved.parts("level_means"), free_outputs(outputs)
        expect(len(parts) == len(encoding.many), "level_means")
        sizes = [len(encoding.fields.categories[at].levels) + 1 for at in encoding.many]
        return cls(tuple(part.numbers("means", size, width, most=1e6) for part, size in zip(parts, sizes)))


def _shrunk_means(level: Ints, values: Floats, size: int) -> Floats:
    """Each level's distance from the mean, cut by the share of it that chance would explain."""
    centred, counts = values - values.mean(), np.bincount(level, minlength=size)
    sums = np.bincount(level, centred, size)
    within = (centred @ centred - sums**2 @ (1 / np.maximum(counts, 1))) / max(len(level) - np.count_nonzero(counts), 1)
    between = max(float(centred.var() - within), float(within) / 50, 1e-12)
    return sums / (counts + max(float(within) / between, 0.1))
