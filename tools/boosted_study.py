"""The accuracy of the boosted learners beside scikit-learn's, and how honest their reports are."""

from __future__ import annotations

import argparse
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from checkout import ROOT
from defaults_study import read
from sar_study import print_header, print_row
from sklearn import ensemble, linear_model, pipeline, preprocessing

from spatial_learn import core
from spatial_learn.core.base.arrays import Flags, Floats
from spatial_learn.core.base.progress import in_threads, slices
from spatial_learn.core.models.boosted.stage.trees import Sorted, Trees

_LUCAS = ["yrbuilt", "TLA", "lotsize", "beds", "baths", "rooms", "garagesqft", "syear"]
_CALIFORNIA = ["median_income", "housing_median_age", "total_rooms", "population", "households"]
LARGE = [
    ("lucas_houses", "price", _LUCAS),
    ("california_housing", "median_house_value", _CALIFORNIA),
    ("lucas_houses", "price_class", _LUCAS),
    ("california_housing", "value_hi", _CALIFORNIA),
]
SMALL = [
    ("meuse", "zinc", ["dist", "elev"]),
    ("meuse", "zinc_hi", ["dist", "elev"]),
    ("lucas_houses", "price", _LUCAS),
    ("lucas_houses", "price_class", _LUCAS),
    ("california_housing", "median_house_value", _CALIFORNIA),
    ("nyc_tracts", "median_income", ["median_age", "pct_bachelor", "pct_unemployed", "pct_pub_assist"]),
]


def cases(folder: Path, listed: list[tuple[str, str, list[str]]]) -> Iterator[tuple[str, Floats, Any, Floats]]:
    """A number is taken as its logarithm."""
    for name, target, fields in listed:
        if (layer := read(folder, name)) is not None:
            layer = layer.dropna(subset=[target, *fields])
            truth = layer[target].to_numpy()
            truth = truth if truth.dtype == object else np.log(truth)
            yield f"{name} {target}", layer[fields].to_numpy(float), truth, layer.centroid.get_coordinates().to_numpy()


def score(predicted: Any, truth: Any) -> float:
    """The accuracy, or the RMSE."""
    return float(np.mean(predicted == truth) if truth.dtype == object else np.sqrt(np.mean((predicted - truth) ** 2)))


def ours(values: Floats, truth: Any, xy: Floats, hidden: Flags) -> Any:
    if truth.dtype == object:
        return core.boosted_classify(values, np.where(hidden, None, truth), xy, diagnose=False)
    return core.boosted_regression(values, np.where(hidden, np.nan, truth), xy, diagnose=False)


def peers(values: Floats, truth: Any, xy: Floats, hidden: Flags) -> list[float]:
    """A linear model, a forest, and a forest with x and y."""
    is_class = truth.dtype == object
    linear = linear_model.LogisticRegression(max_iter=500) if is_class else linear_model.LinearRegression()
    forest = (ensemble.RandomForestClassifier if is_class else ensemble.RandomForestRegressor)(
        n_jobs=-1, random_state=0
    )
    ways = [
        (pipeline.make_pipeline(preprocessing.StandardScaler(), linear), values),
        (forest, values),
        (forest, np.hstack([values, xy])),
    ]
    return [
        score(model.fit(table[~hidden], truth[~hidden]).predict(table[hidden]), truth[hidden]) for model, table in ways
    ]


def large(folder: Path) -> None:
    print_header("target", "hidden", "real", "reported", "in the intervals, by fifth; or the worst gap in calibration")
    for title, values, truth, xy in cases(folder, LARGE):
        splits = {"scattered": np.arange(1, len(xy) + 1) % 5 == 0, "new area": xy[:, 0] > np.quantile(xy[:, 0], 0.8)}
        for where, hidden in splits.items():
            result = ours(values, truth, xy, hidden)
            found, real = result.prediction[hidden], truth[hidden]
            if truth.dtype == object:
                reported, order = result.accuracy, np.argsort(found.confidence)
                gaps = found.confidence - (result.predicted[hidden] == real)
                honest = f"{max(abs(gaps[part].mean()) for part in np.array_split(order, 5)):.3f}"
            else:
                reported, inside = result.rmse, (found.low <= real) & (real <= found.high)
                fifths = [inside[part].mean() for part in np.array_split(np.argsort(found.value), 5)]
                honest = f"{inside.mean():.1%}, {min(fifths):.1%} to {max(fifths):.1%}"
            print_row(title, where, f"{score(result.predicted[hidden], real):.3f}", f"{reported:.3f}", honest)


def small(folder: Path) -> None:
    """Trained on 300 features, or on 120 of Meuse's; the mean of six samples."""
    print_header("target", "ours", "linear", "forest", "forest with x, y")
    for title, values, truth, xy in cases(folder, SMALL):
        found = []
        for seed in range(6):
            rows = np.random.default_rng(seed).permutation(len(xy))[:600]
            hidden = np.arange(len(rows)) >= (300 if len(rows) == 600 else 120)
            data = values[rows], truth[rows], xy[rows], hidden
            found.append([score(ours(*data).predicted[hidden], truth[rows][hidden]), *peers(*data)])
        print_row(title, *(f"{each:.3f}" for each in np.mean(found, axis=0)))


def trees(folder: Path) -> None:
    """Seconds to predict a million rows with the same 300 trees."""
    random = np.random.default_rng(0)
    values = np.asfortranarray(random.normal(size=(1_000_000, 30)), dtype=np.float32)
    target = np.sin(values[:20_000] @ random.normal(size=(30, 5)) / 4).sum(axis=1)
    model = ensemble.HistGradientBoostingRegressor(max_iter=300, early_stopping=False).fit(values[:20_000], target)
    same, times = Trees.of_boosting([each[0] for each in model._predictors]), [time.perf_counter()]
    in_threads(lambda rows: same.sums(Sorted(values[rows])), list(slices(len(values), 8_000)))
    times.append(time.perf_counter())
    model.predict(values)
    print_header("ours", "scikit-learn's")
    print_row(*(f"{each:.1f}" for each in np.diff([*times, time.perf_counter()])))


def main() -> None:
    studies = {study.__name__: study for study in (large, small, trees)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=studies)
    parser.add_argument("folder", type=Path, nargs="?", default=ROOT / "samples")
    chosen = parser.parse_args()
    studies[chosen.study](chosen.folder)
