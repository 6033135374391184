"""What is saved and applied: all that is needed to predict, and no training rows."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol, Self

from ..base.arrays import Flags
from ..base.progress import Progress, silent
from ..base.saved import Json, Saved, expect
from ..data.categories import Label, read_labels
from ..data.familiarity import Familiarity
from ..data.reading.conventions import Conventions
from .neighbourhood import Neighbourhood
from .predictors import Fields, Predictors


class Formula(Protocol):
    """What one method learned. `model_file` finds its class by `KIND`."""

    KIND: ClassVar[str]
    TITLE: ClassVar[str]
    PREDICTS_NUMBERS: ClassVar[bool]
    ALLOWS_GAPS: ClassVar[bool]
    NEEDS_NEIGHBOURS: ClassVar[bool]
    FEELS_CATEGORIES_AROUND: ClassVar[bool]  # if not, a reference layer need not have them

    @property
    def fields(self) -> Fields: ...

    @property
    def modelled(self) -> tuple[int, ...]:
        """The places of the classes that it describes: only the positive one of two."""

    @property
    def uses_targets(self) -> bool:
        """Whether it predicts a feature better for knowing the targets of those around it."""

    def predict(self, predictors: Predictors, rows: Flags | None = None, progress: Progress = silent) -> Any:
        """For the marked rows, or for all: a `Prediction` of classes, or `Estimates` of numbers."""

    def to_json(self) -> Json: ...

    @classmethod
    def from_json(cls, saved: Saved, class_count: int) -> Self: ...


def read_modelled(saved: Saved, class_count: int) -> tuple[int, ...]:
    modelled = saved.values("modelled", int)
    expect(modelled in (((0,), (1,)) if class_count == 2 else (tuple(range(class_count)),)), "modelled")
    return modelled


@dataclass(frozen=True)
class Model[F: Formula]:
    """A formula, with the target that it predicts and what its training features were like.

    With a `cutoff`, the positive one of two classes is predicted from that probability on. A number has no classes.
    """

    target: str
    classes: tuple[Label, ...]
    formula: F
    neighbourhood: Neighbourhood | None
    familiarity: Familiarity | None
    cutoff: float | None = None
    conventions: Conventions = field(default_factory=Conventions)

    @property
    def fields(self) -> Fields:
        return self.formula.fields

    def to_json(self) -> Json:
        return {
            "kind": self.formula.KIND,
            "target": self.target,
            "classes": self.classes,
            "cutoff": self.cutoff,
            **self.formula.to_json(),
            "neighbourhood": self.neighbourhood and self.neighbourhood.to_json(),
            "familiarity": self.familiarity and self.familiarity.to_json(),
            "conventions": self.conventions.to_json(),
        }

    @classmethod
    def from_json(cls, saved: Saved, method: type[F]) -> Model[F]:
        classes = () if method.PREDICTS_NUMBERS else read_labels(saved, "classes", fewest=2)
        formula = method.from_json(saved, len(classes))
        size, cutoff = len(formula.fields.numbers), saved.optional("cutoff", saved.number)
        expect(cutoff is None or (len(classes) == 2 and 0 <= cutoff <= 1), "cutoff")
        lag_count = len(formula.fields.lagged)
        return cls(
            saved.text("target"),
            classes,
            formula,
            Neighbourhood.from_json(saved.part("neighbourhood"), lag_count) if method.NEEDS_NEIGHBOURS else None,
            Familiarity.from_json(saved.part("familiarity"), size) if size else None,
            cutoff,
            Conventions.from_json(saved.part("conventions")),
        )
