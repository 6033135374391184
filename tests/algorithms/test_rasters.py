"""Rasters and distances as predictors, surfaces, and sightings."""

import html
from pathlib import Path

import numpy as np
import processing
import pytest
from datasets import data_path
from osgeo import gdal, osr
from qgis.core import QgsProcessingException, QgsProject, QgsRasterLayer, QgsRasterRange
from qgis_kit import Log, columns, contents, memory_layer, numbers, opened, points, run
from scene import BOOSTED, COLUMNS, XY, scene

from spatial_learn.core import load_model

LEARNERS = ["slxclassify", "logisticregression", "sarclassify", *sorted(BOOSTED)]
WEST, NORTH, SIZE, SIDE = 500_000, 5_003_000, 100, 30
ROW, COLUMN = np.indices((SIDE, SIDE))
RISE, WAVE, KIND = COLUMN + ROW / 100, np.sin(ROW / 3) + np.cos(COLUMN * 1.7), 10.0 * (1 + ROW // 4 % 3)


def cell_of(xy):
    return ((NORTH - xy[:, 1]) // SIZE).astype(int), ((xy[:, 0] - WEST) // SIZE).astype(int)


def raster(path, no_data=None, transform=(WEST, SIZE, 0, NORTH, 0, -SIZE), epsg=32632, **bands):
    height, width = next(iter(bands.values())).shape
    with gdal.GetDriverByName("GTiff").Create(str(path), width, height, len(bands), gdal.GDT_Float64) as dataset:
        crs = osr.SpatialReference()
        crs.ImportFromEPSG(epsg)
        dataset.SetGeoTransform(transform)
        dataset.SetSpatialRef(crs)
        for number, (name, values) in enumerate(bands.items(), 1):
            band = dataset.GetRasterBand(number)
            band.WriteArray(values)
            band.SetDescription(name.strip("_"))
            if no_data is not None:
                band.SetNoDataValue(no_data)
    return str(path)


def bands_of(path):
    with gdal.Open(str(path)) as dataset:
        bands = [dataset.GetRasterBand(number + 1) for number in range(dataset.RasterCount)]
        assert bands[0].GetOverviewCount() and bands[0].GetBlockSize() == [256, 256]
        assert dataset.GetMetadata("IMAGE_STRUCTURE")["COMPRESSION"] == "DEFLATE"
        return {
            band.GetDescription(): np.where(band.GetMaskBand().ReadAsArray(), band.ReadAsArray(), np.nan)
            for band in bands
        }


def labelled():
    leaning = WAVE[cell_of(XY)] + RISE[cell_of(XY)] / 15 - 1 + COLUMNS["a"] / 3
    return scene(label=np.where(leaning > 0, "up", "down"), a=leaning)


def train(algorithm, layer=None, log=None, **changes):
    options = {"TARGET": "a" if algorithm == "boostregress" else "label", "FOLDS": 2, "METHOD": 2}
    return run(algorithm, layer or labelled(), log, **(options | changes))


def sampled(layer, **options):
    """What a model of one predictor read for each feature, up to a linear change, from its logits."""
    chance = numbers(
        train("logisticregression", layer, VALIDATION=3, SCALE=False, COEFFICIENTS="memory:", **options)["OUTPUT"],
        "p_up",
    )
    return np.log(chance / (1 - chance))


def assert_proportional(found, expected, tolerance=1e-6):
    assert (np.isnan(found) == np.isnan(expected)).all()
    known = ~np.isnan(found)
    np.testing.assert_allclose(
        np.polyval(np.polyfit(found[known], expected[known], 1), found[known]), expected[known], atol=tolerance
    )


def test_a_point_takes_its_cell_and_each_kind_of_no_data_is_counted(tmp_path):
    values, log = RISE.copy(), Log()
    values[:2], values[2:4], values[4:6], values[6:8] = -1, np.nan, -9999, 77
    layer = QgsRasterLayer(raster(tmp_path / "r.tif", -1, rise=values[:, :25]), "r")
    layer.dataProvider().setUserNoDataValue(1, [QgsRasterRange(77, 77)])
    expected = np.where((ROW < 8) | (COLUMN >= 25), np.nan, RISE)[cell_of(XY)]
    assert_proportional(sampled(labelled(), RASTERS=[layer], log=log), expected)
    assert f"Off the raster 'r', or on its no-data: {np.isnan(expected).sum()} features" in log


def test_scale_offset_another_crs_and_names(tmp_path):
    path = raster(tmp_path / "heights.tif", _=COLUMN * 1.0)
    with gdal.Open(path, gdal.GA_Update) as dataset:
        dataset.GetRasterBand(1).SetScale(0.5)
        dataset.GetRasterBand(1).SetOffset(100)
    layer = processing.run(
        "native:reprojectlayer", {"INPUT": labelled(), "TARGET_CRS": "EPSG:4326", "OUTPUT": "memory:"}
    )["OUTPUT"]
    options = {"RASTERS": [path, raster(tmp_path / "more.tif", b=WAVE)], "FIELDS": ["b"], "MODEL": tmp_path / "m.json"}
    model = load_model(train("logisticregression", layer, **options)["MODEL"])
    assert model.fields.numbers == ("b", "heights_1", "more_b")
    assert model.familiarity.centre[1] == pytest.approx(100 + cell_of(XY)[1].mean() / 2)


def test_a_file_of_both_kinds_is_chosen_twice(tmp_path):
    grid = data_path("meuse_grid.tif")
    options = {"TARGET": "zinc_hi", "RASTERS": [grid], "CATEGORY_RASTERS": [grid], "MODEL": tmp_path / "m.json"}
    fields = load_model(run("logisticregression", data_path("meuse"), **options)["MODEL"]).fields
    assert fields.numbers == ("dist",) and [(each.name, each.levels) for each in fields.categories] == [
        ("ffreq", (1, 2, 3)),
        ("soil", (1, 2, 3)),
    ]


@pytest.mark.parametrize("crs", ["EPSG:32632", "EPSG:4326"])
def test_distances_are_metres_to_the_nearest_point_line_or_polygon(crs):
    x, y = (XY - [WEST, 5_000_000]).T
    shapes = {
        "Point": ("Point (500000 5000000)", np.hypot(x, y)),
        "LineString": ("LineString (501000 4999000, 501000 5002000)", np.hypot(x - 1000, np.maximum(y - 2000, 0))),
        "Polygon": (
            "Polygon ((490000 4990000, 501500 4990000, 501500 5010000, 490000 5010000, 490000 4990000))",
            np.maximum(x - 1500, 0),
        ),
    }
    for kind, (shape, expected) in shapes.items():
        dense = processing.run(
            "native:densifygeometries",
            {"INPUT": memory_layer({"n": [1]}, [shape], kind), "VERTICES": 30, "OUTPUT": "memory:"},
        )["OUTPUT"]
        layer = processing.run("native:reprojectlayer", {"INPUT": dense, "TARGET_CRS": crs, "OUTPUT": "memory:"})[
            "OUTPUT"
        ]
        assert_proportional(sampled(labelled(), DISTANCE_LAYERS=[layer]), expected, 0.01 if crs == "EPSG:32632" else 6)


def square(column, row, side):
    west, north = WEST + column * SIZE, NORTH - row * SIZE
    east, south = west + side * SIZE, north - side * SIZE
    return f"Polygon (({west} {south}, {east} {south}, {east} {north}, {west} {north}, {west} {south}))"


def test_polygons_give_their_cells_capped_and_are_held_out_whole(tmp_path):
    random, log = np.random.default_rng(0), Log()
    corners = [(column, row, 2) for column in range(0, 15, 3) for row in range(0, 30, 3)] + [
        (16, 0, 14),
        (20.1, 20.1, 0.2),
    ]
    layer = memory_layer(
        {"label": random.choice(["up", "down"], len(corners))}, [square(*each) for each in corners], "Polygon"
    )
    telling = raster(tmp_path / "r.tif", code=random.permutation(100).reshape(10, 10).repeat(3, 0).repeat(3, 1) * 1.0)
    result = train("boostclassify", layer, log, RASTERS=[telling], VALIDATION=1, FOLDS=5)
    assert f"give {50 * 4 + 20 + 1} cells to learn from, at most 20 each" in log
    assert result["ACCURACY"] < 0.7 and None not in columns(result["OUTPUT"])["cv_pred"]


def test_otherwise_a_line_or_polygon_takes_its_mean_or_commonest_value(tmp_path):
    corners = [(column, row, 3) for column in range(0, 27, 3) for row in range(0, 27, 5)]
    layer = memory_layer(
        {"a": np.random.default_rng(0).normal(size=len(corners))}, [square(*each) for each in corners], "Polygon"
    )
    rasters = {
        "RASTERS": [raster(tmp_path / "r.tif", rise=RISE)],
        "CATEGORY_RASTERS": [raster(tmp_path / "k.tif", kind=KIND)],
    }
    model = load_model(train("boostregress", layer, MODEL=tmp_path / "m.json", **rasters)["MODEL"])
    assert model.familiarity.centre[0] == pytest.approx(
        np.mean([RISE[r : r + 3, c : c + 3].mean() for c, r, _ in corners])
    )
    commonest = [np.median(KIND[r : r + 3, c]) for c, r, _ in corners]
    np.testing.assert_allclose(
        model.fields.categories[0].shares, np.unique(commonest, return_counts=True)[1] / len(corners)
    )
    lines = [f"LineString ({x - 250} {y}, {x + 250} {y})" for x, y in (XY // SIZE * SIZE + 50).tolist()]
    inner = (cell_of(XY)[1] > 2) & (cell_of(XY)[1] < 27)
    found = sampled(scene(shapes=lines, kind="LineString"), RASTERS=rasters["RASTERS"])
    assert_proportional(found[inner], RISE[cell_of(XY)][inner])


def test_a_lost_class_is_named_and_a_raster_elsewhere_points_to_the_crs(tmp_path):
    log, layer = Log(), scene(label=np.where(XY[:, 0] > WEST + 2500, "east", COLUMNS["label"]))
    train("logisticregression", layer, log, RASTERS=[raster(tmp_path / "r.tif", rise=RISE[:, :25])])
    assert "cannot then be learned or scored: 'east'" in log
    with pytest.raises(QgsProcessingException, match=r"No feature .* right CRS"):
        train("logisticregression", RASTERS=[raster(tmp_path / "far.tif", epsg=32633, rise=RISE)])
    with pytest.raises(QgsProcessingException, match="RASTERS"):
        train("logisticregression", RASTERS=[str(tmp_path / "nothing.tif")])


@pytest.mark.parametrize("algorithm", LEARNERS)
def test_a_cell_gets_what_a_point_at_its_centre_does_also_from_the_saved_model(tmp_path, algorithm):
    holed = np.where((ROW == 0) & (COLUMN < 3), np.nan, WAVE)
    kinds, layer = [raster(tmp_path / "k.tif", kind=KIND)], labelled()
    rows, cells = (
        np.arange(7, SIDE**2, 37),
        np.column_stack([WEST + (COLUMN.ravel() + 0.5) * SIZE, NORTH - (ROW.ravel() + 0.5) * SIZE]),
    )
    outputs = {
        "SURFACE": tmp_path / "s.tif",
        "MODEL": tmp_path / "m.json",
        "REPORT": tmp_path / "r.html",
        "PREDICTED": "memory:",
    }
    options = {"RASTERS": [raster(tmp_path / "r.tif", rise=RISE, wave=holed)], "CATEGORY_RASTERS": kinds}
    result = train(algorithm, layer, TO_PREDICT=memory_layer({"n": rows}, points(cells[rows])), **options, **outputs)
    surface, is_number = bands_of(result["SURFACE"]), algorithm == "boostregress"
    assert list(surface) == ["pred", *(["pred_low", "pred_high"] if is_number else ["p_down", "p_up"]), "unfamiliar"]
    assert all((np.isnan(band) == np.isnan(holed)).all() for band in surface.values())
    name, tolerance = (
        "pred_high" if is_number else "p_up",
        0.03 if algorithm == "sarclassify" else 1e-6,
    )  # SAR's probes differ
    np.testing.assert_allclose(surface[name].ravel()[rows], numbers(result["PREDICTED"], name), atol=tolerance)
    assert is_number or (surface["pred"] == 1 + (surface["p_up"] > 0.5))[1:].all()
    assert (
        "cells, " in html.unescape((tmp_path / "r.html").read_text(encoding="utf-8")).partition("Of the surface's")[2]
    )
    reordered = [raster(tmp_path / "w.tif", other=RISE * 0, wave=holed), raster(tmp_path / "x.tif", rise=RISE)]
    again = run(
        "predictsurface",
        None,
        MODEL=result["MODEL"],
        RASTERS=reordered,
        CATEGORY_RASTERS=kinds,
        REFERENCE=layer,
        OUTPUT=tmp_path / "t.tif",
        REPORT=tmp_path / "t.html",
    )
    np.testing.assert_allclose(list(bands_of(again["OUTPUT"]).values()), list(surface.values()), atol=1e-6)
    assert again["N_UNFAMILIAR"] == np.nansum(surface["unfamiliar"])


def test_a_surface_loads_with_its_class_names(tmp_path, monkeypatch):
    monkeypatch.setattr("processing.gui.Postprocessing.iface", None)
    options = {
        "INPUT": labelled(),
        "TARGET": "label",
        "RASTERS": [raster(tmp_path / "r.tif", wave=WAVE)],
        "OUTPUT": "memory:",
    }
    for surface in ("TEMPORARY_OUTPUT", str(tmp_path / "s.tif")):
        processing.runAndLoadResults("spatiallearn:logisticregression", options | {"SURFACE": surface})
    loaded = [layer for layer in QgsProject.instance().mapLayers().values() if isinstance(layer, QgsRasterLayer)]
    for layer in [*loaded, QgsRasterLayer(str(tmp_path / "s.tif"))]:
        assert [(each.value, each.label) for each in layer.renderer().classes()] == [(1, "down"), (2, "up")]
    assert len(loaded) == 2


def test_with_no_predictors_points_are_interpolated_onto_the_cell_size(tmp_path):
    layer = scene(a=(XY[:, 0] - WEST) / 1000)
    result = train(
        "boostregress",
        layer,
        SURFACE=tmp_path / "s.tif",
        CELL_SIZE=250,
        EXTENT="500000,503000,5000500,5002500 [EPSG:32632]",
    )
    surface = bands_of(result["SURFACE"])["pred"]
    assert surface.shape == (8, 12) and np.abs(surface - (np.arange(12) + 0.5) / 4).mean() < 0.1


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"FIELDS": ["b"]}, "no raster band or distance layer gives 'b'"),
        ({"CELL_SIZE": 0.01}, "300,000 by 300,000 cells, and the limit"),
        ({"GROUP_FIELD": "label"}, "belongs to no group"),
        ({"SURFACE": "r.tif"}, "also an input"),
        ({"SURFACE": "s.png"}, "End its name in .tif"),
        ({"EXTENT": "0,100,0,100 [EPSG:32632]"}, "No cell of the surface has data"),
    ],
)
def test_what_makes_no_surface_says_why(tmp_path, changes, message):
    options = {"RASTERS": [raster(tmp_path / "r.tif", wave=WAVE)], "SURFACE": "s.tif"} | changes
    with pytest.raises(QgsProcessingException, match=message):
        train("slxclassify", **(options | {"SURFACE": tmp_path / options["SURFACE"]}))
    assert list(contents(tmp_path)) == ["r.tif"]


