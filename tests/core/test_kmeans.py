import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score

from spatial_learn.core import InputError, kmeans_cluster


def blobs(count, rows, seed=0):
    random = np.random.default_rng(seed)
    return 6 * random.normal(size=(count, 5))[random.integers(count, size=rows)] + random.normal(size=(rows, 5))


def test_the_silhouette_and_the_centres_are_exact_on_a_small_layer():
    values = blobs(4, 700) * [1, 100, 1, 1, 0.01]
    result = kmeans_cluster(values, n_clusters=6)
    assert result.silhouette == pytest.approx(
        silhouette_score((values - values.mean(0)) / values.std(0), result.cluster)
    )
    np.testing.assert_allclose(
        result.model.space.scaling.undo(result.model.centres),
        [values[result.cluster == number].mean(0) for number in range(1, 7)],
    )
    assert (np.diff(result.profiles.sizes) <= 0).all()


def test_starts_on_a_sample_lose_nothing_and_keep_a_tiny_remote_cluster():
    values = blobs(4, 60_000)
    values[:4] += 3000
    result = kmeans_cluster(values, n_clusters=5, scale=False)
    assert result.profiles.sizes[-1] == 4
    assert result.wcss <= 1.001 * KMeans(5, n_init=3, random_state=0).fit(values).inertia_


def test_a_large_layer_with_few_distinct_rows():
    values = np.zeros((50_000, 1))
    values[:3, 0] = [1e-3, 1, 2000]
    assert kmeans_cluster(values, n_clusters=4).profiles.sizes.tolist() == [49_997, 1, 1, 1]
    with pytest.raises(InputError, match="4 distinct rows"):
        kmeans_cluster(values, n_clusters=5)


@pytest.mark.parametrize("method", ["elbow", "silhouette"])
def test_choosing_among_very_few_rows(method):
    assert kmeans_cluster([0, 0.1, 10], method=method).cluster.tolist() == [1, 1, 2]


def test_stopping_early_is_reported():
    assert (
        "did not converge"
        in kmeans_cluster(np.random.default_rng(0).random((2000, 3)), n_clusters=9, max_iter=2).warnings[0]
    )
