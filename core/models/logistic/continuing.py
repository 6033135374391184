"""Going on with the training of a saved model."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ...base.errors import InputError, listing
from ...cluster.model import ClusterModel
from ...data.categories import Categories, places_among
from ...learn.classes.target import Classes
from ...learn.model import Model
from ...learn.predictors import Predictors
from ...learn.task import Task
from ..linear.design import Terms
from .formula import LogisticFormula


def continued_from(
    model: Model[Any] | ClusterModel, task: Task[Classes], terms: Terms, *, softmax: bool
) -> tuple[Task[Classes], LogisticFormula]:
    """The task in the saved formula's terms, which must be the same but for how common each category now is."""
    if isinstance(model, ClusterModel) or type(model.formula) is not LogisticFormula:
        raise InputError("Training can continue only from a Logistic Regression model. Choose one, or start afresh.")
    _check_alike(model, task, terms, softmax)
    now, then = task.fields, model.fields
    given = {
        field.name: Categories(field.name, codes, field.levels)
        for field, codes in zip(now.categories, task.predictors.codes.T)
    }
    categories = [given[field.name] for field in then.categories]
    predictors = Predictors.of(then, task.predictors.values[:, now.places(then.numbers)], categories)
    target = replace(task.target, positive=model.formula.modelled[0])
    warnings = task.warnings + predictors.unseen_categories(then, categories)
    return replace(task, fields=then, predictors=predictors, target=target, warnings=warnings), model.formula


def _check_alike(model: Model[LogisticFormula], task: Task[Classes], now: Terms, softmax: bool) -> None:
    formula, options, is_binary = model.formula, task.options, len(model.classes) == 2
    then = formula.design.terms
    categories = [{field.name for field in terms.fields.categories} for terms in (now, then)]
    agreements = {
        "fields": set(now.fields.numbers) == set(then.fields.numbers),
        "category fields": categories[0] == categories[1],
        "classes": places_among(task.target.labels, model.classes) == list(range(len(model.classes))),
        "positive class": not is_binary or options.positive_class is None or task.target.modelled == formula.modelled,
        "scaling": options.scale == (formula.design.scaling.spread != 1).any() or not then.fields.numbers,
        "degree": now.degree == then.degree,
        "intercept": now.intercept == then.intercept,
        "way of handling several classes": is_binary or softmax == formula.softmax,
    }
    if different := [what for what, same in agreements.items() if not same]:
        raise InputError(
            f"The model to continue from differs in its {' and '.join(different)}. Use the settings that it was "
            f"trained with (fields {listing(then.fields.numbers, 20)}), or start afresh."
        )
