"""What a boosted model has learned. It holds no locations: those, and the outcomes at them, come with the features."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from ...base.arrays import Flags, Floats, Ints, inverse_order
from ...base.progress import Progress, in_threads, silent, slices, steps
from ...base.saved import Json, Saved, expect
from ...learn.classes.prediction import Prediction
from ...learn.model import read_modelled
from ...learn.numbers.prediction import Estimates
from ...learn.predictors import Fields, Predictors
from .blend import Blend
from .calibration import Intervals, Scale, Sharpness
from .ground import Ground, Known
from .stages import Stages

_ROWS_AT_ONCE = 8_000


@dataclass(frozen=True, kw_only=True)
class BoostedFormula[P: (Prediction, Estimates)]:
    """A feature counts as remote by its distance to the labelled ones: from not at all to wholly, over `remoteness`."""

    NEEDS_NEIGHBOURS: ClassVar[bool] = False
    FEELS_CATEGORIES_AROUND: ClassVar[bool] = True
    ALLOWS_GAPS: ClassVar[bool] = True

    stages: Stages
    blend: Blend
    remoteness: Floats

    @property
    def fields(self) -> Fields:
        return self.stages.encoding.fields

    @property
    def uses_targets(self) -> bool:
        return self.stages.near is not None

    def outcomes(self, targets: Floats) -> Floats:
        """The targets as the stages learn them, with NaN in the rows of the unlabelled."""
        raise NotImplementedError

    def _finished(self, mixed: Floats, remote: Floats, *, is_placed: bool) -> P:
        raise NotImplementedError

    def predict(self, predictors: Predictors, rows: Flags | None = None, progress: Progress = silent) -> P:
        ground, lags, known = Ground(self.stages.encoding, predictors), None, None
        lagging, predicting = steps(progress, 1, 4)
        if self.uses_targets and predictors.targets is not None:
            lags = ground.lags(lagging, wanted=self.stages.far is not None)
            known = self.stages.known(ground, self.outcomes(predictors.targets[ground.order]))
        return self.predict_on(
            ground, lags, known, ground.place_of if rows is None else ground.place_of[rows], predicting
        )

    def predict_on(self, ground: Ground, lags: Floats | None, known: Known | None, rows: Ints, progress: Progress) -> P:
        """`rows` are places in the ground's order."""

        order = np.argsort(rows)

        def block(run: slice) -> tuple[Floats, Floats]:
            parts = self.stages.parts(self.stages.inputs(ground, lags, known, rows[order[run]], silent))
            return self.blend.mixed(parts), parts.distance

        mixed, distance = map(np.concatenate, zip(*in_threads(block, list(slices(len(rows), _ROWS_AT_ONCE)), progress)))
        back = inverse_order(order)
        return self.finish(mixed[back], distance[back])

    def finish(self, mixed: Floats, distance: Floats) -> P:
        """A feature with no known surroundings gets the doubt of a model without location."""
        is_placed = np.isfinite(distance)
        kinds = [(rows, placed) for placed in (True, False) if len(rows := np.flatnonzero(is_placed == placed))]
        found = [self._finished(mixed[rows], self.remote(distance[rows]), is_placed=placed) for rows, placed in kinds]
        return type(found[0]).gathered(found, [rows for rows, _ in kinds])

    def remote(self, distance: Floats) -> Floats:
        return np.interp(np.log(distance + 1e-9), np.log(self.remoteness), [0, 1]) * np.isfinite(distance)

    def to_json(self) -> Json:
        return {**self.stages.to_json(), "blend": self.blend.to_json(), "remoteness": self.remoteness.tolist()}

    @staticmethod
    def _shared_parts(saved: Saved, outputs: int) -> dict[str, Any]:
        remoteness = saved.numbers("remoteness", 2, positive=True)
        expect(remoteness[0] < remoteness[1], "remoteness")
        stages, blend = Stages.from_json(saved, outputs), Blend.from_json(saved.part("blend"))
        return {"stages": stages, "blend": blend, "remoteness": remoteness}


@dataclass(frozen=True, kw_only=True)
class BoostedNumbers(BoostedFormula[Estimates]):
    KIND: ClassVar[str] = "boosted_regression"
    TITLE: ClassVar[str] = "Boosted Regression"
    PREDICTS_NUMBERS: ClassVar[bool] = True

    scale: Scale
    coverage: float
    intervals: Intervals
    plain_intervals: Intervals

    @property
    def modelled(self) -> tuple[int, ...]:
        return ()

    def outcomes(self, targets: Floats) -> Floats:
        return self.scale.apply(targets)

    def _finished(self, mixed: Floats, remote: Floats, *, is_placed: bool) -> Estimates:
        return (self.intervals if is_placed else self.plain_intervals).estimates(mixed, remote, self.scale)

    def to_json(self) -> Json:
        return super().to_json() | {
            "scale": self.scale.to_json(),
            "coverage": self.coverage,
            "intervals": self.intervals.to_json(),
            "plain_intervals": self.plain_intervals.to_json(),
        }

    @classmethod
    def from_json(cls, saved: Saved, class_count: int) -> Self:
        return cls(
            **cls._shared_parts(saved, 1),
            scale=Scale.from_json(saved.part("scale")),
            coverage=float(saved.numbers("coverage", positive=True, most=1)),
            intervals=Intervals.from_json(saved.part("intervals")),
            plain_intervals=Intervals.from_json(saved.part("plain_intervals")),
        )


@dataclass(frozen=True, kw_only=True)
class BoostedClasses(BoostedFormula[Prediction]):
    """`boosts` are what oversampling would multiply each class by."""

    KIND: ClassVar[str] = "boosted_classes"
    TITLE: ClassVar[str] = "Boosted Classify"
    PREDICTS_NUMBERS: ClassVar[bool] = False

    modelled: tuple[int, ...]
    shares: Floats
    boosts: Floats
    sharpness: Sharpness
    plain_sharpness: Sharpness

    def outcomes(self, targets: Floats) -> Floats:
        return one_hot(targets, len(self.shares))

    def _finished(self, mixed: Floats, remote: Floats, *, is_placed: bool) -> Prediction:
        return (self.sharpness if is_placed else self.plain_sharpness).prediction(
            mixed, remote, self.shares, self.boosts
        )

    def to_json(self) -> Json:
        return super().to_json() | {
            "modelled": self.modelled,
            "shares": self.shares.tolist(),
            "boosts": self.boosts.tolist(),
            "sharpness": self.sharpness.to_json(),
            "plain_sharpness": self.plain_sharpness.to_json(),
        }

    @classmethod
    def from_json(cls, saved: Saved, class_count: int) -> Self:
        shares, boosts = (saved.numbers(key, class_count, positive=True, most=1e12) for key in ("shares", "boosts"))
        return cls(
            **cls._shared_parts(saved, class_count),
            modelled=read_modelled(saved, class_count),
            shares=shares,
            boosts=boosts,
            sharpness=Sharpness.from_json(saved.part("sharpness")),
            plain_sharpness=Sharpness.from_json(saved.part("plain_sharpness")),
        )


def one_hot(codes: Floats, count: int) -> Floats:
    return np.where(np.isnan(codes)[:, None], np.nan, codes[:, None] == np.arange(count))
