"""Spatial Regions on features that share their locations."""

import tracemalloc

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components

from spatial_learn.core import Neighbours, build_weights, spatial_regions
from spatial_learn.core.cluster.partition import feature_links


@pytest.mark.parametrize("rule", [Neighbours(k=3), Neighbours("queen"), Neighbours("band", distance=0.2)])
def test_the_links_kept_in_tall_stacks_are_real_and_connect_the_same_groups(rule):
    random = np.random.default_rng(0)
    xy = np.repeat(random.random((24, 2)), [60, 1, 1, 4, 17, 60] * 4, axis=0)
    weights, values = build_weights(xy, rule), random.integers(0, 2, (len(xy), 2)) * 1.0
    order = random.permutation(len(xy))
    kept, real = feature_links(weights, values, order, lambda _: None), weights.to_sparse()[order][:, order]
    assert not (kept.toarray() & ((real + real.T).toarray() == 0) & ~np.eye(len(xy), dtype=bool)).any()
    assert connected_components(kept, directed=False)[0] == weights.component_count()


def test_stacks_of_1000_take_little_memory_and_give_the_planted_regions():
    random = np.random.default_rng(0)
    xy, kind = np.repeat(random.random((4, 2)), 1000, axis=0), random.integers(0, 3, 4000)
    values = 10 * np.eye(3)[kind] + random.normal(size=(4000, 3))
    tracemalloc.start()
    feature_links(build_weights(xy, Neighbours("queen")), values, np.arange(4000), lambda _: None)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6
    assert len(set(zip(spatial_regions(values, xy, n_clusters=3, compare=False).cluster, kind))) == 3
