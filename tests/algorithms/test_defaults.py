"""Selections, references, gaps, categories and styles, as the dialogs give them."""

import html

import numpy as np
import pytest
from qgis.core import QgsProcessingException
from qgis_kit import columns, drawn, memory_layer, numbers, opened, points, run, selection
from scene import COLUMNS, COUNT, XY, model_path, run_on, scene

CLASSIFIERS = pytest.mark.parametrize("algorithm", ["slxclassify", "logisticregression", "sarclassify"])
PARTLY = [label if row % 4 else None for row, label in enumerate(COLUMNS["label"].tolist())]


def legend(layer):
    return [item.label() for item in opened(layer).renderer().legendSymbolItems()]


@CLASSIFIERS
def test_a_selection_gets_what_it_would_in_the_whole_layer(tmp_path, algorithm):
    trained = run_on(algorithm, scene(label=PARTLY), MODEL=tmp_path / "wet.json")
    part = selection(scene(label=PARTLY), "a < 0")
    applied = run("applymodel", part, MODEL=trained["MODEL"], REPORT=tmp_path / "r.html")
    np.testing.assert_allclose(numbers(applied["OUTPUT"], "p_up"), numbers(trained["OUTPUT"], "p_up")[COLUMNS["a"] < 0])
    page = html.unescape((tmp_path / "r.html").read_text(encoding="utf-8"))
    assert "'wet.json'" in page and "differ clearly from those in 'a'" in page
    assert algorithm == "logisticregression" or "from the whole of the layer 'scene'" in page
    assert algorithm != "slxclassify" or "b (neighbours' mean)" in page


def test_sar_takes_the_known_labels_from_the_reference(tmp_path):
    trained = run_on("sarclassify", scene(label=PARTLY), MODEL=tmp_path / "m.json")
    new = scene(slice(None, None, 4), label=[None] * COUNT)
    applied = run("applymodel", new, MODEL=trained["MODEL"], REFERENCE=scene(label=PARTLY))["OUTPUT"]
    alone = run_on("sarclassify", scene(label=PARTLY), USE_LABELS=False)["OUTPUT"]
    np.testing.assert_allclose(numbers(applied, "p_up"), numbers(trained["OUTPUT"], "p_up")[::4])
    assert np.abs(numbers(applied, "p_up") - numbers(alone, "p_up")[::4]).max() > 1e-3


@pytest.mark.parametrize("decimals", [0, -1])
def test_a_feature_is_known_in_the_reference_despite_rounding(decimals):
    rounded = scene(slice(10), points(XY.round(decimals)))
    applied = run_on("applymodel", rounded, REFERENCE=scene())["OUTPUT"]
    np.testing.assert_allclose(numbers(applied, "p_up"), numbers(run_on("applymodel", scene())["OUTPUT"], "p_up")[:10])


def test_on_a_denser_layer_neighbours_span_the_same_ground_unless_k_is_set():
    random = np.random.default_rng(0)
    fields = {"a": random.normal(size=1200), "b": random.normal(5000, 2000, 1200)}
    dense = memory_layer(fields, points(XY.min(axis=0) + 3000 * random.random((1200, 2))))
    widened, kept, eighty = (
        numbers(run("applymodel", dense, MODEL=model_path(), K=k)["OUTPUT"], "p_up") for k in (None, 8, 80)
    )
    assert np.abs(widened - eighty).mean() < np.abs(widened - kept).mean() / 3


def test_unfamiliar_features_are_counted_and_marked():
    odd = scene(a=[50.0, *COLUMNS["a"][1:].tolist()])
    plain, marked = (run_on("applymodel", layer) for layer in (scene(), odd))
    assert (plain["N_UNFAMILIAR"], marked["N_UNFAMILIAR"]) == (0, 1)
    assert legend(marked["OUTPUT"]) == [*legend(plain["OUTPUT"]), "Unfamiliar: trust it less"]


