"""Predictors that come from other layers: the bands of rasters, and distances."""
