"""What Logistic Regression adds to the classifiers' report."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from ...base.libraries import require
from ...learn.predictors import Predictors
from ...learn.workflow import Classification
from ...report.blocks import Axes, Block, Plot, Section, Table, shown
from ...report.drawing import clipped, dots, heat_table, plain_log_ticks, side_legend, some_rows, whole_number_ticks
from ...report.palette import BLUE, INK, RED, category_colour
from ..linear.report import strongest_terms
from .regression import Penalty

_GRID = 160


def logistic_blocks(result: Classification) -> Iterator[Block]:
    model, terms, penalty = result.model, result.model.design.terms, result.fitted.details
    formula = (
        "The probabilities are exp(score) for each class, divided by their sum."
        if model.softmax
        else "The probability is 1 / (1 + exp(-score))."
    )
    scaled = " Each field is first standardised: its mean is taken off, and the rest divided by its standard deviation."
    yield Section("The fitted equation", formula + scaled * result.task.options.scale)
    yield Table(
        ["Class", "Equation"],
        [[str(model.classes[label]), _equation(result, row)] for row, label in enumerate(model.modelled)],
    )
    plotted = strongest_terms(result)
    if plotted:
        classes = [model.classes[label] for label in model.modelled]
        draw = partial(
            heat_table, values=model.coefficients[:, plotted], rows=classes, columns=[terms.names[at] for at in plotted]
        )
        yield Plot(
            draw,
            "The class-by-term weight matrix: red favours the class, blue tells against it.",
            height=1.3 + 0.3 * len(classes),
        )
    if len(terms.fields.numbers) == 2:
        held = " Categories are held at their average." * bool(terms.fields.categories)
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


def _equation(result: Classification, row: int) -> str:
    terms, weights = result.model.design.terms, result.model.coefficients[row]
    kept = [at for at in strongest_terms(result) if weights[at]]
    parts = [f"{'-' if weights[at] < 0 else '+'} {shown(abs(weights[at]))} × {terms.names[at]}" for at in kept]
    more = " + smaller terms" * bool(np.count_nonzero(weights[int(terms.intercept) :]) > len(kept))
    return f"score = {shown(weights[0]) if terms.intercept else 0} {' '.join(parts)}{more}"


def _training_sentence(result: Classification, penalty: Penalty) -> str:
    name = {"l2": "L2", "l1": "L1", "elasticnet": "elastic net"}.get(penalty.name)
    used = f"The penalty is {name}, of strength {penalty.strength:.3g}." if penalty.strength else "There is no penalty."
    steps = max(len(estimate.losses) - 1 for estimate in result.fitted.estimates)
    return (
        f"{used} The fit {'converged after' if result.converged else 'did not converge in'} {steps:,} iterations, at "
        f"a mean log-loss of {result.loss:.4f}."
    )


def _draw_learning(axes: Axes, result: Classification) -> None:
    estimates, model = result.fitted.estimates, result.model
    for estimate, label in list(zip(estimates, model.modelled))[:8]:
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


def _draw_boundaries(axes: Axes, result: Classification) -> None:
    model, task = result.model, result.task
    labelled = task.predictors[task.is_labelled].values
    some = some_rows(labelled, most=1_500)
    points, labels = labelled[some], task.labels[task.is_labelled][some]
    margin = 0.05 * np.ptp(points, axis=0) + 1e-6 * np.abs(points).max(axis=0) + 1e-12
    low, high = points.min(axis=0) - margin, points.max(axis=0) + margin
    x, y = np.meshgrid(*np.linspace(low, high, _GRID).T)
    grid = np.column_stack([x.ravel(), y.ravel()])
    prediction = model.predict(Predictors(grid, grid[:, :0], np.full((len(grid), task.predictors.codes.shape[1]), -1)))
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
    fitted = prediction.probabilities / model.share_correction
    for label in np.unique(prediction.label)[1:].tolist():
        lead = fitted[:, label] - np.delete(fitted, label, axis=1).max(axis=1)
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
    names = model.design.terms.fields.numbers
    axes.set(xlabel=clipped(names[0]), ylabel=clipped(names[1]))
    side_legend(axes)
