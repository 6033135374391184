"""How a layer writes its numbers, which a model keeps so that other features are read the same way."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from ...base.saved import Json, Saved
from .no_data import NoData
from .numbers import Notation


@dataclass(frozen=True)
class Conventions:
    """`notations` has the fields that are text with a point or a comma in it.

    `sampled` names the predictors that came from rasters or distances, and not from fields.
    """

    notations: Mapping[str, Notation] = field(default_factory=dict)
    no_data: NoData = field(default_factory=NoData)
    sampled: tuple[str, ...] = ()

    def to_json(self) -> Json:
        return {
            "notations": {name: notation.value for name, notation in self.notations.items()},
            "no_data": self.no_data.codes,
            "well_known_no_data": self.no_data.well_known,
            "sampled": self.sampled,
        }

    @classmethod
    def from_json(cls, saved: Saved) -> Conventions:
        notations = {name: Notation(text) for name, text in saved.value("notations", dict).items()}
        return cls(
            notations,
            NoData(saved.values("no_data", str), saved.value("well_known_no_data", bool)),
            saved.values("sampled", str),
        )
