"""Weights against a dense, pair-by-pair reading of their definition."""

import pickle

import libpysal.graph
import numpy as np
import pytest
import shapely
from scipy.spatial import Delaunay
from scipy.spatial.distance import cdist

from spatial_learn.core import InputError, Locations, Neighbours, build_weights, spatial_lag
from spatial_learn.core.base.progress import silent
from spatial_learn.core.weights.build import weights_by_rule
from spatial_learn.core.weights.summaries import median_and_deviation


def lumpy_points(seed):
    """Small whole-number coordinates, so that stacks and ties abound."""
    random = np.random.default_rng(seed)
    return random.integers(0, random.integers(3, 12), (random.integers(12, 90), 2)) * 100.0 + 5e5


def dense_nearest(distances, k):
    last = np.sort(distances, axis=1)[:, [k - 1]]
    nearer, tied = distances < last, distances == last
    return (nearer + tied * (k - nearer.sum(1, keepdims=True)) / tied.sum(1, keepdims=True)) / k


def apart(xy):
    return cdist(xy, xy) + np.diag(np.full(len(xy), np.inf))


def dense(xy, **rule):
    return build_weights(xy, Neighbours(**rule)).to_sparse().toarray()


@pytest.mark.parametrize("seed", range(25))
def test_nearest_shares_the_last_place_among_ties_and_stacks(seed):
    xy, k = lumpy_points(seed), 1 + seed % 9
    expected = dense_nearest(apart(xy), k)
    weights = build_weights(xy, Neighbours(k=k))
    values = np.random.default_rng(seed).normal(size=(len(xy), 2))
    np.testing.assert_allclose(weights.to_sparse().toarray(), expected, atol=1e-12)
    np.testing.assert_allclose(weights.lag(values), expected @ values, atol=1e-12)
    assert weights.neighbour_counts.tolist() == (expected > 0).sum(1).tolist()


@pytest.mark.parametrize("seed", range(10))
def test_a_band_includes_its_edge_and_coincident_points(seed):
    xy = lumpy_points(seed)
    linked = apart(xy) <= 200
    np.testing.assert_allclose(dense(xy, kind="band", distance=200), linked / np.maximum(linked.sum(1), 1)[:, None])


@pytest.mark.parametrize("seed", range(15))
def test_median_and_commonest_leave_the_feature_itself_out(seed):
    xy, random = lumpy_points(seed), np.random.default_rng(seed)
    values, kinds = random.integers(0, 20, len(xy)).astype(float), random.integers(0, 3, len(xy))
    found = spatial_lag(values, xy, Neighbours("band", distance=200), statistic="median", categories={"kind": kinds})
    for row, linked in enumerate(apart(xy) <= 200):
        if linked.any():
            assert found.numbers[row, 0] == np.median(values[linked])
            assert found.commonest[0].labels[found.commonest[0].codes[row]] == np.bincount(kinds[linked]).argmax()
        else:
            assert np.isnan(found.numbers[row, 0]) and found.commonest[0].codes[row] == -1


def test_the_deviation_is_the_neighbours_median_absolute_deviation():
    random = np.random.default_rng(0)
    xy, values = random.random((200, 2)), random.normal(size=200)
    around = values[np.argsort(apart(xy), axis=1)[:, :7]]
    _, deviation = median_and_deviation(build_weights(xy, Neighbours(k=7)), values, silent)
    np.testing.assert_allclose(deviation, np.median(np.abs(around - np.median(around, axis=1)[:, None]), axis=1))


LINE = np.array([[0.0, 0], [1, 0], [3, 0], [10, 0]])


@pytest.mark.parametrize(
    ("kernel", "near", "far"),
    [
        ("triangular", 3 / 4, 1 / 4),
        ("uniform", 1, 1),
        ("quadratic", 15 / 16, 7 / 16),
        ("bisquare", (15 / 16) ** 2, (7 / 16) ** 2),
        ("gaussian", np.exp(-1 / 32), np.exp(-9 / 32)),
    ],
)
def test_kernels_by_hand(kernel, near, far):
    expected = np.array([0, near, far, 0]) / (near + far)
    np.testing.assert_allclose(dense(LINE, kind="kernel", kernel=kernel, distance=4)[0], expected, atol=1e-6)


def test_an_adaptive_kernel_gives_its_last_neighbour_real_weight():
    assert dense(LINE, kind="kernel", k=2)[0].tolist() == pytest.approx([0, 0.7, 0.3, 0])


def test_inverse_distance_is_finite_and_largest_for_a_coincident_point():
    assert dense(LINE, kind="inverse_distance", k=2, power=2)[0].tolist() == pytest.approx([0, 0.9, 0.1, 0])
    stacked = np.vstack([LINE, [0, 0]])
    assert dense(stacked, kind="inverse_distance", k=3)[0].tolist() == pytest.approx([0, 0.3, 0.1, 0, 0.6])


