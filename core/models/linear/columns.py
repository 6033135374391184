"""A design matrix made fit for a solver: standardised, and without terms that repeat others."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...base.arrays import Floats, Ints
from ...base.errors import InputError, listing
from .design import Terms

_REDUNDANT = 1e-10
_ROUNDING_MARGIN = 4  # rounding can leave this much more of a lag or a product than of its field


@dataclass(frozen=True)
class Columns:
    """`matrix` holds the `kept` terms. `back` turns its coefficients into the design's.

    `inflation` is each term's variance inflation factor: NaN for a constant, and infinite for a collinear term.
    """

    matrix: Floats
    kept: Ints
    spread: Floats
    back: Floats
    inflation: Floats
    warnings: tuple[str, ...]

    @classmethod
    def of(cls, design: Floats, terms: Terms, rounding: Floats, *, drop_collinear: bool) -> Columns:
        """The design is overwritten. A penalty shares weight between collinear terms, so then they may stay.

        `rounding` holds the `rounding_shares` of the fields.
        """
        centre = _centred(design) if terms.intercept else np.zeros(design.shape[1])
        products = np.dot(design.T, design) / len(design)
        spread = np.sqrt(np.diag(products))
        flat = spread <= 1e-13 * np.abs(centre)
        spread = np.where(flat, 1, spread)
        design /= spread
        correlation = products / np.outer(spread, spread)

        least = [max([_REDUNDANT, *_ROUNDING_MARGIN * rounding[fields]]) for fields in terms.numbers_in]
        kept, collinear = _independent(correlation, np.flatnonzero(~flat), least)
        outcome = "it is left out" if drop_collinear else "the penalty shares the weight between them"
        warnings = [f"'{terms.names[at]}' is constant, so it is left out." for at in np.flatnonzero(flat)]
        warnings += [
            f"'{terms.names[at]}' is collinear with {listing(terms.names[other] for other in others)} and adds "
            f"nothing, so {outcome}."
            for at, others in collinear.items()
        ]
        if len(warnings) > 8:
            warnings[8:] = [f"{len(warnings) - 8:,} more terms are constant or collinear."]
        used = np.array(kept if drop_collinear else np.flatnonzero(~flat), dtype=np.intp)
        if not len(used):
            raise InputError("Every field is zero for every feature. Choose fields that vary.")

        inflation = np.where(flat, np.nan, np.inf)
        inflation[kept] = np.diag(np.linalg.inv(correlation[np.ix_(kept, kept)]))
        inflation[: int(terms.intercept)] = np.nan
        back = np.diag(1 / spread)
        back[0] -= centre / spread
        matrix = design if len(used) == design.shape[1] else design.T[used].T
        return cls(matrix, used, spread[used], back[:, used], inflation, tuple(warnings))

    def forward(self, coefficients: Floats) -> Floats:
        """The design's coefficients as this matrix's."""
        return np.asarray(np.linalg.solve(self.back[self.kept], coefficients[:, self.kept].T).T)


def _centred(design: Floats) -> Floats:
    """Centre all the columns but the constant, and return their means."""
    centre = np.zeros(design.shape[1])
    for at, column in enumerate(design.T[1:], 1):
        first = column[0]  # measured from here, a constant column becomes exactly nil
        column -= first
        mean = column.mean()
        column -= mean
        centre[at] = first + mean
    return centre


def _independent(correlation: Floats, terms: Ints, least: Sequence[float]) -> tuple[list[int], dict[int, list[int]]]:
    """The terms of which earlier ones leave more than the `least` unexplained; and for each other, those it repeats."""
    kept: list[int] = []
    collinear, unexplained = {}, correlation.copy()
    for at in terms.tolist():
        left = unexplained[at, at]
        if left > least[at]:
            later = unexplained[at + 1 :, at]
            unexplained[at + 1 :, at + 1 :] -= np.outer(later, later / left)
            kept.append(at)
        else:
            shares = np.linalg.lstsq(correlation[np.ix_(kept, kept)], correlation[kept, at], rcond=None)[0]
            collinear[at] = [other for other, share in zip(kept, shares) if share**2 > max(1e-8, left)]
    return kept, collinear
