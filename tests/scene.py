"""One small layer, and a way to run every algorithm on it, for the tests that hold them all to one contract."""

import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from qgis.core import QgsField
from qgis.PyQt.QtCore import QByteArray, QDate, QDateTime, QMetaType, Qt, QTime
from qgis_kit import columns, memory_layer, points, run

from spatial_learn.algorithms import ALGORITHMS

COUNT = 120
_RANDOM = np.random.default_rng(0)
XY = np.round(_RANDOM.random((COUNT, 2)) * 3000, 2) + [500_000, 5_000_000]
_A = np.round(np.sin(XY[:, 0] / 500) + _RANDOM.normal(size=COUNT), 3)
_B = np.round(5000 + 2000 * _RANDOM.normal(size=COUNT), 1)
COLUMNS = {
    "key": np.arange(COUNT) + 100,
    "a": _A,
    "b": _B,
    "label": np.where(_A + _RANDOM.logistic(size=COUNT) > 0, "up", "down"),
}
FOLDER = tempfile.TemporaryDirectory()

_CLASSIFIER = {"TARGET": "label", "FIELDS": ["a", "b"]}
PARAMETERS = {
    "boostclassify": _CLASSIFIER | {"FOLDS": 2},
    "boostregress": {"TARGET": "a", "FIELDS": ["b"], "CATEGORY_FIELDS": ["label"], "FOLDS": 2},
    "slxclassify": _CLASSIFIER,
    "logisticregression": _CLASSIFIER,
    "sarclassify": _CLASSIFIER | {"METHOD": 2, "VALIDATION": 3},
    "applymodel": {"TARGET": "label"},
    "kmeanscluster": {"FIELDS": ["a", "b"], "N_CLUSTERS": 3, "STARTS": 5},
    "spatialregions": {"FIELDS": ["a", "b"], "N_CLUSTERS": 3, "WEIGHTS": 0},
    "spatiallof": {},
    "spatialoutliers": {"FIELDS": ["a", "b"]},
    "variogramcloud": {"FIELDS": ["a", "b"]},
    "localmoran": {"FIELD": "b", "PERMUTATIONS": 199},
    "spatiallag": {"FIELDS": ["a", "b"], "CATEGORY_FIELDS": ["label"]},
    "buildweights": {"ID_FIELD": "key"},
}
ONLY_RASTERS = {"presenceonly", "predictsurface"}  # test_rasters.py holds these to the same contract
assert set(PARAMETERS) | ONLY_RASTERS == {algorithm.ID for algorithm in ALGORITHMS}
WITHOUT_LOCATION = {"logisticregression", "kmeanscluster"}
BOOSTED = {"boostclassify", "boostregress"}
WITHOUT_WEIGHTS = WITHOUT_LOCATION | BOOSTED
WITH_GAPS = {"spatiallag"} | BOOSTED
WITHOUT_FIELDS = {"spatiallof", "buildweights"}


def each_algorithm(but=()):
    return pytest.mark.parametrize("algorithm", [name for name in PARAMETERS if name not in but])


def scene(rows=slice(None), shapes=None, kind="Point", crs="EPSG:32632", **changes):
    """The layer, or some of its rows, with any columns replaced or added."""
    fields = {name: np.array(values, dtype=object)[rows].tolist() for name, values in (COLUMNS | changes).items()}
    return memory_layer(
        fields, np.array(points(XY) if shapes is None else shapes, dtype=object)[rows].tolist(), kind, crs
    )


@cache
def model_path():
    return run("slxclassify", scene(), MODEL=Path(FOLDER.name) / "model.json", **_CLASSIFIER)["MODEL"]


def run_on(algorithm, layer, log=None, **changes):
    extra = {
        "applymodel": lambda: {"MODEL": model_path()},
        "buildweights": lambda: {"OUTPUT": Path(FOLDER.name) / "scene.gal"},
    }
    return run(algorithm, layer, log, **(PARAMETERS[algorithm] | extra.get(algorithm, dict)() | changes))


def answer(algorithm, layer, log=None, **changes):
    """Each feature's results by its key; for a weights file, its neighbours."""
    output = run_on(algorithm, layer, log, **changes)["OUTPUT"]
    if algorithm == "buildweights":
        lines = Path(output).read_text().splitlines()[1:]
        return {
            int(head.split()[0]): [" ".join(sorted(others.split()))] for head, others in zip(lines[::2], lines[1::2])
        }
    found = columns(output)
    names = [name for name in found if name in result_fields(algorithm)]
    return {int(key): [found[name][row] for name in names] for row, key in enumerate(found["key"])}


@cache
def result_fields(algorithm):
    return [name for name in columns(run_on(algorithm, scene())["OUTPUT"]) if name not in COLUMNS]


@cache
def clean_answer(algorithm):
    return answer(algorithm, scene())


def assert_same(found, expected, tolerance=1e-7):
    assert found.keys() == expected.keys()
    for key, row in expected.items():
        assert found[key] == pytest.approx(row, rel=tolerance, abs=tolerance), key


def rich_layer():
    layer = scene(
        shapes=[None, *points(XY)[1:]],
        text=["é'\"", None, ""] * 40,
        flag=[True, None, False] * 40,
        big=[2**62 + 1, None] * 60,
    )
    kinds = QMetaType.Type
    layer.dataProvider().addAttributes(
        [
            QgsField("day", kinds.QDate),
            QgsField("when", kinds.QDateTime),
            QgsField("blob", kinds.QByteArray),
            QgsField("tags", kinds.QStringList, subType=kinds.QString),
        ]
    )
    layer.updateFields()
    extras = [
        QDate(2020, 2, 29),
        QDateTime(QDate(2021, 3, 4), QTime(5, 6, 7), Qt.TimeSpec.UTC),
        QByteArray(b"\0\xff"),
        ["x", "y"],
    ]
    layer.dataProvider().changeAttributeValues({fid: dict(enumerate(extras, 7)) for fid in range(2, COUNT)})
    return layer
