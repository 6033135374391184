"""Spatial LOF, Spatial Outliers, Variogram Cloud and Local Moran, against R and planted truths."""

import geopandas
import numpy as np
import pytest
from datasets import data_path, reference
from qgis_kit import Log, columns, memory_layer, numbers, opened, points, run, selection

OUTLIER_CASES = pytest.mark.parametrize(
    ("layer", "weights", "field", "rule"),
    [
        ("guerry", "queen", "Donatns", {"WEIGHTS": 2}),
        ("meuse", "knn8", "log_zinc", {}),
        ("nyc_tracts", "knn20", "median_income", {"K": 20}),
        ("nyc_tracts", "queen", "median_income", {"WEIGHTS": 2}),
    ],
)


@pytest.mark.parametrize(
    ("layer", "case", "k", "tolerance"),
    [
        ("meuse", "meuse", 20, 1e-6),
        ("lucas_houses", "lucas_houses", 20, 1e-6),
        ("sf_robberies", "sf_robberies", 20, 1e-6),
        ("chicago_crashes", "chicago_crashes", 20, 1e-3),
        ("california_housing", "california_housing_k10", 10, 1e-3),
    ],
)
def test_lof_equals_rs_on_tie_free_rows_and_stays_in_range(layer, case, k, tolerance):
    expected, result = reference(f"lof_{case}"), run("spatiallof", data_path(layer), K=k, THRESHOLD=1.5)
    score, tie_free = numbers(result["OUTPUT"], "lof"), expected.tie_free == 1
    np.testing.assert_allclose(score[tie_free], expected.lof_sklearn[tie_free], rtol=0, atol=tolerance)
    assert (
        score.max() < 100 and result["N_OUTLIERS"] == (score > 1.5).sum() == numbers(result["OUTPUT"], "outlier").sum()
    )


def test_lof_of_a_selection():
    expected = reference("lof_chicago_crashes_rating3plus")
    output = run("spatiallof", selection(opened(data_path("chicago_crashes")), "injury_rating >= 3"))["OUTPUT"]
    np.testing.assert_allclose(
        numbers(output, "lof")[expected.tie_free == 1], expected.lof_dbscan[expected.tie_free == 1], atol=1e-3
    )


def test_lof_by_values_by_file_and_against_a_reference(tmp_path):
    meuse, expected = data_path("meuse"), reference("lof_meuse").lof_dbscan
    xy = geopandas.read_file(meuse).get_coordinates().to_numpy()
    table = memory_layer({"fid": np.arange(1, 156), "x": xy[:, 0], "y": xy[:, 1]})
    times = run("buildweights", meuse, K=20, OUTPUT=tmp_path / "times.gwt")["OUTPUT"]
    for options in (
        {"MEASURE": 1, "FIELDS": ["x", "y"], "SCALE": False},
        {"MEASURE": 2, "WEIGHTS": 6, "WEIGHTS_FILE": times},
    ):
        np.testing.assert_allclose(numbers(run("spatiallof", table, **options)["OUTPUT"], "lof"), expected, atol=1e-6)
    new = memory_layer(
        {"name": ["by the river", "in the city"]}, points([[5.74, 50.975], [5.69, 50.85]]), crs="EPSG:4326"
    )
    assert columns(run("spatiallof", new, REFERENCE=meuse)["OUTPUT"])["outlier"] == [0, 1]
    assert run("spatiallof", meuse, CONTAMINATION=0.2)["N_OUTLIERS"] == 31


@OUTLIER_CASES
def test_z_scores_equal_rs_with_islands_null(layer, weights, field, rule):
    expected = reference(f"outlier_{layer}_{weights}")
    output = run("spatialoutliers", data_path(layer), FIELDS=[field], METHOD=1, **rule)["OUTPUT"]
    np.testing.assert_allclose(numbers(output, "score")[expected.fid - 1], expected.z, atol=1e-6)
    np.testing.assert_allclose(
        (numbers(output, field) - numbers(output, "expected"))[expected.fid - 1], expected["diff"], atol=1e-6
    )


