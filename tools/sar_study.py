"""Reproduce the accuracy figures of docs/sar-method.md. Each study prints a Markdown table.

python3 tools/run.py study sar simulation [--rows 5000] [--neighbours 8] [--runs 200] [--rho 0 0.3 0.6 0.8]
python3 tools/run.py study sar katrina FOLDER
python3 tools/run.py study sar sampler
python3 tools/run.py study sar probability
"""

from __future__ import annotations

import argparse
import itertools
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse, spatial, special

from spatial_learn.core.base.arrays import Floats
from spatial_learn.core.data.locations import Locations
from spatial_learn.core.models.sar.kernel import fit_sar, sar_probability
from spatial_learn.core.models.sar.kernel.links import link_named
from spatial_learn.core.models.sar.kernel.search import PRIOR_DEVIATION, RHO_LIMIT
from spatial_learn.core.weights.build import build_weights
from spatial_learn.core.weights.spec import Neighbours

LINKS, METHODS = ("logit", "probit"), ("full", "fast")
TRUTH = np.array([0.1, 1.0, -0.5])
# Posterior means and standard deviations from R's spatialprobit 1.0.4.
KATRINA = {
    "constant": (-7.08, 2.5),
    "flood_depth": (-0.159, 0.038),
    "log_medinc": (0.680, 0.25),
    "small_size": (-0.267, 0.14),
    "large_size": (-0.308, 0.34),
    "low_status_customers": (-0.323, 0.16),
    "high_status_customers": (0.080, 0.13),
    "owntype_sole_proprietor": (0.545, 0.20),
    "owntype_national_chain": (0.072, 0.38),
    "rho": (0.405, 0.096),
}


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*cells: str) -> None:
    print_row(*cells)
    print_row(*["---"] * len(cells))


def equal_weights(neighbours: Floats) -> sparse.csr_array:
    rows, count = neighbours.shape
    return sparse.csr_array((np.full(rows * count, 1 / count), neighbours.ravel(), np.arange(rows + 1) * count))


def layer(rows: int, neighbours: int, smooth: bool, random: np.random.Generator) -> tuple[Floats, sparse.csr_array]:
    """Random points in a square, with two standard normal fields that are independent or smooth."""
    points = random.random((rows, 2))
    points = points[spatial.cKDTree(points).indices]
    weights = equal_weights(spatial.cKDTree(points).query(points, neighbours + 1)[1][:, 1:])
    weights.resize(rows, rows)
    fields = random.normal(size=(rows, 2))
    if smooth:
        # A Gaussian covariance whose length is five times the points' spacing.
        for field in fields.T:
            waves = random.normal(size=(2, 50)) * np.sqrt(rows) / 5
            field[:] = np.cos(points @ waves + random.uniform(0, 2 * np.pi, 50)).sum(axis=1) / 5
    return np.column_stack([np.ones(rows), fields]), weights


def labels(design: Floats, weights: sparse.csr_array, rho: float, link: str, random: np.random.Generator) -> Floats:
    errors = random.logistic(size=len(design)) if link == "logit" else random.normal(size=len(design))
    latent = term = design @ TRUTH + errors
    while np.abs(term).max() > 1e-6:
        term = rho * (weights @ term)
        latent = latent + term
    return (latent > 0).astype(float)


