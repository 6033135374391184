import geopandas
import libpysal.graph
import numpy as np
import pytest
import shapely
from shapely import box

from spatial_learn.core import InputError, Locations, Neighbours, build_weights
from spatial_learn.core.weights.touching import contiguity


def touching(shapes, kind="queen", **rule):
    matrix = build_weights(Locations.of_shapes(shapes), Neighbours(kind, **rule)).to_sparse()
    return {(int(first), int(second)) for first, second in zip(*matrix.nonzero()) if first < second}


def squares(gap=0.0, shake=0.0):
    corners = shapely.get_coordinates([box(x, y, x + 100 - gap, y + 100 - gap) for x in (0, 100) for y in (0, 100)])
    rings = corners.reshape(4, 5, 2)[:, :4] + np.random.default_rng(0).uniform(-shake, shake, (4, 4, 2))
    return shapely.polygons(rings + 5e5)


SIDES = {(0, 1), (0, 2), (1, 3), (2, 3)}


@pytest.mark.parametrize("flaws", [{}, {"gap": 0.02}, {"gap": -0.02}, {"shake": 0.01}])
def test_slivers_and_overlaps_do_not_part_neighbours_or_turn_corners_into_borders(flaws):
    assert touching(squares(**flaws)) == SIDES | {(0, 3), (1, 2)}
    assert touching(squares(**flaws), "rook") == SIDES


def test_points_that_share_a_hash_stay_apart(monkeypatch):
    monkeypatch.setattr(contiguity, "_hashed", lambda vertex: np.zeros(len(vertex)))
    assert touching([*squares(), box(0, 0, 100, 100)], "rook") == SIDES


def test_wide_gaps_need_a_tolerance_and_the_error_says_so():
    with pytest.raises(InputError, match=r"K nearest.*tolerance"):
        touching(squares(gap=1))
    assert touching(squares(gap=1), "rook", tolerance=1.2) == SIDES


@pytest.mark.parametrize("kind", ["queen", "rook"])
def test_bricks_meet_at_t_junctions(kind):
    bricks = [box(0, 0, 20, 10), box(20, 0, 40, 10), box(10, 10, 30, 20)]
    assert touching(bricks, kind) == {(0, 1), (0, 2), (1, 2)}
    assert touching([bricks[0], bricks[0], bricks[2]], kind) == {(0, 1), (0, 2), (1, 2)}


def test_an_enclave_touches_the_polygon_around_it():
    ring = box(0, 0, 30, 30).difference(box(10, 10, 20, 20))
    assert touching([ring, box(10, 10, 20, 20), box(30, 0, 40, 5)], "rook") == {(0, 1), (0, 2)}


def test_lines_touch_where_they_meet_or_cross():
    lines = shapely.linestrings([[[0, 0], [10, 0]], [[10, 0], [20, 5]], [[5, -5], [5, 5]], [[50, 50], [60, 60]]])
    assert touching(lines) == {(0, 1), (0, 2)}


@pytest.mark.parametrize("name", ["columbus.shp", "sids2.shp", "G_utm.shp"])
@pytest.mark.parametrize("kind", ["queen", "rook"])
def test_real_polygons_agree_with_libpysal(name, kind):
    frame = geopandas.read_file(libpysal.examples.get_path(name))
    theirs = libpysal.graph.Graph.build_contiguity(frame, rook=kind == "rook").sparse
    expected = {(int(first), int(second)) for first, second in zip(*theirs.nonzero()) if first < second}
    assert touching(frame.geometry.to_numpy(), kind, tolerance=0) == expected


def test_a_placeholder_vertex_is_refused():
    with pytest.raises(InputError, match="too large to be real"):
        touching([*squares(), shapely.Polygon([(0, 0), (1, 0), (-3.4e38, -3.4e38)])])


def comb(teeth, *, up):
    """Teeth that are 10 wide and end in points on the line y = 0."""
    outline = [(5.0 * step, 8.0 * (step % 2 == 0)) for step in range(2 * teeth + 1)] + [(10.0 * teeth, 20), (0, 20)]
    return shapely.Polygon(np.array(outline) * [1, 1 if up else -1])


@pytest.mark.parametrize("teeth", [1, 2, 30])
@pytest.mark.parametrize("shift", [0, 0.02, -0.02])
def test_polygons_that_meet_only_at_corners_are_not_rook_neighbours(teeth, shift):
    upper, lower = comb(teeth, up=True), shapely.transform(comb(teeth, up=False), lambda xy: xy + [0, shift])
    shapes = [upper, lower, box(0, 20, 10, 30), box(0, -30, 10, -20)]
    assert touching(shapes, "rook") == {(0, 2), (1, 3)}
    assert touching(shapes, "queen") == {(0, 1), (0, 2), (1, 3)}


def test_borders_of_very_short_edges_and_borders_that_cross_are_stretches():
    finely_drawn = shapely.segmentize([box(0, 0, 10, 10), box(10.02, 0.013, 20, 10)], 0.04)
    assert touching(finely_drawn, "rook") == {(0, 1)}
    bulging = shapely.Polygon([(10, 0), (8, 5), (10, 10), (20, 10), (20, 0)])
    assert touching([box(0, 0, 10, 10), bulging], "rook") == {(0, 1)}
    assert touching([box(0, 0, 10, 10), box(9, 3, 20, 7)], "rook") == {(0, 1)}
