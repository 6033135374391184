"""A run works on one state of its input, and on all of it, or else stops cleanly."""

import sqlite3
from contextlib import closing

import pytest
from qgis.core import (
    QgsApplication,
    QgsFeature,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeatureSourceDefinition,
    QgsProject,
    QgsVectorLayer,
)
from qgis_kit import Log, columns, opened, run, saved
from scene import COLUMNS, COUNT, answer, assert_same, clean_answer, each_algorithm, run_on, scene

KEYS = COLUMNS["key"].tolist()


def at(percent, action):
    """A log that acts once, when the run has got that far."""
    log, pending = Log(), [action]
    log.progressChanged.connect(lambda now: now >= percent and pending and pending.pop()())
    return log


def loaded(layer):
    return QgsProject.instance().addMapLayer(opened(layer))


def edit_value(layer):
    assert layer.dataProvider().changeAttributeValues({5: {layer.fields().indexOf("a"): 99.0}})


def drop_field(layer):
    assert layer.dataProvider().deleteAttributes([layer.fields().indexOf("key")])
    layer.updateFields()


def delete_feature(layer):
    assert layer.dataProvider().deleteFeatures([5])


def remove(layer):
    QgsProject.instance().removeMapLayer(layer)


def lags_after(change, layer, output):
    """The change comes when QGIS has prepared the run and its worker has not yet begun."""
    algorithm = QgsApplication.processingRegistry().createAlgorithmById("spatiallearn:spatiallag")
    context, parameters = QgsProcessingContext(), {"INPUT": layer.id(), "FIELDS": ["a"], "OUTPUT": str(output)}
    context.setProject(QgsProject.instance())
    assert algorithm.prepare(parameters, context, Log())
    change(layer)
    return columns(algorithm.runPrepared(parameters, context, Log())["OUTPUT"])


@each_algorithm()
def test_the_layer_can_be_removed_during_the_run(tmp_path, algorithm, in_bulk):
    layer = loaded(saved(scene(), tmp_path / "in.gpkg"))
    assert_same(answer(algorithm, layer.id(), at(12, lambda: remove(layer))), clean_answer(algorithm))
    assert not QgsProject.instance().count()


@pytest.mark.parametrize("change", [edit_value, drop_field, delete_feature, remove])
def test_a_layer_in_memory_is_used_as_it_was(tmp_path, change):
    assert COLUMNS["a"].tolist() == lags_after(change, loaded(scene()), tmp_path / "out.gpkg")["a"]


def test_a_virtual_layer_can_be_removed_with_what_it_queries(tmp_path):
    layer = loaded(
        QgsVectorLayer(
            f"?layer_ref={loaded(scene()).id()}:x&geometry=geometry:1:32632&query=select * from x", "view", "virtual"
        )
    )
    assert lags_after(lambda _: QgsProject.instance().clear(), layer, tmp_path / "out.gpkg")["key"] == KEYS


@pytest.mark.parametrize("change", [edit_value, drop_field, delete_feature])
@pytest.mark.parametrize(("start", "end"), [("gpkg", "gpkg"), ("gpkg", "shp"), ("shp", "shp"), ("shp", "csv")])
def test_a_file_that_changes_before_its_rows_are_copied_stops_the_run(tmp_path, in_bulk, change, start, end):
    layer = loaded(saved(scene(), tmp_path / f"in.{start}"))
    with pytest.raises(QgsProcessingException, match="changed during the run"):
        run("spatiallag", layer, at(70, lambda: change(layer)), FIELDS=["a"], OUTPUT=tmp_path / f"out.{end}")
    assert not list(tmp_path.glob("out*"))


@each_algorithm(but={"buildweights", "spatiallof"})
def test_no_algorithm_puts_new_values_beside_old_results(tmp_path, in_bulk, algorithm):
    layer = loaded(saved(scene(), tmp_path / "in.gpkg"))
    log = at(70, lambda: layer.dataProvider().changeAttributeValues({5: {3: 99.0}}))
    with pytest.raises(QgsProcessingException, match="changed during the run"):
        run_on(algorithm, layer, log, OUTPUT=tmp_path / "out.gpkg")


def test_features_that_have_been_read_outlast_a_change(tmp_path):
    layer = loaded(saved(scene(), tmp_path / "in.gpkg"))
    assert_same(answer("spatiallag", layer, at(70, lambda: drop_field(layer))), clean_answer("spatiallag"))


@pytest.mark.parametrize("suffix", ["gpkg", "shp"])
def test_a_field_dropped_before_the_reading_shifts_no_column(tmp_path, either_path, suffix):
    with pytest.raises(QgsProcessingException, match="changed during the run"):
        lags_after(drop_field, loaded(saved(scene(), tmp_path / f"in.{suffix}")), tmp_path / "out.gpkg")


