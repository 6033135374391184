"""Expectation propagation at one feature: the Gaussian that stands in for its label and its error.

A feature contributes p(z - u) [z has the label's sign] to the likelihood, where z is its latent
value and u = x b + rho (W z) its predictor. Its site is a Gaussian in (z, u), and its cavity is what
all the other sites say about that pair.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import special

from ....base.arrays import Floats
from .links import Link


class Sites(NamedTuple):
    """log site = -(zz z^2 - 2 zu z u + uu u^2) / 2 + z_pull z + u_pull u."""

    zz: Floats
    zu: Floats
    uu: Floats
    z_pull: Floats
    u_pull: Floats

    def slopes(self, z: Floats, u: Floats) -> tuple[Floats, Floats]:
        """The derivatives of the log site by z and by u."""
        return self.z_pull - self.zz * z + self.zu * u, self.u_pull + self.zu * z - self.uu * u


class Cavities(NamedTuple):
    """The cavity's shape: z has this `precision`, and given z, u has this `variance` and rises by `feedback` z."""

    precision: Floats
    feedback: Floats
    variance: Floats


def cavities(sites: Sites, z_variance: Floats, covariance: Floats, u_variance: Floats) -> Cavities:
    """Divide each site out of the posterior of its (z, u). Holds where u is certain, as on an island."""
    slope = covariance / np.maximum(u_variance, 1e-30)
    z_precision = 1 / (z_variance - slope * covariance)
    # The limits here only catch noise from the probes.
    variance = u_variance / np.maximum(1 + u_variance * (slope**2 * z_precision - sites.uu), 0.25)
    coupling = slope * z_precision - sites.zu
    return Cavities(z_precision - sites.zz - coupling**2 * variance, np.minimum(coupling * variance, 0.99), variance)


def matched_sites(sites: Sites, cavity: Cavities, z: Floats, u: Floats, sign: Floats, link: Link) -> Sites:
    """The sites that give each (z, u) the mean and covariance it has under its true factor."""
    precision, feedback, variance = cavity
    kept = 1 - feedback
    precision = np.maximum(precision, -0.5 * kept**2 / (link.variances.max() + variance))
    z_slope, u_slope = sites.slopes(z, u)
    centre = u - feedback * z - variance * u_slope
    pull = precision * z - z_slope - feedback * u_slope

    # Given its mixture component (the first axis), z is a truncated normal. The sign makes every label a 1.
    near_centre = np.maximum(sign * centre, -link.tail)
    tightness = 1 / (link.variances[:, None] + variance)
    width = 1 / np.sqrt(kept**2 * tightness + precision)
    margin = (kept * near_centre * tightness + sign * pull) * width
    log_mass = special.log_ndtr(margin) + 0.5 * margin**2
    hazard = np.exp(-log_mass) / np.sqrt(2 * np.pi)
    log_mass -= 0.5 * near_centre**2 * tightness
    share = np.exp(log_mass - log_mass.max(axis=0)) * link.shares[:, None] * width * np.sqrt(tightness)
    share /= share.sum(axis=0)
    means = margin + hazard
    variances = np.maximum(1 - hazard * means, 1e-4) * width**2
    means *= width

    def average(values: Floats) -> Floats:
        return np.asarray(np.einsum("ki,ki->i", share, values))

    # The moments of u follow from those of the score, the log mass's derivative by the centre.
    scores = (kept * means - near_centre) * tightness
    z_mean, score = average(means), average(scores)
    means -= z_mean
    scores -= score
    response = kept * tightness
    covariance = average(response * variances + means * scores)
    curvature = average(tightness - response**2 * variances - scores**2)
    shrinkage = 1 - variance * curvature
    slope = covariance / shrinkage
    z_precision = 1 / (average(variances + means**2) - variance * covariance * slope)

    uu = slope**2 * z_precision + curvature / shrinkage
    zu = slope * z_precision + feedback * uu
    zz = z_precision - precision + feedback * (slope * z_precision + zu)
    # Sites that are positive semi-definite keep the whole system solvable.
    zz = np.maximum(zz, 0.01 / link.variance)
    uu = np.maximum(uu, zu**2 / zz + 1e-9)

    z_mean, score = sign * z_mean, sign * score
    u_mean = centre + feedback * z_mean + variance * score
    z_slope = precision * z_mean - pull - feedback * score
    return Sites(zz, zu, uu, z_slope + zz * z_mean - zu * u_mean, score - zu * z_mean + uu * u_mean)
