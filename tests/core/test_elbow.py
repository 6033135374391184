import numpy as np
import pytest
from datasets import reference
from scipy.spatial.distance import pdist

from spatial_learn.core.cluster.elbow import elbow

COUNTS = np.arange(1, 14)


def blobs(rng, count, dimensions):
    """Standardised blobs of unequal size and spacing, the nearest two being ten deviations apart."""
    centres = rng.normal(size=(count, dimensions))
    centres /= centres.std(axis=0)  # or standardising stretches the blobs along an axis on which the centres agree
    centres *= 10 / pdist(centres).min()
    values = np.repeat(centres, rng.integers(25, 100, count), axis=0)
    values += rng.normal(size=values.shape)
    return (values - values.mean(axis=0)) / values.std(axis=0)


@pytest.mark.parametrize("planted", range(3, 9))
@pytest.mark.parametrize("dimensions", [2, 3, 6])
@pytest.mark.slow
def test_finds_planted_clusters(planted, dimensions):
    cluster = pytest.importorskip("sklearn.cluster")
    values = blobs(np.random.default_rng([planted, dimensions]), planted, dimensions)
    wcss = [cluster.KMeans(count, n_init=3, random_state=0).fit(values).inertia_ for count in COUNTS]
    assert elbow(COUNTS, wcss) == planted


@pytest.mark.parametrize("layer", ["guerry", "nyc_tracts"])
def test_real_data_without_sharp_clusters_get_a_few(layer):
    rows = reference("kmeans").query("layer == @layer")
    assert 3 <= elbow([1, *rows.k], [rows.total_ss.iloc[0], *rows.wcss]) <= 5


@pytest.mark.parametrize(
    ("wcss", "expected"),
    [
        ([9], 1),
        ([9, 4], 2),
        ([9, 4, 3], 2),
        ([9, 4, 0], 2),
        ([0, 0, 0, 0], 2),
        ([5, 5, 5, 5], 2),
        ([9, 4, 1, 0, 0, 0], 4),
        ([9, 4, 1e-30, 1e-31, 0], 3),
        ([100, 20, 19, 18, 17, 16], 2),
        ([100, 50, 10, 11, 9.5, 9.4, 9.6], 3),
    ],
)
def test_short_flat_perfect_and_bumpy_curves(wcss, expected):
    assert elbow(range(1, len(wcss) + 1), wcss) == expected


def test_counts_need_not_start_at_one():
    assert elbow(range(40, 46), [100, 60, 20, 19, 18, 17]) == 42
