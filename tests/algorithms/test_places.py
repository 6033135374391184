"""Places as people really keep them: at 0,0, under the wrong CRS, repeated, with remote parts, and in two towns."""

import re
from html import unescape
from pathlib import Path

import numpy as np
import pytest
from datasets import data_path
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsPointXY,
    QgsProcessingException,
    QgsProject,
)
from qgis_kit import Log, columns, memory_layer, numbers, opened, points, run, saved
from scene import (
    COLUMNS,
    COUNT,
    WITHOUT_LOCATION,
    WITHOUT_WEIGHTS,
    XY,
    answer,
    assert_same,
    clean_answer,
    each_algorithm,
    run_on,
    scene,
)

from spatial_learn.algorithms.read import centroids

DEGREES = (XY - XY.min(axis=0)) / 10_000 + [-87.8, 41.7]
YEAR = np.arange(COUNT) % 4 + 2020
PLACE = np.arange(COUNT) // 4
with_locations = each_algorithm(but=WITHOUT_LOCATION)


def opening(report):
    return unescape(re.search('<p class="opening">(.*?)</p>', Path(report).read_text(encoding="utf-8"))[1])


def neighbour_counts(xy, crs, log=None):
    layer = memory_layer({"v": np.arange(len(xy)) * 1.0}, points(xy), crs=crs)
    return columns(run("spatiallag", layer, log, FIELDS=["v"], K=2)["OUTPUT"])["n_neigh"]


@each_algorithm(but={"kmeanscluster"})
def test_points_at_zero_far_from_the_rest_have_no_location(algorithm):
    log, rest = Log(), points(XY)[10:]
    found = answer(algorithm, scene(shapes=["Point (0 0)"] * 10 + rest), log)
    assert_same(found, answer(algorithm, scene(shapes=[None] * 10 + rest)))
    assert "without a location: 10 points" in log


def test_zero_degrees_are_known_after_the_layer_is_projected():
    lonlat, utm = map(QgsCoordinateReferenceSystem, ("EPSG:4326", "EPSG:32632"))
    zero = QgsCoordinateTransform(lonlat, utm, QgsProject.instance()).transform(QgsPointXY(0, 0))
    assert neighbour_counts([[zero.x(), zero.y()], *XY], "EPSG:32632")[0] is None
    assert neighbour_counts([[0, 0], *DEGREES], "EPSG:4326")[0] is None
    assert neighbour_counts([[0, 0], *((XY - XY.min(axis=0)) / 75 + [-10, 35])], "EPSG:4326")[0] is None  # Europe


@pytest.mark.parametrize(
    ("xy", "crs"),
    [
        ((XY - XY.mean(axis=0)) * [0.11, 0.04], "EPSG:4326"),  # the world
        ((XY - XY.mean(axis=0)) / 1000, "EPSG:4326"),  # a survey of the sea there
        (XY - XY.min(axis=0), "EPSG:32632"),  # a grid from its origin
        ((XY - XY.min(axis=0)) / 100 + 200, ""),  # a plot and its bench mark
    ],
)
def test_a_real_point_at_zero_stays(xy, crs):
    assert neighbour_counts([[0, 0], *xy], crs)[0] == 2


@with_locations
@pytest.mark.parametrize("crs", ["EPSG:3857", "EPSG:32616"])
def test_degrees_labelled_as_metres_stop_the_run(algorithm, crs):
    with pytest.raises(QgsProcessingException, match=f"CRS of 'scene' seems wrong.*{crs}"):
        run_on(algorithm, scene(shapes=points(DEGREES), crs=crs))


def test_degrees_are_known_beside_zeros_in_polygons_around_the_world_and_against_a_reference():
    for xy, crs in (([[0, 0], *DEGREES + [100, 0]], "EPSG:3857"), (DEGREES + [86, 11], "EPSG:27700")):
        with pytest.raises(QgsProcessingException, match="seems wrong"):
            neighbour_counts(xy, crs)
    world = opened(data_path("world"))
    world.setCrs(QgsCoordinateReferenceSystem("EPSG:3857"))
    with pytest.raises(QgsProcessingException, match="seems wrong"):
        run("spatiallag", world, FIELDS=["area_km2"], WEIGHTS=2)
    with pytest.raises(QgsProcessingException, match="seems wrong"):
        run_on("spatiallof", scene(shapes=points(DEGREES), crs="EPSG:3857"), REFERENCE=scene())


