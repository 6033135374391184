"""Neighbours and spatial weights, shared by every method."""
