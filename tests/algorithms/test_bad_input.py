"""Degenerate, oversized and hostile input gets a sound result or one clear sentence, from every algorithm."""

import html
import re
import zipfile

import numpy as np
import pytest
from qgis.core import QgsProcessingException
from qgis_kit import columns, drawn, memory_layer, opened, points, run
from scene import COLUMNS, COUNT, WITHOUT_FIELDS, WITHOUT_WEIGHTS, XY, each_algorithm, run_on, scene

DEGENERATE = {
    "one": lambda: scene([0]),
    "two": lambda: scene([0, 1]),
    "fewer than k": lambda: scene(slice(6)),
    "one class": lambda: scene(label=["up"] * COUNT),
    "one of a class": lambda: scene(label=["up"] * (COUNT - 1) + ["down"]),
    "a constant field": lambda: scene(b=[0.1] * COUNT),
    "constant fields": lambda: scene(a=[0.1] * COUNT, b=[0.0] * COUNT),
    "two distinct rows": lambda: scene(a=[1.0, 2.0] * 60, b=[3.0, 5.0] * 60),
    "one spot": lambda: scene(shapes=points(XY[:1]) * COUNT),
    "two spots": lambda: scene(shapes=points(XY[:2]) * 60),
    "one line": lambda: scene(shapes=points(XY * [1, 0] + [0, 5e6])),
    "a placeholder": lambda: scene(b=[-3.4e38, *COLUMNS["b"][1:].tolist()]),
    "no geometry": lambda: memory_layer(COLUMNS),
}


def assert_plain(error):
    message = str(error)
    assert "Traceback" not in message and "\n" not in message.strip() and len(message) < 450 and message.endswith(".")


@each_algorithm()
@pytest.mark.parametrize("case", DEGENERATE)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_degenerate_layer(tmp_path, algorithm, case):
    layer = DEGENERATE[case]()
    try:
        result = run_on(algorithm, layer, REPORT=tmp_path / "r.html")
    except QgsProcessingException as error:
        assert_plain(error)
        assert not list(tmp_path.iterdir())
        return
    assert all(np.isfinite(value) for value in result.values() if isinstance(value, float))
    assert not re.search(r"\bnan\b", re.sub(r"base64,[^\"]*", "", (tmp_path / "r.html").read_text(encoding="utf-8")))
    if algorithm != "buildweights":
        found = columns(result["OUTPUT"])
        assert len(found["key"]) == layer.featureCount()
        assert all(np.isfinite(value) for values in found.values() for value in values if isinstance(value, float))


@each_algorithm()
def test_no_features(algorithm):
    with pytest.raises(QgsProcessingException, match="has no features"):
        run_on(algorithm, scene(slice(0)))


@each_algorithm(but=WITHOUT_FIELDS)
@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([None], "'b': it is all NULL"),
        (["1,234"], "'b', '1,234' is ambiguous"),
        (["tall"], "'b' holds 'tall'"),
        ([1e308], "'b' holds 1e.308"),
    ],
)
def test_an_unusable_field_is_named(algorithm, values, message):
    with pytest.raises(QgsProcessingException, match=message) as caught:
        run_on(algorithm, scene(b=values * COUNT))
    assert_plain(caught.value)


@each_algorithm(but=WITHOUT_WEIGHTS | {"variogramcloud", "applymodel"})
def test_contiguity_that_leaves_most_alone_names_the_remedy(algorithm):
    dots = [f"Polygon (({x} {y}, {x + 1} {y}, {x} {y + 1}, {x} {y}))" for x, y in XY.tolist()]
    with pytest.raises(QgsProcessingException, match=r"touch no other.*K nearest"):
        run_on(algorithm, scene(shapes=dots, kind="Polygon"), WEIGHTS=2)


@pytest.mark.parametrize("weights", range(6))
@pytest.mark.parametrize(
    "algorithm", ["slxclassify", "sarclassify", "spatiallof", "spatialoutliers", "localmoran", "spatiallag"]
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_every_kind_of_weights_on_stacks_and_a_remote_point(algorithm, weights):
    xy = np.vstack([XY[:80], np.repeat(XY[:2], [30, 9], axis=0), [[700_000, 5_000_000]]])
    found = columns(run_on(algorithm, scene(shapes=points(xy)), WEIGHTS=weights)["OUTPUT"])
    first_result = list(found.values())[len(COLUMNS)]
    assert None not in first_result[:-1]


HOSTILE = ['<script>alert("1")</script>', "=1+1", "it's $5 \\ $x^{", "人口 é {0} %s", "_" + "long" * 30]


@each_algorithm(but={"applymodel"} | WITHOUT_FIELDS)
@pytest.mark.parametrize("shift", [0, 2])
def test_text_stays_text(tmp_path, algorithm, shift):
    first, second, target, *labels = HOSTILE[shift:] + HOSTILE[:shift]
    layer = memory_layer(
        {first: COLUMNS["a"], second: COLUMNS["b"], target: np.where(COLUMNS["label"] == "up", *labels)}, points(XY)
    )
    names = {
        "FIELDS": [first, second],
        "FIELD": first,
        "TARGET": target,
        "CATEGORY_FIELDS": [target] * (algorithm == "spatiallag"),
    }
    if algorithm == "boostregress":
        names |= {"TARGET": second, "FIELDS": [first], "CATEGORY_FIELDS": [target]}
    result = run_on(algorithm, layer, OUTPUT=tmp_path / "o'ut.gpkg", REPORT=tmp_path / "r.html", **names)
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "<script" not in page and html.escape(first) in page and not re.search(r"https?:|url\((?!#)|@import", page)
    output = opened(result["OUTPUT"])
    assert columns(layer).items() <= columns(output).items()
    assert "#9e9e9e" not in dict(drawn(output))


def test_letters_that_the_plots_font_lacks_are_left_to_the_browser(tmp_path):
    run(
        "kmeanscluster",
        memory_layer({"人口 $a$": COLUMNS["a"]}),
        FIELDS=["人口 $a$"],
        N_CLUSTERS=2,
        REPORT=tmp_path / "r.html",
    )
    assert re.search(r"<text[^>]*>人口 \$a\$</text>", (tmp_path / "r.html").read_text(encoding="utf-8"))


def test_spreadsheets_get_no_formulas(tmp_path):
    layer = scene(label=np.where(COLUMNS["label"] == "up", "=SUM(A1)", "-5"), **{"@cmd": COLUMNS["a"]})
    options = {"TARGET": "label", "FIELDS": ["@cmd"], "POSITIVE_CLASS": "=SUM(A1)"}
    run(
        "logisticregression",
        layer,
        OUTPUT=tmp_path / "out.csv",
        COEFFICIENTS=tmp_path / "c.csv",
        FIT=tmp_path / "f.xlsx",
        **options,
    )
    assert columns(tmp_path / "c.csv")["term"] == ["constant", "'@cmd"]
    assert set(columns(tmp_path / "out.csv")["pred"]) == {"'=SUM(A1)", "-5"} and "'@cmd" in columns(
        tmp_path / "out.csv"
    )
    assert columns(tmp_path / "f.xlsx")["class"] == ["=SUM(A1)"]
    assert b"<f>" not in zipfile.ZipFile(tmp_path / "f.xlsx").read("xl/worksheets/sheet1.xml")
