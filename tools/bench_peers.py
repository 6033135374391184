"""The scripts that a skilled user would write. Each adds its results to a frame that pyogrio reads and writes."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import pygeoda
from bench_data import FIELDS
from imblearn.over_sampling import SMOTE
from libpysal.graph import Graph
from sklearn.cluster import KMeans
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import silhouette_score
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import LocalOutlierFactor
from sklearn.preprocessing import StandardScaler

CORES = os.cpu_count() or 1
_trained: list[Any] = []


def run(name: str, source: Path, target: Path, *, where: str | None = None, **options: int) -> dict[str, Any]:
    frame = geopandas.read_file(source, use_arrow=True, where=where)
    if name == "save_weights":
        return save_weights(frame, target)
    if name == "forest_surface":
        return forest_surface(frame, source.with_suffix(".tif"), target.with_suffix(".tif"))
    figures = globals()[name](frame, **options)
    frame.to_file(target, use_arrow=True)
    return figures or {}


def _xy(frame: Any) -> Any:
    shapes = frame.geometry.to_crs(frame.estimate_utm_crs()) if frame.crs.is_geographic else frame.geometry
    return (shapes if shapes.iloc[0].geom_type == "Point" else shapes.centroid).get_coordinates().to_numpy()


def _scaled(frame: Any) -> Any:
    return StandardScaler().fit_transform(frame[FIELDS].to_numpy())


def _add_predictions(frame: Any, model: Any, design: Any) -> None:
    chances = model.predict_proba(design)
    frame["pred"], frame["pred_prob"] = model.classes_[chances.argmax(axis=1)], chances.max(axis=1)
    frame[[f"p_{label}" for label in model.classes_]] = chances


def _with_lags(frame: Any, k: int) -> Any:
    values = _scaled(frame)
    return np.hstack([values, Graph.build_knn(_xy(frame), k).sparse @ values / k])


def slx(frame: Any) -> None:
    design, counts = _with_lags(frame, 20), frame["grade"].value_counts()
    wanted = {label: max(count, int(0.05 * counts.max())) for label, count in counts.items()}
    rows, labels = SMOTE(sampling_strategy=wanted, random_state=0).fit_resample(design, frame["grade"].to_numpy())
    _add_predictions(frame, OneVsRestClassifier(LogisticRegression(C=1e9)).fit(rows, labels), design)


def plain_slx(frame: Any) -> None:
    design = _with_lags(frame, 8)
    _add_predictions(frame, LogisticRegression(C=1e9).fit(design, frame["open"]), design)


def logistic(frame: Any) -> None:
    design = _scaled(frame)
    _add_predictions(frame, LogisticRegression(C=1e9).fit(design, frame["grade"]), design)


def train(source: Path) -> None:
    frame = geopandas.read_file(source, use_arrow=True)
    scaler = StandardScaler().fit(frame[FIELDS].to_numpy())
    _trained[:] = scaler, LogisticRegression(C=1e9).fit(_scaled(frame), frame["grade"])


def apply_model(frame: Any) -> None:
    _add_predictions(frame, _trained[1], _trained[0].transform(frame[FIELDS].to_numpy()))


def _forest(frame: Any, model: Any, target: str) -> None:
    design = np.hstack([frame[FIELDS].to_numpy(), _xy(frame)])
    frame["cv_pred"] = cross_val_predict(model, design, frame[target], cv=KFold(5, shuffle=True, random_state=0))
    frame["pred"] = model.fit(design, frame[target]).predict(design)


def forest_of_numbers(frame: Any, trees: int = 100) -> None:
    _forest(frame, RandomForestRegressor(trees, n_jobs=-1), "price")


def forest_of_two_classes(frame: Any, trees: int = 100) -> None:
    _forest(frame, RandomForestClassifier(trees, n_jobs=-1), "open")


def forest_of_four_classes(frame: Any, trees: int = 100) -> None:
    _forest(frame, RandomForestClassifier(trees, n_jobs=-1), "grade")


def forest_surface(frame: Any, source: Path, target: Path) -> dict[str, Any]:
    import rasterio

    with rasterio.open(source) as raster:
        model = RandomForestRegressor(n_jobs=-1).fit(list(raster.sample(_xy(frame))), frame["price"])
        predicted = model.predict(raster.read().reshape(raster.count, -1).T).reshape(raster.shape)
        with rasterio.open(target, "w", **(raster.profile | {"count": 1, "compress": "deflate"})) as surface:
            surface.write(predicted, 1)
    return {}


def _add_clusters(frame: Any, model: Any, values: Any) -> dict[str, Any]:
    frame["cluster"], frame["clust_dist"] = model.labels_, model.transform(values).min(axis=1)
    return {"WCSS": model.inertia_, "N_CLUSTERS": model.n_clusters}


def kmeans(frame: Any) -> dict[str, Any]:
    values = _scaled(frame)
    return _add_clusters(frame, KMeans(5, n_init=10, random_state=0).fit(values), values)


def kmeans_by_silhouette(frame: Any) -> dict[str, Any]:
    values = _scaled(frame)
    models = [KMeans(k, n_init=10, random_state=0).fit(values) for k in range(2, 13)]
    return _add_clusters(frame, max(models, key=lambda model: silhouette_score(values, model.labels_)), values)


def lof(frame: Any) -> None:
    frame["lof"] = -LocalOutlierFactor(20, n_jobs=-1).fit(_xy(frame)).negative_outlier_factor_
    frame["outlier"] = frame["lof"] > 1.5


def lag_by_libpysal(frame: Any) -> None:
    weights = Graph.build_contiguity(frame, rook=False).sparse
    frame["n_neigh"] = weights.sum(axis=1)
    frame["lag_x1"] = weights @ frame["x1"].to_numpy() / frame["n_neigh"]


def lag_by_pygeoda(frame: Any) -> None:
    # Its own spatial_lag copies all the values for each feature, and takes minutes.
    weights, values = pygeoda.queen_weights(pygeoda.open(frame[["geometry"]])), frame["x1"].tolist()
    around = map(weights.get_neighbors, range(len(frame)))
    frame["lag_x1"] = [sum(map(values.__getitem__, rows)) / len(rows) if rows else np.nan for rows in around]


def save_weights(frame: Any, target: Path) -> dict[str, Any]:
    weights = pygeoda.queen_weights(pygeoda.open(frame[["geometry"]]))
    weights.save_weights(str(target), "layer", "fid", list(range(1, len(frame) + 1)))
    return {}


def _add_z_scores(frame: Any) -> None:
    gap = frame["x1"] - frame["lag_x1"]
    frame["score"] = (gap - gap.mean()) / gap.std()
    frame["outlier"] = frame["score"].abs() > 3


def outliers_by_libpysal(frame: Any) -> None:
    lag_by_libpysal(frame)
    _add_z_scores(frame)


def outliers_by_pygeoda(frame: Any) -> None:
    lag_by_pygeoda(frame)
    _add_z_scores(frame)


def local_moran(frame: Any) -> None:
    weights = pygeoda.knn_weights(pygeoda.open(frame[["geometry"]]), 8)
    found = pygeoda.local_moran(
        weights, frame["x1"].tolist(), permutations=999, permutation_method="lookup-table", cpu_threads=CORES
    )
    frame["local_i"], frame["p_value"], frame["lisa"] = found.lisa_values(), found.lisa_pvalues(), found.lisa_clusters()


def variogram(frame: Any) -> dict[str, Any]:
    import skgstat

    xy = _xy(frame)
    reach = float(np.hypot(*np.ptp(xy, axis=0))) / 3
    found = skgstat.Variogram(skgstat.MetricSpace(xy), frame["x1"].to_numpy(), n_lags=15, maxlag=reach, fit_method=None)
    return {"gamma": found.experimental.tolist()}


def skater(frame: Any) -> dict[str, Any]:
    values, weights = _scaled(frame), pygeoda.queen_weights(pygeoda.open(frame[["geometry"]]))
    frame["cluster"] = pygeoda.skater(10, weights, values.T.tolist(), cpu_threads=CORES)["Clusters"]
    return {
        "WCSS": float(
            sum(
                ((values[rows] - values[rows].mean(axis=0)) ** 2).sum()
                for rows in frame.groupby("cluster").indices.values()
            )
        )
    }
