"""The three stages: one on a feature's own fields, one with the fields around it, and one with the outcomes too."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...base.arrays import Floats, Ints
from ...base.progress import Progress, steps
from ...base.saved import Json, Saved, expect
from .encoding import Encoding, LevelMeans
from .ground import Ground, Known, Search
from .stage.growing import Effort, evenly, fit_linear, fit_stage
from .stage.models import Stage, free_outputs

_MOST_CELLS = 1_000_000_000


@dataclass(frozen=True)
class Inputs:
    """For some rows. `around` is None without location, and ends in infinite distances for a row that has none."""

    columns: Floats
    codes: Ints
    lags: Floats
    around: Floats | None

    def __getitem__(self, rows: Ints | slice) -> Inputs:
        around = None if self.around is None else self.around[rows]
        return Inputs(self.columns[rows], self.codes[rows], self.lags[rows], around)


@dataclass(frozen=True)
class Parts:
    """What each part of each stage predicts, and each row's `distance` to the third nearest labelled feature."""

    by_stage: Floats
    distance: Floats


@dataclass(frozen=True)
class Stages:
    """`spacing` is the usual distance to the third nearest labelled feature, in metres."""

    encoding: Encoding
    means: LevelMeans
    plain: Stage
    far: Stage | None = None
    near: Stage | None = None
    spacing: float = 1.0

    @classmethod
    def fit(
        cls,
        encoding: Encoding,
        ground: Ground,
        lags: Floats | None,
        outcomes: Floats,
        effort: Effort,
        seed: int,
        progress: Progress,
    ) -> tuple[Stages, Known | None]:
        """`outcomes` are NaN for the unlabelled features. Without `lags`, no location is used."""
        labelled = np.flatnonzero(~np.isnan(outcomes[:, 0]))
        some, codes, left = evenly(np.arange(len(labelled)), effort.rows), ground.codes[labelled], outcomes[labelled]
        if encoding.many:
            left = left - fit_linear(ground.columns[labelled], left).predict(ground.columns[labelled])
        means, crossed = LevelMeans.learn(encoding, codes, left), LevelMeans.cross_fitted(encoding, codes, left)[some]
        rows = labelled[some]
        own, (first, second, searching, third) = np.hstack([ground.columns[rows], crossed]), steps(progress, 2, 2, 2, 5)
        stages = cls(encoding, means, fit_stage(own, outcomes[rows], effort, 0.6, seed, first))
        known = None if lags is None else stages.known(ground, outcomes)
        if lags is None or known is None:
            return stages, None
        own, rows = own[ground.is_placed[rows]], rows[ground.is_placed[rows]]
        far = fit_stage(np.hstack([own, lags[rows]]), outcomes[rows], effort, 0.6, seed, second) if lags.size else None
        stages = replace(stages, far=far, spacing=_spacing(known.search))
        inputs = stages._near_inputs(own, lags[rows], known.around(rows, stages.spacing, searching))
        return replace(
            stages,
            near=fit_stage(inputs, outcomes[rows], effort, 1, seed, third, leading=free_outputs(outcomes.shape[1])),
        ), known

    def known(self, ground: Ground, outcomes: Floats) -> Known | None:
        """None if too few labelled features have a location."""
        members = np.flatnonzero(~np.isnan(outcomes[:, 0]) & ground.is_placed)
        expected = self.plain.linear.predict(self._own(ground.columns, ground.codes))
        return Known(ground, members, outcomes, expected) if len(members) > 3 else None

    def inputs(
        self, ground: Ground, lags: Floats | None, known: Known | None, rows: Ints, progress: Progress
    ) -> Inputs:
        if lags is None or known is None or self.near is None:
            return Inputs(ground.columns[rows], ground.codes[rows], ground.columns[rows], None)
        placed = ground.is_placed[rows]
        found = known.around(rows[placed], self.spacing, progress)
        around = np.zeros((len(rows), found.shape[1]))
        around[placed], around[~placed, -2:] = found, np.inf
        return Inputs(ground.columns[rows], ground.codes[rows], lags[rows], around)

    def parts(self, inputs: Inputs) -> Parts:
        """Where a stage cannot be used, the plain one stands in for it."""
        own = self._own(inputs.columns, inputs.codes)
        plain = self.plain.parts(own)
        if self.near is None or inputs.around is None:
            return Parts(np.stack([plain] * 3), np.full(len(own), np.inf))
        far = plain if self.far is None else self.far.parts(np.hstack([own, inputs.lags]))
        near = self.near.parts(self._near_inputs(own, inputs.lags, inputs.around))
        distance = inputs.around[:, -1]
        return Parts(np.where(np.isfinite(distance)[:, None], np.stack([plain, far, near]), plain), distance)

    def _own(self, columns: Floats, codes: Ints) -> Floats:
        return np.hstack([columns, self.means.columns(self.encoding, codes)]) if self.means.tables else columns

    def _near_inputs(self, own: Floats, lags: Floats, around: Floats) -> Floats:
        """How a feature differs from those nearest to it says more than what they are like."""
        width = self.encoding.width
        told, nearest, distances = np.split(around, [around.shape[1] - width - 2, around.shape[1] - 2], axis=1)
        corrected = Known.corrected(self.plain.linear.predict(own), around)
        return np.hstack(
            [corrected, own, lags, told, own[:, :width] - nearest, np.log1p(np.minimum(distances / self.spacing, 100))]
        )

    def to_json(self) -> Json:
        return {
            "encoding": self.encoding.to_json(),
            "level_means": self.means.to_json(),
            "plain": self.plain.to_json(),
            "far": self.far and self.far.to_json(),
            "near": self.near and self.near.to_json(),
            "spacing": self.spacing,
        }

    @classmethod
    def from_json(cls, saved: Saved, outputs: int) -> Stages:
        encoding = Encoding.from_json(saved.part("encoding"))
        means = LevelMeans.from_json(saved, encoding, outputs)
        own, columns = encoding.width + means.width, encoding.width
        widths = {
            "far": own + columns,
            "near": own
            + columns * (saved.content["far"] is not None)
            + Known.width(columns, outputs)
            + free_outputs(outputs),
        }
        far, near = (
            saved.optional(key, lambda key: Stage.from_json(saved.part(key), widths[key], outputs)) for key in widths
        )
        plain = Stage.from_json(saved.part("plain"), own, outputs)
        expect(sum(stage.cells for stage in (plain, far, near) if stage) <= _MOST_CELLS, "columns")
        expect(1e-6 <= saved.number("spacing") < 1e12, "spacing")
        return cls(encoding, means, plain, far, near, saved.number("spacing"))


def _spacing(search: Search) -> float:
    """Never nil, even where most features are stacked."""
    extent = float(np.ptp(search.points[search.members], axis=0).max())
    return max(search.reach(search.members, 3), extent / len(search.members), 1e-3)
