"""The rates that the manual states for the defaults, by seeded simulation on real layers' locations.

Layers that are not bundled are used where a folder with them is given.
"""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from checkout import ROOT
from sar_study import print_header, print_row
from scipy import sparse, special
from scipy.sparse.linalg import spsolve

from spatial_learn import core
from spatial_learn.core.base.arrays import Floats

type Random = np.random.Generator
LAYERS = ("meuse", "lucas_houses", "nyc_tracts", "california_housing", "chicago_crashes", "katrina")
QUICK: dict[str, Any] = {"validation": "none", "diagnose": False}


def read(folder: Path, name: str) -> Any:
    """The layer in metres, or None if it is not there."""
    import pyogrio

    path = next((path for each in (ROOT / "samples", folder) if (path := each / f"{name}.gpkg").exists()), None)
    layer = None if path is None else pyogrio.read_dataframe(path)
    return None if layer is None else layer.to_crs(layer.estimate_utm_crs())


def places(folder: Path, most: int | None, names: tuple[str, ...] = LAYERS) -> Iterator[tuple[str, Floats]]:
    for name in names:
        if (layer := read(folder, name)) is not None:
            xy = layer.centroid.get_coordinates().to_numpy()
            yield name, xy[np.random.default_rng(0).permutation(len(xy))[:most]]


def smooth_field(xy: Floats, random: Random, reach: float = 0.15) -> Floats:
    """Standardised, and alike over about this share of the layer's width."""
    width = np.ptp(np.quantile(xy, [0.05, 0.95], axis=0), axis=0).mean()
    waves = random.normal(size=(2, 60)) / (reach * width)
    field = np.cos((xy - xy.mean(axis=0)) @ waves + random.uniform(0, 2 * np.pi, 60)).sum(axis=1)
    return np.asarray((field - field.mean()) / field.std())


def drawn(logits: Floats, random: Random) -> Any:
    return (random.random(len(logits)) < special.expit(logits)).astype(int)


def false_findings(xy: Floats, runs: int) -> Floats:
    """How often a smooth field that has nothing to do with the target is significant: by our p, and the textbook's."""
    found = []
    for random in map(np.random.default_rng, range(runs)):
        real, idle = random.normal(size=len(xy)), smooth_field(xy, random)
        target = drawn(real + 1.5 * smooth_field(xy, random), random)
        row = core.coefficient_table(core.logistic_regression(np.column_stack([real, idle]), target, xy, **QUICK))[2]
        found.append([row["p"] < 0.05, row["p_classic"] < 0.05])
    return np.asarray(np.mean(found, axis=0))


def power(xy: Floats, runs: int) -> Floats:
    """How often a weak, real effect among independent features is found: by our p, and by the textbook's."""
    found = []
    for random in map(np.random.default_rng, range(runs)):
        field = smooth_field(xy, random)
        row = core.coefficient_table(
            core.logistic_regression(field, drawn(5 * field / len(xy) ** 0.5, random), xy, **QUICK)
        )[1]
        found.append([row["p"] < 0.05, row["p_classic"] < 0.05])
    return np.asarray(np.mean(found, axis=0))


def false_help(xy: Floats, runs: int) -> float:
    """How often the report says that the neighbours helped, where they have nothing to add."""
    from spatial_learn.core.learn.report import training_report

    said = []
    for random in map(np.random.default_rng, range(runs)):
        field = smooth_field(xy, random) + random.normal(size=len(xy))
        result = core.slx_classify(field, drawn(field + 1.5 * smooth_field(xy, random), random), xy)
        said.append("The neighbours helped" in training_report(result).opening)
    return float(np.mean(said))


def sar_labels(xy: Floats, rho: float, random: Random) -> tuple[Floats, Any]:
    field, weights = random.normal(size=len(xy)), core.build_weights(xy).to_sparse()
    latent = spsolve(
        sparse.csc_array(sparse.identity(len(xy)) - rho * weights), 1.5 * field + random.logistic(size=len(xy))
    )
    return field, (latent > 0).astype(int)


def has_spillover(field: Floats, target: Any, xy: Floats, *, auto_lags: bool = True) -> bool:
    (row,) = core.effects_table(core.sar_classify(field, target, xy, auto_lags=auto_lags, **QUICK))
    return bool(row["indir_low"] > 0 or row["indir_high"] < 0)


def spillovers(xy: Floats, runs: int) -> list[int]:
    """Those found where there is only an omitted smooth cause, with and without AUTO_LAGS; and where rho is 0.6."""
    found = []
    for random in map(np.random.default_rng, range(runs)):
        field = random.normal(size=len(xy))
        target = drawn(1.5 * field + 1.5 * smooth_field(xy, random), random)
        invented = [has_spillover(field, target, xy, auto_lags=each) for each in (True, False)]
        found.append([*invented, has_spillover(*sar_labels(xy, 0.6, random), xy)])
    return list(np.sum(found, axis=0).tolist())


def label_gain(xy: Floats, runs: int) -> Floats:
    """The accuracy on a scattered fifth, at a rho of 0.85, given the known labels and without them."""
    found = []
    for random in map(np.random.default_rng, range(runs)):
        (field, truth), hidden = sar_labels(xy, 0.85, random), random.random(len(xy)) < 0.2
        target = np.where(hidden, np.nan, truth)
        fits = (core.sar_classify(field, target, xy, use_labels=each, **QUICK) for each in (True, False))
        found.append([np.mean((fit.predicted == truth)[hidden]) for fit in fits])
    return np.asarray(np.mean(found, axis=0))


