"""Numbers as a target, and a second layer to predict."""

import html

import numpy as np
import processing
import pytest
from qgis.core import QgsProcessingException
from qgis_kit import Log, columns, drawn, memory_layer, numbers, opened, points, run, saved
from scene import BOOSTED, COLUMNS, COUNT, XY, run_on, scene

LEARNERS = pytest.mark.parametrize("algorithm", ["slxclassify", "logisticregression", "sarclassify", *sorted(BOOSTED)])
KNOWN, NEW = slice(20, None), slice(20)


def result_of(output):
    return numbers(output, "p_up" if "p_up" in columns(output) else "pred")


def test_a_numbers_fields_outputs_and_importance():
    target = [None if row % 6 == 0 else f"{value}".replace(".", ",") for row, value in enumerate(COLUMNS["a"])]
    result = run_on("boostregress", scene(a=target), IMPORTANCE="memory:", COVERAGE=0.8)
    pred, residual, held_out, low, high = (
        numbers(result["OUTPUT"], name) for name in ("pred", "residual", "cv_pred", "pred_low", "pred_high")
    )
    known = np.arange(COUNT) % 6 > 0
    np.testing.assert_allclose(residual, np.where(known, COLUMNS["a"] - pred, np.nan))
    errors = (COLUMNS["a"] - held_out)[known]
    assert (low < pred).all() and (pred < high).all() and np.isnan(held_out[~known]).all()
    assert [result[name] for name in ("RMSE", "MAE", "R2")] == pytest.approx(
        [np.sqrt(np.mean(errors**2)), np.abs(errors).mean(), 1 - np.mean(errors**2) / COLUMNS["a"][known].var()]
    )
    assert set(columns(result["IMPORTANCE"])["term"]) == {"b", "label", "location"}


@pytest.mark.parametrize("style", [1, 2])
def test_a_numbers_other_styles_draw_every_feature(style):
    output = run_on("boostregress", scene(a=[None, *COLUMNS["a"][1:].tolist()]), STYLE=style)["OUTPUT"]
    assert len(drawn(output)) == COUNT and "#9e9e9e" not in dict(drawn(output))


@LEARNERS
def test_a_second_layer_gets_what_apply_model_gives_with_the_training_layer(tmp_path, algorithm, either_path):
    training, further = (saved(scene(rows), tmp_path / f"{name}.shp") for name, rows in (("a", KNOWN), ("b", NEW)))
    outputs = {
        name: tmp_path / f"{name}.{kind}"
        for name, kind in (("OUTPUT", "gpkg"), ("PREDICTED", "gpkg"), ("MODEL", "json"), ("REPORT", "html"))
    }
    log = Log()
    result = run_on(algorithm, training, log, TO_PREDICT=further, VALIDATION=4, **outputs)
    applied = run("applymodel", further, MODEL=result["MODEL"], REFERENCE=training)["OUTPUT"]
    assert columns(result["PREDICTED"])["key"] == COLUMNS["key"][NEW].tolist() and "For the features to predict" in log
    np.testing.assert_allclose(result_of(result["PREDICTED"]), result_of(applied))
    assert len(drawn(opened(result["PREDICTED"]))) == 20


@LEARNERS
def test_a_second_layer_may_be_in_another_crs_and_must_have_the_fields(algorithm):
    moved = processing.run(
        "native:reprojectlayer", {"INPUT": scene(NEW), "TARGET_CRS": "EPSG:4326", "OUTPUT": "memory:"}
    )
    same, other = (
        run_on(algorithm, scene(KNOWN), TO_PREDICT=each, PREDICTED="memory:") for each in (scene(NEW), moved["OUTPUT"])
    )
    np.testing.assert_allclose(result_of(other["PREDICTED"]), result_of(same["PREDICTED"]), atol=1e-4)
    with pytest.raises(QgsProcessingException, match="has no field"):
        run_on(algorithm, scene(), TO_PREDICT=memory_layer({"z": [1.0]}, points(XY[:1])), PREDICTED="memory:")


def test_a_second_layer_in_a_new_area_has_its_own_neighbours():
    result = run_on("slxclassify", scene(), TO_PREDICT=scene(shapes=points(XY + 50_000)), PREDICTED="memory:")
    np.testing.assert_allclose(result_of(result["PREDICTED"]), result_of(result["OUTPUT"]))


@pytest.mark.parametrize("algorithm", sorted(BOOSTED))
def test_a_boosted_model_needs_its_reference_for_location_and_leaves_no_feature_out(tmp_path, algorithm):
    layer = scene(shapes=[None, *points(XY)[1:]], b=[None, None, *COLUMNS["b"][2:].tolist()])
    trained, log = run_on(algorithm, layer, MODEL=tmp_path / "m.json"), Log()
    applied = run("applymodel", layer, MODEL=trained["MODEL"], REFERENCE=layer)["OUTPUT"]
    np.testing.assert_allclose(result_of(applied), result_of(trained["OUTPUT"]), equal_nan=False)
    alone = run("applymodel", layer, log, MODEL=trained["MODEL"], REPORT=tmp_path / "r.html")["OUTPUT"]
    assert result_of(alone)[0] == pytest.approx(result_of(applied)[0])
    assert '"opening">No reference layer is given' in html.unescape((tmp_path / "r.html").read_text(encoding="utf-8"))
