"""Groups, repeated places and wide gaps, through the Python API."""

import pickle

import numpy as np
import pytest
import shapely
from scipy.spatial import Delaunay

from spatial_learn.core import InputError, Locations, Neighbours, build_weights, save_weights, spatial_lag
from spatial_learn.core.base.progress import silent
from spatial_learn.core.data.categories import read_categories
from spatial_learn.core.data.groups import field_of_repeats
from spatial_learn.core.weights.build import weights_by_rule

RANDOM = np.random.default_rng(0)
PLACES = RANDOM.random((30, 2)) * 1000
PLACE, YEAR = np.divmod(RANDOM.permutation(90)[:80], 3)
PANEL = Locations.planar(PLACES[PLACE], ids=PLACE, groups=YEAR + 2020)
RULES = [
    Neighbours(k=4),
    Neighbours("band", distance=200),
    Neighbours("queen"),
    Neighbours("kernel", k=5),
    Neighbours("inverse_distance", distance=300),
]


def dense(weights):
    return weights.to_sparse().toarray()


def year_by_year(weights_of):
    expected = np.zeros((len(YEAR), len(YEAR)))
    for year in range(3):
        expected[np.ix_(year == YEAR, year == YEAR)] = dense(weights_of(PLACE[year == YEAR]))
    return expected


@pytest.mark.parametrize("rule", RULES, ids=str)
def test_each_group_has_the_weights_that_it_would_have_alone(rule):
    expected = year_by_year(lambda places: build_weights(PLACES[places], rule))
    np.testing.assert_allclose(dense(build_weights(pickle.loads(pickle.dumps(PANEL)), rule)), expected)


def test_repeated_polygons_touch_only_within_their_group():
    boxes = np.array([shapely.box(x, y, x + 1, y + 1) for x in range(6) for y in range(5)])
    expected = year_by_year(lambda places: build_weights(Locations.of_shapes(boxes[places]), Neighbours("rook")))
    found = build_weights(Locations.of_shapes(boxes[PLACE], groups=YEAR), Neighbours("rook"))
    np.testing.assert_allclose(dense(found), expected)


def test_a_file_of_the_places_serves_every_group_and_a_file_of_the_rows_is_cut(tmp_path):
    places, rule = Locations.planar(PLACES, ids=np.arange(30)), Neighbours("file", path=str(tmp_path / "w.kwt"))
    save_weights(build_weights(places, Neighbours("kernel")), places, rule.path)
    expected = year_by_year(lambda some: build_weights(places[some], rule))
    np.testing.assert_allclose(dense(build_weights(PANEL, rule)), expected)

    band, rows = Neighbours("band", distance=200), Locations.planar(PLACES[PLACE], ids=np.arange(80))
    save_weights(build_weights(rows, band), rows, rule.path)
    grouped = Locations.planar(PLACES[PLACE], ids=np.arange(80), groups=YEAR)
    np.testing.assert_allclose(dense(build_weights(grouped, rule)), dense(build_weights(PANEL, band)))


@pytest.mark.parametrize("rule", [Neighbours(k=3), Neighbours("queen")], ids=str)
def test_a_small_group_takes_all_its_members_and_one_alone_is_an_island(rule):
    places = Locations.planar([[0, 0], [1, 0], [5, 3], [2, 2], [9, 9], [9, 9]], groups=list("aaabcc"))
    lags = spatial_lag([1.0, 2, 4, 8, 16, 32], places, rule)
    np.testing.assert_allclose(lags.numbers[:, 0], [3, 2.5, 1.5, np.nan, 32, 16])


def test_one_automatic_band_serves_all_groups():
    places = Locations.planar([[0, 0], [3, 0], [0, 1], [7, 1]], groups=[1, 1, 2, 2])
    assert build_weights(places, Neighbours("band")).rule.distance == 7


@pytest.mark.parametrize("rule", RULES, ids=str)
def test_visitors_take_neighbours_from_their_own_group_however_it_is_spelt(rule):
    visitors = Locations.planar([[500, 500], [400, 600], [500, 500]], groups=["2022", "2020.0", "1999"])
    weights = weights_by_rule(PANEL, rule, silent, visitors)
    np.testing.assert_allclose(weights.lag(np.append(YEAR, [9.0, 9, 9]))[80:], [2, 0, np.nan], atol=1e-12)
    assert "'1999'" in weights.notes[0]
    with pytest.raises(InputError, match="no feature whose 'group' is '1999'"):
        weights_by_rule(PANEL, rule, silent, visitors[np.array([2])])