@pytest.mark.parametrize(
    ("corner", "crs"),
    [
        ([500_000, 5_000_000], "EPSG:32632"),
        ([0.3, 0.4], "EPSG:32632"),
        ([-15, -15], "EPSG:3857"),
        ([100, 50], "EPSG:3031"),  # at the South Pole
        ([100, 50], "PROJ:+proj=tmerc +lat_0=48 +lon_0=11 +ellps=GRS80 +units=m"),
        ([100, 50], 'WKT:LOCAL_CS["site",UNIT["metre",1]]'),
    ],
)
def test_a_small_site_is_not_taken_for_degrees(corner, crs):
    assert neighbour_counts((XY - XY.min(axis=0)) / 100 + corner, crs) == [2] * COUNT


@each_algorithm(but=WITHOUT_WEIGHTS | {"variogramcloud", "applymodel", "sarclassify"})
def test_a_report_opens_by_saying_that_a_band_links_everything(tmp_path, algorithm):
    result = run_on(algorithm, scene(slice(40)), WEIGHTS=1, DISTANCE=5000, REPORT=tmp_path / "r.html")
    assert re.match("The band of 5,000 m links every feature.*CRS seems wrong", opening(result["REPORT"]))


def panel(rows=slice(None), **changes):
    return scene(rows, points(XY[PLACE]), **({"year": YEAR} | changes))


@each_algorithm(but=WITHOUT_WEIGHTS)
def test_repeated_places_stop_the_run_and_name_the_field(algorithm):
    with pytest.raises(QgsProcessingException, match=r"30 places.*Choose 'year'.*GROUP_FIELD"):
        run_on(algorithm, panel())


def test_repeats_are_found_in_a_large_file_and_among_polygons(tmp_path):
    place, year = np.divmod(np.arange(8000), 8)
    xy = np.random.default_rng(0).random((1000, 2)) * 1e4 + XY[0]
    layer = saved(memory_layer({"v": xy[place, 0], "t": year + 2001}, points(xy[place])), tmp_path / "panel.gpkg")
    with pytest.raises(QgsProcessingException, match="Choose 't'"):
        run("spatiallag", layer, FIELDS=["v"])
    cells = [f"Polygon (({x} 0, {x + 1} 0, {x + 1} 1, {x} 1, {x} 0))" for x in PLACE + 1000]
    with pytest.raises(QgsProcessingException, match="Choose 'year'"):
        run_on("spatiallag", scene(shapes=cells, kind="Polygon", year=YEAR), WEIGHTS=3)


@each_algorithm(but=WITHOUT_WEIGHTS | {"variogramcloud"})
def test_groups_are_as_good_as_far_apart(algorithm):
    apart = scene(shapes=points(XY[PLACE] + np.outer(YEAR - 2020, [0, 20_000])))
    options = {"spatialregions": {"N_CLUSTERS": 4}, "slxclassify": {"VALIDATION": 3}}.get(algorithm, {})
    assert_same(answer(algorithm, panel(), GROUP_FIELD="year", **options), answer(algorithm, apart, **options), 1e-5)


def test_a_variogram_pools_the_pairs_within_each_group():
    def bins(layer, **options):
        table = run_on("variogramcloud", layer, FIELDS=["a"], MAX_DISTANCE=1e6, VARIOGRAM="memory:", **options)
        return numbers(table["VARIOGRAM"], "pairs")[0], numbers(table["VARIOGRAM"], "gamma")[0]

    variances = [COLUMNS["a"][year == YEAR].var(ddof=1) for year in range(2020, 2024)]
    assert bins(panel(), GROUP_FIELD="year") == pytest.approx((4 * 30 * 29 / 2, np.mean(variances)))


