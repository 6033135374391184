"""The classifiers and Apply Model, against R's glm and spatialprobit."""

import html
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import processing
import pytest
from datasets import data_path, reference
from qgis.core import QgsProcessingException
from qgis_kit import Log, columns, filtered, memory_layer, numbers, opened, run, selection
from sar_study import KATRINA
from scene import COLUMNS, COUNT, scene

from spatial_learn.core import load_model

TABLES = {"COEFFICIENTS": "memory:", "FIT": "memory:"}
HOUSES = {"TARGET": "price_hi", "FIELDS": ["yrbuilt", "TLA", "lotsize", "baths"]}
CLASSIFIERS = pytest.mark.parametrize("algorithm", ["slxclassify", "logisticregression", "sarclassify"])
CASES = [
    "nyc_binary_knn20",
    "nyc_binary_queen",
    "nyc_4class_knn20",
    "nyc_binary_plain",
    "guerry_binary_queen",
    "meuse_binary_knn8",
    "lucas_binary_knn20",
    "lucas_4class_knn20",
]


def rows_of(name, case):
    table = reference(name)
    if case not in set(table.case):
        pytest.skip("there is no shared data folder")
    return table[table.case == case]


@pytest.mark.parametrize("name", CASES)
def test_coefficients_errors_deviance_and_probabilities_equal_rs(name):
    case = rows_of("slx_cases", name).iloc[0]
    options = {"TARGET": case.target, "FIELDS": case.x.split(), "POSITIVE_CLASS": "high", "VALIDATION": 3} | TABLES
    if case.weights != "none":
        options |= {"LAG_FIELDS": case.lagged.split()} | (
            {"WEIGHTS": 2} if case.weights == "queen" else {"K": int(case.weights[3:])}
        )
    result = run(
        "logisticregression" if case.weights == "none" else "slxclassify",
        filtered(data_path(case.layer), case.target),
        **options,
    )
    nearly_separated = ["high"] if name == "nyc_4class_knn20" else []

    ours = pd.DataFrame(columns(result["COEFFICIENTS"]))
    for label, theirs in rows_of("slx_coefficients", name).groupby("class"):
        assert ours[ours["class"] == label].term.tolist() == [
            "constant",
            *case.x.split(),
            *(f"SLX-{field}" for field in options.get("LAG_FIELDS", [])),
        ]
        if label not in nearly_separated:
            figures = ours[ours["class"] == label][["estimate", "se_classic", "p_classic"]].astype(float)
            np.testing.assert_allclose(figures, theirs[["estimate", "std_error", "p"]], rtol=1e-6, atol=1e-5)
    ours = pd.DataFrame(columns(result["FIT"])).set_index("class").drop(nearly_separated)
    theirs = rows_of("slx_fit", name).set_index("class").loc[ours.index]
    np.testing.assert_allclose(
        ours.drop(columns="converged"),
        theirs[["n", "deviance", "llf", "aic", "bic_llf", "bic_deviance", "D2", "adj_D2"]],
        rtol=0,
        atol=1e-5,
    )
    if "binary" in name:
        fitted = reference(f"slx_fitted_{name}")
        np.testing.assert_allclose(
            np.array(columns(result["OUTPUT"])["p_high"], dtype=float)[~np.isnan(numbers(result["OUTPUT"], "p_high"))],
            fitted.p_high,
            atol=1e-5,
        )
        assert result["ACCURACY"] == pytest.approx(case.training_accuracy)
    elif nearly_separated:
        fitted = reference(f"slx_fitted_{name}")
        np.testing.assert_allclose(
            numbers(result["OUTPUT"], "p_medium-low") / numbers(result["OUTPUT"], "p_low"),
            fitted["p_medium-low"] / fitted.p_low,
            rtol=1e-5,
        )
    else:
        assert result["ACCURACY"] == pytest.approx(case.training_accuracy)


def test_slx_beats_plain_logistic_regression_under_spatial_blocks(tmp_path):
    spatial = run("slxclassify", data_path("lucas_houses"), K=20, REPORT=tmp_path / "r.html", **HOUSES)
    plain = run("logisticregression", data_path("lucas_houses"), **HOUSES)
    assert spatial["ACCURACY"] > plain["ACCURACY"] + 0.01
    found, page = columns(spatial["OUTPUT"]), html.unescape((tmp_path / "r.html").read_text(encoding="utf-8"))
    assert spatial["ACCURACY"] == np.mean(np.array(found["cv_pred"]) == found["price_hi"])
    assert f"The neighbours helped: on the same folds, plain logistic regression gets {plain['ACCURACY']:.1%}" in page
    for words in (
        "'high' (the positive class)",
        "Log-loss",
        "AUC",
        "Precision",
        "Calibration",
        "Map of the folds",
        "Moran's I",
        "Odds ratio",
        "Median",
    ):
        assert words in page