def denser(xy: Floats, runs: int) -> Floats:
    """The AUC on the rest of a layer after training on a twentieth: by default, with K kept, and with a reference."""
    found = []
    for random in map(np.random.default_rng, range(runs)):
        cause, known = smooth_field(xy, random), np.arange(len(xy)) < len(xy) // 20
        field, target = cause + 2 * random.normal(size=len(xy)), drawn(2 * cause, random)
        model = core.slx_classify(field[known], target[known], xy[known], **QUICK).model
        new, old = (core.Features(field[rows], xy[rows]) for rows in (~known, known))
        ways: list[dict[str, Any]] = [{}, {"neighbours": core.Neighbours()}, {"reference": old}]
        applied = (core.apply_classifier(model, new, target=target[~known], **way) for way in ways)
        found.append([each.scores.auc for each in applied if each.scores])
    return np.asarray(np.mean(found, axis=0))


def skewed_prices(xy: Floats, runs: int) -> Floats:
    """The share of clean lognormal prices that is flagged, and of those with a digit dropped; then as they are."""
    found = []
    for random in map(np.random.default_rng, range(runs)):
        clean = np.exp(12 + 0.5 * smooth_field(xy, random) + 0.35 * random.normal(size=len(xy)))
        typo = np.arange(len(xy)) % 100 == random.integers(100)
        row = []
        for transform in ("auto", "none"):
            options: dict[str, Any] = {"transform": transform}
            row.append(core.spatial_outliers(clean, xy, **options).is_outlier.mean())
            row.append(core.spatial_outliers(np.where(typo, clean / 10, clean), xy, **options).is_outlier[typo].mean())
        found.append(row)
    return np.asarray(np.mean(found, axis=0))


def lone_points(xy: Floats) -> list[float]:
    """Flagged by default, and of those within 100 m of another; the same by the score alone; the share of planted."""
    from scipy.spatial import cKDTree

    figures = []
    for threshold in (None, 1.5):
        result = core.spatial_lof(xy, threshold=threshold)
        figures += [int(result.is_outlier.sum()), int((result.is_outlier & (np.asarray(result.nearest) < 100)).sum())]
    tried = np.random.default_rng(0).uniform(xy.min(axis=0), xy.max(axis=0), (2000, 2))
    tree = cKDTree(xy)
    planted = tried[tree.query(tried)[0] > 3 * np.median(tree.query(xy, [21])[0])][:20]
    both = np.vstack([xy, planted])
    found, plain = (core.spatial_lof(both, threshold=each).is_outlier[len(xy) :].sum() for each in (None, 1.5))
    return [*figures, found / max(int(plain), 1)]


def significance(folder: Path, runs: int) -> None:
    """p-values, and "The neighbours helped"."""
    print_header("layer", "false", "textbook's", "power", "textbook's", "false 'helped'")
    for name, xy in places(folder, 5000):
        rates = [*false_findings(xy, 5 * runs), *power(xy, 5 * runs), false_help(xy, 2 * runs)]
        print_row(name, *(f"{rate:.0%}" for rate in rates))


def sar(folder: Path, runs: int) -> None:
    """Invented spillovers, and what known labels are worth."""
    print_header("layer", "invented", "without AUTO_LAGS", "true ones found", "accuracy", "without USE_LABELS")
    for name, xy in places(folder, 2000, LAYERS[1:4]):
        print_row(name, *spillovers(xy, runs), *(f"{each:.1%}" for each in label_gain(xy, runs // 4)))


def applying(folder: Path, runs: int) -> None:
    """Apply Model on a denser layer."""
    print_header("layer", "AUC", "with K kept", "with the training layer as reference")
    for name, xy in places(folder, None, ("lucas_houses", "california_housing", "chicago_crashes")):
        print_row(name, *(f"{auc:.3f}" for auc in denser(xy, runs // 4)))


def outliers(folder: Path, runs: int) -> None:
    """Skewed prices, and lone points."""
    print_header("layer", "clean flagged", "typos found", "untransformed: flagged", "found")
    for name, xy in places(folder, 5000):
        print_row(name, *(f"{rate:.1%}" for rate in skewed_prices(xy, runs)))
    print_header("layer", "flagged", "within 100 m", "by score alone", "within 100 m", "planted ones kept")
    for name, xy in places(folder, None, ("lucas_houses", "chicago_crashes", "sf_robberies")):
        *counts, kept = lone_points(xy)
        print_row(name, *counts, f"{kept:.0%}")


def moran(folder: Path, runs: int) -> None:
    """The range of Local Moran's counts over seeds."""
    print_header("layer", "hot", "cold")
    for name, field in {
        "chicago_bike_routes": "length_ft",
        "meuse": "zinc",
        "guerry": "Litercy",
        "lucas_houses": "price",
    }.items():
        if (layer := read(folder, name)) is not None:
            xy = layer.centroid.get_coordinates()
            counts = [core.local_moran(layer[field], xy, seed=seed).counts() for seed in range(runs // 2)]
            print_row(
                name, *(f"{min(c[kind] for c in counts)} to {max(c[kind] for c in counts)}" for kind in ("HH", "LL"))
            )


def main() -> None:
    studies = {study.__name__: study for study in (significance, sar, applying, outliers, moran)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=studies)
    parser.add_argument("folder", type=Path, nargs="?", default=ROOT / "samples")
    parser.add_argument("--runs", type=int, default=20)
    chosen = parser.parse_args()
    studies[chosen.study](chosen.folder, chosen.runs)
