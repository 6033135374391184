"""The bulk path gives exactly what the general path gives, and steps aside where it could not."""

import gc
import importlib
import sqlite3
import sys
from contextlib import closing
from pathlib import PureWindowsPath

import geopandas
import numpy as np
import pytest
import shapely
from osgeo import gdal, ogr
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsFeature,
    QgsGeometry,
    QgsPoint,
    QgsProcessingException,
    QgsRectangle,
)
from qgis_kit import Log, columns, memory_layer, opened, points, run, saved, selection
from scene import COLUMNS, COUNT, XY, each_algorithm, rich_layer, run_on, scene

from spatial_learn.algorithms.read import centroids, sources
from spatial_learn.algorithms.run.opening import gdal_dataset
from spatial_learn.algorithms.write import bulk as bulk_writing
from spatial_learn.algorithms.write.geopackage import spatial_index
from spatial_learn.algorithms.write.geopackage.sql import uri
from spatial_learn.algorithms.write.shapefile import splice as shapefile_splice
from spatial_learn.core.base.progress import silent


@pytest.fixture
def compare(tmp_path, monkeypatch):
    """Runs both paths and checks that the outputs are the same. Returns whether the bulk path wrote its own."""
    spliced = []
    monkeypatch.setattr(shapefile_splice, "_SHAPES_AT_ONCE", 50)
    for name in ("splice_shapefile", "splice_geopackage", "splice_columns"):
        splice = getattr(bulk_writing, name)
        monkeypatch.setattr(
            bulk_writing, name, lambda *given, splice=splice: spliced.append(splice(*given)) or spliced[-1]
        )

    def both(source, suffix="gpkg", algorithm="spatiallof"):
        outputs = []
        for smallest in (1, 10**9):
            monkeypatch.setattr(sources, "BULK_FROM", smallest)
            path = tmp_path / str(smallest) / f"out.{suffix}"
            outputs.append(opened(run_on(algorithm, source, OUTPUT=path)["OUTPUT"]))
            assert not list(path.parent.glob(".*"))
        assert_identical(*outputs)
        return spliced == [True]

    return both


def shapes(layer, *within):
    """QGIS's writer stores a missing geometry as an empty one."""
    return {each.id(): not each.geometry().isEmpty() and each.geometry().asWkt() for each in layer.getFeatures(*within)}


def assert_identical(bulk, general):
    for aspect in ("fields", "crs", "wkbType", "featureCount"):
        assert getattr(bulk, aspect)() == getattr(general, aspect)()
    is_shapefile = bulk.source().endswith(".shp")
    for ours, theirs in zip(columns(bulk).values(), columns(general).values()):
        # QGIS rounds a shapefile's numbers to their decimals again, which can move the last bit.
        assert ours == (pytest.approx(theirs, rel=1e-15, abs=2e-15) if is_shapefile else theirs)
    assert shapes(bulk) == shapes(general)
    # An extent may be taken from the index, which is in single precision.
    assert general.extent().buffered(2).contains(bulk.extent()) and bulk.extent().contains(general.extent())
    middle = general.extent().buffered(-900)
    assert shapes(bulk, middle) == shapes(general, middle)
    if not is_shapefile:
        with closing(sqlite3.connect(bulk.source())) as ours, closing(sqlite3.connect(general.source())) as theirs:
            for query in (
                "SELECT name FROM sqlite_master",
                "SELECT * FROM rtree_out_geom",
                "SELECT * FROM gpkg_extensions",
            ):
                assert set(ours.execute(query)) == set(theirs.execute(query))
            assert ours.execute("SELECT rtreecheck('rtree_out_geom')").fetchone() == ("ok",)


def filtered(path, condition):
    layer = opened(path)
    assert layer.setSubsetString(condition)
    return layer


def rich_shapefile(folder):
    layer = rich_layer()
    layer.dataProvider().deleteAttributes([layer.fields().indexOf(name) for name in ("when", "blob", "tags")])
    layer.updateFields()
    return saved(layer, folder / "in.shp")