def test_edits_saved_before_the_reading_do_not_come_twice(tmp_path):
    layer = loaded(saved(scene(), tmp_path / "in.gpkg"))
    assert layer.startEditing() and layer.addFeature(QgsFeature(layer.fields()))
    with pytest.raises(QgsProcessingException, match="changed during the run"):
        lags_after(QgsVectorLayer.commitChanges, layer, tmp_path / "out.gpkg")


@pytest.mark.parametrize("percent", [1, 70, 80])
def test_a_change_to_another_table_of_the_geopackage_stops_nothing(tmp_path, either_path, percent):
    path = tmp_path / "project.gpkg"
    source, other = saved(scene(), path, "in"), loaded(saved(scene(), path, "other"))
    found = answer("spatiallag", source, at(percent, lambda: edit_value(other)), OUTPUT=tmp_path / "out.gpkg")
    assert_same(found, clean_answer("spatiallag"))


def test_a_selection_a_filter_and_a_limit_work_together():
    layer = loaded(scene())
    layer.selectByExpression("key % 2 = 0")
    part = QgsProcessingFeatureSourceDefinition(layer.id(), True, 20, filterExpression="key >= 150")
    assert columns(run("spatiallof", part, K=5)["OUTPUT"])["key"] == list(range(150, 190, 2))


def cut_short(folder, suffix):
    source, file = saved(scene(), folder / "in.shp"), folder / f"in.{suffix}"
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 6 // 10])
    return source


def with_a_damaged_page(folder):
    source = saved(scene(note=[f"row {row:03} " * 20 for row in range(COUNT)]), folder / "in.gpkg")
    data = bytearray((folder / "in.gpkg").read_bytes())
    page = data.index(b"row 070") // 4096 * 4096
    data[page : page + 4096] = bytes(4096)
    (folder / "in.gpkg").write_bytes(data)
    return source


DAMAGED = {
    "dbf": lambda folder: cut_short(folder, "dbf"),
    "shp": lambda folder: cut_short(folder, "shp"),
    "page": with_a_damaged_page,
}


@each_algorithm()
@pytest.mark.parametrize("damage", DAMAGED)
def test_a_damaged_file_is_not_taken_for_a_shorter_one(tmp_path, algorithm, damage):
    with pytest.raises(QgsProcessingException, match=r"cannot be read in full.*damaged"):
        run_on(algorithm, DAMAGED[damage](tmp_path))


@pytest.mark.parametrize("damage", DAMAGED)
@pytest.mark.parametrize("suffix", ["gpkg", "shp"])
def test_nor_is_it_in_bulk(tmp_path, in_bulk, damage, suffix):
    with pytest.raises(QgsProcessingException, match=r"cannot be read in full.*damaged"):
        run_on("kmeanscluster", DAMAGED[damage](tmp_path), OUTPUT=tmp_path / f"out.{suffix}")
    assert not list(tmp_path.glob("out*"))


def test_a_geopackage_in_wal_mode_where_nothing_can_be_written(tmp_path, in_bulk):
    source = saved(scene(), tmp_path / "in.gpkg")
    with closing(sqlite3.connect(source)) as database:
        database.execute("PRAGMA journal_mode = WAL")
    (tmp_path / "in.gpkg-wal").symlink_to(tmp_path / "no folder" / "wal")  # stands in for a read-only folder
    assert_same(answer("spatiallag", source, OUTPUT=tmp_path / "out.gpkg"), clean_answer("spatiallag"))


@pytest.mark.parametrize("cpg", [None, "UTF-8", "1252", "ASCII"])
@pytest.mark.parametrize("suffix", ["gpkg", "shp"])
def test_the_encoding_chosen_for_the_input_is_honoured(tmp_path, in_bulk, cpg, suffix):
    source, table = saved(scene(text=["xxx"] * COUNT), tmp_path / "in.shp"), tmp_path / "in.dbf"
    table.write_bytes(table.read_bytes().replace(b"xxx", "лес".encode("cp1251")))
    (tmp_path / "in.cpg").write_text(cpg) if cpg else (tmp_path / "in.cpg").unlink()
    layer = opened(source)
    layer.setProviderEncoding("windows-1251")
    found = columns(run("spatiallag", layer, CATEGORY_FIELDS=["text"], OUTPUT=tmp_path / f"out.{suffix}")["OUTPUT"])
    assert {*found["text"], *found["lag_text"]} == {"лес"}
