"""Boosted trees that use location where it helps."""
