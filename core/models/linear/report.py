"""The part of a classifier's report that says what the model learned."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from ...learn.workflow import Classification
from ...report.blocks import Axes, Block, Plot, Section, Table, p_text, shown
from ...report.drawing import clipped
from ...report.palette import GREY, category_colour
from .tables import Rows, coefficient_table, fit_table

Z_95 = 1.959963984540054
MOST_TERMS = 20


def coefficient_blocks(result: Classification) -> Iterator[Block]:
    model, table = result.model, coefficient_table(result)
    step = "one standard deviation" if result.task.options.scale else "one unit"
    against = "the average class" if model.softmax else "the rest"
    text = (
        f"A positive estimate means that a higher value makes the class more likely against {against}. Numbers count "
        f"in steps of {step}."
    )
    if model.design.terms.fields.lagged:
        text += " A term that starts with SLX is the neighbours' average of that field."
    for field in model.design.terms.fields.categories[not model.design.terms.intercept :]:
        text += f" Categories of '{field.name}' are compared with '{field.levels[field.shares.argmax()]}'."
    yield Section("What drives the prediction", text)

    plotted = strongest_terms(result)
    if plotted:
        height = 1.0 + len(plotted) * (0.22 + 0.08 * min(len(model.modelled), 6))
        draw = partial(_draw_coefficients, result=result, table=table, terms=plotted)
        yield Plot(draw, "The estimates, with 95% intervals where they are valid.", height=min(height, 10))
    has_odds = model.link == "logit"
    rows = [
        [
            row["class"],
            row["term"],
            row["estimate"],
            row["std_error"],
            p_text(row["p"]),
            *(_odds(row) if has_odds else ()),
        ]
        for row in table
    ]
    caption = "An odds ratio is the factor by which one step multiplies the odds" + (
        ", before any spillover." if model.kind == "sar" else "."
    )
    invalid = (
        " A dash marks an error that would not be valid: after oversampling, under a penalty, or for a term left out."
    )
    yield Table(
        ["Class", "Term", "Estimate", "Std. error", "p", *(("Odds ratio", "95% interval") if has_odds else ())],
        rows,
        caption * has_odds + invalid * any(np.isnan(row["std_error"]) for row in table),
    )
    if model.kind == "slx" or (len(model.modelled) > 1 and not model.softmax):
        summaries = [summary(model.coefficients, axis=0) for summary in (np.mean, np.std, np.min, np.median, np.max)]
        headers = ["Term", "Mean", "Standard deviation", "Minimum", "Median", "Maximum"]
        yield Table(headers, list(zip(model.design.terms.names, *summaries)), "Each term across the class models.")

    yield Section(
        "Fit to the training rows",
        "D² is the share of the deviance that the model explains. Lower AIC and BIC are better.",
    )
    headers = [
        "Class",
        "n",
        "Deviance",
        "Log-likelihood",
        "AIC",
        "BIC",
        "BIC (deviance)",
        "D²",
        "Adjusted D²",
        "Converged",
    ]
    fits = [[*list(row.values())[:-1], "yes" if row["converged"] else "NO"] for row in fit_table(result)]
    yield Table(headers, fits, "n counts the rows added by oversampling." * result.fitted.is_oversampled)


def strongest_terms(result: Classification) -> list[int]:
    """The terms to plot, in the design's order, without the constant."""
    sizes = np.abs(result.model.coefficients).max(axis=0)
    first = int(result.model.design.terms.intercept)
    return sorted((first + np.argsort(-sizes[first:], kind="stable")[:MOST_TERMS]).tolist())


def _odds(row: dict[str, float]) -> tuple[float | None, str]:
    if row["term"] == "rho":  # type: ignore[comparison-overlap]
        return None, "-"
    ratio, low, high = np.exp(
        np.minimum(row["estimate"] + Z_95 * np.array([0, -1, 1]) * np.nan_to_num(row["std_error"]), 700)
    )
    return ratio, "-" if np.isnan(row["std_error"]) else f"{shown(low)} to {shown(high)}"


def _draw_coefficients(axes: Axes, result: Classification, table: Rows, terms: list[int]) -> None:
    model = result.model
    labels, per_class = model.modelled[:6], len(table) // len(model.modelled)
    for number, label in enumerate(labels):
        rows = [table[number * per_class + term] for term in terms]
        heights = np.arange(len(terms)) + (number - (len(labels) - 1) / 2) * 0.7 / len(labels)
        estimates, reach = np.array([[row["estimate"], Z_95 * row["std_error"]] for row in rows]).T
        colour, name = category_colour(label), f" {clipped(model.classes[label], 20)}"
        if model.kind == "logistic":
            axes.barh(heights, estimates, 0.65 / len(labels), color=colour, label=name)
        else:
            axes.plot(estimates, heights, "o", ms=5, color=colour, label=name)
        valid = ~np.isnan(reach)
        axes.hlines(
            heights[valid],
            (estimates - reach)[valid],
            (estimates + reach)[valid],
            color="black" if model.kind == "logistic" else colour,
            lw=1.2,
        )
    axes.axvline(0, color=GREY, lw=0.8)
    axes.set_yticks(range(len(terms)), [clipped(model.design.terms.names[term]) for term in terms])
    axes.set(ylim=(len(terms) - 0.5, -0.5), xlabel="Estimate (weight)")
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), title="Class")
