"""The options that every learner takes."""

from __future__ import annotations

import inspect
import re
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypedDict, get_args

from numpy.typing import ArrayLike

from ..base.errors import InputError, listing
from ..data.categories import Label, Labels
from ..data.locations import LocationsLike

Balance = Literal["none", "random", "smote"]
Scheme = Literal["blocks", "random", "holdout", "none", "matched"]
BALANCES: tuple[Balance, ...] = get_args(Balance)
SCHEMES: tuple[Scheme, ...] = get_args(Scheme)


@dataclass(frozen=True, kw_only=True)
class Options:
    """names: A name for each column of `values`; by default a data frame's own, or else x1, x2 and so on.
    categories: Further fields to predict from, by name, each with a label for every row.
    directions: The names of the columns that are compass directions in degrees.
    target_name: By default a series' own name, or else "target".
    positive_class: With two classes, the one that the coefficients describe.
    cutoff: With two classes, the probability from which the positive one is predicted. By default the likelier class
        is predicted, unless a rare one then all but never would be.
    scale: Whether to standardise the numbers.
    balance: Oversampling of the smaller classes: "none", "random" copies or "smote".
    balance_ratio: Each class is raised to this share of the largest.
    validation: What is held out to score the model: spatial "blocks", "random" folds, one "holdout", "none", or
        folds "matched" to how far the features to predict lie from the labelled ones.
    folds: The number of blocks or folds.
    test_size: The share of each class in a hold-out.
    wanted_at: The locations of further features that are to be predicted, which the folds are matched to too.
    for_cells: Whether the model is for the cells of a map, each to be predicted on its own. A boosted one then leaves
        the fields of unlabelled neighbours alone.
    units: A number for each row. Rows that share one, as the cells of a polygon do, are held out together.
    diagnose: Whether to score a simpler model too, and take Moran's I of the residuals.
    seed: The same input and seed always give the same result.
    """

    names: Sequence[str] | None = None
    categories: Mapping[str, Labels] | None = None
    directions: Sequence[str] = ()
    target_name: str | None = None
    positive_class: Label | None = None
    cutoff: float | None = None
    scale: bool = True
    balance: Balance = "none"
    balance_ratio: float = 1.0
    validation: Scheme = "blocks"
    folds: int = 5
    test_size: float = 0.2
    wanted_at: LocationsLike | None = None
    for_cells: bool = False
    units: ArrayLike | None = None
    diagnose: bool = True
    seed: int = 0

    def __post_init__(self) -> None:
        if self.balance not in BALANCES or not 0 <= self.balance_ratio <= 1:
            raise InputError(f"The balance must be one of {listing(BALANCES)}, with a ratio from 0 to 1.")
        if self.cutoff is not None and not 0 <= self.cutoff <= 1:
            raise InputError("The cutoff is a probability, so it must be from 0 to 1.")
        if self.validation not in SCHEMES:
            raise InputError(f"The validation must be one of {listing(SCHEMES)}.")
        if self.folds < 2 or not 0 < self.test_size < 1:
            raise InputError("Validation needs two folds or more, and a test share between 0 and 1.")


class NumberOptions(TypedDict, total=False):
    """Those `Options` that suit any target, as keyword arguments, for type checkers."""

    names: Sequence[str] | None
    categories: Mapping[str, Labels] | None
    directions: Sequence[str]
    target_name: str | None
    validation: Scheme
    folds: int
    test_size: float
    wanted_at: LocationsLike | None
    for_cells: bool
    units: ArrayLike | None
    diagnose: bool
    seed: int


class SharedOptions(NumberOptions, total=False):
    """All of them, for a classifier."""

    positive_class: Label | None
    cutoff: float | None
    scale: bool
    balance: Balance
    balance_ratio: float


def with_shared_options[Function: Callable[..., Any]](function: Function) -> Function:
    """Spell out the function's `**options` in its signature and docstring, which is what `help()` shows."""
    return _spelled_out(function, SharedOptions.__optional_keys__)


def with_number_options[Function: Callable[..., Any]](function: Function) -> Function:
    return _spelled_out(function, NumberOptions.__optional_keys__)


def _spelled_out[Function: Callable[..., Any]](function: Function, names: frozenset[str]) -> Function:
    signature = inspect.signature(function)
    own = [each for each in signature.parameters.values() if each.kind is not each.VAR_KEYWORD]
    shared = [each for each in inspect.signature(Options).parameters.values() if each.name in names]
    function.__dict__["__signature__"] = signature.replace(parameters=[*own, *shared])
    told = [text for text in re.split(r"\n(?=\w+:)", inspect.getdoc(Options) or "") if text.partition(":")[0] in names]
    further = "\n".join(["progress: Called with the fraction done. It may raise to cancel.", *told])
    function.__doc__ = f"{inspect.getdoc(function)}\n{textwrap.indent(further, '    ')}"
    return function
