"""The fixtures of every test that runs in QGIS."""

import pytest
from osgeo import ogr
from qgis.core import QgsProject

import spatial_learn
from spatial_learn.algorithms.read import sources


@pytest.fixture(scope="session", autouse=True)
def provider(qgis_app, qgis_processing):
    return spatial_learn.register_provider()


@pytest.fixture(autouse=True)
def empty_project():
    ogr.SetNonLinearGeometriesEnabledFlag(True)  # pyogrio, which the core's tests use, turns it off for the process
    yield
    QgsProject.instance().clear()


@pytest.fixture
def in_bulk(monkeypatch):
    monkeypatch.setattr(sources, "BULK_FROM", 1)


@pytest.fixture(params=["feature by feature", "in bulk"])
def either_path(request):
    if request.param == "in bulk":
        request.getfixturevalue("in_bulk")
