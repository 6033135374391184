"""Outputs take their places all together, and harm nothing that was there, on any system."""

import errno
import os
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from osgeo import gdal
from qgis.core import QgsProcessingException, QgsProcessingOutputLayerDefinition, QgsProject
from qgis_kit import Log, columns, contents, opened, run, saved
from scene import COLUMNS, COUNT, each_algorithm, run_on, scene

from spatial_learn.algorithms.run.opening import gdal_dataset

KEYS = COLUMNS["key"].tolist()


def clusters(layer, log=None, **outputs):
    return run("kmeanscluster", layer, log, FIELDS=["a"], N_CLUSTERS=2, STARTS=1, **outputs)


@pytest.fixture
def like_windows(monkeypatch):
    """No file that is open can be renamed, replaced or deleted."""

    def refusing(function):
        def refuse(*paths, **options):
            held = {os.path.realpath(link) for link in Path("/proc/self/fd").iterdir()}
            if held & set(map(str, paths)):
                raise PermissionError(errno.EACCES, "The file is being used by another process")
            return function(*paths, **options)

        return refuse

    for name in ("replace", "rename", "unlink"):
        monkeypatch.setattr(os, name, refusing(getattr(os, name)))


@pytest.mark.parametrize("suffix", ["gpkg", "shp", "csv", "geojson"])
@pytest.mark.parametrize("system", ["like_windows", None])
def test_a_loaded_output_is_replaced_and_its_layer_follows(tmp_path, request, suffix, system):
    system and request.getfixturevalue(system)
    path = tmp_path / f"out.{suffix}"
    layer = QgsProject.instance().addMapLayer(opened(run("spatiallof", scene(), OUTPUT=path)["OUTPUT"]))
    assert len(columns(layer)["lof"]) == COUNT
    with path.open("rb"):
        clusters(scene(slice(50)), OUTPUT=path)
    assert columns(layer) == columns(path) and layer.featureCount() == len(columns(layer)["cluster"]) == 50
    assert not list(tmp_path.glob(".*"))


@each_algorithm(but={"buildweights"})
def test_every_algorithm_reruns_over_its_loaded_output(tmp_path, like_windows, algorithm):
    path = tmp_path / "out.gpkg"
    layer = QgsProject.instance().addMapLayer(opened(saved(scene(slice(9)), path)))
    run_on(algorithm, scene(), OUTPUT=path)
    assert columns(layer)["key"] == KEYS


def test_an_open_index_of_a_replaced_shapefile_hides_nothing(tmp_path, like_windows):
    path = tmp_path / "out.shp"
    assert opened(saved(scene(slice(9)), path)).dataProvider().createSpatialIndex()
    with path.with_suffix(".qix").open("rb"):
        layer = opened(clusters(scene(), OUTPUT=path)["OUTPUT"])
    assert len(list(layer.getFeatures(layer.extent().buffered(-1e-3)))) >= COUNT - 4


@pytest.mark.parametrize("suffix", ["gpkg", "shp"])
def test_an_output_with_unsaved_edits_is_not_replaced(tmp_path, suffix):
    layer = QgsProject.instance().addMapLayer(opened(saved(scene(), tmp_path / f"out.{suffix}")))
    assert layer.startEditing() and layer.deleteFeature(3)
    with pytest.raises(QgsProcessingException, match="unsaved edits"):
        clusters(scene(), OUTPUT=tmp_path / f"out.{suffix}")


@pytest.mark.parametrize("failing", ["out.dbf", "out.shp", "out.qml", "model.json"])
def test_a_failure_while_publishing_leaves_every_file_as_it_was(tmp_path, monkeypatch, failing):
    shared = saved(scene(slice(3)), tmp_path / "shared.gpkg", "other").partition("|")[0]
    outputs = {"OUTPUT": tmp_path / "out.shp", "CENTERS": shared, "MODEL": tmp_path / "model.json"}
    clusters(scene(slice(50)), **outputs)
    (tmp_path / "out.qix").write_text("stale")
    before, replace = contents(tmp_path), os.replace

    def fail(source, target):
        if source != target == tmp_path / failing and source.name == failing:
            raise PermissionError(errno.EACCES, "Access is denied")
        replace(source, target)

    monkeypatch.setattr(os, "replace", fail)
    with pytest.raises(QgsProcessingException, match="in use") as caught:
        clusters(scene(), **outputs)
    assert contents(tmp_path) == before and "disk" not in str(caught.value)


