"""From the blend's outcomes to predictions whose intervals and probabilities held true on held-out features."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize, special

from ...base.arrays import Floats
from ...base.saved import Json, Saved, expect
from ...data.transforms import Transforms
from ...learn.classes.prediction import Prediction
from ...learn.numbers.prediction import Estimates

_ROWS_IN_A_BAND, _MOST_BANDS = 400, 10


@dataclass(frozen=True)
class Sample:
    """Held-out features: what was `predicted` of their `outcomes`, and how `remote` each is, from 0 to 1."""

    predicted: Floats
    outcomes: Floats
    remote: Floats


@dataclass(frozen=True)
class Scale:
    """That on which a number is learned: perhaps its logarithm, and standardised. `least` is 0 if none was negative."""

    transforms: Transforms
    centre: float
    spread: float
    least: float | None

    def apply(self, values: Floats) -> Floats:
        return (self.transforms.apply(values[:, None]) - self.centre) / self.spread

    def undo(self, scaled: Floats) -> Floats:
        values = scaled * self.spread + self.centre
        values = self.transforms.undo(np.minimum(values, 600)[:, None])[:, 0] if self.transforms.chosen else values
        return values if self.least is None else np.maximum(values, self.least)

    def to_json(self) -> Json:
        return {
            "transforms": self.transforms.to_json(),
            "centre": self.centre,
            "spread": self.spread,
            "least": self.least,
        }

    @classmethod
    def from_json(cls, saved: Saved) -> Scale:
        centre, spread = (
            float(saved.numbers("centre", most=1e101)),
            float(saved.numbers("spread", positive=True, most=1e101)),
        )
        transforms = Transforms.from_json(saved.parts("transforms"), ("target",))
        return cls(transforms, centre, spread, saved.optional("least", saved.number))


@dataclass(frozen=True)
class Intervals:
    """How far `below` and `above` the truth lay at some predicted `levels`, and the `widening` in a new area."""

    levels: Floats
    below: Floats
    above: Floats
    widening: float = 1.0

    @classmethod
    def learn(cls, scattered: Sample, areas: Sample | None, coverage: float) -> Intervals:
        intervals = cls._among(scattered, coverage, 1)
        if areas is None or not areas.remote.any():
            return intervals
        for _ in range(2):  # each depends a little on the other
            tried = [replace(intervals, widening=each) for each in np.geomspace(1, 20, 61).tolist()]
            enough = next((each for each in tried if each._coverage(areas) >= coverage), tried[-1])
            intervals = cls._among(scattered, coverage, enough.widening)
        return intervals

    @classmethod
    def _among(cls, sample: Sample, coverage: float, widening: float) -> Intervals:
        predicted = sample.predicted[:, 0]
        errors = (sample.outcomes[:, 0] - predicted) / (1 + (widening - 1) * sample.remote)
        bands = np.array_split(np.argsort(predicted), np.clip(len(errors) // _ROWS_IN_A_BAND, 1, _MOST_BANDS))
        tails = [(1 - coverage) / 2, (1 + coverage) / 2]
        low, high = np.array([np.quantile(errors[band], tails, method="weibull") for band in bands]).T
        levels = np.array([np.median(predicted[band]) for band in bands])
        return cls(levels, np.maximum(-low, 0), np.maximum(high, 0), widening)

    def _ends(self, predicted: Floats, remote: Floats) -> tuple[Floats, Floats]:
        below, above = (
            np.interp(predicted, self.levels, side) * (1 + (self.widening - 1) * remote)
            for side in (self.below, self.above)
        )
        return predicted - below, predicted + above

    def _coverage(self, sample: Sample) -> float:
        low, high = self._ends(sample.predicted[:, 0], sample.remote)
        return float(np.mean((low <= sample.outcomes[:, 0]) & (sample.outcomes[:, 0] <= high)))

    def estimates(self, predicted: Floats, remote: Floats, scale: Scale) -> Estimates:
        return Estimates(*map(scale.undo, (predicted[:, 0], *self._ends(predicted[:, 0], remote))))

    def to_json(self) -> Json:
        sides = {"levels": self.levels.tolist(), "below": self.below.tolist(), "above": self.above.tolist()}
        return sides | {"widening": self.widening}

    @classmethod
    def from_json(cls, saved: Saved) -> Intervals:
        count = len(saved.value("levels", list))
        levels, below, above = (saved.numbers(key, count, most=1e6) for key in ("levels", "below", "above"))
        expect(count and (np.diff(levels) >= 0).all() and min(below.min(), above.min()) >= 0, "levels")
        expect(1 <= saved.number("widening") <= 100, "widening")
        return cls(levels, below, above, saved.number("widening"))


@dataclass(frozen=True)
class Sharpness:
    """The power of a probability's ratio to its class's share: `near` the labelled features, and in a new area."""

    near: float = 1.0
    far: float = 1.0

    @classmethod
    def learn(cls, scattered: Sample, areas: Sample | None, shares: Floats) -> Sharpness:
        def best(sample: Sample, near: float | None) -> float:
            def loss(power: float) -> float:
                logs = cls(power if near is None else near, power)._logs(sample.predicted, sample.remote, shares)
                return 5 * (power - 1) ** 2 - float(np.vdot(special.log_softmax(logs, axis=0), sample.outcomes.T))

            return float(optimize.minimize_scalar(loss, bounds=(0.02, 2), options={"xatol": 0.005}).x)

        near = best(scattered, None)
        return cls(near, near if areas is None else best(areas, near))

    def _logs(self, predicted: Floats, remote: Floats, shares: Floats) -> Floats:
        prior = np.log(shares)[:, None]
        ratios = np.log(np.maximum(predicted.T, 0) + 1e-3 * shares[:, None]) - prior
        return prior + (self.near + (self.far - self.near) * remote) * ratios

    def prediction(self, predicted: Floats, remote: Floats, shares: Floats, boosts: Floats) -> Prediction:
        """The class is the likeliest after each is multiplied by its boost, which the probabilities are not."""
        return Prediction.of_logs(self._logs(predicted, remote, shares) + np.log(boosts)[:, None], 1 / boosts)

    def to_json(self) -> Json:
        return {"near": self.near, "far": self.far}

    @classmethod
    def from_json(cls, saved: Saved) -> Sharpness:
        return cls(*(float(saved.numbers(key, positive=True, most=10)) for key in ("near", "far")))