@pytest.mark.parametrize("algorithm", ["slxclassify", "sarclassify"])
def test_a_saved_model_keeps_its_group_field_also_with_a_reference(tmp_path, algorithm):
    trained = run_on(algorithm, panel(), GROUP_FIELD="year", MODEL=tmp_path / "m.json")
    expected, model = numbers(trained["OUTPUT"], "p_up"), trained["MODEL"]

    def applied(layer, **options):
        return numbers(run("applymodel", layer, MODEL=model, **options)["OUTPUT"], "p_up")

    as_text = panel(slice(7), year=YEAR.astype(str))
    np.testing.assert_allclose(applied(panel()), expected, atol=1e-6)
    np.testing.assert_allclose(applied(as_text, REFERENCE=panel()), expected[:7], atol=1e-6)
    np.testing.assert_allclose(applied(panel(year=[0] * COUNT, t=YEAR), GROUP_FIELD="t"), expected, atol=1e-6)
    new = scene(slice(3), points(XY + 5), year=[2021] * COUNT)
    np.testing.assert_allclose(applied(new, REFERENCE=panel()), applied(new, REFERENCE=panel(YEAR == 2021)), atol=1e-6)
    with pytest.raises(QgsProcessingException, match="no field 'year'"):
        applied(scene())


def test_a_feature_without_a_group_is_left_out():
    found = answer("spatiallag", panel(year=[None, *YEAR[1:].tolist()]), GROUP_FIELD="year")
    assert set(found.pop(100)) == {None}
    assert_same(found, answer("spatiallag", panel(slice(1, None)), GROUP_FIELD="year"))


@each_algorithm(but=WITHOUT_WEIGHTS | {"applymodel"})
def test_flats_run_and_the_report_opens_by_saying_that_they_share_the_spot(tmp_path, algorithm):
    building, flat = np.divmod(np.arange(COUNT), 15)
    options = {"spatialregions": {"N_CLUSTERS": 8}}.get(algorithm, {})
    result = run_on(algorithm, scene(shapes=points(XY[building]), flat=flat), REPORT=tmp_path / "r.html", **options)
    assert opening(result["REPORT"]).startswith("Most neighbours share the spot")


def square(x, y, half):
    corners = [(-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1)]
    return f"(({', '.join(f'{x + east * half} {y + north * half}' for east, north in corners)}))"


def overseas():
    return [f"MultiPolygon ({square(x + 90 * row + 500, y, 3)}, {square(x, y, 10)})" for row, (x, y) in enumerate(XY)]


@each_algorithm(but={"kmeanscluster", "boostregress"})  # the least move changes which trees grow
def test_a_small_remote_part_does_not_move_a_polygon(algorithm):
    assert_same(answer(algorithm, scene(shapes=overseas(), kind="MultiPolygon")), clean_answer(algorithm), 1e-5)


@pytest.mark.parametrize("batch", [1, 2000])
def test_france_stands_in_france_by_either_way_of_finding_centroids(monkeypatch, tmp_path, batch):
    monkeypatch.setattr(centroids, "_BATCH", batch)
    countries = {each["fid"]: each for each in opened(data_path("world")).getFeatures()}
    links = run("buildweights", data_path("world"), K=1, OUTPUT=tmp_path / "w.gal", LINKS="memory:")["LINKS"]
    moved = {}
    for link in links.getFeatures():
        country, point = countries[link["id_a"]], link.geometry().asPolyline()[0]
        if country.geometry().centroid().asPoint().distance(point) > 1e-6:
            moved[country["name_long"]] = country.geometry().contains(point)
    assert moved.keys() == {"France", "Fiji", "Russian Federation"} and moved["France"]


@each_algorithm(but=WITHOUT_WEIGHTS | {"variogramcloud", "applymodel"})
def test_queen_on_points_treats_two_towns_as_two_groups(algorithm):
    town = np.arange(COUNT) % 2
    layer = scene(shapes=points(XY + np.outer(town, [0, 52_000])), town=town)
    assert_same(answer(algorithm, layer, WEIGHTS=2), answer(algorithm, layer, WEIGHTS=2, GROUP_FIELD="town"), 1e-5)
