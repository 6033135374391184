"""Spatial Learn: machine learning that takes location into account, as a QGIS plugin and a Python library."""
