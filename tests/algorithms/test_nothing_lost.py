"""Writing never loses or destroys anything."""

import json
import resource
import signal
import sqlite3
from contextlib import closing, contextmanager

import numpy as np
import pytest
from qgis.core import QgsProcessingException, QgsProject, QgsRenderContext
from qgis_kit import Log, columns, contents, memory_layer, numbers, opened, points, run, saved
from scene import COLUMNS, COUNT, XY, each_algorithm, result_fields, rich_layer, run_on, scene

from spatial_learn.algorithms.read import sources
from spatial_learn.algorithms.write import writing

LAYER_OUTPUT = each_algorithm(but={"buildweights"})


@LAYER_OUTPUT
@pytest.mark.parametrize(
    "fid",
    [
        [1, 2] * 60,
        list(range(COUNT, 0, -1)),
        ["x"] * COUNT,
        [0.5] * COUNT,
        [None, *range(1, COUNT)],
        list(range(5, 605, 5)),
    ],
    ids=range(6),
)
def test_any_fid_keeps_its_rows_values_and_order(tmp_path, algorithm, fid):
    for layer in (scene(fid=fid), memory_layer({"fid": fid} | COLUMNS, points(XY))):
        found = columns(run_on(algorithm, layer, OUTPUT=tmp_path / "out.gpkg")["OUTPUT"])
        assert found["fid"] == fid and found["key"] == COLUMNS["key"].tolist()


@LAYER_OUTPUT
@pytest.mark.parametrize("suffix", ["gpkg", "shp"])
def test_a_second_run_adds_fields_and_the_style_follows(tmp_path, algorithm, suffix, either_path):
    first = run_on(algorithm, scene(), OUTPUT=tmp_path / f"first.{suffix}")["OUTPUT"]
    second = opened(run_on(algorithm, first, OUTPUT=tmp_path / f"second.{suffix}")["OUTPUT"])
    before, after = columns(first), columns(second)
    added = list(after)[len(before) :]
    assert before.items() <= after.items() and len(added) == len(result_fields(algorithm))
    assert suffix == "shp" or added == [f"{name}_2" for name in result_fields(algorithm)]
    assert set() < second.renderer().usedAttributes(QgsRenderContext()) <= set(added)


def test_names_that_differ_only_in_case_or_clash_with_the_geometry(tmp_path):
    found = columns(
        run("spatiallof", scene(LOF=COLUMNS["a"], geom=COLUMNS["b"], A=COLUMNS["key"]), OUTPUT=tmp_path / "out.gpkg")[
            "OUTPUT"
        ]
    )
    assert (
        found["LOF"] == found["a"]
        and found["geom"] == found["b"]
        and found["A_2"] == found["key"]
        and min(found["lof_2"]) > 0
    )


def test_a_shapefile_keeps_similar_classes_apart_and_tiny_numbers(tmp_path, either_path):
    labels = np.where(COLUMNS["label"] == "up", "residential high", "residential low")
    layer, log = scene(label=labels, tiny=[1e-20] * COUNT, 人口密度很高=COLUMNS["a"]), Log()
    found = columns(
        run(
            "slxclassify",
            saved(layer, tmp_path / "in.gpkg"),
            log,
            TARGET="label",
            FIELDS=["a"],
            OUTPUT=tmp_path / "out.shp",
        )["OUTPUT"]
    )
    expected = columns(run("slxclassify", layer, TARGET="label", FIELDS=["a"])["OUTPUT"])
    assert found["p_resident"] == pytest.approx(expected["p_residential high"]) and found[
        "p_reside_2"
    ] == pytest.approx(expected["p_residential low"])
    assert (
        found["tiny"] == [1e-20] * COUNT and found["人口密"] == found["a"] and "p_residential low > p_reside_2" in log
    )


def test_typed_numbers_reach_a_shapefile_unchanged(tmp_path, either_path):
    typed = [885806.0, 8.3252, -1364270000.0, 0.1] * 30
    output = run("spatiallof", saved(scene(typed=typed), tmp_path / "in.gpkg"), OUTPUT=tmp_path / "out.shp")["OUTPUT"]
    assert columns(output)["typed"] == typed


@pytest.mark.parametrize("output", ["memory:", "out.gpkg"])
def test_dates_binary_and_lists_are_carried_through(tmp_path, output, either_path):
    for layer in (rich_layer(), saved(rich_layer(), tmp_path / "in.gpkg")):
        found = columns(run("spatiallof", layer, OUTPUT=output if ":" in output else tmp_path / output)["OUTPUT"])
        assert columns(layer).items() <= found.items()