@pytest.mark.parametrize("ending", ["-wal", "-journal"])
@pytest.mark.parametrize("name", ["out.gpkg", "out.sqlite"])
def test_the_journal_of_a_deleted_output_is_not_played_into_the_new_one(tmp_path, name, ending):
    path, left = tmp_path / name, tmp_path / f"{name}{ending}"
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.executescript(
            f"PRAGMA journal_mode = {'WAL' if ending == '-wal' else 'DELETE'}; PRAGMA cache_size = 1;"
            "CREATE TABLE t (v); INSERT INTO t VALUES (zeroblob(99999)); BEGIN; UPDATE t SET v = randomblob(99999)"
        )
        journal = left.read_bytes()
    path.unlink()
    left.write_bytes(journal)
    clusters(scene(), OUTPUT=path)
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("SELECT count(*) FROM out").fetchone() == (COUNT,)


def test_the_attribute_index_of_a_replaced_shapefile_goes(tmp_path):
    path = tmp_path / "out.shp"
    with gdal_dataset(saved(scene(slice(4)), path), gdal.OF_UPDATE) as dataset:
        dataset.ExecuteSQL("CREATE INDEX ON out USING label")
    assert path.with_suffix(".idm").exists()
    layer = opened(clusters(scene(), OUTPUT=path)["OUTPUT"])
    assert layer.setSubsetString("label = 'up'") and len(columns(layer)["key"]) == sum(COLUMNS["label"] == "up")
    assert not path.with_suffix(".ind").exists()


@pytest.mark.parametrize(
    "names",
    [
        {"OUTPUT": "r.shp", "CENTERS": "r.dbf"},
        {"OUTPUT": "r.shp", "MODEL": "r.prj"},
        {"OUTPUT": "r.gpkg", "REPORT": "r.gpkg"},
        {"OUTPUT": "r.json", "MODEL": "r.json"},
        {"OUTPUT": "r.csv", "CENTERS": "R.csv"},
        {"OUTPUT": "r.gpkg", "CENTERS": "R.gpkg"},
        {"OUTPUT": "\u00e9.csv", "CENTERS": "e\u0301.csv"},
    ],
    ids=str,
)
def test_outputs_that_would_share_a_file_are_refused(tmp_path, names):
    with pytest.raises(QgsProcessingException, match="Two outputs"):
        clusters(scene(), **{output: tmp_path / name for output, name in names.items()})
    assert not contents(tmp_path)


@each_algorithm()
def test_no_output_replaces_part_of_an_input(tmp_path, algorithm):
    saved(scene(), tmp_path / "A.shp")
    for file in list(tmp_path.iterdir()):
        file.rename(file.with_suffix(file.suffix.upper()))
    package = saved(scene(), tmp_path / "in.gpkg")
    before, shapefile = contents(tmp_path), tmp_path / "A.SHP"
    for source, outputs in [
        (shapefile, {"OUTPUT": shapefile}),
        (shapefile, {"OUTPUT": tmp_path / "A.dbf"}),
        (f"{tmp_path}|layername=A", {"OUTPUT": shapefile}),
        (package, {"REPORT": package}),
    ]:
        with pytest.raises(QgsProcessingException, match="also an input"):
            run_on(algorithm, source, **outputs)
    assert contents(tmp_path) == before


def test_a_table_does_not_replace_the_fields_of_a_shapefile(tmp_path):
    saved(scene(), tmp_path / "r.shp")
    with pytest.raises(QgsProcessingException, match="fields of the shapefile"):
        clusters(scene(), CENTERS=tmp_path / "r.dbf")


@pytest.mark.parametrize("is_the_input", [True, False])
def test_a_style_file_restyles_no_other_layer(tmp_path, is_the_input):
    namesake, log = saved(scene(), tmp_path / "a.shp"), Log()
    clusters(namesake if is_the_input else scene(), log, OUTPUT=tmp_path / "a.geojson")
    assert not (tmp_path / "a.qml").exists() and "that of 'a.shp'" in log


