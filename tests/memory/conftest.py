from qgis_fixtures import empty_project, provider  # noqa: F401
