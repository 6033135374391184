"""Values as people really keep them give the answer that clean ones do."""

import numpy as np
import pytest
from qgis.core import (
    QgsProcessingException,
    QgsProcessingFeatureSourceDefinition,
    QgsProject,
    QgsVectorLayer,
    QgsVectorLayerJoinInfo,
)
from qgis_kit import Log, columns, run, saved
from scene import COLUMNS, COUNT, WITH_GAPS, WITHOUT_FIELDS, XY, answer, assert_same, each_algorithm, scene

LEARNERS = ["slxclassify", "logisticregression", "sarclassify"]
SAVERS = [*LEARNERS, "kmeanscluster"]
each_learner = pytest.mark.parametrize("algorithm", LEARNERS)
each_saver = pytest.mark.parametrize("algorithm", SAVERS)
B, IS_UP = COLUMNS["b"], COLUMNS["label"] == "up"
SIZES = np.abs(B).round() * 200 + 399  # whole numbers, a few of them under a million
AS_TYPED = np.array([f"{size:,.0f}".replace(",", ".") for size in SIZES])


def with_values(column, *values):
    return [*values, *column[len(values) :].tolist()]


def trained(algorithm, layer, tmp_path, **changes):
    answer(algorithm, layer, MODEL=tmp_path / "model.json", **changes)
    return tmp_path / "model.json"


def applied(model, layer, log=None, **changes):
    return answer("applymodel", layer, log, MODEL=model, **({"TARGET": None} | changes))


def outputs(model, layer, log=None, **changes):
    found = columns(run("applymodel", layer, log, MODEL=model, **changes)["OUTPUT"])
    return found.get("pred_prob") or found["clust_dist"]


def estimates(algorithm, layer, **changes):
    options = {"TARGET": "label", "FIELDS": ["a", "b"], "VALIDATION": 3, "COEFFICIENTS": "TEMPORARY_OUTPUT"} | changes
    table = columns(run(algorithm, layer, **options)["COEFFICIENTS"])
    return dict(zip(table["term"], table["estimate"]))


@each_algorithm(but=WITHOUT_FIELDS)
def test_no_data_codes_are_missing_and_counted(algorithm):
    log = Log()
    coded = scene(b=with_values(B, -666666666.0, -9999.0, -3.4e38, -1.7976931348623157e308, 12.5))
    assert_same(answer(algorithm, coded, log, NO_DATA="12.5"), answer(algorithm, scene(b=with_values(B, *[None] * 5))))
    assert (
        "code for no data (4 features)" in log
        and ("leave no feature out: 'b': 5" if algorithm in WITH_GAPS else "5 of the 120") in log
    )


def lags(layer, **options):
    return columns(run("spatiallag", layer, FIELDS=["b"], **options)["OUTPUT"])["lag_b"]


def test_a_code_is_a_number_among_like_values_or_when_asked():
    assert None not in lags(scene(b=with_values(B / 10, 999.0)))
    assert None not in lags(scene(b=with_values(B, -9999.0)), NO_DATA="none")


def test_a_code_may_be_a_word():
    assert lags(scene(b=with_values(B.astype(str), "k.A.")), NO_DATA="k.a.") == lags(scene(b=with_values(B, None)))


def selected(layer, is_chosen):
    QgsProject.instance().addMapLayer(layer)
    layer.selectByIds([feature.id() for feature, chosen in zip(layer.getFeatures(), is_chosen) if chosen])
    return QgsProcessingFeatureSourceDefinition(layer.id(), selectedFeaturesOnly=True)


def test_a_real_999_stays_in_a_selection_or_a_new_layer_of_small_values(tmp_path):
    values = np.array(with_values(SIZES / 1500, 999.0))
    is_chosen = (values < 450) | (values == 999)
    assert None not in lags(selected(scene(b=values), is_chosen))
    model = trained("logisticregression", scene(b=values), tmp_path)
    assert None not in outputs(model, scene(is_chosen, b=values))


@each_algorithm(but=WITHOUT_FIELDS | {"applymodel"})
def test_a_selection_does_not_change_the_notation(algorithm):
    is_small = SIZES < 1e6
    found = answer(algorithm, selected(scene(b=AS_TYPED), is_small), SCALE=False)
    assert_same(found, answer(algorithm, scene(is_small, b=SIZES), SCALE=False))


@pytest.mark.parametrize("kind", ["gpkg", "shp", "geojson", "memory", "virtual", "joined"])
def test_nor_does_a_filter(tmp_path, kind):
    layer = QgsProject.instance().addMapLayer(scene(b=AS_TYPED, is_small=(SIZES < 1e6).astype(int)))
    if kind == "virtual":
        layer = QgsVectorLayer(
            f"?layer_ref={layer.id()}:x&query=select * from x&geometry=geometry:point:32632", "view", "virtual"
        )
    elif kind == "joined":
        join = QgsVectorLayerJoinInfo()
        join.setJoinLayer(layer)
        join.setJoinFieldName("key")
        join.setTargetFieldName("key")
        join.setPrefix("")
        layer = scene(is_small=(SIZES < 1e6).astype(int))
        assert layer.dataProvider().deleteAttributes([layer.fields().indexOf("b")]) and layer.addJoin(join)
    elif kind != "memory":
        layer = QgsVectorLayer(saved(layer, tmp_path / f"typed.{kind}"))
    assert layer.setSubsetString("is_small = 1")
    assert lags(layer) == pytest.approx(lags(scene(SIZES < 1e6, b=SIZES)))


