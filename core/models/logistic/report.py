"""What Logistic Regression adds to the classifiers' report."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ...base.libraries import require
from ...learn.fit import Explanation
from ...learn.predictors import Predictors
from ...learn.training import Trained
from ...report.blocks import Axes, Block, Plot, Section, Table, shown
from ...report.drawing import clipped, dots, heat_table, plain_log_ticks, side_legend, some_rows, whole_number_ticks
from ...report.palette import BLUE, INK, RED, category_colour
from ..linear.report import Layout, linear_explanation, strongest_terms
from .formula import LogisticFormula
from .training import LogisticFit, Penalty

_GRID = 160


def logistic_explanation(result: Trained[LogisticFit]) -> Explanation:
    shared = linear_explanation(result, "The chosen settings", Layout(bars=True))
    return replace(shared, following=lambda: (*shared.following(), *_blocks(result)), outputs={"loss": result.loss})


def _blocks(result: Trained[LogisticFit]) -> Iterator[Block]:
    formula, terms, penalty = result.fit.formula, result.fit.formula.design.terms, result.fit.penalty
    classes = [result.model.classes[label] for label in formula.modelled]
    text = (
        "The probabilities are exp(score) for each class, divided by their sum."
        if formula.softmax
        else "The probability is 1 / (1 + exp(-score))."
    )
    if result.task.options.scale:
        text += (
            " Each field is first standardised: its mean is taken off, and the rest divided by its standard deviation."
        )
    yield Section("The fitted equation", text)
    yield Table(["Class", "Equation"], [[str(label), _equation(formula, row)] for row, label in enumerate(classes)])
    plotted = strongest_terms(formula)
    if plotted:
        draw = partial(
            heat_table,
            values=formula.coefficients[:, plotted],
            rows=classes,
            columns=[terms.names[at] for at in plotted],
        )
        yield Plot(
            draw,
            "The class-by-term weight matrix: red favours the class, blue tells against it.",
            height=1.3 + 0.3 * len(classes),
        )
    if len(terms.fields.numbers) == 2:
        held = " Categories are held at their average." if terms.fields.categories else ""
        yield Section("Decision boundaries")
        yield Plot(
            partial(_draw_boundaries, result=result),
            f"The stronger the shade, the higher the probability. Points are the labelled features.{held}",
            height=5.2,
        )

    yield Section("Training", _training_sentence(result, penalty))
    yield Plot(
        partial(_draw_learning, result=result), "The learning curve: mean log-loss on the training rows.", 4.3, 3.2
    )
    if penalty.tried is not None:
        yield Plot(
            partial(_draw_strengths, penalty=penalty),
            "The strength of the penalty, chosen by cross-validation.",
            4.3,
            3.2,
        )


def _equation(formula: LogisticFormula, row: int) -> str:
    terms, weights = formula.design.terms, formula.coefficients[row]
    kept = [at for at in strongest_terms(formula) if weights[at]]
    parts = [f"{'-' if weights[at] < 0 else '+'} {shown(abs(weights[at]))} × {terms.names[at]}" for at in kept]
    more = " + smaller terms" if np.count_nonzero(weights[int(terms.intercept) :]) > len(kept) else ""
    return f"score = {shown(weights[0]) if terms.intercept else 0} {' '.join(parts)}{more}"


def _training_sentence(result: Trained[LogisticFit], penalty: Penalty) -> str:
    name = {"l2": "L2", "l1": "L1", "elasticnet": "elastic net"}.get(penalty.name)
    used = f"The penalty is {name}, of strength {penalty.strength:.3g}." if penalty.strength else "There is no penalty."
    steps = max(len(estimate.losses) - 1 for estimate in result.fit.estimates)
    return (
        f"{used} The fit {'converged after' if result.converged else 'did not converge in'} {steps:,} iterations, at "
        f"a mean log-loss of {result.loss:.4f}."
    )


def _draw_learning(axes: Axes, result: Trained[LogisticFit]) -> None:
    estimates, model = result.fit.estimates, result.model
    for estimate, label in list(zip(estimates, model.formula.modelled))[:8]:
        style = "-o" if len(estimate.losses) < 40 else "-"
        axes.plot(
            estimate.losses,
            style,
            ms=3.5,
            color=category_colour(label) if len(estimates) > 1 else BLUE,
            label=f" {clipped(model.classes[label], 20)}",
        )
    axes.set(xlabel="Iteration", ylabel="Log-loss")
    whole_number_ticks(axes.xaxis)
    if len(estimates) > 1:
        axes.legend()


def _draw_strengths(axes: Axes, penalty: Penalty) -> None:
    tried, losses = np.asarray(penalty.tried), np.asarray(penalty.losses)
    axes.plot(tried, losses, "-o", ms=3.5, color=BLUE)
    chosen = tried == penalty.strength
    dots(axes, tried[chosen], losses[chosen], RED, size=12, mfc="none", mew=2)
    axes.set(xscale="log", xlabel="Strength", ylabel="Held-out log-loss")
    plain_log_ticks(axes.xaxis)


def _draw_boundaries(axes: Axes, result: Trained[LogisticFit]) -> None:
    model, formula, task = result.model, result.fit.formula, result.task
    labelled = task.predictors[task.is_labelled].values
    some = some_rows(labelled, most=1_500)
    points, labels = labelled[some], task.target.codes[task.is_labelled][some]
    margin = 0.05 * np.ptp(points, axis=0) + 1e-6 * np.abs(points).max(axis=0) + 1e-12
    low, high = points.min(axis=0) - margin, points.max(axis=0) + margin
    x, y = np.meshgrid(*np.linspace(low, high, _GRID).T)
    grid = np.column_stack([x.ravel(), y.ravel()])
    prediction = formula.predict(
        Predictors(grid, grid[:, :0], np.full((len(grid), task.predictors.codes.shape[1]), -1))
    )
    prediction = prediction.cut_at(model.cutoff, task.target.positive)
    colours = require("matplotlib.colors", "reports").to_rgba_array(
        [category_colour(at) for at in range(len(model.classes))]
    )
    shading, evens = colours[prediction.label], 1 / len(model.classes)
    shading[:, 3] = 0.04 + 0.4 * np.clip((prediction.confidence - evens) / (1 - evens), 0, 1)
    axes.imshow(
        shading.reshape(_GRID, _GRID, 4),
        origin="lower",
        aspect="auto",
        extent=(low[0], high[0], low[1], high[1]),
        interpolation="bilinear",
    )
    fitted = prediction.probabilities / formula.share_correction
    for label in np.unique(prediction.label)[1:].tolist():
        lead = fitted[:, label] - np.delete(fitted, label, axis=1).max(axis=1)
        if model.cutoff is not None:
            lead = prediction.probabilities[:, task.target.positive] - model.cutoff
        axes.contour(x, y, lead.reshape(x.shape), [0], colors=INK, linewidths=1)
    for label in np.unique(labels).tolist():
        dots(
            axes,
            points[labels == label, 0],
            points[labels == label, 1],
            category_colour(label),
            size=4.5,
            mew=0.3,
            mec="white",
            label=model.classes[label],
        )
    names = model.fields.numbers
    axes.set(xlabel=clipped(names[0]), ylabel=clipped(names[1]))
    side_legend(axes)
