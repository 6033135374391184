"""Spatial Lag and Build Spatial Weights, against R's spdep and dbscan."""

from pathlib import Path

import numpy as np
import pytest
from datasets import data_path, reference
from qgis.core import QgsProcessingException
from qgis_kit import Log, columns, filtered, memory_layer, numbers, opened, points, run, saved, selection
from scene import COUNT, WITHOUT_WEIGHTS, XY, answer, assert_same, clean_answer, each_algorithm, scene

FOOT = 1200 / 3937
CASES = [
    ("guerry", "queen", "Donatns", {"WEIGHTS": 2}),
    ("guerry", "rook", "Donatns", {"WEIGHTS": 3}),
    ("guerry", "knn6", "Donatns", {"K": 6}),
    ("guerry", "band90000", "Donatns", {"WEIGHTS": 1, "DISTANCE": 90_000}),
    ("nyc_tracts", "queen", "median_income", {"WEIGHTS": 2}),
    ("nyc_tracts", "rook", "population", {"WEIGHTS": 3}),
    ("nyc_tracts", "knn20", "median_income", {"K": 20}),
    ("meuse", "knn8", "log_zinc", {}),
    ("meuse", "band250", "log_zinc", {"WEIGHTS": 1, "DISTANCE": 250}),
    ("world", "queen", "area_km2", {"WEIGHTS": 2}),
    ("chicago_bike_routes", "knn5", "length_ft", {"K": 5}),
    ("lucas_houses", "knn20", "price", {"K": 20}),
    ("chicago_crashes", "knn20", "injury_rating", {"K": 20}),
    ("california_housing", "knn20", "median_house_value", {"K": 20}),
]


@pytest.mark.parametrize(("layer", "weights", "field", "rule"), CASES)
def test_neighbours_and_lags_equal_rs_on_every_untied_row(tmp_path, layer, weights, field, rule):
    expected = reference(f"weights_{layer}_{weights}")
    expected = expected[
        (expected.get("tie", expected.fid * 0) == 0) & (expected.get("definitions_differ", expected.fid * 0) == 0)
    ]
    output, rows = run("spatiallag", data_path(layer), FIELDS=[field], **rule)["OUTPUT"], expected.fid - 1
    np.testing.assert_array_equal(numbers(output, "n_neigh")[rows], expected.n)
    np.testing.assert_allclose(numbers(output, f"lag_{field}")[rows], expected.lag, rtol=1e-9, atol=1e-12)

    lines = (
        Path(run("buildweights", filtered(data_path(layer), field), OUTPUT=tmp_path / "w.gal", **rule)["OUTPUT"])
        .read_text()
        .splitlines()
    )
    found = {int(head.split()[0]): sorted(map(int, others.split())) for head, others in zip(lines[1::2], lines[2::2])}
    if "fid_sum" in expected:
        assert [sum(found[fid]) for fid in expected.fid] == expected.fid_sum.tolist()
    else:
        assert [" ".join(map(str, found[fid])) for fid in expected.fid] == expected.neighbours.fillna("").tolist()


def test_islands_and_components_of_the_world(tmp_path):
    result = run("buildweights", data_path("world"), WEIGHTS=2, OUTPUT=tmp_path / "w.gal", LINKS="memory:")
    assert (result["N_ISLANDS"], result["N_COMPONENTS"], result["LINKS"].featureCount()) == (21, 25, 628)


def test_distances_are_metres_on_a_layer_in_feet(tmp_path):
    links = columns(
        run("buildweights", data_path("chicago_bike_routes"), K=5, OUTPUT=tmp_path / "w.gwt", LINKS="memory:")["LINKS"]
    )
    farthest = np.array(links["distance"]).reshape(-1, 5).max(axis=1)
    np.testing.assert_allclose(farthest, reference("weights_chicago_bike_routes_knn5").kth_dist * FOOT, rtol=1e-5)


def test_fiji_stands_on_fiji(tmp_path):
    world = opened(data_path("world"))
    names = dict(zip(*(columns(world)[name] for name in ("fid", "name_long"))))
    links = run("buildweights", world, K=1, OUTPUT=tmp_path / "w.gal", LINKS="memory:")["LINKS"]
    fiji = next(feature for feature in links.getFeatures() if names[feature["id_a"]] == "Fiji")
    assert 177 < fiji.geometry().asPolyline()[0].x() < 180 and names[fiji["id_b"]] == "Vanuatu"


def test_polygons_touch_across_the_antimeridian():
    boxes = [f"Polygon (({west} 0, {west + 1} 0, {west + 1} 1, {west} 1, {west} 0))" for west in (178, 179, -180, -179)]
    layer = memory_layer({"v": [1.0, 2, 4, 8]}, boxes, "Polygon", "EPSG:4326")
    assert columns(run("spatiallag", layer, FIELDS=["v"], WEIGHTS=3)["OUTPUT"])["lag_v"] == [2, 2.5, 5, 4]


def test_mean_median_and_commonest_by_hand():
    layer = memory_layer(
        {"v": [1.0, 2, 4, 100, 7], "use": [3, 5, 5, 3, 9]}, points([[0, 0], [1, 0], [2, 0], [3, 0], [50, 0]])
    )
    log, band = Log(), {"FIELDS": ["v"], "CATEGORY_FIELDS": ["use"], "WEIGHTS": 1, "DISTANCE": 2}
    found = columns(run("spatiallag", layer, log, **band)["OUTPUT"])
    assert found["lag_v"] == pytest.approx([3, 35, 103 / 3, 3, None]) and "1 island" in log
    assert (found["lag_use"], found["n_neigh"]) == ([5, 3, 3, 5, None], [2, 3, 3, 2, 0])
    assert columns(run("spatiallag", layer, STATISTIC=1, **band)["OUTPUT"])["lag_v"] == [3, 4, 2, 3, None]


