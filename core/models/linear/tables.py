"""The coefficient and fit tables. NaN stands for a figure that would not be valid."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...learn.checking.areas import p_values, reach_of_95
from ...learn.fit import Rows
from ...learn.training import Trained
from .errors import standard_errors


def coefficient_table(result: Trained[Any]) -> Rows:
    """A row for each class and term of a linear model; a SAR model adds the term `rho`.

    `std_error`, `z`, `p` and the 95% interval from `low` to `high` allow for near features being alike. `se_classic`
    and `p_classic` are the textbook's.
    """
    formula, estimates, errors = result.fit.formula, result.fit.estimates, standard_errors(result)
    rows = []
    for at, label in enumerate(formula.modelled):
        figures = (formula.coefficients, errors.spatial, errors.classic, errors.by_areas)
        terms = list(zip(formula.design.terms.names, *(table[at].tolist() for table in figures)))
        if not result.fit.is_joint:
            terms += [(name, estimate, error, error, False) for name, estimate, error in estimates[at].others]
        rows += [{"class": str(result.model.classes[label]), **_tested(*term)} for term in terms]
    return rows


def _tested(term: str, estimate: float, error: float, classic: float, by_areas: bool) -> dict[str, Any]:
    z, classic_z = (estimate / each if each > 0 else np.nan for each in (error, classic))
    p, classic_p = p_values(np.array([z, classic_z]), np.array([by_areas, False])).tolist()
    reach = float(reach_of_95(np.array(by_areas))) * error
    tests = {"std_error": error, "z": z, "p": p, "se_classic": classic, "p_classic": classic_p}
    return {"term": term, "estimate": estimate, **tests, "low": estimate - reach, "high": estimate + reach}


def fit_table(result: Trained[Any]) -> Rows:
    """A row for each fitted linear model."""
    fit = result.fit
    names = ["(all)"] if fit.is_joint else [str(result.model.classes[label]) for label in fit.formula.modelled]
    return [
        {
            "class": name,
            **fit_statistics(estimate.n, estimate.free_terms, -2 * estimate.llf, -2 * estimate.null_llf),
            "converged": int(estimate.converged),
        }
        for name, estimate in zip(names, fit.estimates)
    ]


def fit_statistics(n: int, k: int, deviance: float, null_deviance: float) -> dict[str, Any]:
    """`k` counts the constant. `bic_dev` is what PySAL and Oracle Spatial AI print as BIC."""
    d2 = 1 - deviance / null_deviance
    return {
        "n": n,
        "deviance": deviance,
        "llf": -deviance / 2,
        "aic": deviance + 2 * k,
        "bic": deviance + k * float(np.log(n)),
        "bic_dev": deviance - (n - k) * float(np.log(n)),
        "d2": d2,
        "adj_d2": 1 - (1 - d2) * (n - 1) / (n - k) if n > k else np.nan,
    }