@pytest.mark.parametrize("algorithm", ["slxclassify", "logisticregression", "sarclassify", "applymodel"])
def test_the_styles_show_the_probability_and_the_errors(algorithm):
    by_chance, by_error = (run_on(algorithm, scene(), STYLE=style) for style in (1, 2))
    assert legend(by_chance["OUTPUT"])[0] == "0% to 20% likely to be up" and by_chance["AUC"] > 0.6
    assert len(set(zip(drawn(by_chance["OUTPUT"]), numbers(by_chance["OUTPUT"], "p_up") // 0.2))) <= 5
    assert len(set(zip(drawn(by_error["OUTPUT"]), columns(by_error["OUTPUT"])["correct"]))) == 2


def test_right_or_wrong_needs_the_true_classes():
    with pytest.raises(QgsProcessingException, match="needs the true values"):
        run("applymodel", scene(), MODEL=model_path(), STYLE=2)


@CLASSIFIERS
def test_a_cutoff_is_kept_by_the_model(tmp_path, algorithm):
    trained = run_on(algorithm, scene(), CUTOFF=0.8, MODEL=tmp_path / "m.json")
    for output in (trained["OUTPUT"], run("applymodel", scene(), MODEL=trained["MODEL"])["OUTPUT"]):
        assert [label == "up" for label in columns(output)["pred"]] == (numbers(output, "p_up") >= 0.8).tolist()


@pytest.mark.parametrize("statistic", [0, 1])
def test_a_lag_fills_gaps_for_each_field_on_its_own(statistic):
    line = points([[500_000 + x, 5_000_000] for x in (0, 1, 3, 7, 15)])
    fields = {"a": [10.0, None, 70, None, 50], "b": [1.0, 2, 3, 4, None], "kind": [None, "x", "x", "y", None]}
    layer = memory_layer(fields, line)
    found = columns(
        run("spatiallag", layer, FIELDS=["a", "b"], CATEGORY_FIELDS=["kind"], K=2, STATISTIC=statistic)["OUTPUT"]
    )
    assert found["lag_a"] == [60, 40, 30, 40, 40] and found["lag_b"] == [2.5, 2, 1.5, 2.5, 3.5]
    assert found["lag_kind"] == ["x"] * 5


def test_a_weights_file_fills_gaps_from_the_neighbours_that_have_a_value(tmp_path):
    weights = run("buildweights", scene(), OUTPUT=tmp_path / "w.gal", ID_FIELD="key")["OUTPUT"]
    gappy = scene(a=[None, *COLUMNS["a"][1:].tolist()])
    filled, whole = (
        run("spatiallag", each, FIELDS=["a"], WEIGHTS=6, WEIGHTS_FILE=weights) for each in (gappy, scene())
    )
    assert numbers(filled["OUTPUT"], "lag_a")[0] == pytest.approx(numbers(whole["OUTPUT"], "lag_a")[0])
    assert set(columns(filled["OUTPUT"])["n_neigh"]) == {7, 8}


@pytest.mark.parametrize("fields", [[], ["b"]])
def test_kmeans_clusters_by_categories_and_its_model_does_too(tmp_path, fields):
    options = {"N_CLUSTERS": 2, "MODEL": tmp_path / "m.json", "CENTERS": "memory:", "REPORT": tmp_path / "r.html"}
    result = run("kmeanscluster", scene(), FIELDS=fields, CATEGORY_FIELDS=["label"], **options)
    clusters = columns(result["OUTPUT"])["cluster"]
    assert len(set(zip(clusters, COLUMNS["label"]))) == 2 and set(columns(result["CENTERS"])["label"]) == {"up", "down"}
    assert any("label is up" in line for line in legend(result["OUTPUT"]))
    applied = run("applymodel", scene(label=["new", *COLUMNS["label"][1:].tolist()]), MODEL=result["MODEL"])
    assert columns(applied["OUTPUT"])["cluster"][1:] == clusters[1:] and applied["N_UNFAMILIAR"] == 1