@each_algorithm(but=WITHOUT_WEIGHTS | {"variogramcloud", "applymodel"})
@pytest.mark.parametrize("kind", ["gal", "gwt", "kwt", "dbf"])
def test_every_algorithm_reads_a_weights_file_whatever_the_row_order(tmp_path, algorithm, kind):
    path = run(
        "buildweights", scene(), ID_FIELD="key", K=20 if algorithm == "spatiallof" else 8, OUTPUT=tmp_path / f"w.{kind}"
    )["OUTPUT"]
    assert_same(
        answer(algorithm, scene(np.arange(COUNT)[::-1]), WEIGHTS=6, WEIGHTS_FILE=path), clean_answer(algorithm), 1e-5
    )


@each_algorithm(but=WITHOUT_WEIGHTS | {"variogramcloud", "applymodel"})
def test_every_algorithm_reads_a_file_keyed_on_row_number(tmp_path, algorithm):
    path = run("buildweights", scene(), K=20 if algorithm == "spatiallof" else 8, OUTPUT=tmp_path / "w.mtx")["OUTPUT"]
    found = answer(algorithm, scene(), log := Log(), WEIGHTS=6, WEIGHTS_FILE=path)
    assert "joined by row number, from 1" in log
    assert_same(found, clean_answer(algorithm), 1e-5)


def test_rows_that_are_left_out_keep_their_numbers(tmp_path):
    layer = memory_layer({"v": [1.0, 2, 4, 8], "w": [1.0, 2, None, 8]}, points([[0, 0], [1, 0], [3, 0], [7, 0]]))
    (tmp_path / "w.gal").write_text("4\n0 1\n1\n1 2\n0 2\n2 2\n1 3\n3 2\n2 0\n")
    output = run("spatiallag", layer, FIELDS=["w"], WEIGHTS=6, WEIGHTS_FILE=tmp_path / "w.gal")["OUTPUT"]
    assert columns(output)["lag_w"] == [2, 1, 5, 1]

    layer = memory_layer({"v": [1.0, 2, 4, 8]}, ["Point (0 0)", None, "Point (3 0)", "Point (7 0)"])
    path = run("buildweights", layer, K=1, OUTPUT=tmp_path / "w.mtx")["OUTPUT"]
    output = run("spatiallag", layer, FIELDS=["v"], WEIGHTS=6, WEIGHTS_FILE=path)["OUTPUT"]
    assert columns(output)["lag_v"] == [4, None, 1, 4]


def test_ids_that_could_be_rows_or_a_fields_values_are_ambiguous(tmp_path):
    (tmp_path / "w.gal").write_text("3\n1 1\n2\n2 1\n3\n3 1\n1\n")
    from_file = {"FIELDS": ["v"], "WEIGHTS": 6, "WEIGHTS_FILE": tmp_path / "w.gal"}
    in_order, reordered = (memory_layer({"polyid": ids, "v": [1.0, 2, 4]}) for ids in ([1, 2, 3], [2, 1, 3]))
    assert columns(run("spatiallag", in_order, **from_file)["OUTPUT"])["lag_v"] == [2, 4, 1]
    with pytest.raises(QgsProcessingException, match=r"ambiguous.*'polyid'"):
        run("spatiallag", reordered, **from_file)
    assert columns(run("spatiallag", reordered, ID_FIELD="polyid", **from_file)["OUTPUT"])["lag_v"] == [4, 1, 2]


def test_a_dbf_finds_a_long_id_field_again_and_never_replaces_a_shapefiles_table(tmp_path):
    layer = scene(parcel_number=list(range(500, 500 + COUNT)))
    path = run("buildweights", layer, ID_FIELD="parcel_number", OUTPUT=tmp_path / "w.dbf")["OUTPUT"]
    assert_same(answer("spatiallag", layer, WEIGHTS=6, WEIGHTS_FILE=path), clean_answer("spatiallag"))
    saved(layer, tmp_path / "parcels.shp")
    with pytest.raises(QgsProcessingException, match="fields of the shapefile"):
        run("buildweights", layer, ID_FIELD="key", OUTPUT=tmp_path / "parcels.dbf")


def test_a_selection_uses_its_part_of_the_file_and_a_table_needs_no_geometry(tmp_path):
    (tmp_path / "w.gal").write_text("0 4 t code\nA 2\nB C\nB 2\nA D\nC 1\nA\nD 1\nB\n")
    table = memory_layer({"code": list("DCBA"), "v": [8.0, 4, 2, 1]})
    from_file = {"FIELDS": ["v"], "WEIGHTS": 6, "WEIGHTS_FILE": tmp_path / "w.gal"}
    assert columns(run("spatiallag", selection(table, "code != 'C'"), **from_file)["OUTPUT"])["lag_v"] == [2, 4.5, 2]
    with pytest.raises(QgsProcessingException, match="'Z' are missing"):
        run("spatiallag", memory_layer({"code": list("AZ"), "v": [1.0, 2]}), **from_file)


def test_a_band_is_in_metres_in_longitude_and_latitude_too():
    degrees = np.column_stack([10 + (XY[:, 0] - 500_000) / 1e5, np.full(COUNT, 60.0)])
    apart = np.abs(degrees[:, :1] - degrees[:, 0]) * np.pi / 180 * 6_371_008.8 / 2
    output = run("spatiallag", scene(shapes=points(degrees), crs="EPSG:4326"), FIELDS=["a"], WEIGHTS=1, DISTANCE=100)[
        "OUTPUT"
    ]
    assert columns(output)["n_neigh"] == ((apart <= 100).sum(axis=1) - 1).tolist()
