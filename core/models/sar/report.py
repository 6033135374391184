"""What SAR Classify adds to the classifiers' report."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from ...base.progress import Progress
from ...learn.fit import Explanation, Rows
from ...learn.training import Trained
from ...report.blocks import Axes, Block, Plot, Section, Table, p_text, shown
from ...report.drawing import clipped
from ...report.palette import INK, category_colour
from ..linear.report import Layout, linear_explanation
from .effects import effects_table
from .fitting import SarClassFits
from .kernel import SarFit

_WHY_LAGS = (
    "The neighbours' averages of the fields were added, so that a smooth cause that is not among them is not taken for "
    "a spillover."
)


def sar_explanation(result: Trained[SarClassFits], progress: Progress) -> Explanation:
    formula, fits = result.fit.formula, result.fit.by_class
    layout = Layout(odds=", before any spillover." if formula.link == "logit" else None)
    shared, effects = (
        linear_explanation(result, "The neighbours", layout),
        cache(lambda: effects_table(result, progress)),
    )
    largest = fits[result.task.target.counts()[list(formula.modelled)].argmax()]
    return replace(
        shared,
        leading=lambda: (*_dependence_blocks(result), *_effects_blocks(effects(), result.task.options.scale)),
        finding=f"{_dependence_sentence(fits)} {_WHY_LAGS}" if result.fit.added_lags else _dependence_sentence(fits),
        aside="",
        why_errors_cluster="A SAR model expects errors that cluster, since it predicts labelled features from the "
        "fields alone, and its intervals allow for them.",
        figures={"Rho": f"{largest.rho:.3f}"} if len(fits) == 1 else {},
        tables={**shared.tables, "effects": effects},
        outputs={
            "rho": largest.rho,
            "rho_se": largest.rho_se,
            "rho_low": largest.rho_low,
            "rho_high": largest.rho_high,
        },
    )


def _dependence_sentence(fits: Sequence[SarFit]) -> str:
    real = [fit for fit in fits if fit.rho_low > 0 or fit.rho_high < 0]
    if len(fits) > 1:
        rho = [fit.rho for fit in fits]
        return (
            f"The spatial dependence is real for {len(real)} of the {len(fits)} classes (rho {min(rho):.2f} to "
            f"{max(rho):.2f})."
        )
    fit = fits[0]
    figure = f"rho is {fit.rho:.2f} (95% interval {fit.rho_low:.2f} to {fit.rho_high:.2f})"
    if not real:
        return f"There is no clear spatial dependence: {figure}, so ordinary logistic regression may do as well."
    return (
        f"The spatial dependence is real: {figure}, so neighbours "
        f"{'tend to go the same way' if fit.rho > 0 else 'tend to differ'}."
    )


def _dependence_blocks(result: Trained[SarClassFits]) -> Iterator[Block]:
    model, fits = result.model, result.fit.by_class
    method = "the full likelihood" if fits[0].method == "full" else "the fast approximation"
    yield Section(
        "Spatial dependence",
        "Rho is how strongly a feature's leaning towards the class follows its neighbours'; at rho = 0 the model is "
        f"an ordinary {result.fit.formula.link} regression. It was fitted by {method}.",
    )
    rows = [
        [
            str(model.classes[label]),
            fit.rho,
            fit.rho_se,
            f"{shown(fit.rho_low)} to {shown(fit.rho_high)}",
            fit.rho / fit.rho_se,
            p_text(_against_zero(fit)),
        ]
        for label, fit in zip(model.formula.modelled, fits)
    ]
    yield Table(["Class", "Rho", "Std. error", "95% interval", "Errors from 0", "p against rho = 0"], rows)
    yield Plot(
        partial(_draw_posterior, result=result),
        "The posterior of rho: which values the data support. The interval is shaded.",
        height=3.0,
    )


def _effects_blocks(effects: Rows, is_scaled: bool) -> Iterator[Block]:
    step = "one standard deviation" if is_scaled else "one unit"
    yield Section(
        "Effects on the probability",
        f"The average change in the probability of the class when a field rises by {step}: at the feature itself "
        "(direct), by spilling over from everywhere else (indirect), and in all.",
    )
    names = (("direct", "dir"), ("indirect", "indir"), ("total", "total"))
    cells = [
        [
            row["class"],
            row["term"],
            *(
                cell
                for name, short in names
                for cell in (f"{row[name]:.3g}", f"{row[f'{short}_low']:.2g} to {row[f'{short}_high']:.2g}")
            ),
        ]
        for row in effects
    ]
    yield Table(["Class", "Term", "Direct", "95% interval", "Indirect", "95% interval", "Total", "95% interval"], cells)


def _against_zero(fit: SarFit) -> float:
    """Twice the posterior's share on the far side of zero."""
    mass = np.gradient(fit.rho_grid) * fit.rho_density
    return float(2 * min(mass[fit.rho_grid < 0].sum(), mass[fit.rho_grid > 0].sum()) / mass.sum())


def _draw_posterior(axes: Axes, result: Trained[SarClassFits]) -> None:
    for label, fit in list(zip(result.model.formula.modelled, result.fit.by_class))[:8]:
        colour, inside = category_colour(label), (fit.rho_grid >= fit.rho_low) & (fit.rho_grid <= fit.rho_high)
        axes.plot(fit.rho_grid, fit.rho_density, color=colour, label=f" {clipped(result.model.classes[label], 20)}")
        axes.fill_between(fit.rho_grid[inside], fit.rho_density[inside], color=colour, alpha=0.25, lw=0)
    axes.axvline(0, color=INK, ls="--", lw=1, label=" no dependence")
    axes.set(xlabel="rho", ylim=(0, None), yticks=[])
    axes.spines["left"].set_visible(False)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