@each_saver
def test_a_model_keeps_the_notation_and_the_codes(algorithm, tmp_path):
    model, is_small = trained(algorithm, scene(b=AS_TYPED), tmp_path, NO_DATA="7"), SIZES < 1e6
    typed, plain = (scene(is_small, b=with_values(b[::-1], code)[::-1]) for b, code in ((AS_TYPED, "7"), (SIZES, None)))
    assert outputs(model, typed) == pytest.approx(outputs(model, plain))


@each_saver
def test_other_units_stop_a_model_unless_they_are_trusted(algorithm, tmp_path):
    percent = np.abs(B) / 120
    model = trained(algorithm, scene(b=percent), tmp_path)
    with pytest.raises(
        QgsProcessingException, match=r"'b' seems to be in other units.* 100 times smaller.*TRUST_UNITS"
    ):
        outputs(model, scene(b=percent / 100))
    assert len(outputs(model, scene(b=percent / 100), TRUST_UNITS=True)) == COUNT


def test_so_do_other_units_in_the_reference(tmp_path):
    with pytest.raises(QgsProcessingException, match="'b' seems to be in other units"):
        outputs(trained("slxclassify", scene(), tmp_path), scene(slice(3)), REFERENCE=scene(b=B * 1000))


@each_learner
@pytest.mark.parametrize(("no", "yes"), [("N", "Y"), ("nein", "ja"), ("low", "high")])
def test_the_yes_or_the_higher_is_modelled_whichever_is_rarer(algorithm, no, yes):
    for is_yes in (IS_UP, ~IS_UP):
        found = estimates(algorithm, scene(label=np.where(is_yes, yes, no)), METHOD=2)
        assert (found["a"] > 0) == (is_yes is IS_UP)


@pytest.mark.parametrize("algorithm", [*LEARNERS, "applymodel", "spatiallag"])
def test_na_among_labels_is_missing(algorithm):
    log = Log()
    found = answer(algorithm, scene(label=with_values(COLUMNS["label"], "NA", "n/a", "NA")), log)
    assert_same(found, answer(algorithm, scene(label=with_values(COLUMNS["label"], None, None, None))))
    assert "taken to mean missing (3 features)" in log


def test_a_no_data_code_among_numbered_classes_is_unlabelled():
    coded, clean = (scene(label=with_values(IS_UP.astype(int), code, code)) for code in (-9999, None))
    assert estimates("logisticregression", coded) == estimates("logisticregression", clean)


def test_na_is_a_class_when_asked():
    layer = scene(label=with_values(COLUMNS["label"], *["NA"] * 20))
    assert "p_NA" in columns(run("logisticregression", layer, TARGET="label", FIELDS=["a"], NO_DATA="none")["OUTPUT"])


def test_namibia_stays_a_category_even_alone(tmp_path):
    country = np.array(["NA", "ZA", "BW"])[np.arange(COUNT) % 3]
    model = trained("logisticregression", scene(country=country), tmp_path, CATEGORY_FIELDS=["country"])
    assert outputs(model, scene(country == "NA", country=country)) == outputs(model, scene(country=country))[::3]


@each_learner
def test_a_category_matches_however_its_number_is_written(algorithm, tmp_path):
    codes = np.array([2134, 2139, 10001])[np.arange(COUNT) % 3]
    as_text = scene(zip=[f"{code:05}" for code in codes])
    model, log = trained(algorithm, as_text, tmp_path, CATEGORY_FIELDS=["zip"]), Log()
    for written in (codes, codes.astype(float), [f"{code}.0" for code in codes]):
        assert outputs(model, scene(zip=written), log) == outputs(model, as_text)
    assert "never saw" not in log


@each_learner
def test_a_model_does_not_depend_on_where_north_is(algorithm, tmp_path):
    aspect = 10 * np.sin(XY[:, 1] / 300) + np.where(IS_UP, 4, -4)
    options = {"DIRECTION_FIELDS": ["b"], "VALIDATION": 3, "AUTO_LAGS": False}
    around_north = answer(algorithm, scene(b=aspect % 360), MODEL=tmp_path / "model.json", **options)
    assert_same(around_north, answer(algorithm, scene(b=aspect + 135), **options), tolerance=1e-3)
    again = outputs(tmp_path / "model.json", scene(b=aspect))
    assert again == pytest.approx([row[1] for row in around_north.values()])


@each_learner
def test_a_field_that_differs_in_its_last_digits_is_constant_and_named(algorithm):
    log, area = Log(), 250_000 * (1 + 1e-11 * np.where(IS_UP, 3, -2))
    found = answer(algorithm, scene(area=area), log, FIELDS=["a", "b", "area"])
    assert_same(found, answer(algorithm, scene(area=[250_000.0] * COUNT), FIELDS=["a", "b", "area"]))
    assert "'area' is constant" in log


@each_learner
@pytest.mark.parametrize("decimals", [0, 2])
def test_shares_that_sum_to_100_after_rounding_are_collinear_and_named(algorithm, decimals, tmp_path):
    shares = (100 * np.random.default_rng(1).dirichlet([3, 3, 3], COUNT)).round(decimals)
    layer, report = scene(**dict(zip(["sand", "silt", "clay"], shares.T))), tmp_path / "report.html"
    found = estimates(algorithm, layer, FIELDS=["a", "sand", "silt", "clay"], METHOD=2, REPORT=report)
    without = estimates(algorithm, layer, FIELDS=["a", "sand", "silt"], METHOD=2)
    assert {term: found[term] for term in without} == pytest.approx(without, abs=0.02)
    page = report.read_text().replace("&#x27;", "'")
    assert "'clay' is collinear with 'sand' and 'silt'" in page and "Variance inflation" in page
