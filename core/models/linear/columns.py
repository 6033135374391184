"""A design matrix made fit for a solver: standardised, and without terms that repeat others."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...base.arrays import Floats, Ints
from ...base.errors import InputError, listing
from .design import Terms

_REDUNDANT = 1e-10


@dataclass(frozen=True)
class Columns:
    """`matrix` holds the `kept` terms. `back` turns its coefficients into the design's."""

    matrix: Floats
    kept: Ints
    spread: Floats
    back: Floats
    warnings: tuple[str, ...]

    @classmethod
    def of(cls, design: Floats, terms: Terms, *, drop_collinear: bool) -> Columns:
        """The design is overwritten. A penalty shares weight between collinear terms, so then they may stay."""
        centre = np.zeros(design.shape[1])
        for at, column in enumerate(design.T):
            if terms.intercept and at:
                first = column[0]
                column -= first
                mean = column.mean()
                column -= mean
                centre[at] = first + mean
        products = np.dot(design.T, design) / len(design)
        spread = np.sqrt(np.diag(products))
        flat = spread <= 1e-13 * np.abs(centre)
        spread = np.where(flat, 1, spread)
        design /= spread
        correlation = products / np.outer(spread, spread)

        kept, warnings = [], [f"'{terms.names[at]}' is constant, so it is left out." for at in np.flatnonzero(flat)]
        unexplained = correlation.copy()
        for at in np.flatnonzero(~flat).tolist():
            if unexplained[at, at] > _REDUNDANT:
                later = unexplained[at + 1 :, at]
                unexplained[at + 1 :, at + 1 :] -= np.outer(later, later / unexplained[at, at])
                kept.append(at)
                continue
            shares = np.linalg.lstsq(correlation[np.ix_(kept, kept)], correlation[kept, at], rcond=None)[0]
            others = listing(terms.names[other] for other, share in zip(kept, shares) if abs(share) > 1e-4)
            outcome = "it is left out" if drop_collinear else "the penalty shares the weight between them"
            warnings.append(f"'{terms.names[at]}' is collinear with {others} and adds nothing, so {outcome}.")
        used = np.array(kept if drop_collinear else np.flatnonzero(~flat), dtype=np.intp)
        if not len(used):
            raise InputError("Every field is zero for every feature. Choose fields that vary.")
        back = np.diag(1 / spread)
        back[0] -= centre / spread
        matrix = design if len(used) == design.shape[1] else design.T[used].T
        if len(warnings) > 8:
            warnings[8:] = [f"{len(warnings) - 8:,} more terms are constant or collinear."]
        return cls(matrix, used, spread[used], back[:, used], tuple(warnings))

    def forward(self, coefficients: Floats) -> Floats:
        """The design's coefficients as this matrix's."""
        return np.asarray(np.linalg.solve(self.back[self.kept], coefficients[:, self.kept].T).T)
