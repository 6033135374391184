"""SAR Classify."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, override

from .dialog import neighbours, params
from .dialog.learning import LinearAlgorithm

if TYPE_CHECKING:
    from ..core.learn.training import Trained
    from .dialog.training import Training
    from .run.call import Call


class SarClassify(LinearAlgorithm):
    """Predicts a class where neighbours sway each other, and measures how strongly they do.

    A shop is more likely to reopen if those around it do. The model is y* = rho W y* + X b + e: each feature's
    leaning towards the class follows its own fields and its neighbours' leanings.

    The report says whether that dependence (rho) is real, and gives each field's direct and spillover effect.
    """

    ID = "sarclassify"
    TITLE = "SAR Classify"
    GROUP = "Classification"
    TAGS = "classify, predict, spatial autoregressive, spatial lag model, logit, probit, spillover"

    @override
    def add_settings(self) -> None:
        neighbours.add_weights(self)
        params.add_fields(
            self,
            "LAG_FIELDS",
            "Numbers to average over the neighbours",
            optional=True,
            rare=True,
            help="Adds the neighbours' average of these as further terms, whatever the data say.",
        )
        params.add_flag(
            self,
            "AUTO_LAGS",
            "Add the neighbours' averages where the data call for them",
            default=True,
            help="Without them, a smooth cause that is not among the fields is mistaken for a spillover.",
        )
        params.add_flag(
            self,
            "USE_LABELS",
            "Predict given the known classes around a feature",
            default=True,
            help="Otherwise a feature with an empty class is predicted from the fields alone.",
        )
        params.add_choice(
            self,
            "LINK",
            "Link",
            ["Logit", "Probit"],
            rare=True,
            help="Logit has logistic errors and odds ratios; probit has normal errors, as in R's spatialprobit.",
        )
        params.add_choice(
            self,
            "METHOD",
            "Method",
            ["Automatic by size", "Full likelihood", "Fast approximation"],
            rare=True,
            help="Automatic uses the full likelihood up to 100,000 features, and the fast approximation above that.",
        )
        super().add_settings()

    @override
    def add_own_outputs(self) -> None:
        super().add_own_outputs()
        params.add_extra_output(
            self,
            "EFFECTS",
            "Effects",
            help="A table of each field's direct, indirect and total effect on the probability, with 95% intervals.",
        )
        params.add_figures(
            self,
            RHO="Rho (with several classes, the largest class's)",
            RHO_SE="Standard error of rho",
            RHO_LOW="Low end of rho's 95% interval",
            RHO_HIGH="High end of rho's 95% interval",
        )

    @override
    def learn(self, call: Call, data: Training) -> Trained[Any]:
        from ..core.models.sar.formula import LINKS
        from ..core.models.sar.learner import METHODS, sar_classify

        return sar_classify(
            *data.arrays,
            data.rule,
            fields=data.direct,
            lag_fields=call.fields("LAG_FIELDS"),
            auto_lags=call.flag("AUTO_LAGS"),
            use_labels=call.flag("USE_LABELS"),
            link=call.choice("LINK", LINKS),
            method=call.choice("METHOD", METHODS),
            progress=data.progress,
            **data.options,
        )
