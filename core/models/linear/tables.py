"""The coefficient and fit tables. NaN stands for a figure that would not be valid."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import special

from ...learn.fit import Rows
from ...learn.training import Trained


def coefficient_table(result: Trained[Any]) -> Rows:
    """A row for each class and term of a linear model; a SAR model adds the term `rho`."""
    formula, estimates = result.fit.formula, result.fit.estimates
    std_errors = np.vstack([estimate.std_errors for estimate in estimates])
    rows = []
    for at, label in enumerate(formula.modelled):
        terms = zip(formula.design.terms.names, formula.coefficients[at].tolist(), std_errors[at].tolist())
        others = () if result.fit.is_joint else estimates[at].others
        rows += [{"class": str(result.model.classes[label]), **_tested(*term)} for term in (*terms, *others)]
    return rows


def _tested(term: str, estimate: float, error: float) -> dict[str, Any]:
    z = estimate / error if error > 0 else np.nan
    return {"term": term, "estimate": estimate, "std_error": error, "z": z, "p": float(2 * special.ndtr(-abs(z)))}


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
