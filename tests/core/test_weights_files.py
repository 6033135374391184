import struct
from contextlib import suppress

import libpysal
import numpy as np
import pytest
from scipy.spatial.distance import cdist

from spatial_learn.core import InputError, Locations, Neighbours, build_weights, save_weights
from spatial_learn.core.weights.files import named_id_field

XY = np.random.default_rng(0).random((40, 2)) * 1000
IDS = np.arange(40) * 7 + 3
PLACES = Locations.planar(XY, ids=IDS)


def from_file(path, ids, **rule):
    places = Locations.planar(np.zeros((len(ids), 2)), ids=np.array(ids, dtype=object))
    return build_weights(places, Neighbours("file", path=str(path), **rule)).to_sparse().toarray()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["gal", "gwt", "kwt"])
def test_libpysal_reads_back_what_was_written(tmp_path, kind):
    weights = build_weights(PLACES, Neighbours("kernel", k=4))
    save_weights(weights, PLACES, tmp_path / f"w.{kind}", layer="my layer", id_field="site id")
    theirs = libpysal.io.open(str(tmp_path / f"w.{kind}")).read()
    ours = weights.to_sparse().toarray()
    expected = {"gal": 1.0 * (ours > 0), "gwt": cdist(XY, XY) * (ours > 0), "kwt": ours}[kind]
    for row, name in enumerate(IDS):
        links = {str(IDS[other]): expected[row, other] for other in np.flatnonzero(ours[row])}
        assert theirs[str(name)] == pytest.approx(links, rel=1e-12)
    assert named_id_field(str(tmp_path / f"w.{kind}")) == "site_id"


@pytest.mark.parametrize(
    ("kind", "rule"),
    [
        ("gal", Neighbours("band", distance=120)),
        ("gwt", Neighbours("band", distance=120)),
        ("kwt", Neighbours("kernel")),
        ("swm", Neighbours("kernel", distance=120)),
        ("dbf", Neighbours(k=2)),
        ("txt", Neighbours("band", distance=120)),
    ],
)
def test_a_file_is_joined_by_id_in_any_order_and_for_any_part(tmp_path, kind, rule):
    weights = build_weights(PLACES, rule)
    save_weights(weights, PLACES, tmp_path / f"w.{kind}")
    for count in (40, 25):
        rows = np.random.default_rng(1).permutation(40)[:count]
        expected = weights.to_sparse().toarray()[np.ix_(rows, rows)]
        expected /= np.maximum(expected.sum(1, keepdims=True), 1e-300)
        np.testing.assert_allclose(from_file(tmp_path / f"w.{kind}", IDS[rows]), expected, atol=1e-12)


def test_gwt_values_are_weights_only_on_request_and_a_kwts_diagonal_is_dropped(tmp_path):
    for kind in ("gwt", "kwt"):
        (tmp_path / f"w.{kind}").write_bytes(
            b'\xef\xbb\xbf0 3 "my shapes" ID\r\n1 1 9\r\n1 2 1\r\n1 3 3\r\n2 1 1\r\n3 1 3\r\n'
        )
    assert from_file(tmp_path / "w.gwt", [1, 2, 3])[0].tolist() == [0, 0.5, 0.5]
    assert from_file(tmp_path / "w.gwt", [1.0, 2.0, 3.0], use_file_values=True)[0].tolist() == [0, 0.25, 0.75]
    assert from_file(tmp_path / "w.kwt", ["01", "02", "03"])[0].tolist() == [0, 0.25, 0.75]


@pytest.mark.parametrize(
    ("name", "values"), [("ohio.swm", False), ("sids2.gal", False), ("baltim_k4.gwt", False), ("juvenile.gwt", False)]
)
@pytest.mark.filterwarnings("ignore")
def test_geodas_and_arcgiss_own_files(name, values):
    theirs = libpysal.io.open(libpysal.examples.get_path(name)).read()
    expected = theirs.full()[0] > 0
    assert ((from_file(libpysal.examples.get_path(name), theirs.id_order) > 0) == expected).all()


