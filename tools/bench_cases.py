"""What the benchmark runs, and what it means for two answers to agree."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from bench_data import FIELDS, Layer

# Each side's answer maps output fields and figures to their values.
Agreement = Callable[[Any, Any], bool]


@dataclass(frozen=True)
class Case:
    """`way` is how ours is run: file, temporary, memory, selection, filter, process (qgis_process) or arrays.

    `output` is the suffix of the file written, where it is not the input's. A run with a `report` is also set against
    a plain one, which has no report and no validation.
    """

    title: str
    layer: Layer
    algorithm: str
    parameters: dict[str, Any]
    peers: tuple[str, ...] = ()
    agree: Agreement | None = None
    way: str = "file"
    report: bool = False
    output: str | None = None
    slow_peer: bool = field(default=False, kw_only=True)
    peer_share: float = field(default=1, kw_only=True)  # of a forest's trees that are grown and timed


def _close(name: str, tolerance: float, share: float = 0.999) -> Agreement:
    return lambda ours, theirs: bool(
        np.isclose(ours[name], theirs[name], rtol=tolerance, atol=tolerance).mean() >= share
    )


def _same_classes(ours: Any, theirs: Any) -> bool:
    return bool((ours["pred"] == theirs["pred"]).mean() > 0.99)


def _same_neighbours(ours: Any, theirs: Any) -> bool:
    return bool(np.mean([set(found) == set(theirs[feature]) for feature, found in ours.items()]) > 0.999)


def _no_worse_wcss(ours: Any, theirs: Any) -> bool:
    return bool(ours["WCSS"] <= 1.001 * theirs["WCSS"] and ours["N_CLUSTERS"] == theirs.get("N_CLUSTERS", 10))


def _no_worse_held_out(target: str) -> Agreement:
    def error(side: Any) -> float:
        found, truth = side["cv_pred"], side[target]
        return float(np.mean(np.abs(np.log(found / truth)) if target == "price" else found != truth))

    return lambda ours, theirs: error(ours) <= 1.01 * error(theirs)


def _same_rho(ours: Any, theirs: Any) -> bool:
    return bool(abs(ours["RHO"] - 0.6) < 0.03)  # the peer fits another model, so ours is held to the planted truth


POINTS, POLYGONS = Layer(500_000), Layer(100_000, "polygons")
SHAPEFILE = replace(POINTS, suffix=".shp")
_GRADES, _OPEN = ({"TARGET": target, "FIELDS": FIELDS, "VALIDATION": 3} for target in ("grade", "open"))
SLX = Case(
    "SLX Classify, K 20, SMOTE",
    POINTS,
    "slxclassify",
    _GRADES | {"K": 20, "BALANCE": 2, "BALANCE_RATIO": 0.05},
    ("slx",),
    _same_classes,
)
KMEANS = Case(
    "K-Means Cluster, k 5", POINTS, "kmeanscluster", {"FIELDS": FIELDS, "N_CLUSTERS": 5}, ("kmeans",), _no_worse_wcss
)
LOF = Case("Spatial LOF, K 20", POINTS, "spatiallof", {}, ("lof",), _close("lof", 1e-6))
LOGISTIC = Case("Logistic Regression", POINTS, "logisticregression", _GRADES, ("logistic",), _same_classes)
LAG = Case(
    "Spatial Lag, queen",
    POLYGONS,
    "spatiallag",
    {"FIELDS": ["x1"], "WEIGHTS": 2},
    ("lag_by_pygeoda", "lag_by_libpysal"),
    _close("lag_x1", 1e-6),
)
OUTLIERS = Case(
    "Spatial Outliers, queen, z-score",
    POLYGONS,
    "spatialoutliers",
    LAG.parameters | {"METHOD": 1},
    ("outliers_by_pygeoda", "outliers_by_libpysal"),
    _close("score", 1e-3),
)
MORAN = Case("Local Moran", Layer(100_000), "localmoran", {"FIELD": "x1"}, ("local_moran",), _close("local_i", 1e-4))
VARIOGRAM = Case(
    "Variogram Cloud", Layer(10_000), "variogramcloud", {"FIELDS": ["x1"]}, ("variogram",), _close("gamma", 0.03, 1)
)
SAR = Case(
    "SAR Classify, full likelihood", Layer(100_000), "sarclassify", _OPEN | {"METHOD": 1}, ("plain_slx",), _same_rho
)
REGIONS = Case(
    "Spatial Regions, 10",
    Layer(20_000, "polygons"),
    "spatialregions",
    {"FIELDS": FIELDS, "N_CLUSTERS": 10},
    ("skater",),
    _no_worse_wcss,
    slow_peer=True,
)


BOOSTED = [
    Case(
        title,
        Layer(25_000),
        algorithm,
        {"TARGET": target, "FIELDS": FIELDS},
        (peer,),
        _no_worse_held_out(target),
        slow_peer=True,
    )
    for title, algorithm, target, peer in (
        ("Boosted Regression, five folds", "boostregress", "price", "forest_of_numbers"),
        ("Boosted Classify, two classes, five folds", "boostclassify", "open", "forest_of_two_classes"),
        ("Boosted Classify, four classes, five folds", "boostclassify", "grade", "forest_of_four_classes"),
    )
]


def _variant(case: Case, words: str, **changes: Any) -> Case:
    return replace(case, title=f"{case.title}: {words}", **changes)


def _as_in_dialog(case: Case, **changes: Any) -> Case:
    defaults = {name: value for name, value in case.parameters.items() if name in ("TARGET", "FIELDS", "FIELD")}
    return replace(
        case,
        title=case.title.partition(",")[0] + ": the dialog's defaults",
        parameters=defaults,
        peers=(),
        way="temporary",
        report=True,
        **changes,
    )


SUITES = {
    "main": [
        SLX,
        KMEANS,
        Case("native:kmeansclustering (location only, one start)", POINTS, "native:kmeansclustering", {"CLUSTERS": 5}),
        Case(
            "K-Means Cluster, k by silhouette",
            Layer(50_000),
            "kmeanscluster",
            {"FIELDS": FIELDS, "K_METHOD": 1},
            ("kmeans_by_silhouette",),
            _no_worse_wcss,
            slow_peer=True,
        ),
        LOF,
        LOGISTIC,
        Case("Apply Model", POINTS, "applymodel", {}, ("apply_model",), _same_classes),
        Case(
            "Build Spatial Weights, queen",
            POLYGONS,
            "buildweights",
            {"WEIGHTS": 2},
            ("save_weights",),
            _same_neighbours,
            output=".gal",
        ),
        LAG,
        OUTLIERS,
        MORAN,
        VARIOGRAM,
        SAR,
        replace(SAR, title="SAR Classify, fast approximation", parameters=_OPEN | {"METHOD": 2}),
        REGIONS,
        *BOOSTED,
    ],
    "surfaces": [
        Case(
            f"{title}, 2,000 by 2,000 cells",
            Layer(2_000, raster_side=2_000),
            algorithm,
            options,
            ("forest_surface",),
            slow_peer=True,
        )
        for title, algorithm, options in (
            ("Logistic Regression", "logisticregression", {"TARGET": "open"}),
            ("Presence-only Prediction", "presenceonly", {}),
            ("Boosted Regression", "boostregress", {"TARGET": "price"}),
        )
    ],
    "forests": [replace(case, layer=POINTS, agree=None, peer_share=0.1) for case in BOOSTED],
    "everyday": [
        _variant(LOF, "to a temporary layer", way="temporary"),
        _variant(LOF, "memory layer to memory layer", way="memory"),
        _variant(LOF, "half selected", way="selection"),
        _variant(LOF, "half filtered out", way="filter"),
        _variant(LOF, "50,000 to a temporary layer", way="temporary", layer=Layer(50_000)),
        _variant(LOF, "shapefile to shapefile", layer=SHAPEFILE),
        _variant(KMEANS, "shapefile to shapefile", layer=SHAPEFILE),
        _variant(LOF, "shapefile to a temporary layer", layer=SHAPEFILE, way="temporary"),
        _variant(LOF, "shapefile to GeoPackage", layer=SHAPEFILE, output=".gpkg"),
        _variant(LOF, "GeoPackage to shapefile", output=".shp"),
        _variant(LOF, "polygons by their centroids", layer=POLYGONS),
        _variant(LOF, "200 vertices each", layer=Layer(20_000, "detailed")),
        _variant(LOF, "longitude and latitude", layer=Layer(500_000, lonlat=True), agree=_close("lof", 0.01)),
        _variant(LOF, "106 fields", layer=Layer(100_000, extra_fields=100)),
        _variant(LAG, "200 vertices each", layer=Layer(20_000, "detailed")),
        _variant(OUTLIERS, "robust in its place", parameters=LAG.parameters, agree=None),
        *(
            _variant(
                case,
                "with report and five folds",
                parameters=case.parameters | {"VALIDATION": 0},
                peers=(),
                report=True,
            )
            for case in (SLX, LOGISTIC)
        ),
        *map(_as_in_dialog, (SLX, LOGISTIC, KMEANS, LOF, LAG, OUTLIERS, MORAN, VARIOGRAM, REGIONS)),
    ],
    "interfaces": [
        _variant(case, words, way=way)
        for way, words in (("process", "qgis_process, both sides cold"), ("arrays", "Python API, arrays only"))
        for case in (SLX, KMEANS, LOF)
    ],
    "small": [
        _as_in_dialog(case, layer=Layer(2_000, case.layer.shape))
        for case in (SLX, LOGISTIC, SAR, KMEANS, REGIONS, LOF, OUTLIERS, VARIOGRAM, MORAN, LAG, *BOOSTED[:2])
    ],
    "scale": [
        *(replace(case, layer=Layer(count), peers=()) for case in (SLX, KMEANS, LOF) for count in (500_000, 5_000_000)),
        _as_in_dialog(SLX, layer=Layer(5_000_000)),
        replace(SAR, title="SAR Classify", layer=Layer(1_000_000), parameters=_OPEN, peers=()),
        replace(REGIONS, layer=Layer(200_000, "polygons"), peers=()),
        replace(VARIOGRAM, layer=POINTS, peers=()),
    ],
}
