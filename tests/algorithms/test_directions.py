"""Compass directions, and fields that are all but constant, in every method that compares numbers."""

import json
from pathlib import Path

import numpy as np
import pytest
from qgis.core import QgsProcessingException
from qgis_kit import Log, columns, drawn, memory_layer, numbers, points, run
from scene import COLUMNS, COUNT, run_on, scene

from spatial_learn.core.report import palette

_RANDOM = np.random.default_rng(1)
AROUND_NORTH = np.round(_RANDOM.uniform(-10, 10, COUNT), 1) % 360
ALL_ROUND = np.round(_RANDOM.vonmises(0, 1, COUNT) * 180 / np.pi) % 360
CASES = [
    ("spatiallag", {}),
    ("spatiallag", {"STATISTIC": 1}),
    ("kmeanscluster", {}),
    ("spatialregions", {}),
    ("spatiallof", {"MEASURE": 1}),
    ("spatiallof", {"MEASURE": 1, "METRIC": 1}),
    ("spatialoutliers", {}),
    ("spatialoutliers", {"METHOD": 1}),
    ("variogramcloud", {}),
]
each_case = pytest.mark.parametrize(("algorithm", "options"), CASES)


def with_aspect(algorithm, aspect, fields=("aspect",), **options):
    layer = scene(aspect=aspect)
    return run_on(algorithm, layer, FIELDS=list(fields), DIRECTION_FIELDS=["aspect"], **options)


def results(output):
    found = columns(output["OUTPUT"])
    return {name: found[name] for name in list(found)[list(found).index("aspect") + 1 :]}


def apart(first, second):
    return np.abs((np.asarray(first, dtype=float) - second + 180) % 360 - 180)


@each_case
@pytest.mark.parametrize("fields", [("aspect",), ("a", "aspect")])
def test_turning_every_direction_changes_nothing_else(algorithm, options, fields):
    before, after = (results(with_aspect(algorithm, (ALL_ROUND + by) % 360, fields, **options)) for by in (0, 137.5))
    for name, values in before.items():
        if name in ("lag_aspect", "expected"):
            np.testing.assert_allclose(apart(after[name], values), 137.5, atol=1e-6)
        else:
            assert after[name] == pytest.approx(values, abs=1e-6), name


@pytest.mark.parametrize(("algorithm", "options"), [CASES[at] for at in (1, 6, 8)])
def test_around_north_gives_what_plain_numbers_give_around_south(algorithm, options):
    wrapped = results(with_aspect(algorithm, AROUND_NORTH, **options))
    plain = results(run_on(algorithm, scene(aspect=(AROUND_NORTH + 180) % 360), FIELDS=["aspect"], **options))
    for name, values in plain.items():
        if name in ("lag_aspect", "expected"):
            np.testing.assert_allclose(apart(wrapped[name], values), 180, atol=1e-6)
        else:
            assert wrapped[name] == pytest.approx(values, abs=1e-6), name


@pytest.mark.parametrize(("algorithm", "options"), CASES[4:])
def test_the_one_that_faces_south_is_the_outlier(algorithm, options, tmp_path):
    aspect = np.where(np.arange(COUNT) == 7, 180, AROUND_NORTH)
    found = with_aspect(algorithm, aspect, REPORT=tmp_path / "report.html", THRESHOLD=3, **options)
    assert np.flatnonzero(numbers(found["OUTPUT"], "outlier")).tolist() == [7]


def test_means_are_circular_and_level_ground_has_no_direction(tmp_path):
    xy = [[0, 0], [1, 0], [0, 1], [50, 0], [51, 0], [50, 1]]
    layer = memory_layer({"aspect": [350.0, 20, 90, -1, -1, 270]}, points(xy))
    options = {"FIELDS": ["aspect"], "DIRECTION_FIELDS": ["aspect"], "K": 2, "REPORT": tmp_path / "report.html"}
    output = run("spatiallag", layer, **options)["OUTPUT"]
    np.testing.assert_allclose(numbers(output, "lag_aspect"), [55, 40, 5, 270, 270, np.nan])
    colours = [*(palette.COMPASS[at] for at in (1, 1, 0, 6, 6)), palette.GREY]
    assert [colour.upper() for colour, _ in drawn(output)] == colours