def simulation(rows: int, neighbours: int, runs: int, rho: list[float]) -> None:
    """Bias and coverage. The slope figures are for the worse of the two slopes."""
    print_header(
        "fields", "link", "rho", "method", "rho bias", "rho sd", "mean se", "rho cover", "slope bias", "slope cover"
    )
    unsettled = 0
    for smooth, link, truth in itertools.product((False, True), LINKS, rho):
        fits: dict[str, list[Any]] = {method: [] for method in METHODS}
        for run in range(runs):
            random = np.random.default_rng([run, smooth, LINKS.index(link), round(100 * truth) + 100])
            design, weights = layer(rows, neighbours, smooth, random)
            outcome = labels(design, weights, truth, link, random)
            for method in METHODS:
                fits[method].append(fit_sar(design, outcome, weights, link=link, method=method, seed=run))
        for method, found in fits.items():
            unsettled += sum(not fit.converged for fit in found)
            estimates = np.array([fit.rho for fit in found])
            misses = np.array([fit.coefficients - TRUTH for fit in found])[:, 1:]
            errors = np.array([fit.std_errors for fit in found])[:, 1:]
            print_row(
                "smooth" if smooth else "independent",
                link,
                truth,
                method,
                f"{estimates.mean() - truth:+.3f}",
                f"{estimates.std(ddof=1):.3f}",
                f"{np.mean([fit.rho_se for fit in found]):.3f}",
                f"{np.mean([fit.rho_low <= truth <= fit.rho_high for fit in found]):.1%}",
                f"{max(misses.mean(axis=0) / TRUTH[1:], key=abs):+.1%}",
                f"{(np.abs(misses) < 1.96 * errors).mean(axis=0).min():.1%}",
            )
    print(f"\nFits that did not converge: {unsettled}")


def fit_katrina(folder: Path, method: str) -> Any:
    import pyogrio

    table = pyogrio.read_dataframe(folder / "katrina.gpkg", read_geometry=False).assign(constant=1)
    rule = Neighbours("file", path=str(folder / "katrina_knn11.gal"))
    weights = build_weights(Locations(len(table), None, ids=table["id"]), rule).to_sparse()
    design = table[list(KATRINA)[:-1]].to_numpy(float)
    return fit_sar(design, table["y1"].to_numpy(float), weights, link="probit", method=method)


def katrina(folder: Path) -> None:
    """Both methods against R, with the gap in R's posterior standard deviations."""
    fits = [fit_katrina(folder, method) for method in METHODS]
    print_header("term", "R", "full", "gap", "fast", "gap")
    for number, (term, (mean, deviation)) in enumerate(KATRINA.items()):
        cells = []
        for fit in fits:
            estimate, error = [*fit.coefficients, fit.rho][number], [*fit.std_errors, fit.rho_se][number]
            cells += [f"{estimate:.3f} ({error:.3f})", f"{(estimate - mean) / deviation:+.2f}"]
        print_row(term, f"{mean} ({deviation})", *cells)


def gibbs(design: Floats, outcome: Floats, weights: Floats, link: str, random: np.random.Generator) -> Floats:
    """Posterior draws (coefficients, then rho) from a dense Gibbs sampler with the same priors, chains side by side."""
    (rows, columns), chains, mixture = design.shape, 48, link_named(link)
    grid = np.linspace(-RHO_LIMIT, RHO_LIMIT, 397)
    log_determinants = np.log(np.abs(1 - grid[:, None] * np.linalg.eigvals(weights))).sum(axis=1)
    prior = design.T @ design / rows / (PRIOR_DEVIATION**2 * mixture.variance)
    sign, followers = 2 * outcome - 1, [np.flatnonzero(column) for column in weights.T]
    latent, precision, draws = np.tile(sign[:, None], chains), np.full((rows, chains), 1 / mixture.variance), []
    for _ in range(1200):
        lagged = weights @ latent
        # Rho with the coefficients integrated out, then the coefficients.
        stacked = np.dstack([np.tile(design, (chains, 1, 1)), latent.T, lagged.T])
        moments = (stacked * precision.T[:, :, None]).swapaxes(1, 2) @ stacked
        covariance = np.linalg.inv(moments[:, :columns, :columns] + prior)
        fitted = covariance @ moments[:, :columns, columns:]
        rest = moments[:, columns:, columns:] - moments[:, columns:, :columns] @ fitted
        log_density = log_determinants + grid * rest[:, 0, 1, None] - grid**2 * rest[:, 1, 1, None] / 2
        rho = grid[(log_density + random.gumbel(size=log_density.shape)).argmax(axis=1)]
        noise = (np.linalg.cholesky(covariance) @ random.normal(size=(chains, columns, 1)))[:, :, 0]
        coefficients = fitted[:, :, 0] - rho[:, None] * fitted[:, :, 1] + noise
        draws.append(np.column_stack([coefficients, rho]))

        errors = latent - rho * lagged - design @ coefficients.T
        for row, others in enumerate(followers):
            shares = rho * weights[others, row, None]
            pulls = shares * precision[others]
            width = (precision[row] + (shares * pulls).sum(axis=0)) ** -0.5
            mean = latent[row] + width**2 * ((pulls * errors[others]).sum(axis=0) - precision[row] * errors[row])
            cut = special.ndtri(random.random(chains) * special.ndtr(sign[row] * mean / width))
            change = mean - sign[row] * width * cut - latent[row]
            latent[row] += change
            errors[row] += change
            errors[others] -= shares * change
        odds = np.log(mixture.shares / np.sqrt(mixture.variances)) - errors[:, :, None] ** 2 / mixture.variances / 2
        precision = 1 / mixture.variances[(odds + random.gumbel(size=odds.shape)).argmax(axis=2)]
    return np.vstack(draws[300:])