def new_swm():
    header = b"VERSION@10.1;UNIQUEID@ZONE;SPATIALREFNAME@Unknown;FIXEDWEIGHTS@True\n" + struct.pack("<2i", 4, 1)
    return (
        header
        + struct.pack("<4i2d", 1, 2, 2, 3, 0.5, 2)
        + struct.pack("<3i2d", 2, 1, 1, 1, 1)
        + struct.pack("<3i2d", 3, 1, 1, 1, 1)
        + struct.pack("<2i", 4, 0)
    )


def test_the_newer_swm_with_fixed_weights_and_an_island(tmp_path):
    (tmp_path / "w.swm").write_bytes(new_swm())
    assert named_id_field(str(tmp_path / "w.swm")) == "ZONE"
    assert from_file(tmp_path / "w.swm", [1, 2, 3, 4]).tolist() == [
        [0, 0.5, 0.5, 0],
        [1, 0, 0, 0],
        [1, 0, 0, 0],
        [0] * 4,
    ]


@pytest.mark.parametrize(
    ("ids", "message"),
    [([1, 2, 77], "'77' are missing"), ([1, 2, 2], "'2' are repeated"), ([1, 2, None], "id is missing")],
)
@pytest.mark.parametrize(
    ("kind", "text"), [("gal", "3\n1 1\n2\n2 2\n1 3\n3 1\n2\n"), ("gwt", "0 3 a id\n1 2 5\n2 3 5\n3 2 5\n")]
)
def test_bad_ids_are_named(tmp_path, ids, message, kind, text):
    (tmp_path / f"w.{kind}").write_text(text)
    with pytest.raises(InputError, match=message):
        from_file(tmp_path / f"w.{kind}", ids)


@pytest.mark.parametrize("kind", ["gal", "gwt", "kwt", "swm", "dbf", "txt"])
@pytest.mark.filterwarnings("ignore")
def test_a_mangled_file_gives_sound_weights_or_a_clear_error(tmp_path, kind):
    path, random = tmp_path / f"w.{kind}", np.random.default_rng(0)
    ids = [1, 2, 3, 4] if kind == "swm" else IDS
    if kind != "swm":
        save_weights(build_weights(PLACES, Neighbours(k=2)), PLACES, path)
    original, refusals = new_swm() if kind == "swm" else path.read_bytes(), 400
    for _ in range(400):
        start = random.integers(len(original))
        junk = [b"", random.bytes(4), b"-1", b" 99999999999999999999 ", b"\n", b" nan ", b"e308"][random.integers(7)]
        path.write_bytes(original[:start] + junk + original[start + random.choice([0, 1, 4, 10**6]) :])
        with suppress(InputError):
            totals = from_file(path, ids).sum(axis=1)
            assert (np.isclose(totals, 1) | (totals == 0)).all()
            refusals -= 1
    assert refusals > 100


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("kind", "their_name"), [("swm", "swm"), ("dbf", "arcgis_dbf"), ("mtx", "mtx"), ("txt", "stata_text")]
)
def test_libpysal_reads_its_own_formats_as_they_were_built(tmp_path, kind, their_name):
    weights = build_weights(PLACES, Neighbours("kernel", k=4))
    save_weights(weights, PLACES, tmp_path / f"w.{kind}", id_field="site")
    theirs = libpysal.io.open(str(tmp_path / f"w.{kind}"), "r", their_name).read()
    ours = weights.to_sparse().toarray()
    assert list(theirs.id_order) == (list(range(1, 41)) if kind == "mtx" else IDS.tolist())
    np.testing.assert_allclose(theirs.full()[0], ours > 0 if kind == "txt" else ours, atol=1e-6)
    assert named_id_field(str(tmp_path / f"w.{kind}")) == {"swm": "site", "dbf": "site"}.get(kind)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("name", "their_name"),
    [
        ("arcgis_ohio.dbf", "arcgis_dbf"),
        ("wmat.mtx", "mtx"),
        ("stata_sparse.txt", "stata_text"),
        ("stata_full.txt", "stata_text"),
    ],
)
def test_the_files_that_other_programs_wrote(name, their_name):
    path = libpysal.examples.get_path(name)
    theirs = libpysal.io.open(path, "r", their_name).read()
    theirs.transform = "r"
    np.testing.assert_allclose(from_file(path, theirs.id_order), theirs.full()[0], atol=1e-12)


