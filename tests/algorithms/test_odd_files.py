"""Files as other programs make them, and destinations as people name them."""

import sqlite3
from contextlib import closing

import geopandas
import numpy as np
import pytest
import shapely
from osgeo import ogr
from qgis.core import QgsProcessingException, QgsVectorLayer
from qgis_kit import Log, columns, opened, points, run, saved
from scene import COLUMNS, COUNT, XY, scene

from spatial_learn.algorithms.read import sources


@pytest.mark.parametrize("output", ["TEMPORARY_OUTPUT", "out.gpkg", "out.fgb"])
@pytest.mark.parametrize("bulk_from", [1, 10**9])
@pytest.mark.parametrize("odd", ["MULTIPOLYGON ((({})))", "GEOMETRYCOLLECTION (POLYGON (({})))", "CURVEPOLYGON (({}))"])
def test_a_column_of_mixed_geometry_types(tmp_path, monkeypatch, output, bulk_from, odd):
    monkeypatch.setattr(sources, "BULK_FROM", bulk_from)
    dataset = ogr.GetDriverByName("GPKG").CreateDataSource(str(tmp_path / "in.gpkg"))
    table = dataset.CreateLayer("in")
    table.CreateField(ogr.FieldDefn("v", ogr.OFTReal))
    for at, shape in enumerate(["POLYGON (({}))", odd, "POLYGON (({}))"]):
        feature, (west, east) = ogr.Feature(table.GetLayerDefn()), (1000 + 10 * at, 1010 + 10 * at)
        feature["v"] = 2**at
        feature.SetGeometry(
            ogr.CreateGeometryFromWkt(shape.format(f"{west} 0, {east} 0, {east} 9, {west} 9, {west} 0"))
        )
        table.CreateFeature(feature)
    del table, dataset
    result = opened(
        run(
            "spatiallag",
            tmp_path / "in.gpkg",
            FIELDS=["v"],
            WEIGHTS=3,
            OUTPUT=tmp_path / output if "." in output else output,
        )["OUTPUT"]
    )
    assert (
        columns(result)["lag_v"] == [2, 2.5, 2]
        and [each.geometry().area() for each in result.getFeatures()] == [90] * 3
    )


def test_a_placeholder_point_has_no_location():
    found = columns(
        run("spatiallag", scene(shapes=["Point (-3.4e38 -3.4e38)", *points(XY)[1:]]), FIELDS=["a"])["OUTPUT"]
    )
    assert found["n_neigh"] == [None] + [8] * (COUNT - 1)


def test_a_wrong_crs_does_not_stop_what_needs_no_location(tmp_path):
    log = Log()
    run("logisticregression", scene(crs="EPSG:4326"), log, TARGET="label", FIELDS=["a"], REPORT=tmp_path / "r.html")
    assert "locations are not used" in log and "random folds stand in" in log
    with pytest.raises(QgsProcessingException, match="real CRS"):
        run("spatiallof", scene(crs="EPSG:4326"))


def test_text_that_outgrows_a_shapefile_as_utf8_is_not_cut(tmp_path):
    frame = geopandas.GeoDataFrame({"v": COLUMNS["a"], "text": "я" * 190}, geometry=shapely.points(XY), crs=32632)
    frame.to_file(tmp_path / "in.shp", encoding="CP1251")
    with pytest.raises(QgsProcessingException, match="would cut the text in 'text'"):
        run("spatiallof", tmp_path / "in.shp", OUTPUT=tmp_path / "out.shp")


@pytest.mark.parametrize("name", ["c.shp", "c.dbf", "c.SHP", "c.json", "c.ods", "c.sqlite", "ogr:{}/c.csv"])
def test_tables_in_other_formats(tmp_path, name):
    result = run(
        "kmeanscluster",
        scene(),
        FIELDS=["a"],
        N_CLUSTERS=3,
        CENTERS=name.format(tmp_path) if ":" in name else tmp_path / name,
    )
    assert list(map(int, columns(result["CENTERS"])["cluster"])) == [1, 2, 3]


def test_a_file_of_several_tables_is_not_replaced(tmp_path):
    for table in "ab":
        saved(scene(), tmp_path / "db.sqlite", table)
    for output in (f"{tmp_path}/db.sqlite", f"{tmp_path}/db.sqlite|layername=c"):
        with pytest.raises(QgsProcessingException, match="would replace the whole file"):
            run("spatiallof", scene(), OUTPUT=output)


def test_the_file_behind_a_virtual_layer_is_an_input_too(tmp_path):
    path = saved(scene(), tmp_path / "base.gpkg")
    virtual = QgsVectorLayer(f"?layer=ogr:{path}:x&query=select key, a from x where a > 0", "part", "virtual")
    run("kmeanscluster", virtual, FIELDS=["a"], N_CLUSTERS=2, OUTPUT=path)
    assert opened(f"{path}|layername=base").featureCount() == COUNT


def test_a_users_own_style_file_is_kept(tmp_path):
    (tmp_path / "out.qml").write_text("<qgis/>")
    log = Log()
    run("spatiallof", scene(), log, OUTPUT=tmp_path / "out.geojson")
    assert (tmp_path / "out.qml").read_text() == "<qgis/>" and "style is not saved" in log


def test_a_locked_geopackage_stops_the_run_before_anything_is_published(tmp_path):
    shared = saved(scene(), tmp_path / "shared.gpkg", "other").partition("|")[0]
    with closing(sqlite3.connect(shared)) as holder, pytest.raises(QgsProcessingException, match="in use"):
        holder.execute("BEGIN IMMEDIATE")
        run(
            "kmeanscluster",
            scene(),
            FIELDS=["a"],
            N_CLUSTERS=2,
            OUTPUT=tmp_path / "out.gpkg",
            CENTERS=f"{shared}|layername=c",
        )
    assert not (tmp_path / "out.gpkg").exists()


def test_numpy_numbers_from_a_script_are_honoured():
    assert run("kmeanscluster", scene(), FIELDS=["a"], N_CLUSTERS=np.int64(7))["N_CLUSTERS"] == 7