def test_359_and_1_are_2_degrees_apart():
    layer = memory_layer({"aspect": [359.0, 1, 181]}, points([[0, 0], [10, 0], [30, 0]]))
    options = {"ALL_PAIRS": True, "PAIRS": "TEMPORARY_OUTPUT", "MAX_DISTANCE": 100}
    pairs = run("variogramcloud", layer, FIELDS=["aspect"], DIRECTION_FIELDS=["aspect"], **options)["PAIRS"]
    assert sorted(numbers(pairs, "root_diff") ** 2) == pytest.approx([2, 178, 180])


def test_clusters_keep_north_whole_and_their_model_wraps_too(tmp_path):
    aspect, model = (AROUND_NORTH + np.repeat([0, 120], [80, 40])) % 360, tmp_path / "model.json"
    outputs = {"MODEL": model, "CENTERS": "TEMPORARY_OUTPUT", "REPORT": tmp_path / "report.html"}
    found = with_aspect("kmeanscluster", aspect, N_CLUSTERS=2, **outputs)
    assert results(found)["cluster"] == [1] * 80 + [2] * 40
    assert apart(numbers(found["CENTERS"], "aspect"), [0, 120]).max() < 2
    assert json.loads(model.read_text())["descriptions"][1].startswith("aspect near 1")
    applied = run("applymodel", scene(aspect=aspect - 360), MODEL=model)
    assert results(applied)["clust_dist"] == pytest.approx(results(found)["clust_dist"])
    assert not any(results(applied)["unfamiliar"])


def test_a_models_directions_have_no_units_to_check_and_its_other_fields_do(tmp_path):
    model = with_aspect("kmeanscluster", ALL_ROUND, ("aspect", "b"), MODEL=tmp_path / "model.json")["MODEL"]
    mean = json.loads(Path(model).read_text())["origins"][0]
    run("applymodel", scene(aspect=mean + (AROUND_NORTH + 10) % 360 / 100), MODEL=model)
    with pytest.raises(QgsProcessingException, match="'b' seems to be in other units"):
        run("applymodel", scene(aspect=ALL_ROUND, b=COLUMNS["b"] / 100), MODEL=model)


def test_a_model_takes_no_notice_of_a_field_that_is_all_but_constant(tmp_path):
    layer = scene(area=1e12 + _RANDOM.random(COUNT) * 100)
    found = run_on("kmeanscluster", layer, FIELDS=["a", "area"], MODEL=tmp_path / "model.json")
    applied = columns(run("applymodel", layer, MODEL=found["MODEL"])["OUTPUT"])
    assert applied["clust_dist"] == columns(found["OUTPUT"])["clust_dist"] and not any(applied["unfamiliar"])


@each_case
def test_a_direction_must_be_among_the_fields(algorithm, options):
    with pytest.raises(QgsProcessingException, match="'aspect' are not among"):
        with_aspect(algorithm, AROUND_NORTH, ["a"], **options)


@each_case
@pytest.mark.parametrize("flat", ["area", "aspect"])
def test_a_field_that_is_all_but_constant_is_named_and_plays_no_part(algorithm, options, flat):
    layer, log = scene(area=1e6 + _RANDOM.random(COUNT) * 1e-4, aspect=np.arange(COUNT) % 2 * 360.0), Log()
    directions = ["aspect"] if flat == "aspect" else []
    found = results(run_on(algorithm, layer, log, FIELDS=["a", flat], DIRECTION_FIELDS=directions, **options))
    alone = results(run_on(algorithm, layer, FIELDS=["a"], **options))
    assert f"'{flat}' is constant" in log
    for name in set(alone) & {"lag_a", "clust_dist", "lof", "outlier", "n_suspect"}:
        assert found[name] == pytest.approx(alone[name]), name


def test_local_moran_refuses_a_field_that_is_all_but_constant():
    with pytest.raises(QgsProcessingException, match=r"'b' \(constant\)"):
        run_on("localmoran", scene(b=1e6 + _RANDOM.random(COUNT) * 1e-4))