@pytest.mark.filterwarnings("ignore")
def test_libpysal_reads_an_swm_with_islands(tmp_path):
    weights = build_weights(PLACES, Neighbours("band", distance=120))
    save_weights(weights, PLACES, tmp_path / "w.swm")
    theirs = libpysal.io.open(str(tmp_path / "w.swm")).read()
    assert theirs.islands == IDS[weights.is_island].tolist() != []
    np.testing.assert_array_equal(theirs.full()[0], weights.to_sparse().toarray())


def test_a_format_of_whole_numbers_refuses_other_ids(tmp_path):
    named = Locations.planar(XY, ids=[f"a{row}" for row in range(40)])
    with pytest.raises(InputError, match=r"whole numbers.*'a0'"):
        save_weights(build_weights(named), named, tmp_path / "w.swm")


def by_row(path, count):
    return build_weights(None, Neighbours("file", path=str(path)), count=count)


@pytest.mark.parametrize("first", [0, 1])
def test_row_numbers_count_from_0_or_1(tmp_path, first):
    a, b, c = np.arange(3) + first
    (tmp_path / "w.gal").write_text(f"3\n{c} 1\n{a}\n{a} 2\n{b} {c}\n{b} 0\n\n")
    assert by_row(tmp_path / "w.gal", 3).to_sparse().toarray().tolist() == [[0, 0.5, 0.5], [0, 0, 0], [1, 0, 0]]


@pytest.mark.parametrize(
    ("text", "count", "message"),
    [("4\n1 2 5\n2 3 5\n", 4, "ambiguous"), ("3\n1 2 5\n2 3 5\n", 4, "covers 3"), ("2\n7 9 1\n", 2, "not row numbers")],
)
def test_doubtful_row_numbers_are_refused(tmp_path, text, count, message):
    (tmp_path / "w.gwt").write_text(text)
    with pytest.raises(InputError, match=message):
        by_row(tmp_path / "w.gwt", count)


@pytest.mark.parametrize("kind", ["gal", "kwt", "swm", "dbf", "mtx", "txt"])
def test_without_ids_a_file_is_written_and_read_by_row(tmp_path, kind):
    weights = build_weights(XY, Neighbours(k=4))
    save_weights(weights, XY, tmp_path / f"w.{kind}")
    assert (by_row(tmp_path / f"w.{kind}", 40).to_sparse() != weights.to_sparse()).nnz == 0


@pytest.mark.parametrize("ids", [None, list("zyxwv")])
def test_a_libpysal_graph_has_the_ids_islands_and_stacks(ids):
    places = Locations.planar([[0, 0], [90, 0], [0, 0], [1, 0], [2.5, 0]], ids=ids)
    weights = build_weights(places, Neighbours("band", distance=2))
    graph, names, values = weights.to_libpysal(), ids or list(range(5)), np.array([1.0, 2, 4, 8, 16])
    assert graph.unique_ids.tolist() == names and graph.isolates.tolist() == [names[1]]
    assert graph.transformation == "R" and set(graph.neighbors[names[0]]) == {names[2], names[3]}
    np.testing.assert_allclose(graph.lag(values), [6, 0, 4.5, 7, 8])
    np.testing.assert_allclose(build_weights(None, graph).lag(values), weights.lag(values))
