"""One set of models of the same inputs: a linear one, boosted trees that build on it, and on small layers a forest."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special

from ....base.arrays import Floats
from ....base.saved import Json, Saved, expect
from .trees import Sorted, Trees

PARTS = ("linear", "short", "long", "forest")


@dataclass(frozen=True)
class Linear:
    """`weights` has a row for the constant and for each input, and a column for a number or for each class."""

    weights: Floats

    def scores(self, inputs: Floats) -> Floats:
        return inputs @ self.weights[1:] + self.weights[0]

    def predict(self, inputs: Floats) -> Floats:
        return as_outcomes(self.scores(inputs))


@dataclass(frozen=True)
class Stage:
    """The boosted trees come in two runs, `short` and the `rest`, with some for each output. They start at `start`."""

    linear: Linear
    start: Floats
    short: tuple[Trees, ...]
    rest: tuple[Trees, ...]
    forest: Trees | None

    def parts(self, inputs: Floats) -> Floats:
        """What each of the `PARTS` predicts. Without a forest, the longer boosting stands in for it."""
        scores = self.linear.scores(inputs)
        columns = Sorted(tree_inputs(inputs, scores))
        start = self.start + (scores if len(self.start) == 1 else 0)
        short = start + np.hstack([trees.sums(columns) for trees in self.short])
        long = as_outcomes(short + np.hstack([trees.sums(columns) for trees in self.rest]))
        forest = long if self.forest is None else self.forest.sums(columns)
        return np.stack([as_outcomes(scores), as_outcomes(short), long, forest])

    @property
    def cells(self) -> int:
        return sum(trees.cells for trees in (*self.short, *self.rest, self.forest) if trees)

    def to_json(self) -> Json:
        return {
            "linear": self.linear.weights.tolist(),
            "start": self.start.tolist(),
            "short": [trees.to_json() for trees in self.short],
            "rest": [trees.to_json() for trees in self.rest],
            "forest": self.forest and self.forest.to_json(),
        }

    @classmethod
    def from_json(cls, saved: Saved, inputs: int, outputs: int) -> Stage:
        columns = inputs + free_outputs(outputs)
        short, rest = (
            tuple(Trees.from_json(part, columns, 1) for part in saved.parts(key)) for key in ("short", "rest")
        )
        expect(len(short) == len(rest) == outputs, "short")
        forest = saved.optional("forest", saved.part)
        return cls(
            Linear(saved.numbers("linear", inputs + 1, outputs, most=1e30)),
            saved.numbers("start", outputs, most=1e30),
            short,
            rest,
            None if forest is None else Trees.from_json(forest, columns, outputs),
        )


def free_outputs(outputs: int) -> int:
    """Of two classes, the second says it all."""
    return 1 if outputs == 2 else outputs


def as_outcomes(scores: Floats) -> Floats:
    """A number as it is; the classes' scores as probabilities."""
    return scores if scores.shape[1] == 1 else special.softmax(scores, axis=1)


def tree_inputs(inputs: Floats, scores: Floats) -> Floats:
    """With the linear model's scores, in single precision, which hides the last digits in which runs may differ."""
    centred = scores if scores.shape[1] == 1 else scores - scores.mean(axis=1, keepdims=True)
    columns = np.empty((len(inputs), inputs.shape[1] + free_outputs(scores.shape[1])), dtype=np.float32, order="F")
    columns[:, : inputs.shape[1]], columns[:, inputs.shape[1] :] = inputs, centred[:, -free_outputs(scores.shape[1]) :]
    return columns
