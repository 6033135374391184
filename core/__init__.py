"""The methods, on arrays. Nothing here imports QGIS or Qt."""