def rich_geopackage(folder, *options):
    return saved(rich_layer(), folder / "in.gpkg", layer_options=options)


FORMS = {
    "whole": rich_geopackage,
    "selected": lambda folder: selection(opened(rich_geopackage(folder)), "key % 5 > 0"),
    "filtered": lambda folder: filtered(rich_geopackage(folder), "key % 5 > 0 AND text IS NOT 'é'"),
    "other key": lambda folder: rich_geopackage(folder, "FID=objectid", "GEOMETRY_NAME=shape"),
    "other key, selected": lambda folder: selection(opened(rich_geopackage(folder, "FID=objectid")), "key % 5 > 0"),
    "no index": lambda folder: rich_geopackage(folder, "SPATIAL_INDEX=NO"),
    "from a shapefile": rich_shapefile,
}


@each_algorithm(but={"buildweights"})
@pytest.mark.parametrize("form", FORMS)
def test_to_a_geopackage(tmp_path, compare, algorithm, form):
    assert compare(FORMS[form](tmp_path), algorithm=algorithm)


@each_algorithm(but={"buildweights"})
def test_from_shapefile_to_shapefile(tmp_path, compare, algorithm):
    assert compare(saved(scene(text=["café", None] * 60), tmp_path / "in.shp"), "shp", algorithm)


def plain_geopackage(folder, *options, **changes):
    awkward = {
        "text": ["é'\" ", None, "", " 名前"] * 30,
        "flag": [True, None, False] * 40,
        "whole": [-1, None, 2**62 + 1, -(2**63)] * 30,
        "real": [1e-20, None, -1.0, 1e30] * 30,
    }
    layer = scene(shapes=[None, "Point EMPTY", *points(XY)[2:]], **awkward | changes)
    return saved(layer, folder / "in.gpkg", layer_options=options)


@each_algorithm(but={"buildweights"})
def test_from_geopackage_to_shapefile(tmp_path, compare, algorithm):
    assert compare(plain_geopackage(tmp_path), "shp", algorithm)


@pytest.mark.parametrize("part", [lambda path, condition: selection(opened(path), condition), filtered])
def test_part_of_a_geopackage_to_a_shapefile(tmp_path, compare, part):
    source = plain_geopackage(tmp_path, "FID=object id", "GEOMETRY_NAME=the shape")
    assert compare(part(source, "key % 5 > 0"), "shp")


@pytest.mark.parametrize(
    "change",
    [
        'ALTER TABLE "in" ADD COLUMN day DATE',
        'UPDATE "in" SET real = 1e999 WHERE fid = 7',
        'ALTER TABLE "in" ADD COLUMN wide MEDIUMINT DEFAULT -2000000000',
        "UPDATE gpkg_geometry_columns SET geometry_type_name = 'GEOMETRY'",
    ],
)
def test_a_geopackage_whose_values_need_qgis_to_reach_a_shapefile(tmp_path, compare, change):
    source = plain_geopackage(tmp_path)
    with gdal_dataset(source, gdal.OF_UPDATE) as dataset:
        dataset.ExecuteSQL(change)
    assert not compare(source, "shp")


@pytest.mark.parametrize(
    ("kind", "one", "several", "in_bulk"),
    [
        ("Polygon", "(({x} {y}, {e} {y}, {e} {n}, {x} {y}))", "((0 0, 9 0, 9 9, 0 0))", True),
        ("LineString", "({x} {y}, {e} {n})", "(0 0, 9 9)", True),
        ("Point", "({x} {y})", "(0 0)", False),
    ],
)
def test_several_parts_in_a_column_for_one_stay_apart(tmp_path, compare, kind, one, several, in_bulk):
    """As in a GeoPackage that ogr2ogr has made of a shapefile."""
    parts = [one.format(x=x, y=y, e=x + 5, n=y + 5) for x, y in XY.tolist()]
    source = saved(scene(shapes=[f"{kind} {part}" for part in parts], kind=kind), tmp_path / "in.gpkg")
    with gdal_dataset(source, gdal.OF_UPDATE) as dataset:
        feature = dataset.GetLayer(0).GetFeature(7)
        feature.SetGeometry(ogr.CreateGeometryFromWkt(f"Multi{kind} ({parts[6]}, {several})"))
        dataset.GetLayer(0).SetFeature(feature)
    assert compare(source, "shp", "kmeanscluster") == in_bulk


