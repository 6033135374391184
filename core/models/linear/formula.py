"""What every linear model has learned."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar

from ...base.arrays import Floats
from ...base.saved import Json, Saved, expect
from ...learn.model import read_modelled
from ...learn.predictors import Fields
from .design import Design


@dataclass(frozen=True, kw_only=True)
class LinearFormula:
    """`coefficients` has a row for each `modelled` class, and a column for each of the design's terms."""

    NEEDS_NEIGHBOURS: ClassVar[bool]
    FEELS_CATEGORIES_AROUND: ClassVar[bool]
    PREDICTS_NUMBERS: ClassVar[bool] = False
    ALLOWS_GAPS: ClassVar[bool] = False

    class_count: int
    modelled: tuple[int, ...]
    design: Design
    coefficients: Floats

    @property
    def fields(self) -> Fields:
        return self.design.terms.fields

    @property
    def uses_targets(self) -> bool:
        return False

    def to_json(self) -> Json:
        """The linear kinds share one set of keys, in which each kind replaces the defaults that it uses."""
        return {
            "modelled": self.modelled,
            "design": self.design.to_json(),
            "coefficients": self.coefficients.tolist(),
            "share_correction": [1.0] * self.class_count,
            "softmax": False,
            "iterations": 0,
            "rho": None,
            "link": "logit",
        }

    @classmethod
    def _shared_parts(cls, saved: Saved, class_count: int) -> dict[str, Any]:
        design, modelled = Design.from_json(saved.part("design")), read_modelled(saved, class_count)
        fields = design.terms.fields
        expect(cls.NEEDS_NEIGHBOURS or not fields.lagged, "lagged")
        expect(cls.FEELS_CATEGORIES_AROUND or not fields.lagged_categories, "lagged_categories")
        coefficients = saved.numbers("coefficients", len(modelled), len(design.terms.names))
        return {"class_count": class_count, "modelled": modelled, "design": design, "coefficients": coefficients}
