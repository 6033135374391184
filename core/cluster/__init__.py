"""Clusters and regions, with their reports."""