def test_text_past_its_fields_length_and_mixed_json_reach_a_memory_layer(tmp_path):
    source = saved(scene(), tmp_path / "in.gpkg")
    with closing(sqlite3.connect(source)) as database, database:
        database.execute("ALTER TABLE 'in' ADD COLUMN short TEXT(3) DEFAULT 'much longer'")
    assert set(columns(run("spatiallof", source)["OUTPUT"])["short"]) == {"much longer"}
    extras = [{"k": 1}, [1, 2], None]
    features = [
        {"type": "Feature", "geometry": None, "properties": {"v": row, "extra": extras[row % 3]}} for row in range(9)
    ]
    (tmp_path / "in.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    found = columns(run("kmeanscluster", tmp_path / "in.geojson", FIELDS=["v"], N_CLUSTERS=2)["OUTPUT"])["extra"]
    assert [text and json.loads(text) for text in found] == extras * 3


def test_a_large_temporary_output_is_a_styled_layer(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "BULK_FROM", 1)
    source = saved(scene(), tmp_path / "in.gpkg")
    in_memory = run("spatiallof", source)["OUTPUT"]
    monkeypatch.setattr(writing, "TEMPORARY_FILE_FROM", 1)
    in_file = run("spatiallof", source)["OUTPUT"]
    assert in_file.providerType() == "ogr" and in_file.isTemporary() and columns(in_file) == columns(in_memory)
    assert in_file.renderer().type() == in_memory.renderer().type() == "RuleRenderer"


@LAYER_OUTPUT
def test_a_geopackages_other_tables_and_the_input_survive(tmp_path, algorithm, either_path):
    path = tmp_path / "project.gpkg"
    source, other = saved(scene(), path, "project"), saved(scene(slice(7)), path, "other")
    QgsProject.instance().addMapLayer(opened(source))
    before = columns(source)
    for output in (path, f"ogr:dbname='{path}' table=\"named\" (geom)", f"{path}|layername=named"):
        written = opened(run_on(algorithm, source, OUTPUT=output)["OUTPUT"])
        assert written.featureCount() == COUNT and written.renderer().type() != "singleSymbol"
    del written  # QGIS never frees an error's traceback, which would hold the file open until after GDAL has shut down
    assert columns(source) == before and opened(other).featureCount() == 7
    with pytest.raises(QgsProcessingException, match="also an input"):
        run_on(algorithm, source, OUTPUT=f"ogr:dbname='{path}' table=\"PROJECT\" (geom)")


def test_several_outputs_share_a_geopackage_and_a_rerun_replaces_only_them(tmp_path):
    path = tmp_path / "all.gpkg"
    for count in (2, 3):
        result = run("kmeanscluster", scene(), FIELDS=["a"], N_CLUSTERS=count, OUTPUT=path, CENTERS=path)
        assert opened(result["CENTERS"]).featureCount() == numbers(result["OUTPUT"], "cluster").max() == count
        assert (result["OUTPUT"], result["CENTERS"]) == (f"{path}|layername=all", f"{path}|layername=all_centers")


def test_a_file_is_never_its_own_output(tmp_path):
    source = saved(scene(), tmp_path / "in.shp")
    before = contents(tmp_path)
    with pytest.raises(QgsProcessingException, match="also an input"):
        run("spatiallof", source, OUTPUT=source)
    assert contents(tmp_path) == before


@each_algorithm()
@pytest.mark.parametrize("percent", [10, 70, 96])
def test_cancel_leaves_the_previous_files_as_they_were(tmp_path, algorithm, percent):
    outputs = {
        "OUTPUT": tmp_path / ("out.gal" if algorithm == "buildweights" else "out.gpkg"),
        "REPORT": tmp_path / "r.html",
    }
    run_on(algorithm, scene(slice(100)), OUTPUT=outputs["OUTPUT"])
    before, log = contents(tmp_path), Log()
    log.progressChanged.connect(lambda now: now >= percent and log.cancel())
    with pytest.raises(QgsProcessingException, match="Cancelled"):
        run_on(algorithm, scene(), log, **outputs)
    assert contents(tmp_path) == before


@contextmanager
def files_of_at_most(size):
    """Writes fail past this size, as they do on a full disk."""
    handler, (soft, hard) = signal.signal(signal.SIGXFSZ, signal.SIG_IGN), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, (soft, hard))
        signal.signal(signal.SIGXFSZ, handler)


def larger_layer():
    random = np.random.default_rng(0)
    return memory_layer(
        {"v": random.random(8000), "note": ["n" * 40] * 8000}, points(random.random((8000, 2)) * 1e4 + 5e5)
    )


@pytest.mark.parametrize(
    ("start", "suffix"),
    [("shp", "shp"), *(("gpkg", each) for each in ("gpkg", "shp", "csv", "geojson", "fgb", "xlsx"))],
)
@pytest.mark.parametrize("room", [0.4, 0.999])
def test_a_full_disk_leaves_the_previous_file_as_it_was(tmp_path, start, suffix, room, either_path):
    source, folder = saved(larger_layer(), tmp_path / f"in.{start}"), tmp_path / "out"
    run("spatiallof", source, OUTPUT=folder / f"out.{suffix}")
    before = contents(folder)
    with (
        files_of_at_most(int(room * max(map(len, before.values())))),
        pytest.raises(QgsProcessingException, match="disk"),
    ):
        run("spatiallof", source, OUTPUT=folder / f"out.{suffix}")
    assert contents(folder) == before


def test_a_full_disk_leaves_a_shared_geopackage_whole(tmp_path):
    path = tmp_path / "project.gpkg"
    other, previous = saved(larger_layer(), path, "other"), saved(scene(), path, "result")
    with files_of_at_most(path.stat().st_size + 500_000), pytest.raises(QgsProcessingException, match="disk"):
        run("spatiallof", larger_layer(), OUTPUT=previous)
    assert len(columns(other)["v"]) == 8000 and columns(previous)["key"] == COLUMNS["key"].tolist()