def test_sar_probit_on_katrina_is_within_half_a_posterior_sd_of_rs():
    options = {
        "WEIGHTS": 6,
        "WEIGHTS_FILE": data_path("katrina_knn11.gal"),
        "LINK": 1,
        "AUTO_LAGS": False,
        "SCALE": False,
        "EFFECTS": "memory:",
    }
    result = run("sarclassify", data_path("katrina"), TARGET="y1", FIELDS=list(KATRINA)[1:-1], **options, **TABLES)
    ours = columns(result["COEFFICIENTS"])
    assert ours["term"] == list(KATRINA)
    for estimate, (mean, deviation) in zip(ours["estimate"], KATRINA.values()):
        assert abs(estimate - mean) < deviation / 2
    assert 0 < result["RHO_LOW"] < result["RHO"] < result["RHO_HIGH"] and result["RHO_SE"] == pytest.approx(
        0.096, rel=0.15
    )
    flood = {name: values[0] for name, values in columns(result["EFFECTS"]).items()}
    assert (
        flood["total_low"] < flood["total"] == pytest.approx(flood["direct"] + flood["indirect"])
        and flood["total_high"] < 0
    )


@CLASSIFIERS
@pytest.mark.parametrize("labels", [("b", "a"), (2**40 + 1, 7), (True, False)])
def test_predictions_keep_the_targets_type_and_cover_unlabelled_features(algorithm, labels):
    target = [labels[label == "up"] if row % 10 else None for row, label in enumerate(COLUMNS["label"].tolist())]
    output = run(algorithm, scene(label=target), TARGET="label", FIELDS=["a"])["OUTPUT"]
    found = columns(output)
    assert output.fields().field("pred").type() == output.fields().field("label").type()
    assert {(value, type(value)) for value in found["pred"]} == {(label, type(label)) for label in labels}
    assert found["correct"] == [
        None if truth is None else int(truth == pred) for truth, pred in zip(target, found["pred"])
    ]
    assert [value is None for value in found["cv_pred"]] == [value is None for value in target]
    np.testing.assert_allclose(np.add(*(found[f"p_{label}"] for label in labels)), 1)
    assert found["pred_prob"] == [found[f"p_{pred}"][row] for row, pred in enumerate(found["pred"])]


@CLASSIFIERS
@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"TARGET": "b"}, "'b' has .* continuous measurement or an identifier"),
        ({"CATEGORY_FIELDS": ["key"]}, "'key' has .* cannot be a category"),
        ({"TARGET": "same"}, "only one class"),
        ({"FIELDS": ["a", "label"]}, "'label' is the target"),
        ({"FIELDS": []}, "nothing to predict from"),
        ({"POSITIVE_CLASS": "sideways"}, "'sideways' is not in 'label'"),
    ],
)
def test_unusable_choices_are_refused_with_the_reason(algorithm, changes, message):
    with pytest.raises(QgsProcessingException, match=message):
        run(algorithm, scene(same=["x"] * COUNT), **({"TARGET": "label", "FIELDS": ["a"]} | changes))


@CLASSIFIERS
def test_a_field_that_restates_the_target_is_named(algorithm):
    log = Log()
    result = run(algorithm, data_path("meuse"), log, TARGET="zinc_hi", FIELDS=["elev", "zinc"], **TABLES)
    assert (
        "'zinc' alone tells the classes apart" in log
        and np.abs(numbers(result["COEFFICIENTS"], "estimate")).max() < 100
    )


def test_logistic_regression_on_a_plain_table_with_every_part_of_its_report(tmp_path):
    log, table = Log(), memory_layer(COLUMNS)
    result = run(
        "logisticregression", table, log, TARGET="label", FIELDS=["a", "b"], PENALTY=3, REPORT=tmp_path / "r.html"
    )
    of_truth = np.where(COLUMNS["label"] == "up", *(numbers(result["OUTPUT"], name) for name in ("p_up", "p_down")))
    assert result["LOSS"] == pytest.approx(-np.log(of_truth).mean()) and "random folds stand in" in log
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert all(
        words in page
        for words in ("learning curve", "score = ", "weight matrix", "Decision boundaries", "cross-validation")
    )