def test_a_rule_that_was_used_with_groups_asks_for_them_again():
    with pytest.raises(InputError, match="groups="):
        build_weights(PLACES, build_weights(PANEL).rule)
    with pytest.raises(InputError, match="needs a group"):
        Locations.planar(PLACES, groups=[None] + [1] * 29)


def test_neighbours_that_say_little_are_pointed_out():
    assert "Most neighbours share the spot: 100%" in build_weights(np.repeat(PLACES, 10, axis=0)).warnings[0]
    assert "CRS seems wrong" in build_weights(PLACES, Neighbours("band", distance=2000)).warnings[0]
    assert "CRS seems wrong" in build_weights(PANEL, Neighbours("band", distance=2000)).warnings[0]
    for xy, rule in ((np.repeat(PLACES, 2, axis=0), None), (PLACES, Neighbours("band", distance=900))):
        assert not build_weights(xy, rule).warnings


def repeats(place, **fields):
    found = field_of_repeats(place, [read_categories(column, name) for name, column in fields.items()])
    return found and found.name


def test_the_field_that_tells_repeats_apart_is_found():
    random = np.random.default_rng(1)
    place, step = np.divmod(np.arange(1000), 10)
    others = {"id": np.arange(1000), "site": place, "value": random.random(1000), "kind": random.integers(0, 9, 1000)}
    assert repeats(place, **others) is None
    assert repeats(place, **others, scenario=np.array(list("abcdefghij"))[step]) == "scenario"
    assert repeats(place, **others, number=step, t=step + 2010) == "t"
    kept = random.random(1000) < 0.5
    assert repeats(place[kept], surveyed=[f"20{10 + each}-05-01" for each in step[kept]]) == "surveyed"


def test_flats_in_buildings_are_no_repeats():
    random = np.random.default_rng(2)
    for sizes, name in ((random.integers(2, 25, 60), "nr"), (np.full(60, 10), "flat_no"), (np.full(60, 6), "Unit")):
        place, number = np.repeat(np.arange(60), sizes), np.concatenate([np.arange(size) for size in sizes])
        sold, built = random.integers(2000, 2020, len(place)), random.integers(1900, 2000, 60)[place]
        assert repeats(place, **{name: number}, floor=number // 2, year_sold=sold, year_built=built) is None


@pytest.mark.parametrize("kind", ["queen", "rook"])
@pytest.mark.parametrize(("count", "spread"), [(12, 300), (100, 2000), (1000, 1000)])
def test_no_link_crosses_the_gap_between_two_towns(kind, count, spread):
    town = np.repeat([0.0, 1.0], count)
    xy = np.random.default_rng(3).normal(0, spread, (2 * count, 2)) + np.outer(town, [50_000, 0])
    visitors = Locations.planar([[4 * spread, 0], [50_000 - 4 * spread, 0]])
    weights = weights_by_rule(Locations.planar(xy), Neighbours(kind), silent, visitors)
    np.testing.assert_allclose(weights.lag(np.append(town, [5, 5])), np.append(town, [0, 1]), atol=1e-12)


def test_a_farm_between_two_towns_keeps_its_neighbours_and_does_not_join_the_towns():
    xy = np.vstack([PLACES, PLACES + [50_000, 0], [[25_000, 30_000]]])
    links = dense(build_weights(xy, Neighbours("queen"))) > 0
    assert not links[:30, 30:60].any() and links[60, :30].any() and links[60, 30:60].any()


@pytest.mark.parametrize("draw", ["uniform", "normal", "lognormal", "standard_cauchy"])
def test_points_without_a_gap_keep_all_of_delaunays_links(draw):
    xy = getattr(np.random.default_rng(4), draw)(size=(2000, 2)) * 1000
    assert build_weights(xy, Neighbours("queen")).matrix.nnz == len(Delaunay(xy).vertex_neighbor_vertices[1])