def test_the_automatic_band_links_everyone_but_the_remote():
    xy = np.random.default_rng(0).random((500, 2)) * 1000
    weights = build_weights(np.vstack([xy, [1e6, 1e6]]), Neighbours("band"))
    assert weights.rule.distance == pytest.approx(apart(xy).min(axis=1).max())
    assert np.flatnonzero(weights.is_island).tolist() == [500]


def test_voronoi_cells_touch_along_delaunay_edges():
    xy = np.random.default_rng(1).random((300, 2)) * 1e4 + 4e6
    starts, others = Delaunay(xy - 4e6).vertex_neighbor_vertices
    for kind in ("queen", "rook"):
        found = dense(xy, kind=kind)
        assert all(set(np.flatnonzero(found[row])) == set(others[starts[row] : starts[row + 1]]) for row in range(300))


@pytest.mark.parametrize("place", [Locations.planar, Locations.lonlat])
def test_on_a_grid_queen_has_eight_neighbours_and_rook_four(place):
    grid = place(np.array([[x, y] for x in range(5) for y in range(5)]) * 0.01 + [7, 45])
    assert build_weights(grid, Neighbours("queen")).neighbour_counts[12] == 8
    assert build_weights(grid, Neighbours("rook")).neighbour_counts[12] == 4


def test_voronoi_cells_of_points_in_a_line_and_all_round_the_globe():
    assert (dense(LINE, kind="queen") > 0).sum(1).tolist() == [1, 2, 2, 1]
    octahedron = Locations.lonlat([[0, 0], [90, 0], [180, 0], [-90, 0], [0, 90], [0, -90]])
    assert build_weights(octahedron, Neighbours("rook")).neighbour_counts.tolist() == [4] * 6


def test_neighbours_reach_across_the_antimeridian_and_the_pole():
    places = Locations.lonlat([[179.9, 0], [-179.9, 0], [179, 0], [0, 89.9], [180, 89.9], [0, 89]])
    assert dense(places, k=1).argmax(axis=1).tolist() == [1, 0, 0, 4, 3, 3]
    assert places.between(np.array([0]), np.array([1]))[0] == pytest.approx(6_371_008.8 * np.radians(0.2))


@pytest.mark.parametrize("seed", range(5))
def test_visitors_take_neighbours_and_are_nobodys(seed):
    xy, visitors = lumpy_points(seed), lumpy_points(seed + 50)
    weights = weights_by_rule(Locations.planar(xy), Neighbours(k=4), silent, Locations.planar(visitors))
    found = weights.to_sparse().toarray()
    np.testing.assert_allclose(found[len(xy) :, : len(xy)], dense_nearest(cdist(visitors, xy), 4), atol=1e-12)
    assert not found[:, len(xy) :].any()


def test_a_stack_is_held_as_one_site_and_refused_only_where_it_must_be_listed():
    xy = np.vstack([np.zeros((50_000, 2)), np.random.default_rng(0).random((100, 2)) + 5])
    weights, values = build_weights(xy), np.arange(50_100.0)
    assert weights.matrix.nnz < 1_000
    assert weights.lag(values)[0] == pytest.approx(25_000)
    with pytest.raises(InputError, match="limit is 150,000,000 links"):
        weights.to_sparse()


def test_components_count_each_island():
    xy = np.array([[0.0, 0], [1, 0], [10, 0], [10, 0], [20, 0], [30, 0]])
    assert build_weights(xy, Neighbours("band", distance=2)).component_count() == 4


def test_libpysal_weights_are_accepted_and_agree():
    xy = np.random.default_rng(2).random((100, 2))
    for theirs in (libpysal.graph.Graph.build_knn(xy, 5), libpysal.weights.KNN.from_array(xy, 5)):
        np.testing.assert_allclose(build_weights(None, theirs).to_sparse().toarray(), dense(xy, k=5))


def test_points_that_differ_only_by_rounding_are_one_stack():
    xy = 5e6 + np.random.default_rng(0).uniform(0, 1e-8, (20_000, 2))
    assert build_weights(xy).matrix.nnz < 100


@pytest.mark.parametrize("rule", [Neighbours(k=3), Neighbours("queen")])
def test_locations_and_weights_survive_pickling(rule):
    boxes = [shapely.box(x, y, x + 1, y + 1) for x in range(4) for y in range(3)]
    places = Locations.of_shapes(boxes, ids=np.arange(12) * 3)[np.arange(1, 12)]
    weights = build_weights(places, rule)
    places_again, weights_again = pickle.loads(pickle.dumps((places, weights)))
    assert places_again.ids.tolist() == places.ids.tolist()
    for again in (weights_again, build_weights(places_again, rule)):
        assert (again.to_sparse() != weights.to_sparse()).nnz == 0
