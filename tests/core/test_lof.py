import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.neighbors import LocalOutlierFactor

from spatial_learn.core import (
    InputError,
    Locations,
    Neighbours,
    attribute_lof,
    build_weights,
    save_weights,
    spatial_lof,
)
from spatial_learn.core.weights import graph, search

RANDOM = np.random.default_rng(0)
XY, NEW = RANDOM.normal(size=(300, 2)) * 100, RANDOM.normal(size=(30, 2)) * 200


def by_definition(distances, linked):
    farthest = (distances * linked).max(axis=1)
    with np.errstate(invalid="ignore"):
        density = linked.sum(1) / (np.maximum(farthest, distances) * linked).sum(1)
        return linked @ np.nan_to_num(density) / linked.sum(1) / density


@pytest.mark.parametrize("kind", ["nearest", "kernel", "inverse_distance"])
def test_scores_come_from_distances_whatever_the_weighting(kind):
    expected = -LocalOutlierFactor(n_neighbors=10).fit(XY).negative_outlier_factor_
    np.testing.assert_allclose(spatial_lof(XY, Neighbours(kind, k=10)).score, expected)


def test_under_a_band_the_neighbours_are_the_k_nearest_within_it_and_islands_are_outliers():
    distances = cdist(XY, XY)
    linked = (distances > 0) & (distances <= 40) & (distances <= np.sort(distances)[:, [5]])
    result = spatial_lof(XY, Neighbours("band", k=5, distance=40))
    np.testing.assert_allclose(result.score, by_definition(distances, linked))
    assert result.is_outlier[~linked.any(axis=1)].all() and np.isnan(result.score).any()


def test_touching_neighbours():
    linked = build_weights(XY, Neighbours("queen")).to_sparse().toarray() > 0
    np.testing.assert_allclose(spatial_lof(XY, Neighbours("queen")).score, by_definition(cdist(XY, XY), linked))


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_by_values_and_for_novelty(metric):
    theirs = LocalOutlierFactor(n_neighbors=7, metric=metric, novelty=True).fit(XY / XY.std(0))
    np.testing.assert_allclose(attribute_lof(XY, k=7, metric=metric).score, -theirs.negative_outlier_factor_)
    np.testing.assert_allclose(
        attribute_lof(NEW, k=7, metric=metric, reference=XY).score, -theirs.score_samples(NEW / XY.std(0))
    )


def test_novelty_on_the_map():
    np.testing.assert_allclose(
        spatial_lof(NEW, reference=XY).score, -LocalOutlierFactor(novelty=True).fit(XY).score_samples(NEW)
    )


@pytest.mark.parametrize("listed", [10, 299])
def test_distances_in_a_file_stand_in_for_the_map(tmp_path, listed):
    places = Locations.planar(XY, ids=np.arange(300))
    for kind in ("gwt", "kwt"):
        save_weights(build_weights(places, Neighbours(k=listed)), places, tmp_path / f"times.{kind}")
    nowhere = Locations.planar(np.zeros((300, 2)), ids=np.arange(300))
    found = spatial_lof(nowhere, Neighbours("file", k=10, path=str(tmp_path / "times.gwt")), file_distances=True)
    np.testing.assert_allclose(found.score, spatial_lof(XY, Neighbours(k=10)).score)
    with pytest.raises(InputError, match="GWT"):
        spatial_lof(nowhere, Neighbours("file", path=str(tmp_path / "times.kwt")), file_distances=True)


def test_scores_beside_a_large_stack_stay_ordinary():
    stacked = np.vstack([XY, np.zeros((50_000, 2)), [0.01, 0]])
    for result in (spatial_lof(stacked), attribute_lof(stacked)):
        assert result.score.max() < 2 * spatial_lof(XY).score.max()
        np.testing.assert_allclose(result.score[300:], 1)


def test_contamination_flags_that_share():
    result = spatial_lof(XY, contamination=0.1)
    assert set(np.flatnonzero(result.is_outlier)) == set(np.argsort(result.score)[-30:])


@pytest.mark.parametrize("file_distances", [True, False])
def test_a_band_in_a_file_is_cut_to_the_k_nearest_too(tmp_path, file_distances):
    places, band = Locations.planar(XY, ids=np.arange(300)), Neighbours("band", k=10, distance=250)
    save_weights(build_weights(places, band), places, tmp_path / "band.gwt")
    found = spatial_lof(
        places, Neighbours("file", k=10, path=str(tmp_path / "band.gwt")), file_distances=file_distances
    )
    np.testing.assert_allclose(found.score, spatial_lof(XY, band).score)


def test_stacks_score_the_same_however_the_links_are_cut_into_blocks(monkeypatch):
    stacked = np.repeat(XY, np.arange(len(XY)) % 3 + 1, axis=0)
    whole = spatial_lof(stacked).score
    monkeypatch.setattr(graph, "BLOCK_LINKS", 100)
    np.testing.assert_array_equal(spatial_lof(stacked).score, whole)


def test_blocks_with_and_without_ties_make_one_matrix(monkeypatch):
    some_on_a_grid = np.vstack([XY, np.indices((6, 6)).reshape(2, -1).T + 1_000])
    whole = build_weights(some_on_a_grid, Neighbours(k=5)).to_sparse().toarray()
    monkeypatch.setattr(search, "BLOCK_LINKS", 100)
    np.testing.assert_array_equal(build_weights(some_on_a_grid, Neighbours(k=5)).to_sparse().toarray(), whole)


@pytest.mark.parametrize("score", [spatial_lof, attribute_lof])
@pytest.mark.parametrize(("share", "flagged"), [(0.05, 12), (0.035, 12), (0.025, 0)])
def test_a_tie_at_the_cut_goes_whichever_way_is_nearer_the_share(score, share, flagged):
    xy = np.vstack([np.full((12, 2), 50.0), np.random.default_rng(0).random((188, 2))])
    assert np.flatnonzero(score(xy, contamination=share).is_outlier).tolist() == list(range(flagged))
