"""The same data gives every algorithm the same answer, however it is kept."""

import numpy as np
import processing
import pytest
from qgis.core import (
    QgsFeature,
    QgsField,
    QgsGeometry,
    QgsProcessingException,
    QgsProcessingFeatureSourceDefinition,
    QgsProject,
    QgsVectorLayer,
    QgsVectorLayerJoinInfo,
)
from qgis.PyQt.QtCore import QMetaType
from qgis_kit import Log, columns, memory_layer, opened, points, saved, selection
from scene import (
    BOOSTED,
    COLUMNS,
    COUNT,
    WITH_GAPS,
    WITHOUT_FIELDS,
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

from spatial_learn.algorithms.read import sources


@pytest.fixture(autouse=True)
def bulk_reading_at_any_size(monkeypatch):
    monkeypatch.setattr(sources, "BULK_FROM", 1)


def with_strangers():
    """The scene with other features strewn among its own, which have keys from 100 up."""
    layer = scene(np.repeat(np.arange(COUNT), 2))
    layer.dataProvider().changeAttributeValues({fid: {0: -fid, 1: 99.0} for fid in range(1, 2 * COUNT, 2)})
    return layer


def as_csv(folder):
    saved(scene(x=XY[:, 0], y=XY[:, 1]), folder / "scene.csv")
    return QgsVectorLayer(
        f"{(folder / 'scene.csv').as_uri()}?xField=x&yField=y&crs=EPSG:32632", "scene", "delimitedtext"
    )


def as_excel(folder):
    table = saved(memory_layer(COLUMNS | {"x": XY[:, 0], "y": XY[:, 1]}), folder / "scene.xlsx")
    return processing.run(
        "native:createpointslayerfromtable",
        {"INPUT": table, "XFIELD": "x", "YFIELD": "y", "TARGET_CRS": "EPSG:32632", "OUTPUT": "memory:"},
    )["OUTPUT"]


def with_filter(folder):
    layer = opened(saved(with_strangers(), folder / "scene.gpkg"))
    layer.setSubsetString("key >= 100")
    return layer


def with_gaps_in_ids(folder):
    layer = opened(saved(with_strangers(), folder / "scene.gpkg"))
    layer.dataProvider().deleteFeatures(list(range(1, 2 * COUNT, 2)))
    return layer.source()


def with_unsaved_edits(folder):
    layer = opened(
        saved(
            scene(
                [0, *range(COUNT - 1)],
                a=[0.0 if row == 5 else value for row, value in enumerate(COLUMNS["a"].tolist())],
            ),
            folder / "scene.gpkg",
        )
    )
    layer.startEditing()
    layer.deleteFeature(1)
    layer.changeAttributeValue(7, 2, float(COLUMNS["a"][5]))
    added = QgsFeature(layer.fields())
    added.setAttributes([None, *(values[-1].item() for values in COLUMNS.values())])
    added.setGeometry(QgsGeometry.fromWkt(points(XY)[-1]))
    layer.addFeature(added)
    return layer


def with_joined_and_virtual_fields(folder):
    layer = opened(
        saved(
            memory_layer({"key": COLUMNS["key"], "twice": 2 * COLUMNS["a"], "label": COLUMNS["label"]}, points(XY)),
            folder / "scene.gpkg",
        )
    )
    join = QgsVectorLayerJoinInfo()
    join.setJoinLayer(QgsProject.instance().addMapLayer(memory_layer({"code": COLUMNS["key"], "b": COLUMNS["b"]})))
    join.setJoinFieldName("code")
    join.setTargetFieldName("key")
    join.setPrefix("")
    join.setUsingMemoryCache(True)
    layer.addJoin(join)
    layer.addExpressionField("twice / 2", QgsField("a", QMetaType.Type.Double))
    return layer


def shaped(kind, template):
    return scene(
        shapes=[template.format(x=x, y=y, w=x - 5, e=x + 5, s=y - 5, n=y + 5) for x, y in XY.tolist()], kind=kind
    )


FORMS = {
    **{
        suffix: lambda folder, suffix=suffix: saved(scene(), folder / f"scene.{suffix}")
        for suffix in ("gpkg", "shp", "geojson", "fgb")
    },
    "csv": as_csv,
    "excel": as_excel,
    "shuffled": lambda folder: scene(np.random.default_rng(1).permutation(COUNT)),
    "selection": lambda folder: selection(with_strangers(), "key >= 100"),
    "file selection": lambda folder: selection(opened(saved(with_strangers(), folder / "scene.gpkg")), "key >= 100"),
    "expression": lambda folder: QgsProcessingFeatureSourceDefinition(
        saved(with_strangers(), folder / "scene.gpkg"), filterExpression="key >= 100"
    ),
    "filter": with_filter,
    "gaps": with_gaps_in_ids,
    "edits": with_unsaved_edits,
    "joins": with_joined_and_virtual_fields,
    "feet": lambda folder: scene(shapes=points((XY - XY.min(0)) * 3937 / 1200 + [1e6, 2e5]), crs="EPSG:2263"),
    "no crs": lambda folder: scene(crs=""),
    "z and m": lambda folder: saved(shaped("PointZM", "PointZM ({x} {y} {w} {n})"), folder / "scene.gpkg"),
    "multipoints": lambda folder: shaped("MultiPoint", "MultiPoint (({w} {y}), ({e} {y}))"),
    "lines": lambda folder: saved(shaped("LineString", "LineString ({w} {s}, {e} {n})"), folder / "scene.shp"),
    "bow-ties": lambda folder: shaped("Polygon", "Polygon (({w} {s}, {e} {n}, {e} {s}, {w} {n}, {w} {s}))"),
    "curves": lambda folder: saved(
        shaped("CurvePolygon", "CurvePolygon (CircularString ({w} {y}, {x} {n}, {e} {y}, {x} {s}, {w} {y}))"),
        folder / "scene.gpkg",
    ),
    "numbers as text": lambda folder: saved(
        scene(
            a=[f" {value} " for value in COLUMNS["a"]],
            b=[f"{value:,.1f}".translate(str.maketrans(",.", ".,")) for value in COLUMNS["b"]],
        ),
        folder / "scene.gpkg",
    ),
    "untidy labels": lambda folder: scene(
        label=[f" {label.upper()}" if row % 9 == 0 else label for row, label in enumerate(COLUMNS["label"].tolist())]
    ),
}


@each_algorithm()
@pytest.mark.parametrize("form", FORMS)
def test_any_form_of_the_layer(tmp_path, algorithm, form):
    layer = FORMS[form](tmp_path)
    # Apply Model would take a selection's neighbours from the whole layer.
    is_selection = isinstance(layer, QgsProcessingFeatureSourceDefinition)
    options = {"REFERENCE": scene()} if is_selection and algorithm == "applymodel" else {}
    assert_same(answer(algorithm, layer, **options), clean_answer(algorithm), 1e-6)
    if form == "edits":
        layer.rollBack()


@each_algorithm()
@pytest.mark.parametrize("form", ["web mercator", "antimeridian", "pole"])
def test_any_place_on_the_globe(algorithm, form):
    degrees = (XY - XY.mean(0)) / 1e5 * [2, 1] + [10, 60]
    lon, lat = np.radians(degrees).T
    if form == "web mercator":
        layer = scene(shapes=points(6_378_137 * np.column_stack([lon, np.arctanh(np.sin(lat))])), crs="EPSG:3857")
    elif form == "antimeridian":
        layer = scene(
            shapes=points(np.column_stack([(degrees[:, 0] + 350) % 360 - 180, degrees[:, 1]])), crs="EPSG:4326"
        )
    else:  # turned about the Earth's centre until the middle of the scene is the North Pole
        x, y, z, turn = (
            np.cos(lat) * np.cos(lon - lon.mean()),
            np.cos(lat) * np.sin(lon - lon.mean()),
            np.sin(lat),
            np.radians(30),
        )
        x, z = x * np.cos(turn) - z * np.sin(turn), x * np.sin(turn) + z * np.cos(turn)
        layer = scene(
            shapes=points(np.degrees(np.column_stack([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))]))),
            crs="EPSG:4326",
        )
    # Blocks and a layer's diagonal follow the compass, which turns at the pole.
    fixed = {"VALIDATION": 1, "MAX_DISTANCE": 1000} if form == "pole" else {}
    found, expected = (
        answer(algorithm, each, **fixed) for each in (layer, scene(shapes=points(degrees), crs="EPSG:4326"))
    )
    if algorithm in BOOSTED:  # the least move changes which trees grow, as another seed would
        at = 2 if algorithm == "boostclassify" else 0
        assert np.corrcoef([[rows[key][at] for key in expected] for rows in (found, expected)])[0, 1] > 0.97
    else:
        assert_same(found, expected, 1e-5)


