"""Cutting a neighbour graph into connected regions of like values and bounded size, on numpy and scipy alone."""

from .partitioning import Partition, partition

__all__ = ["Partition", "partition"]
