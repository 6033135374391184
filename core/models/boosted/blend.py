"""Mixing the parts and the stages, in the shares that did best on held-out features.

The stage that knows the outcomes around a feature is by far the best among the labelled features, and the worst far
from them. So it fades with distance, at a pace that is learned from held-out areas.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from ...base.arrays import Flags, Floats
from ...base.saved import Json, Saved, expect
from .stage.models import PARTS
from .stages import Parts

_MIXES = np.array([mix for mix in product(range(5), repeat=len(PARTS)) if sum(mix) == 4]) / 4
_SHARES = np.array(list(product(np.linspace(0, 1, 5), np.linspace(0, 1, 11))))
_AREAS_WEIGHT = 0.1  # their errors are larger, and a few areas say less than as many scattered features


@dataclass(frozen=True)
class HeldOut:
    parts: Parts
    outcomes: Floats

    def __getitem__(self, rows: Flags) -> HeldOut:
        return HeldOut(Parts(self.parts.by_stage[:, :, rows], self.parts.distance[rows]), self.outcomes[rows])

    @classmethod
    def joined(cls, some: Sequence[HeldOut]) -> HeldOut:
        by_stage = np.concatenate([each.parts.by_stage for each in some], axis=2)
        distance = np.concatenate([each.parts.distance for each in some])
        return cls(Parts(by_stage, distance), np.vstack([each.outcomes for each in some]))


@dataclass(frozen=True)
class Blend:
    """`weights` has a row for each stage. The near stage has half its `near_share` at the distance `fade`."""

    weights: Floats
    far_share: float = 0.0
    near_share: float = 0.0
    fade: float = 1.0

    @classmethod
    def learn(cls, scattered: HeldOut, areas: HeldOut | None) -> Blend:
        both = scattered if areas is None else HeldOut.joined([scattered, areas])
        count, weights = len(scattered.outcomes), []
        for stage, held in enumerate((scattered, both, scattered)):
            errors = (held.parts.by_stage[stage] - held.outcomes).reshape(len(PARTS), -1)
            weights.append(_trust(_losses(errors, _MIXES), count) @ _MIXES)
        blend, distance = cls(np.array(weights)), both.parts.distance
        if not np.isfinite(distance).any():
            return blend
        plain, far, near = blend._stages(both.parts)
        placed = distance[np.isfinite(distance)]
        most = float(placed.max())
        fades = np.geomspace(max(float(np.quantile(placed, 0.25)), most / 1e4, 1e-3), 10 * most + 1, 24)
        far_share, near_share = _SHARES.T
        mixes = np.column_stack([np.ones(len(_SHARES)), far_share, near_share, -far_share * near_share])
        losses = []
        for fade in fades:
            faded = _faded(distance, fade)
            terms = np.stack([plain - both.outcomes, far - plain, faded * (near - plain), faded * (far - plain)])
            terms[:, count:] *= _AREAS_WEIGHT**0.5
            losses.append(_losses(terms.reshape(4, -1), mixes))
        # A trial has fewer labelled neighbours than the final model, so the near stage gets the benefit of the doubt.
        trust = _trust(np.array(losses), count, np.exp(3 * near_share))
        far_share, near_share = np.minimum(trust.sum(axis=0) @ _SHARES, 1).tolist()
        return replace(
            blend, far_share=far_share, near_share=near_share, fade=float(np.exp(trust.sum(axis=1) @ np.log(fades)))
        )

    def mixed(self, parts: Parts) -> Floats:
        plain, far, near = self._stages(parts)
        base = plain + self.far_share * (far - plain)
        return base + self.near_share * _faded(parts.distance, self.fade) * (near - base)

    def _stages(self, parts: Parts) -> Floats:
        stages = np.einsum("sp,spno->sno", self.weights, parts.by_stage)
        return np.where(np.isfinite(parts.distance)[:, None], stages, stages[0])

    def to_json(self) -> Json:
        shares = {"far_share": self.far_share, "near_share": self.near_share, "fade": self.fade}
        return {"weights": self.weights.tolist(), **shares}

    @classmethod
    def from_json(cls, saved: Saved) -> Blend:
        weights, shares = (
            saved.numbers("weights", 3, len(PARTS)),
            [saved.number(key) for key in ("far_share", "near_share")],
        )
        expect((weights >= 0).all() and np.allclose(weights.sum(axis=1), 1), "weights")
        expect(min(shares) >= 0 and max(shares) <= 1 and saved.number("fade") >= 1e-6, "fade")
        return cls(weights, shares[0], shares[1], saved.number("fade"))


LINEAR_ALONE = Blend(np.eye(len(PARTS))[[0, 0, 0]])


def _faded(distance: Floats, fade: float) -> Floats:
    return 1 / (1 + (distance[:, None] / fade) ** 3)


def _losses(terms: Floats, mixes: Floats) -> Floats:
    """The sum of squares of each mix of the terms."""
    return np.einsum("mi,ij,mj->m", mixes, terms @ terms.T, mixes)


def _trust(losses: Floats, count: int, prior: Floats | float = 1) -> Floats:
    """Shares by how likely each choice is the best. On few rows that averages many, and on many it picks one."""
    odds = prior * np.exp(-count / 4 * (losses - losses.min()) / max(float(losses.min()), 1e-12))
    return odds / odds.sum()