@OUTLIER_CASES
def test_local_and_global_moran_equal_rs(layer, weights, field, rule):
    from scipy.stats import norm

    expected, overall = (
        reference(f"outlier_{layer}_{weights}"),
        reference("moran_global").query("layer == @layer and weights == @weights").iloc[0],
    )
    result = run("localmoran", data_path(layer), FIELD=field, CORRECTION=1, **rule)
    linked = expected[expected.z.notna()]
    np.testing.assert_allclose(numbers(result["OUTPUT"], "local_i")[linked.fid - 1], linked.local_i, rtol=0, atol=1e-8)
    assert result["MORAN_I"] == pytest.approx(overall.I, abs=1e-8)
    assert result["P_VALUE"] == pytest.approx(2 * norm.sf(overall.z_randomisation), rel=1e-6, abs=0)
    significant = numbers(result["OUTPUT"], "p_value")[linked.fid - 1] <= 0.05
    assert (
        np.array(columns(result["OUTPUT"])["lisa"])[linked.fid - 1].tolist()
        == np.where(significant, linked.quadrant, "NS").tolist()
    )


def test_planted_hot_spots_are_found_in_100000_points(tmp_path):
    random = np.random.default_rng(0)
    xy, values = random.random((100_000, 2)) * 1e5, random.normal(size=100_000)
    to_spot = np.min([np.hypot(*(xy - centre).T) for centre in ([2e4, 3e4], [7e4, 8e4], [5e4, 1e4])], axis=0)
    values[to_spot < 1500] += 2.5
    geopandas.GeoDataFrame({"v": values}, geometry=geopandas.points_from_xy(*xy.T), crs=32632).to_file(
        tmp_path / "in.gpkg"
    )
    output = run("localmoran", tmp_path / "in.gpkg", FIELD="v", OUTPUT=tmp_path / "out.gpkg")["OUTPUT"]
    lisa = geopandas.read_file(output, layer="out", columns=["lisa"], ignore_geometry=True).lisa.to_numpy()
    assert (lisa[to_spot < 1200] == "HH").mean() > 0.9 and (lisa[to_spot > 2000] != "NS").sum() < 30


@pytest.mark.parametrize("field", ["log_zinc", "zinc"])
def test_meuses_pairs_and_bins_equal_gstats(field):
    sums = reference("variogram_cloud").query("field == @field").iloc[0]
    result = run(
        "variogramcloud", data_path("meuse"), FIELDS=[field], MAX_DISTANCE=5000, ALL_PAIRS=True, PAIRS="memory:"
    )
    distance, root = (numbers(result["PAIRS"], name) for name in ("distance", "root_diff"))
    assert result["N_PAIRS"] == len(distance) == 11_935
    assert [distance.sum(), root.sum(), distance @ root] == pytest.approx(
        [sums.sum_dist, sums.sum_sqrt_abs_diff, sums.sum_dist_times_sqrt_abs_diff], rel=1e-10
    )
    bins = columns(
        run("variogramcloud", data_path("meuse"), FIELDS=[field], MAX_DISTANCE=1500, VARIOGRAM="memory:")["VARIOGRAM"]
    )
    for name, values in bins.items():
        np.testing.assert_allclose(values, reference("variogram_binned").query("field == @field")[name], rtol=1e-10)


@pytest.mark.parametrize("algorithm", ["spatialoutliers", "variogramcloud"])
@pytest.mark.parametrize("noise", [0, 0.1])
def test_values_that_are_ordinary_overall_but_far_from_their_neighbours_are_found(algorithm, noise):
    random = np.random.default_rng(0)
    xy = random.random((10_000, 2)) * 1e4
    values = np.sin(xy[:, 0] / 900) + np.cos(xy[:, 1] / 1300) + noise * random.normal(size=10_000)
    values[:50] -= np.sign(values[:50])
    log = Log()
    flagged = numbers(run(algorithm, memory_layer({"v": values}, points(xy)), log, FIELDS=["v"])["OUTPUT"], "outlier")
    assert flagged[:50].sum() >= 45 and flagged[50:].mean() < 0.01
    assert ("sample" in log) == (algorithm == "variogramcloud")


def test_spatial_outliers_stays_selective():
    assert run("spatialoutliers", data_path("lucas_houses"), FIELDS=["yrbuilt"])["N_OUTLIERS"] < 0.05 * 25_357
    random = np.random.default_rng(0)
    clean = memory_layer(dict(zip("abcdef", random.normal(size=(6, 5000)))), points(random.random((5000, 2)) * 1e4))
    assert run("spatialoutliers", clean, FIELDS=list("abcdef"))["N_OUTLIERS"] < 50