@pytest.mark.parametrize("name", ["""a "b"; -- {0} 'c' é""", "a ORDER BY b"])
def test_a_tables_name_stays_a_name_on_the_way_to_a_shapefile(tmp_path, compare, name):
    """GDAL cuts a query at the first ORDER BY, so the second goes through QGIS."""
    source = plain_geopackage(tmp_path)
    with gdal_dataset(source, gdal.OF_UPDATE) as dataset:
        dataset.GetLayer(0).Rename(name)
    assert compare(source, "shp") or "ORDER BY" in name


def test_text_too_long_for_a_shapefile_is_refused_in_bulk_too(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "BULK_FROM", 1)
    source = plain_geopackage(tmp_path, text=["é" * 128] + [None] * (COUNT - 1))
    with pytest.raises(QgsProcessingException, match="would cut the text in 'text'"):
        run("spatiallof", source, OUTPUT=tmp_path / "out.shp")


@pytest.mark.parametrize(("start", "end"), [("shp", "gpkg"), ("gpkg", "shp")])
@pytest.mark.parametrize(
    ("kind", "template"),
    [
        ("PointZM", "PointZM ({x} {y} 1 2)"),
        ("PointZ", "PointZ ({x} {y} 1)"),
        ("LineStringM", "LineStringM ({x} {y} 1, {e} {n} 2)"),
        ("MultiPolygonZ", "MultiPolygonZ ((({x} {y} 1, {e} {y} 2, {e} {n} 3, {x} {y} 1)))"),
        ("MultiPoint", "MultiPoint (({x} {y}), ({e} {n}))"),
        ("LineStringZ", "LineStringZ ({x} {y} 1, {e} {n} 2)"),
        ("Polygon", "Polygon (({x} {y}, {e} {y}, {e} {n}, {x} {y}))"),
    ],
)
def test_any_shapes_change_format(tmp_path, compare, kind, template, start, end):
    layer = scene(shapes=[template.format(x=x, y=y, e=x + 5, n=y + 5) for x, y in XY.tolist()], kind=kind)
    assert compare(saved(layer, tmp_path / f"in.{start}"), end)


def test_a_shapefile_takes_the_crs_that_its_layer_was_given(tmp_path, compare):
    layer = opened(saved(scene(), tmp_path / "in.shp"))
    layer.setCrs(QgsCoordinateReferenceSystem("EPSG:32633"))
    assert compare(layer)


def test_a_shapefile_without_a_crs(tmp_path, compare):
    assert compare(saved(scene(crs=""), tmp_path / "in.shp"))


@pytest.mark.parametrize(("kind", "in_bulk"), [("int32", False), ("float", True)])
def test_a_shapefile_with_a_field_named_fid(tmp_path, compare, kind, in_bulk):
    table = {"fid": np.arange(5, 605, 5, dtype=kind)} | COLUMNS
    geopandas.GeoDataFrame(table, geometry=shapely.points(XY), crs=32632).to_file(tmp_path / "in.shp")
    assert compare(tmp_path / "in.shp") == in_bulk


@pytest.mark.parametrize("suffix", ["gpkg", "shp"])
@pytest.mark.parametrize("damage", ["other encoding", "cut letter", "deleted record"])
def test_a_shapefile_that_cannot_be_copied_as_it_is_is_left_to_qgis(tmp_path, compare, damage, suffix):
    source, table = saved(scene(text=["café"] * COUNT), tmp_path / "in.shp"), tmp_path / "in.dbf"
    if damage == "other encoding":
        source = opened(source)
        source.setProviderEncoding("windows-1251")
    elif damage == "cut letter":
        table.write_bytes(table.read_bytes().replace("é".encode(), b"\xc3 ", 1))
    else:
        records = bytearray(table.read_bytes())
        records[int.from_bytes(records[8:10], "little")] = ord("*")
        table.write_bytes(records)
    assert not compare(source, suffix)


