"""SAR Classify."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .dialog import classifier_params, neighbours, params
from .dialog.base import Algorithm

if TYPE_CHECKING:
    from .run.call import Call


class SarClassify(Algorithm):
    """Predicts a class where neighbours sway each other, and measures how strongly they do.

    A shop is more likely to reopen if those around it do. The model is y* = rho W y* + X b + e: each feature's
    leaning towards the class follows its own fields and its neighbours' leanings.

    The report says whether that dependence (rho) is real, and gives each field's direct and spillover effect.
    """

    ID = "sarclassify"
    TITLE = "SAR Classify"
    GROUP = "Classification"
    TAGS = "classify, predict, spatial autoregressive, spatial lag model, logit, probit, spillover"

    def initAlgorithm(self, config: dict[str, Any] | None = None) -> None:
        classifier_params.add_training_data(self)
        neighbours.add_weights(self)
        params.add_fields(
            self,
            "LAG_FIELDS",
            "Numbers to average over the neighbours",
            optional=True,
            rare=True,
            help="Adds the neighbours' average of these as further terms. If empty, none.",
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
        classifier_params.add_validation_and_outputs(self)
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

    def run_on(self, call: Call) -> dict[str, Any]:
        from ..core.models.sar.learner import LINKS, METHODS, effects_table, sar_classify
        from .dialog.classifying import read_training, write_classification
        from .write import writing

        rule, lagged = neighbours.read_weights(call), call.fields("LAG_FIELDS")
        data = read_training(call, rule, lagged)
        result = sar_classify(
            data.table.values,
            data.table.target,
            data.table.locations,
            rule,
            fields=call.fields("FIELDS"),
            lag_fields=lagged,
            link=call.choice("LINK", LINKS),
            method=call.choice("METHOD", METHODS),
            **data.options,
        )
        effects = effects_table(result, call.progress(70, 74)) if call.wants("EFFECTS") or call.wants("REPORT") else []
        figures = write_classification(call, data.table, result, effects)
        writing.write_table(call, "EFFECTS", effects)
        fit = result.fitted.details[result.task.target.counts()[list(result.model.modelled)].argmax()]
        return figures | {"RHO": fit.rho, "RHO_SE": fit.rho_se, "RHO_LOW": fit.rho_low, "RHO_HIGH": fit.rho_high}
