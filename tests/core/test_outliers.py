"""Spatial Outliers and the variogram cloud, on planted truths."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from spatial_learn.core import Neighbours, spatial_outliers, variogram_cloud

GRID = np.array([[x, y] for x in range(20) for y in range(20)], dtype=float)


@pytest.mark.parametrize("rule", [Neighbours(), Neighbours("rook")])
def test_an_extreme_neither_hides_another_nor_flags_its_neighbours(rule):
    values = np.random.default_rng(0).uniform(-1, 1, 400)
    values[[210, 211, 50, 51]] = [1e9, 15, 500, 500]
    assert np.flatnonzero(spatial_outliers(values, GRID, rule).is_outlier).tolist() == [50, 51, 210, 211]


def test_a_lone_neighbour_of_an_extreme_is_not_flagged():
    values = np.append(np.random.default_rng(0).uniform(-1, 1, 400), 0)
    values[10] = 100
    found = spatial_outliers(values, np.vstack([GRID, [-1, 10]]), Neighbours("band", distance=1))
    assert np.flatnonzero(found.is_outlier).tolist() == [10]


def test_a_field_that_is_nearly_all_one_value():
    values = np.zeros(400)
    values[[45, 300]] = [7, -1e6]
    found = spatial_outliers(values, GRID)
    assert np.isfinite(found.score).all() and np.flatnonzero(found.is_outlier).tolist() == [45, 300]
    assert found.score[45] > 0 > found.score[300]
    assert np.flatnonzero(variogram_cloud(values, GRID).is_outlier).tolist() == [45, 300]


@pytest.mark.parametrize("method", ["robust", "z-score"])
def test_several_fields_catch_a_combination_and_name_the_field(method):
    random = np.random.default_rng(0)
    values = random.normal(size=(400, 1)) + 0.2 * random.normal(size=(400, 3))
    values[100] = [1.8, -1.8, 0]
    values[200, 2] = 12
    found = spatial_outliers(values, GRID, method=method)
    assert found.is_outlier[[100, 200]].all() and found.is_outlier.sum() < 6 and found.leading_field[200] == 2


def test_the_cloud_holds_each_pair_once():
    random = np.random.default_rng(0)
    xy, values = random.integers(0, 6, (60, 2)) * 10.0, random.normal(size=(60, 3)) * [1, 10, 100]
    cloud = variogram_cloud(values, xy, max_distance=30).cloud
    order, inside = np.lexsort([cloud.second, cloud.first]), pdist(xy) <= 30
    np.testing.assert_allclose(cloud.distance[order], pdist(xy)[inside])
    np.testing.assert_allclose(cloud.root_diff[order], np.sqrt(pdist(values / values.std(0)))[inside])


def test_six_features_with_three_attributes():
    xy = np.array([[0.0, 0], [1, 0], [2, 0], [0, 1], [1, 1], [2, 1]])
    values = np.array([[1, 10, 5], [1.1, 11, 5.2], [1.2, 10.5, 5.1], [0.9, 10.2, 4.9], [9, 40, 20], [1, 10.8, 5]])
    found = variogram_cloud(values, xy)
    assert len(found.cloud) == 15 and np.flatnonzero(found.is_outlier).tolist() == [4]
    assert found.n_suspect.tolist() == [1, 1, 1, 1, 5, 1]


@pytest.mark.parametrize("max_distance", [None, 100])
def test_a_sample_keeps_the_near_pairs_the_findings_and_the_curve(max_distance):
    random = np.random.default_rng(0)
    xy = random.random((3000, 2)) * 1000
    values = np.sin(xy[:, 0] / 90) + 0.1 * random.standard_t(3, 3000)
    whole, sample = (
        variogram_cloud(values, xy, max_distance=max_distance, bins=5, max_pairs=most) for most in (10**7, 60_000)
    )
    assert sample.is_sample and not whole.is_sample and 55_000 < len(sample.cloud) <= 60_000
    np.testing.assert_allclose(sample.bins.gamma, whole.bins.gamma, rtol=0.08)
    assert (sample.is_outlier == whole.is_outlier).all()
    nearest = [np.full(3000, np.inf), np.full(3000, np.inf)]
    for least, cloud in zip(nearest, (whole.cloud, sample.cloud)):
        np.minimum.at(least, np.append(cloud.first, cloud.second), np.tile(cloud.distance, 2))
    np.testing.assert_array_equal(*nearest)


@pytest.mark.parametrize("seed", range(6))
def test_a_gross_outlier_among_six_scattered_features(seed):
    random = np.random.default_rng(seed)
    values = random.normal(10, 1, (6, 3))
    values[2] = 40
    assert np.flatnonzero(variogram_cloud(values, random.random((6, 2)) * 100).is_outlier).tolist() == [2]


def flags_of_cloud(values, xy):
    return variogram_cloud(values, xy, max_pairs=100).is_outlier


def flags_of_misfits(values, xy):
    return spatial_outliers(values, xy).is_outlier


SPARSE_COUNTS = {
    **{f"poisson {mean}": lambda random, n, mean=mean: random.poisson(mean, n) for mean in (0.01, 0.02, 0.05, 0.3)},
    "ones": lambda random, n: random.random(n) < 0.05,
    "clumped": lambda random, n: (random.random(n) < 0.05) * random.geometric(0.5, n),
    "flocks": lambda random, n: (random.random(n) < 0.05) * (1 + random.poisson(3, n)),
    "two fields": lambda random, n: random.poisson(0.02, (n, 2)),
}


@pytest.mark.parametrize("flags", [flags_of_misfits, flags_of_cloud])
@pytest.mark.parametrize("kind", SPARSE_COUNTS)
def test_sparse_counts_are_noise_and_outliers_among_them_are_found(kind, flags):
    random = np.random.default_rng(0)
    xy, counts = random.random((4000, 2)), SPARSE_COUNTS[kind](random, 4000) * 1.0
    assert flags(counts, xy).mean() <= 0.005
    counts[:40] = 25
    found = flags(counts, xy)
    assert found[:40].all() and found[40:].mean() <= 0.005


def test_a_sparse_count_beside_another_field_adds_no_outliers_to_the_cloud():
    random = np.random.default_rng(0)
    xy, noise, counts = random.random((4000, 2)), random.normal(size=4000), random.poisson(0.05, 4000)
    assert flags_of_cloud(np.column_stack([noise, counts]), xy).mean() <= flags_of_cloud(noise, xy).mean() + 0.005


@pytest.mark.parametrize("flags", [flags_of_misfits, flags_of_cloud])
def test_a_few_wild_values_in_a_flat_field_are_no_counts(flags):
    values = np.full(400, 10.0)
    values[45::60] = 60
    assert (flags(values, GRID) == (values == 60)).all()
