import copy
import gzip
import json
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from spatial_learn import core
from spatial_learn.core import Features, InputError, Neighbours, load_model, save_model

MODELS = Path(__file__).parent.parent / "models"
KINDS = ("slx", "logistic", "sar", "kmeans")
# A fixed scene with no random numbers, so that every numpy makes the same one.
_STEP = np.arange(150)
XY = np.column_stack([_STEP * 61.8034 % 100, _STEP * 0.67]) * 10 + 12345.678
VALUES = np.column_stack([np.sin(XY[:, 0] / 200) + np.sin(_STEP * 1.7), 50 + 9 * np.cos(_STEP * 2.3)])
CATEGORIES = {"soil": np.array(["clay", "sand", "clay", "peat", "sand"])[_STEP % 5]}
TARGET = np.array(["low", "mid", "top"])[np.digitize(VALUES[:, 0] + 1.5 * np.sin(_STEP * 5.1), [-0.5, 0.8])]
NUMBER = np.exp(VALUES[:, 0] + np.sin(XY[:, 1] / 150))
SCENE = Features(VALUES, XY, CATEGORIES)


def train(kind):
    if kind == "kmeans":
        return core.kmeans_cluster(VALUES, n_clusters=3)
    options = {
        "slx": {"balance": "random"},
        "logistic": {"degree": 2, "penalty": "l2", "strength": 0.01},
        "sar": {"lag_fields": ["x1"]},
    }
    method = {"slx": core.slx_classify, "logistic": core.logistic_regression, "sar": core.sar_classify}[kind]
    return method(VALUES, TARGET, XY, categories=CATEGORIES, validation="none", **options[kind])


def outcome(model):
    if hasattr(model, "centres"):
        return core.apply_clusters(model, VALUES).distance[:, None]
    return core.apply_classifier(model, SCENE).prediction.probabilities


@pytest.mark.parametrize("kind", KINDS)
def test_a_saved_model_reproduces_its_run_exactly_and_holds_no_rows(tmp_path, kind):
    result = train(kind)
    save_model(result.model, tmp_path / "model.json")
    np.testing.assert_array_equal(
        outcome(load_model(tmp_path / "model.json")),
        result.distance[:, None] if kind == "kmeans" else result.probabilities,
    )
    text = (tmp_path / "model.json").read_text()
    assert not any(f"{number:.9f}"[:-1] in text for number in np.append(VALUES, XY) if number != round(number))


@pytest.mark.parametrize("kind", KINDS)
def test_files_of_format_1_still_give_what_they_gave(kind):
    expected = json.loads((MODELS / "expected-v1.json").read_text())[kind]
    np.testing.assert_allclose(outcome(load_model(MODELS / f"{kind}-v1.json"))[::15], expected, atol=1e-5)


@pytest.mark.parametrize("kind", [*KINDS, "boosted_classes", "boosted_regression", "presence"])
def test_files_of_format_2_still_give_what_they_gave(tmp_path, kind):
    (tmp_path / "model.json").write_bytes(gzip.decompress((MODELS / f"{kind}-v2.json.gz").read_bytes()))
    expected = json.loads((MODELS / "expected-v2.json").read_text())[kind]
    np.testing.assert_allclose(outcome_among_known(load_model(tmp_path / "model.json"))[::15], expected, atol=1e-5)


def outcome_among_known(model):
    if hasattr(model, "centres"):
        return core.apply_clusters(model, VALUES, categories=CATEGORIES).distance[:, None]
    target = np.where(_STEP % 15 == 0, None, TARGET) if model.classes else np.where(_STEP % 15 == 0, np.nan, NUMBER)
    known = Features(VALUES, XY, CATEGORIES, target=target)
    if model.classes:
        return core.apply_classifier(model, known, reference=known).probabilities
    return core.apply_regression(model, known, reference=known).predicted[:, None]


