"""Moran's I, and its local tests."""