def sampler() -> None:
    """The full method against a sampler on 500 points: rho's median and interval, and the worst coefficient."""
    print_header("fields", "link", "rho", "sampler", "full", "worst gap, in sd", "se / sampler's sd")
    for smooth, link, rho in itertools.product((False, True), LINKS, (0.3, 0.8)):
        random = np.random.default_rng(0)
        design, weights = layer(500, 8, smooth, random)
        outcome = labels(design, weights, rho, link, random)
        draws = gibbs(design, outcome, weights.toarray(), link, random)
        fit = fit_sar(design, outcome, weights, link=link, method="full")
        gaps = (np.append(fit.coefficients, fit.rho) - np.median(draws, axis=0)) / draws.std(axis=0)
        ratios = np.append(fit.std_errors, fit.rho_se) / draws.std(axis=0)
        print_row(
            "smooth" if smooth else "independent",
            link,
            rho,
            "{:.3f} ({:.3f} to {:.3f})".format(*np.quantile(draws[:, -1], [0.5, 0.025, 0.975])),
            f"{fit.rho:.3f} ({fit.rho_low:.3f} to {fit.rho_high:.3f})",
            f"{np.abs(gaps).max():.2f}",
            f"{ratios.min():.2f} to {ratios.max():.2f}",
        )


def probability() -> None:
    """The probit probability against the exact one, for 200 features of each layer."""
    from scipy.sparse.linalg import splu

    print_header("rows", "neighbours", "rho", "root mean square error", "largest error")
    for rows, neighbours, rho in itertools.product((5000, 150_000), (8, 20), (0.6, 0.8, 0.9)):
        random = np.random.default_rng(0)
        design, weights = layer(rows, neighbours, False, random)
        chosen = random.choice(rows, 200, replace=False)
        factor = splu(sparse.csc_matrix(sparse.identity(rows) - rho * weights))
        widths = [np.linalg.norm(factor.solve(np.eye(1, rows, row)[0], trans="T")) for row in chosen]
        exact = special.ndtr(factor.solve(design @ TRUTH)[chosen] / widths)
        errors = sar_probability(design, weights, rho=rho, coefficients=TRUTH, link="probit")[chosen] - exact
        print_row(f"{rows:,}", neighbours, rho, f"{np.sqrt(np.mean(errors**2)):.4f}", f"{np.abs(errors).max():.4f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True, metavar="study")
    studies = {}
    for study in (simulation, katrina, sampler, probability):
        studies[study] = commands.add_parser(study.__name__, help=study.__doc__)
        studies[study].set_defaults(study=study)
    studies[simulation].add_argument("--rows", type=int, default=5000)
    studies[simulation].add_argument("--neighbours", type=int, default=8)
    studies[simulation].add_argument("--runs", type=int, default=200)
    studies[simulation].add_argument("--rho", type=float, nargs="+", default=[0, 0.3, 0.6, 0.8])
    studies[katrina].add_argument("folder", type=Path, help="holds katrina.gpkg and katrina_knn11.gal")
    options = vars(parser.parse_args())
    options.pop("study")(**options)


if __name__ == "__main__":
    main()
