"""The part of a linear classifier's report that says what the model learned."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from ...base.errors import counted, listing
from ...learn.fit import Explanation, Rows
from ...learn.training import Trained
from ...report.blocks import Axes, Block, Plot, Section, Table, p_text, shown
from ...report.drawing import clipped
from ...report.palette import GREY, category_colour
from .fit import LinearFit
from .formula import LinearFormula
from .tables import coefficient_table, fit_table

MOST_TERMS = 20
_HIGH_INFLATION = 10
_FIT_HEADERS = ("Class", "n", "Deviance", "Log-likelihood", "AIC", "BIC", "BIC (deviance)", "D²", "Adjusted D²")


@dataclass(frozen=True)
class Layout:
    """How a method shows its coefficients. `odds` ends the sentence on odds ratios, and is None if there are none."""

    bars: bool = False
    summarises_classes: bool = False
    odds: str | None = "."


def linear_explanation(result: Trained[Any], addition: str, layout: Layout) -> Explanation:
    formula: LinearFormula = result.fit.formula
    names, scaling = formula.fields.numbers, formula.design.scaling
    rows = list(zip(names, scaling.centre, scaling.spread)) if result.task.options.scale else []
    coefficients = cache(partial(coefficient_table, result))
    return Explanation(
        addition=addition,
        following=lambda: (
            *_coefficient_blocks(result, coefficients(), layout),
            *_overlap_blocks(result.fit),
            *_fit_blocks(result),
        ),
        aside=_strongest(formula) if result.task.options.scale else "",
        size=f"The model has {counted(len(formula.design.terms.names), 'term')}.",
        data_blocks=[Table(["Field", "Mean", "Standard deviation"], rows, "The scaling of the fields.")]
        if rows
        else [],
        tables={"coefficients": coefficients, "fit": partial(fit_table, result)},
    )


def strongest_terms(formula: LinearFormula) -> list[int]:
    """The terms to plot, in the design's order, without the constant."""
    sizes, first = np.abs(formula.coefficients).max(axis=0), int(formula.design.terms.intercept)
    return sorted((first + np.argsort(-sizes[first:], kind="stable")[:MOST_TERMS]).tolist())


def _strongest(formula: LinearFormula) -> str:
    terms = formula.design.terms
    sizes = np.where(terms.is_indicator, 0, np.abs(formula.coefficients).max(axis=0))
    sizes[: int(terms.intercept)] = 0
    return f"Of the numbers, '{terms.names[sizes.argmax()]}' weighs most." if sizes.any() else ""


def _coefficient_blocks(result: Trained[Any], table: Rows, layout: Layout) -> Iterator[Block]:
    formula = result.fit.formula
    yield Section("What drives the prediction", " ".join(_how_to_read(result)))
    if plotted := strongest_terms(formula):
        height = 1.0 + len(plotted) * (0.22 + 0.08 * min(len(formula.modelled), 6))
        draw = partial(_draw_coefficients, result=result, table=table, terms=plotted, bars=layout.bars)
        yield Plot(draw, "The estimates, with 95% intervals where they are valid.", height=min(height, 10))
    yield _estimates(table, layout, {name for estimate in result.fit.estimates for name, *_ in estimate.others})
    if layout.summarises_classes or len(result.fit.estimates) > 1:
        summaries = [summary(formula.coefficients, axis=0) for summary in (np.mean, np.std, np.min, np.median, np.max)]
        headers = ["Term", "Mean", "Standard deviation", "Minimum", "Median", "Maximum"]
        yield Table(headers, list(zip(formula.design.terms.names, *summaries)), "Each term across the class models.")


def _how_to_read(result: Trained[Any]) -> Iterator[str]:
    terms = result.fit.formula.design.terms
    against = "the average class" if result.fit.is_joint else "the rest"
    yield f"A positive estimate means that a higher value makes the class more likely against {against}."
    yield f"Numbers count in steps of {'one standard deviation' if result.task.options.scale else 'one unit'}."
    if terms.fields.lagged or terms.fields.lagged_levels:
        yield "A term that starts with SLX is the neighbours' average of that field."
    for field in terms.fields.categories[0 if terms.intercept else 1 :]:
        yield f"Categories of '{field.name}' are compared with '{field.levels[field.shares.argmax()]}'."


