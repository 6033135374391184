"""Cutting a neighbour graph into connected regions of like values and bounded size, on numpy and scipy alone."""

from .partitioning import Partition, partition
from .stacks import feature_links

__all__ = ["Partition", "feature_links", "partition"]