@pytest.mark.parametrize(
    "condition",
    [
        'SELECT * FROM "in" WHERE key > 110 ORDER BY a',
        "key > 110 -- a note",
        "key > 110 ORDER BY b",
        "key > 110 LIMIT 60",
        "a > -99 AND a < 99",  # comes in the order of the index
    ],
)
def test_filters_that_qgis_rewrites_or_that_reorder_are_left_to_it(tmp_path, compare, condition):
    source = saved(scene(), tmp_path / "in.gpkg")
    with closing(sqlite3.connect(source)) as database, database:
        database.execute('CREATE INDEX by_a ON "in" (a)')
    assert not compare(filtered(source, condition))


def test_field_names_that_differ_only_in_case_keep_their_own_values(tmp_path, compare):
    source, table = saved(scene(other=-COLUMNS["a"]), tmp_path / "in.shp"), tmp_path / "in.dbf"
    table.write_bytes(table.read_bytes().replace(b"other", b"A\0\0\0\0", 1))
    assert not compare(source, algorithm="kmeanscluster")


@pytest.mark.parametrize("day", [b"20200230", b"20200000", b"00000101"])
def test_a_date_that_does_not_exist_becomes_null(tmp_path, compare, day):
    source, table = rich_shapefile(tmp_path), tmp_path / "in.dbf"
    table.write_bytes(table.read_bytes().replace(b"20200229", day, 1))
    assert not compare(source)


@pytest.mark.parametrize(
    ("change", "condition"),
    [
        ('UPDATE "in" SET fid = fid - 500', ""),
        ("DELETE FROM rtree_in_geom WHERE id % 3 = 0", ""),
        ("UPDATE rtree_in_geom SET minx = 0, maxx = 1 WHERE id = 77", ""),
        ("UPDATE rtree_in_geom SET id = 500 WHERE id = 77", ""),
        ("INSERT INTO rtree_in_geom VALUES (500, 0, 1, 0, 1)", ""),
        ("DELETE FROM rtree_in_geom WHERE id % 3 = 0", "key < 200"),
        ("UPDATE gpkg_ogr_contents SET feature_count = 100", "key < 200"),
    ],
)
def test_a_geopackage_that_another_program_has_changed(tmp_path, compare, change, condition):
    source = saved(scene(), tmp_path / "in.gpkg")
    with gdal_dataset(source, gdal.OF_UPDATE) as dataset:
        dataset.ExecuteSQL(change)
    assert compare(filtered(source, condition)) == ("fid" not in change)


def test_a_selections_index_finds_its_features_also_after_edits(tmp_path, monkeypatch):
    count = 600
    monkeypatch.setattr(sources, "BULK_FROM", 1)
    xy = np.random.default_rng(count).normal(size=(2 * count, 2)) * 1_000 + XY[0]
    layer = opened(saved(memory_layer({"key": np.arange(2 * count)}, points(xy)), tmp_path / "in.gpkg"))
    path = run("spatiallof", selection(layer, "key % 2 = 1"), OUTPUT=tmp_path / "out.gpkg")["OUTPUT"]
    output, added = opened(path), QgsFeature()
    added.setGeometry(QgsGeometry.fromWkt(points(XY[:1] + 1)[0]))
    assert output.dataProvider().deleteFeatures(list(range(4, 2 * count + 1, 4)))
    assert output.dataProvider().addFeature(added)
    inside = np.flatnonzero((np.abs(xy - XY[0]) < 800).all(axis=1)) + 1
    found = shapes(output, QgsRectangle(*(XY[0] - 800), *(XY[0] + 800)))
    assert set(found) == {*inside[inside % 4 == 2].tolist(), 2 * count + 1}
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("SELECT rtreecheck('rtree_out_geom')").fetchone() == ("ok",)