@pytest.mark.parametrize("name", ["mine", "Spatial Learn"])
def test_a_rerun_keeps_a_style_that_the_user_saved(tmp_path, name):
    path = clusters(scene(), OUTPUT=tmp_path / "out.gpkg")["OUTPUT"]
    layer = opened(path)
    layer.setOpacity(0.123)
    layer.saveStyleToDatabaseV2(name, "", True, "")
    del layer
    assert opened(clusters(scene(slice(50)), OUTPUT=path)["OUTPUT"]).featureCount() == 50
    with closing(sqlite3.connect(path)) as database:
        kept = database.execute("SELECT styleName FROM layer_styles WHERE styleQML LIKE '%>0.123<%'").fetchall()
    assert kept == [(name,)]


@pytest.mark.parametrize("suffix", ["gpkg", "shp"])
def test_a_rerun_keeps_permissions_and_links(tmp_path, suffix):
    outputs = {"OUTPUT": tmp_path / f"out.{suffix}", "MODEL": tmp_path / "link.json"}
    (tmp_path / "model.json").touch()
    outputs["MODEL"].symlink_to("model.json")
    clusters(scene(slice(50)), **outputs)
    for file in tmp_path.iterdir():
        file.chmod(0o660)
    clusters(scene(), **outputs)
    assert {stat.S_IMODE(file.stat().st_mode) for file in tmp_path.iterdir()} == {0o660}
    assert outputs["MODEL"].is_symlink() and (tmp_path / "model.json").stat().st_size


def test_what_a_killed_run_left_is_removed_and_a_running_ones_is_not(tmp_path):
    killed, old, starting = (tmp_path / f".spatial-learn-{digit * 12}" for digit in "abc")
    for folder in (killed, old, starting):
        folder.mkdir()
    os.utime(old, (0, 0))
    die = "import os, sys; from qgis.PyQt.QtCore import QLockFile as L; x = L(sys.argv[1]); x.lock(); os._exit(0)"
    subprocess.run([sys.executable, "-c", die, killed / "lock"], check=True)
    log, second = Log(), []
    log.progressChanged.connect(
        lambda now: now >= 99 and not second and second.append(clusters(scene(), OUTPUT=tmp_path / "b.csv"))
    )
    assert opened(clusters(scene(), log, OUTPUT=tmp_path / "a.gpkg")["OUTPUT"]).featureCount() == COUNT
    assert second and list(tmp_path.glob(".*")) == [starting]


def test_a_name_that_is_too_long_is_refused_before_the_computing(tmp_path):
    log = Log()
    with pytest.raises(QgsProcessingException, match="shorter"):
        clusters(scene(), log, OUTPUT=tmp_path / f"{'n' * 248}.gpkg")
    assert not log.progress() and not contents(tmp_path)


def test_every_format_that_is_offered_holds_the_result(tmp_path, provider):
    offered = provider.supportedOutputVectorLayerExtensions()
    assert {"gpkg", "shp", "csv", "geojson"} <= set(offered) and "dxf" not in offered
    for suffix in [*offered, "mif"]:
        result = clusters(scene(), OUTPUT=tmp_path / suffix / f"o.{suffix}", CENTERS=tmp_path / suffix / f"c.{suffix}")
        found = columns(result["OUTPUT"])
        assert list(map(int, found["key"])) == KEYS and set(map(int, found["cluster"])) == {1, 2}, suffix
        assert opened(result["CENTERS"]).featureCount() == 2, suffix
    with pytest.raises(QgsProcessingException, match=r"cannot be written as '\.dxf'"):
        clusters(scene(), OUTPUT=tmp_path / "o.dxf")


@pytest.mark.parametrize(("name", "file"), [("out.shp", "out.dbf"), ("out.csv", "out.csv")])
def test_the_encoding_chosen_for_an_output_is_honoured(tmp_path, in_bulk, name, file):
    output = QgsProcessingOutputLayerDefinition(str(tmp_path / name))
    output.createOptions = {"fileEncoding": "windows-1251"}
    clusters(saved(scene(text=["я" * 190] * COUNT), tmp_path / "in.gpkg"), OUTPUT=output)
    assert (tmp_path / file).read_bytes().count("я".encode("cp1251") * 190) == COUNT
    assert name == "out.csv" or set(columns(tmp_path / name)["text"]) == {"я" * 190}
    with pytest.raises(QgsProcessingException, match="has no '名' for the field 'text'"):
        clusters(scene(text=["名"] * COUNT), OUTPUT=output)