def _estimates(table: Rows, layout: Layout, without_odds: set[str]) -> Table:
    headers, notes = ["Class", "Term", "Estimate", "Std. error", "p"], []
    rows = [[row["class"], row["term"], row["estimate"], row["std_error"], p_text(row["p"])] for row in table]
    if any(row["p"] > row["p_classic"] for row in table):
        notes.append(
            "Near features are alike, so they hold less evidence than their number suggests. The errors, p and the "
            "intervals allow for that; the textbook's p does not, and is too hopeful."
        )
        headers.append("Textbook p")
        rows = [[*cells, p_text(row["p_classic"])] for cells, row in zip(rows, table)]
    if layout.odds is not None:
        headers += ["Odds ratio", "95% interval"]
        notes.append(f"An odds ratio is the factor by which one step multiplies the odds{layout.odds}")
        for cells, row in zip(rows, table):
            cells += [None, "-"] if row["term"] in without_odds else _odds(row)
    if any(np.isnan(row["std_error"]) for row in table):
        notes.append(
            "A dash marks an error that would not be valid: after oversampling, under a penalty, or for a term left "
            "out."
        )
    return Table(headers, rows, " ".join(notes))


def _odds(row: dict[str, Any]) -> tuple[float, str]:
    ratio, low, high = np.exp(np.minimum([row["estimate"], row["low"], row["high"]], 700))
    return ratio, "-" if np.isnan(low) else f"{shown(low)} to {shown(high)}"


def _overlap_blocks(fit: LinearFit[Any]) -> Iterator[Block]:
    names, inflation = fit.formula.design.terms.names, fit.inflation
    worst = np.argsort(-inflation, kind="stable")[: np.count_nonzero(~np.isnan(inflation))]
    if len(worst) < 2:
        return
    high = [names[at] for at in worst if _HIGH_INFLATION < inflation[at] < np.inf]
    text = "Variance inflation says how much less sure an estimate is because other terms tell the same story. "
    if high:
        text += (
            f"It is over {_HIGH_INFLATION} for {listing(high)}: read those estimates together, since each alone can "
            "swing widely. Predictions are not harmed."
        )
    else:
        text += f"It is under {_HIGH_INFLATION} for every term that was fitted, so each estimate can be read alone."
    yield Section("Overlap between the terms", text)
    rows = [
        [names[at], "collinear" if np.isinf(inflation[at]) else f"{inflation[at]:,.1f}"] for at in worst[:MOST_TERMS]
    ]
    yield Table(["Term", "Variance inflation (VIF)"], rows)


def _fit_blocks(result: Trained[Any]) -> Iterator[Block]:
    yield Section(
        "Fit to the training rows",
        "D² is the share of the deviance that the model explains. Lower AIC and BIC are better.",
    )
    rows = [[*list(row.values())[:-1], "yes" if row["converged"] else "NO"] for row in fit_table(result)]
    caption = "n counts the rows added by oversampling." if result.task.added_rows else ""
    yield Table([*_FIT_HEADERS, "Converged"], rows, caption)


def _draw_coefficients(axes: Axes, result: Trained[Any], table: Rows, terms: list[int], bars: bool) -> None:
    formula = result.fit.formula
    labels, per_class = formula.modelled[:6], len(table) // len(formula.modelled)
    for number, label in enumerate(labels):
        rows = [table[number * per_class + term] for term in terms]
        heights = np.arange(len(terms)) + (number - (len(labels) - 1) / 2) * 0.7 / len(labels)
        estimates, reach = np.array([[row["estimate"], row["high"] - row["estimate"]] for row in rows]).T
        colour, name = category_colour(label), f" {clipped(result.model.classes[label], 20)}"
        if bars:
            axes.barh(heights, estimates, 0.65 / len(labels), color=colour, label=name)
        else:
            axes.plot(estimates, heights, "o", ms=5, color=colour, label=name)
        valid = ~np.isnan(reach)
        axes.hlines(
            heights[valid],
            (estimates - reach)[valid],
            (estimates + reach)[valid],
            color="black" if bars else colour,
            lw=1.2,
        )
    axes.axvline(0, color=GREY, lw=0.8)
    axes.set_yticks(range(len(terms)), [clipped(formula.design.terms.names[term]) for term in terms])
    axes.set(ylim=(len(terms) - 0.5, -0.5), xlabel="Estimate (weight)")
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), title="Class")
