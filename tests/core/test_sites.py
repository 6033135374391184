import numpy as np

from spatial_learn.core.data import sites


def test_stacks_are_found_across_the_edges_of_blocks(monkeypatch):
    monkeypatch.setattr(sites, "_BLOCK_POINTS", 7)
    points = np.random.default_rng(0).integers(-4, 4, size=(200, 2)).astype(float)
    found = sites.Sites.of(points)
    assert len(found) == len(np.unique(points, axis=0))
    np.testing.assert_array_equal(found.points[found.of_feature], points)