def sightings(count=300):
    """They follow the wave, and nothing else."""
    random = np.random.default_rng(0)
    xy = [WEST, 5_000_000] + 3000 * random.random((20 * count, 2))
    return xy[random.random(len(xy)) < np.exp(2 * (WAVE[cell_of(xy)] - 2))][:count]


@pytest.fixture(params=["presenceonly", "predictsurface"])
def mapping(request, tmp_path):
    """A way to run either algorithm that has only a surface to write."""
    rasters = [raster(tmp_path / "r.tif", rise=RISE, wave=WAVE)]
    if request.param == "presenceonly":
        layer = memory_layer({"n": np.arange(40)}, points(sightings(40)))
        return lambda log=None: run("presenceonly", layer, log, RASTERS=rasters, FOLDS=2, SURFACE=tmp_path / "s.tif")
    model = train("logisticregression", RASTERS=rasters, MODEL=tmp_path / "m.json")["MODEL"]
    return lambda log=None: run("predictsurface", None, log, MODEL=model, RASTERS=rasters, OUTPUT=tmp_path / "s.tif")


def test_a_cancel_leaves_the_earlier_surface_and_a_rerun_drops_its_statistics(tmp_path, mapping):
    mapping()
    Path(tmp_path / "s.tif.aux.xml").write_text("<PAMDataset/>")
    before, log, steps = contents(tmp_path), Log(), []
    log.progressChanged.connect(lambda done: steps.append(done) or (done > 60 and log.cancel()))
    with pytest.raises(QgsProcessingException, match=r"(?i)cancel"):
        mapping(log)
    assert contents(tmp_path) == before and steps == sorted(steps)
    mapping()
    assert set(before) - set(contents(tmp_path)) == {"s.tif.aux.xml"}