@each_algorithm(but=WITHOUT_LOCATION)
def test_degrees_without_a_crs_are_refused(algorithm):
    with pytest.raises(QgsProcessingException, match=r"look like degrees.*Set its CRS"):
        run_on(algorithm, scene(shapes=points((XY - XY.min(0)) / 1e4 + [-87, 41]), crs=""))


def assert_left_out(algorithm, layer, rows):
    log = Log()
    found = answer(algorithm, layer, log)
    for key in COLUMNS["key"][rows].tolist():
        assert algorithm == "buildweights" or set(found.pop(key)) == {None}
    assert_same(found, answer(algorithm, scene(np.delete(np.arange(COUNT), rows))))
    assert f"{len(rows)} of the 120 features" in log


@each_algorithm(but=WITHOUT_FIELDS | WITH_GAPS)
@pytest.mark.parametrize("gaps", [[None, float("nan"), float("inf")], ["NA", "", None]])
def test_features_without_a_value_are_left_out_before_anything_is_computed(algorithm, gaps):
    values = COLUMNS["b"].tolist() if gaps[0] is None else list(map(str, COLUMNS["b"]))
    values[3:6] = gaps
    assert_left_out(algorithm, scene(b=values), [3, 4, 5])


@each_algorithm(but=WITHOUT_WEIGHTS)
@pytest.mark.parametrize("kept", ["memory", "file"])
def test_features_without_a_location_are_left_out(tmp_path, algorithm, kept):
    layer = scene(shapes=[None, "Point EMPTY", *points(XY)[2:]])
    assert_left_out(algorithm, layer if kept == "memory" else saved(layer, tmp_path / "scene.gpkg"), [0, 1])


@pytest.mark.parametrize("algorithm", sorted(WITHOUT_LOCATION))
def test_features_without_a_location_count_where_none_is_needed(tmp_path, algorithm):
    found = answer(algorithm, scene(shapes=[None, *points(XY)[1:]]), REPORT=tmp_path / "r.html")
    assert_same(
        {key: row[:2] for key, row in found.items()}, {key: row[:2] for key, row in clean_answer(algorithm).items()}
    )


@each_algorithm(but={"buildweights"})
def test_the_output_is_the_input_in_order_with_all_its_fields(tmp_path, algorithm):
    layer = scene(
        np.random.default_rng(1).permutation(COUNT), big=[2**62 + row for row in range(COUNT)], flag=[True, False] * 60
    )
    for output in ("memory:", tmp_path / "out.gpkg", tmp_path / "out.fgb"):
        result = opened(run_on(algorithm, layer, OUTPUT=output)["OUTPUT"])
        assert columns(layer).items() <= columns(result).items()
        assert [each.geometry().asWkt() for each in result.getFeatures()] == [
            each.geometry().asWkt() for each in layer.getFeatures()
        ]