@pytest.mark.parametrize("kind", KINDS)
def test_a_released_file_keeps_every_key_when_saved_again(tmp_path, kind):
    def kept(old, new):
        return all(kept(part, new[key]) for key, part in old.items()) if isinstance(old, dict) else old == new

    save_model(load_model(MODELS / f"{kind}-v1.json"), tmp_path / "model.json")
    old, new = (json.loads(path.read_text()) for path in (MODELS / f"{kind}-v1.json", tmp_path / "model.json"))
    assert kept(old | {"version": 2}, new)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "damaged"),
        (b"\x80\x04\x95pickle", "not JSON"),
        (b"[" * 100_000, "damaged"),
        (b'{"type": "FeatureCollection"}', "not a Spatial Learn model"),
        (b'{"format": "spatial-learn-model", "version": 3}', "newer format version 3"),
        (b'{"format": "spatial-learn-model", "version": 1, "kind": "slx"}', "lacks 'familiarity'"),
    ],
    ids=range(6),
)
def test_other_files_are_refused_clearly(tmp_path, content, message):
    (tmp_path / "model.json").write_bytes(content)
    with pytest.raises(InputError, match=message):
        load_model(tmp_path / "model.json")


def places_in(node):
    for key in node if isinstance(node, dict) else range(min(len(node), 2)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places_in(node[key])


@pytest.mark.parametrize("kind", KINDS)
def test_any_one_part_mangled_gives_finite_results_or_a_clear_error(tmp_path, kind):
    original, random = json.loads((MODELS / f"{kind}-v1.json").read_text()), np.random.default_rng(0)
    junk = [None, "x", -1, 0, 10**30, 1e308, float("nan"), [], {}, [[1]], True, 10**400]
    for number in range(len(list(places_in(original)))):
        for choice in random.choice(len(junk), 4, replace=False):
            document = copy.deepcopy(original)
            node, key = list(places_in(document))[number]
            node[key] = junk[choice]
            (tmp_path / "model.json").write_text(json.dumps(document))
            with suppress(InputError):
                assert np.isfinite(outcome(load_model(tmp_path / "model.json"))).all(), (key, junk[choice])


@pytest.mark.parametrize(
    "rule", [Neighbours(), Neighbours("band", distance=130), Neighbours("queen"), Neighbours("kernel")]
)
def test_a_few_features_take_their_neighbours_from_the_reference(rule):
    others = _STEP != 70
    result = core.slx_classify(VALUES, TARGET, XY, rule, validation="none")
    few = Features(VALUES[70::20], XY[70::20])
    with pytest.raises(InputError, match="REFERENCE"):
        core.apply_classifier(result.model, few)
    within = core.apply_classifier(result.model, few, reference=Features(VALUES, XY))
    np.testing.assert_allclose(within.prediction.probabilities, result.probabilities[70::20], atol=1e-12)
    new = core.apply_classifier(
        result.model, Features(VALUES[[70]], XY[[70]]), reference=Features(VALUES[others], XY[others])
    )
    np.testing.assert_allclose(new.prediction.probabilities, result.probabilities[[70]], atol=1e-12)


def test_extremes_odd_combinations_and_unseen_categories_are_unfamiliar():
    random = np.random.default_rng(0)
    values = random.normal(size=(500, 1)) + 0.1 * random.normal(size=(500, 2))
    model = core.logistic_regression(
        values, random.random(500) < 0.5, categories={"soil": ["clay", "sand"] * 250}
    ).model
    new = Features([[0.5, 0.5], [9, 9], [1, -1], [0, 0]], categories={"soil": ["CLAY", "clay", "sand", "lava"]})
    applied = core.apply_classifier(model, new)
    assert applied.is_unfamiliar.tolist() == [False, True, True, True]
    assert "never saw 'lava'" in applied.warnings[0] and np.isfinite(applied.prediction.probabilities).all()


def test_a_feature_rounded_by_its_file_is_still_not_its_own_neighbour():
    result = core.slx_classify(VALUES, TARGET, XY, validation="none")
    rounded = core.apply_classifier(
        result.model, Features(VALUES.round(7), XY.round(3)), reference=Features(VALUES, XY)
    )
    np.testing.assert_allclose(rounded.prediction.probabilities, result.probabilities, atol=1e-5)
    edited = core.apply_classifier(result.model, Features(VALUES[:2] + 0.1, XY[:2]), reference=Features(VALUES, XY))
    assert "with other values: 2 features" in edited.warnings[0]