@pytest.mark.parametrize("shape", ["Point ({x} {y})", "PointZM ({x} {y} 1 2)", "LineString ({x} {y}, {y} {x})"])
def test_a_sound_index_is_copied_and_not_built_again(tmp_path, monkeypatch, compare, shape):
    monkeypatch.setattr(spatial_index, "_ROWS_AT_ONCE", 50)
    monkeypatch.delattr(spatial_index, "build_index")
    kind = shape.split()[0]
    drawn = [None, f"{kind} EMPTY", *(shape.format(x=x, y=y) for x, y in XY[2:].tolist())]
    assert compare(saved(scene(shapes=drawn, kind=kind), tmp_path / "in.gpkg"))


def test_a_large_geopackage_without_an_index_gets_one(tmp_path):
    """From 100,000 features, GDAL checks whether an index is broken."""
    xy = np.random.default_rng(0).random((100_000, 2)) * 1e4 + XY[0]
    frame = geopandas.GeoDataFrame({"a": xy[:, 0]}, geometry=shapely.points(xy), crs=32632)
    frame.to_file(tmp_path / "in.gpkg", SPATIAL_INDEX="NO")
    with pytest.MonkeyPatch.context() as patch:
        patch.delattr(sources.Source, "features")  # the general path must not step in
        path = run("spatiallag", tmp_path / "in.gpkg", FIELDS=["a"], K=1, OUTPUT=tmp_path / "out.gpkg")["OUTPUT"]
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("SELECT count(*) FROM rtree_out_geom").fetchone() == (100_000,)


def test_curves_are_declared(tmp_path, compare):
    ring = "MultiSurface (CurvePolygon (CircularString ({x} {y}, {e} {y}, {x} {y})))"
    layer = scene(shapes=[ring.format(x=x, y=y, e=x + 5) for x, y in (XY.round() + 0.3).tolist()], kind="MultiSurface")
    source = saved(layer, tmp_path / "in.gpkg")
    generic = tmp_path / "generic.gpkg"
    gdal.VectorTranslate(str(generic), source, options="-nlt GEOMETRY")
    assert compare(generic, algorithm="kmeanscluster")
    with closing(sqlite3.connect(tmp_path / "1" / "out.gpkg")) as database:
        assert ("gpkg_geom_MULTISURFACE",) in database.execute("SELECT extension_name FROM gpkg_extensions")


@pytest.mark.parametrize("suffix", ["gpkg", "shp"])
def test_an_infinite_coordinate_costs_just_its_own_geometry(tmp_path, either_path, suffix):
    layer, log = scene(), Log()
    layer.dataProvider().changeGeometryValues({1: QgsGeometry(QgsPoint(np.inf, 5.0))})
    for source in (layer, saved(layer, tmp_path / "in.gpkg")):
        output = opened(run("spatiallof", source, log, OUTPUT=tmp_path / f"out.{suffix}")["OUTPUT"])
        assert list(map(bool, shapes(output).values())) == [False] + [True] * (COUNT - 1)
        assert output.extent().isFinite() and "geometry of 1 feature is left out" in log


@pytest.mark.parametrize(("change", "is_plain"), [("", False), ("filter", True), ("delete", True)])
def test_an_old_gdal_streams_without_its_thread_where_that_can_hang(tmp_path, monkeypatch, compare, change, is_plain):
    layer, stream, options = opened(saved(scene(), tmp_path / "in.gpkg")), ogr.Layer.GetArrowStreamAsNumPy, []
    assert change != "filter" or layer.setSubsetString("key < 200")
    assert change != "delete" or layer.dataProvider().deleteFeatures([7])
    monkeypatch.setattr(gdal, "VersionInfo", lambda: "3110300")
    monkeypatch.setattr(
        ogr.Layer,
        "GetArrowStreamAsNumPy",
        lambda table: options.append(gdal.GetConfigOption("OGR_GPKG_STREAM_BASE_IMPL")) or stream(table),
    )
    assert compare(layer) and set(options) == {"YES" if is_plain else None}
    assert gdal.GetConfigOption("OGR_GPKG_STREAM_BASE_IMPL") is None


