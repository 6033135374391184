"""The coefficient and fit tables. NaN stands for a figure that would not be valid."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import special

from ...learn.workflow import Classification

Rows = list[dict[str, Any]]


def coefficient_table(result: Classification) -> Rows:
    """A row for each class and term; a SAR model adds the term `rho`."""
    model = result.model
    std_errors = np.vstack([estimate.std_errors for estimate in result.fitted.estimates])
    rows = []
    for at, label in enumerate(model.modelled):
        terms = list(zip(model.design.terms.names, model.coefficients[at].tolist(), std_errors[at].tolist()))
        if model.rho is not None:
            terms.append(("rho", float(model.rho[at]), float(result.fitted.details[at].rho_se)))
        for term, estimate, error in terms:
            z = estimate / error if error > 0 else np.nan
            p = float(2 * special.ndtr(-abs(z)))
            rows.append(
                {
                    "class": str(model.classes[label]),
                    "term": term,
                    "estimate": estimate,
                    "std_error": error,
                    "z": z,
                    "p": p,
                }
            )
    return rows


def fit_table(result: Classification) -> Rows:
    """A row for each fitted model."""
    model = result.model
    names = ["(all)"] if model.softmax else [str(model.classes[label]) for label in model.modelled]
    return [
        {
            "class": name,
            **fit_statistics(fit.n, fit.free_terms, -2 * fit.llf, -2 * fit.null_llf),
            "converged": int(fit.converged),
        }
        for name, fit in zip(names, result.fitted.estimates)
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
