from qgis_fixtures import either_path, empty_project, in_bulk, provider  # noqa: F401