@pytest.mark.parametrize("error", [ImportError, ValueError])
def test_a_broken_gdal_array_leaves_the_reading_to_qgis(tmp_path, monkeypatch, compare, error):
    class Broken:
        def find_spec(self, name, *_):
            if name == "osgeo.gdal_array":
                raise error("numpy.dtype size changed")

    source = saved(scene(), tmp_path / "in.gpkg")
    importlib.import_module("osgeo.gdal_array")
    monkeypatch.delitem(sys.modules, "osgeo.gdal_array")
    monkeypatch.delattr("osgeo.gdal_array")
    monkeypatch.setattr(sys, "meta_path", [Broken(), *sys.meta_path])
    assert not compare(source)


def test_sqlite_is_given_a_network_path_as_it_is(tmp_path, monkeypatch):
    path = PureWindowsPath(r"\\server\share\é 100% #1.gpkg")
    monkeypatch.chdir(tmp_path)  # here the whole path is one file's name
    with closing(sqlite3.connect(uri(path), uri=True)) as database:
        database.execute("CREATE TABLE t (v)")
    assert [file.name for file in tmp_path.iterdir()] == [str(path)]


def test_a_folder_with_an_awkward_name(tmp_path, compare):
    folder = tmp_path / "Müller 名 100% #1"
    folder.mkdir()
    assert compare(opened(saved(scene(), folder / "in.gpkg")))


def test_a_selection_of_features_without_geometry(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "BULK_FROM", 1)
    layer = opened(saved(scene(shapes=[None] * 60 + points(XY)[60:]), tmp_path / "in.gpkg"))
    output = run_on("kmeanscluster", selection(layer, "key < 160"), OUTPUT=tmp_path / "out.gpkg")["OUTPUT"]
    assert list(shapes(opened(output)).values()) == [False] * 60


def test_an_error_stops_a_shapefiles_conversion_and_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "BULK_FROM", 1)
    with pytest.raises(QgsProcessingException, match="Lower K"):
        run("spatiallof", saved(scene(), tmp_path / "in.shp"), K=500, OUTPUT=tmp_path / "new" / "out.gpkg")
    assert not list((tmp_path / "new").iterdir())
    assert not [each for each in gc.get_objects() if type(each) is gdal.Dataset and each.this]


@pytest.mark.parametrize("world_width", [None, 360.0])
def test_many_centroids_at_once_are_those_that_qgis_finds(monkeypatch, world_width):
    kinds = [
        "Polygon ((0 0, 9 0, 9 7, 0 0), (5 1, 8 1, 8 4, 5 1))",
        "PolygonZM ((0 0 1 2, 9 0 1 2, 9 7 1 2, 0 0 1 2))",
        "Polygon ((0 0, 9 0, 9 7))",
        "Polygon ((0 0, 10 10, 10 0, 0 10.1, 0 0))",
        "Polygon ((179 0, -179 0, -179 2, 179 2, 179 0))",
        "Polygon ((181 0, 183 0, 183 2, 181 0))",
        "Polygon ((1 1, 1 1, 1 1, 1 1))",
        "Polygon ((0 0, nan 0, 9 7, 0 0))",
        "Polygon EMPTY",
        "CurvePolygon (CircularString (0 0, 2 2, 4 0, 2 -2, 0 0))",
        "MultiLineString ((0 0, 1 5), (3 3, 9 9))",
        "MultiPoint ((0 0), (1 5))",
        "Point (3 4)",
        "",
    ]
    wkb = np.array([QgsGeometry.fromWkt(kind).asWkb().data() for kind in kinds] * 2, dtype=object)
    one_by_one = centroids.centroids(wkb, world_width, silent)
    monkeypatch.setattr(centroids, "_BATCH", 5)
    np.testing.assert_array_equal(centroids.centroids(wkb, world_width, silent), one_by_one)
    assert one_by_one[-3:-1].tolist() == [[0.5, 2.5], [3, 4]]
