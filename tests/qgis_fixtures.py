"""The fixtures of every test that runs in QGIS."""

import pytest
from qgis.core import QgsProject

import spatial_learn


@pytest.fixture(scope="session", autouse=True)
def provider(qgis_app, qgis_processing):
    return spatial_learn.register_provider()


@pytest.fixture(autouse=True)
def empty_project():
    yield
    QgsProject.instance().clear()