@CLASSIFIERS
def test_train_save_and_apply_give_identical_probabilities(tmp_path, algorithm):
    meuse, model = data_path("meuse"), tmp_path / "model.json"
    trained = run(
        algorithm, meuse, TARGET="ffreq", FIELDS=["elev", "om"], CATEGORY_FIELDS=["lime"], VALIDATION=3, MODEL=model
    )
    applied = run("applymodel", meuse, MODEL=model, TARGET="ffreq")
    before, after = columns(trained["OUTPUT"]), columns(applied["OUTPUT"])
    assert all(after[name] == before[name] for name in ("pred", "pred_prob", "p_1", "p_2", "p_3", "correct"))
    assert applied["ACCURACY"] == trained["ACCURACY"] and set(after["unfamiliar"]) == {0, None}

    moved = processing.run("native:reprojectlayer", {"INPUT": meuse, "TARGET_CRS": "EPSG:32631", "OUTPUT": "memory:"})[
        "OUTPUT"
    ]
    moved.dataProvider().renameAttributes({moved.fields().indexOf("elev"): "height"})
    moved.updateFields()
    with pytest.raises(QgsProcessingException, match="lacks the model's fields 'elev'"):
        run("applymodel", moved, MODEL=model)
    elsewhere = run("applymodel", moved, MODEL=model, FIELDS=["height", "om", "lime"])["OUTPUT"]
    np.testing.assert_allclose(numbers(elsewhere, "p_1"), numbers(trained["OUTPUT"], "p_1"), atol=1e-6)


@pytest.mark.parametrize("algorithm", ["slxclassify", "sarclassify"])
def test_a_handful_of_features_need_a_reference(tmp_path, algorithm):
    houses, model = data_path("lucas_houses"), tmp_path / "model.json"
    trained = run(algorithm, houses, VALIDATION=3, METHOD=2, MODEL=model, **HOUSES)["OUTPUT"]
    few = processing.run(
        "native:reprojectlayer",
        {"INPUT": selection(opened(houses), "fid % 500 = 1"), "TARGET_CRS": "EPSG:4269", "OUTPUT": "memory:"},
    )["OUTPUT"]
    with pytest.raises(QgsProcessingException, match=r"too sparse.*REFERENCE"):
        run("applymodel", few, MODEL=model)
    np.testing.assert_allclose(
        numbers(run("applymodel", few, MODEL=model, REFERENCE=houses)["OUTPUT"], "p_high"),
        numbers(trained, "p_high")[::500],
        atol=1e-9,
    )


def test_a_model_finds_its_weights_file_after_both_have_moved(tmp_path):
    first = tmp_path / "first"
    weights = run("buildweights", scene(), ID_FIELD="key", OUTPUT=first / "w.gal")["OUTPUT"]
    trained = run(
        "slxclassify", scene(), TARGET="label", FIELDS=["a"], WEIGHTS=6, WEIGHTS_FILE=weights, MODEL=first / "m.json"
    )
    assert str(tmp_path) not in Path(trained["MODEL"]).read_text()
    shutil.move(first, tmp_path / "second")
    assert (
        columns(run("applymodel", scene(), MODEL=tmp_path / "second" / "m.json")["OUTPUT"])["p_up"]
        == columns(trained["OUTPUT"])["p_up"]
    )


def test_training_continues_in_the_same_model_file(tmp_path):
    descend = {"TARGET": "label", "FIELDS": ["a", "b"], "SOLVER": 1, "MAX_ITER": 3, "MODEL": tmp_path / "m.json"}
    log = Log()
    first = run("logisticregression", scene(), log, **descend)
    assert "did not converge" in log
    assert run("logisticregression", scene(), START_MODEL=tmp_path / "m.json", **descend)["LOSS"] < first["LOSS"]
    assert load_model(tmp_path / "m.json").formula.iterations == 6


def test_the_training_areas_weights_file_is_not_used_for_another_area(tmp_path):
    weights = run("buildweights", scene(), ID_FIELD="key", OUTPUT=tmp_path / "w.gal")["OUTPUT"]
    run(
        "slxclassify", scene(), TARGET="label", FIELDS=["a"], WEIGHTS=6, WEIGHTS_FILE=weights, MODEL=tmp_path / "m.json"
    )
    with pytest.raises(QgsProcessingException, match="weights file does not suit these features"):
        run("applymodel", scene(key=COLUMNS["key"][::-1]), MODEL=tmp_path / "m.json")