def test_a_damaged_raster_is_named(tmp_path, mapping):
    (tmp_path / "r.tif").write_bytes((tmp_path / "r.tif").read_bytes()[:-9000])
    with pytest.raises(QgsProcessingException, match=r"cannot be (read|opened)"):
        mapping()


def test_sightings_give_the_planted_suitability(tmp_path):
    xy, log = sightings(), Log()
    layer = memory_layer({"n": np.arange(400)}, points(np.vstack([xy, np.repeat(xy[:1], 100, axis=0)])))
    rasters = {
        "RASTERS": [raster(tmp_path / "r.tif", rise=RISE, wave=WAVE)],
        "CATEGORY_RASTERS": [raster(tmp_path / "k.tif", kind=COLUMN // 10 * 1.0)],
    }
    outputs = {
        "SURFACE": tmp_path / "s.tif",
        "MODEL": tmp_path / "m.json",
        "REPORT": tmp_path / "r.html",
        "IMPORTANCE": "memory:",
    }
    result = run("presenceonly", layer, log, **rasters, **outputs)
    surface = bands_of(result["SURFACE"])
    assert list(surface) == ["pred", "unfamiliar"] and 0 <= surface["pred"].min() < surface["pred"].max() <= 1
    assert (
        np.corrcoef(surface["pred"].ravel(), WAVE.ravel())[0, 1] > 0.9
        and result["AUC"] > 0.75
        and result["BOYCE"] > 0.7
    )
    assert (
        columns(result["IMPORTANCE"])["term"][0] == "wave" and f"leaves {len(set(zip(*cell_of(xy))))} of the 400" in log
    )
    again = run("predictsurface", None, MODEL=result["MODEL"], OUTPUT=tmp_path / "t.tif", **rasters)
    np.testing.assert_array_equal(bands_of(again["OUTPUT"])["pred"], surface["pred"])


def test_the_background_is_even_by_area_within_the_boundary_or_is_the_one_given(tmp_path):
    latitude = (80.0 - np.arange(80) - 0.5)[:, None].repeat(20, 1)
    path = raster(tmp_path / "r.tif", transform=(0, 1, 0, 80, 0, -1), epsg=4326, latitude=latitude)
    seen = memory_layer({"n": np.arange(12)}, points([[x + 0.5, 35.5] for x in range(12)]), crs="EPSG:4326")
    area = memory_layer({"n": [1]}, ["Polygon ((0 30, 20 30, 20 80, 0 80, 0 30))"], "Polygon", "EPSG:4326")
    given = memory_layer({"n": np.arange(100)}, points([[x / 5, 70.5 + x % 2] for x in range(100)]), crs="EPSG:4326")
    means = [
        load_model(
            run("presenceonly", seen, RASTERS=[path], FOLDS=2, MODEL=tmp_path / "m.json", **options)["MODEL"]
        ).familiarity.centre[0]
        for options in ({"BOUNDARY": area}, {"BACKGROUND": given})
    ]
    north = latitude[:50, 0]
    assert means == pytest.approx(
        [np.average(north, weights=np.cos(np.radians(north))), (7100 + 12 * 35.5) / 112], abs=0.4
    )


def test_meuse_is_mapped_about_as_well_as_by_regression_kriging():
    meuse, grid = columns(data_path("meuse")), data_path("meuse_grid.tif")
    shapes, truth = (
        [each.geometry().asWkt() for each in opened(data_path("meuse")).getFeatures()],
        np.array(meuse["log_zinc"]),
    )
    fold, predicted = np.array(meuse["fid"]) % 5, np.zeros(155)
    for hidden in (fold == each for each in range(5)):
        layer = memory_layer({"z": np.where(hidden, np.nan, truth)}, shapes, crs="EPSG:28992")
        output = run("boostregress", layer, TARGET="z", RASTERS=[grid], CATEGORY_RASTERS=[grid], VALIDATION=3)["OUTPUT"]
        predicted[hidden] = numbers(output, "pred")[hidden]
    assert np.sqrt(np.mean((predicted - truth) ** 2)) <= 0.345
