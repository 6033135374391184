"""What a SAR classifier has learned."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar, Literal, Self, get_args, override

import numpy as np

from ...base.arrays import Flags, Floats, inverse_order
from ...base.progress import Progress, in_turn, silent, steps
from ...base.saved import Json, Saved, expect
from ...learn.classes.prediction import Prediction
from ...learn.predictors import Predictors
from ..linear.formula import LinearFormula
from .kernel import sar_probability, sar_probability_given

Link = Literal["logit", "probit"]
LINKS: tuple[Link, ...] = get_args(Link)


@dataclass(frozen=True, kw_only=True)
class SarFormula(LinearFormula):
    """There is a `rho` for each modelled class."""

    KIND: ClassVar[str] = "sar"
    TITLE: ClassVar[str] = "SAR Classify"
    NEEDS_NEIGHBOURS: ClassVar[bool] = True
    FEELS_CATEGORIES_AROUND: ClassVar[bool] = True

    rho: Floats
    link: Link
    use_labels: bool

    @property
    @override
    def uses_targets(self) -> bool:
        return self.use_labels

    def predict(self, predictors: Predictors, rows: Flags | None = None, progress: Progress = silent) -> Prediction:
        prediction = Prediction.of_logs(self.log_chances(predictors, progress))
        return prediction if rows is None else prediction[rows]

    def log_chances(self, predictors: Predictors, progress: Progress) -> Floats:
        """A row for each class: against the rest, so with more than two they do not sum to 1.

        A labelled feature's comes from the fields alone, so that it can be held against its label.
        """
        order, weights = predictors.graph
        matrix, back = self.design.matrix(predictors)[order], inverse_order(order)
        has_labels = self.use_labels and predictors.targets is not None
        labels = np.asarray(predictors.targets)[order] if has_labels else np.full(len(order), np.nan)
        logs, unknown = np.full((self.class_count, len(predictors)), -np.inf), np.isnan(labels)
        for (label, coefficients, rho), step in in_turn(
            list(zip(self.modelled, self.coefficients, self.rho)), progress
        ):
            alone, given = steps(step, 1, 1)
            chance = sar_probability(
                matrix, weights, rho=rho, coefficients=coefficients, link=self.link, progress=alone
            )
            if unknown.any() and not unknown.all():
                outcome = np.where(unknown, np.nan, labels == label)
                chance[unknown] = sar_probability_given(
                    matrix @ coefficients, outcome, weights, rho=rho, link=self.link, progress=given
                )
            chance = np.clip(chance[back], 1e-300, 1 - 1e-16)
            logs[label] = np.log(chance)
            if self.class_count == 2:
                logs[1 - label] = np.log1p(-chance)
        return logs

    @override
    def to_json(self) -> Json:
        return super().to_json() | {"rho": self.rho.tolist(), "link": self.link, "use_labels": self.use_labels}

    @classmethod
    def from_json(cls, saved: Saved, class_count: int) -> Self:
        shared = cls._shared_parts(saved, class_count)
        rho, link = saved.numbers("rho", len(shared["modelled"])), saved.value("link", str)
        expect((np.abs(rho) < 1).all(), "rho")
        expect(link in LINKS, "link")
        return cls(**shared, rho=rho, link=link, use_labels=saved.value("use_labels", bool))
