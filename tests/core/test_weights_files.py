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


@pytest.mark.parametrize("kind", ["gal", "gwt", "kwt", "swm"])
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
