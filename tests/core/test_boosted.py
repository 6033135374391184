import copy
import json
from contextlib import suppress

import numpy as np
import pytest
from datasets import SAMPLES
from scipy import special
from sklearn.ensemble import ExtraTreesRegressor, HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import LinearRegression

from spatial_learn import core
from spatial_learn.core import Features, InputError
from spatial_learn.core.base.saved import Saved
from spatial_learn.core.learn.report import training_report
from spatial_learn.core.models.boosted.stage.trees import Sorted, Trees

QUICK = {"folds": 2, "diagnose": False}


def scene(count, seed=0):
    """A number that follows two fields, one of them not linearly, and a smooth cause that is not among them."""
    random = np.random.default_rng(seed)
    xy, values = random.random((count, 2)) * 10_000, random.normal(size=(count, 3))
    signal = values[:, 0] + np.abs(values[:, 1]) + 1.5 * np.sin(xy[:, 0] / 900) * np.sin(xy[:, 1] / 700)
    return xy, values, signal + 0.3 * random.normal(size=count)


def rmse(predicted, truth):
    return np.sqrt(np.mean((predicted - truth) ** 2))


def test_trees_give_what_scikit_learns_own_do():
    _, values, target = scene(2000)
    values = values.astype(np.float32)
    boosting = HistGradientBoostingRegressor(max_iter=20).fit(values, target)
    ours = Trees.of_boosting([each[0] for each in boosting._predictors]).sums(Sorted(values))[:, 0]
    np.testing.assert_allclose(ours + target.mean(), boosting.predict(values))
    forest = ExtraTreesRegressor(10, max_leaf_nodes=64, random_state=0).fit(values, np.column_stack([target, -target]))
    np.testing.assert_allclose(
        Trees.of_forest([each.tree_ for each in forest]).sums(Sorted(values)), forest.predict(values)
    )


def test_any_list_of_nodes_is_refused_or_is_trees_that_a_plain_walk_agrees_with():
    def walk(nodes, thresholds, values, row):
        if (column := next(nodes)) < 0:
            return next(values)
        goes_right = row[column] > next(thresholds)
        return [walk(nodes, thresholds, values, row) for _ in range(2)][int(goes_right)]

    random, accepted = np.random.default_rng(0), 0
    for _ in range(1500):
        columns = random.choice([-1, -1, -1, 0, 1, 2], random.integers(1, 14)).tolist()
        leaves, row = columns.count(-1), random.normal(size=2)
        thresholds, values = random.normal(size=len(columns) - leaves).tolist(), random.normal(size=leaves).tolist()
        try:
            trees = Trees.from_json(Saved({"columns": columns, "thresholds": thresholds, "values": values}), 2, 1)
        except ValueError:
            continue
        parts = [iter(each) for each in (columns, thresholds, values)]
        total = sum(walk(*parts, row) for _ in range(2 * leaves - len(columns)))
        assert trees.sums(Sorted(row[None]))[0, 0] == pytest.approx(total) and next(parts[0], None) is None
        accepted += 1
    assert 100 < accepted < 1000


@pytest.mark.parametrize(("where", "most", "doubt"), [("scattered", 0.222, 0.1), ("new area", 0.380, 0.3)])
@pytest.mark.slow
def test_house_prices_are_predicted_well_and_the_report_is_honest(where, most, doubt):
    pytest.importorskip("pyogrio")
    import boosted_study as study

    _, values, truth, xy = next(study.cases(SAMPLES, study.LARGE))
    hidden = np.arange(1, len(xy) + 1) % 5 == 0 if where == "scattered" else xy[:, 0] > np.quantile(xy[:, 0], 0.8)
    result = core.boosted_regression(values, np.where(hidden, np.nan, np.exp(truth)), xy, diagnose=False)
    found, scores, truth = result.prediction[hidden], result.validation.model, truth[hidden]
    real = rmse(np.log(found.value), truth)
    assert real <= most and rmse(np.log(scores.prediction.value), np.log(scores.truth)) == pytest.approx(
        real, rel=doubt
    )
    inside = (np.log(found.low) <= truth) & (truth <= np.log(found.high))
    fifths = [inside[part].mean() for part in np.array_split(np.argsort(found.value), 5)]
    assert 0.87 <= min(fifths) <= max(fifths) <= 0.93 if where == "scattered" else inside.mean() >= 0.8


def test_probabilities_are_calibrated():
    xy, _, signal = scene(5000)
    values, hidden = scene(5000)[1], np.arange(5000) >= 3200
    truth = np.random.default_rng(1).random(5000) < special.expit(1.5 * (signal - 0.8))
    result = core.boosted_classify(values, np.where(hidden, None, truth), xy, **QUICK)
    chance, truth = result.probabilities[hidden, 1], truth[hidden]
    assert all(abs(chance[part].mean() - truth[part].mean()) < 0.06 for part in np.array_split(np.argsort(chance), 4))


@pytest.mark.parametrize("truth", ["linear", "rugged"])
def test_on_a_few_hundred_features_it_does_not_lose_to_a_line_or_a_forest(truth):
    xy, values, _ = scene(1300)
    shape = values @ [1, -0.5, 0.2] if truth == "linear" else 2 * np.sign(values[:, 0] * values[:, 1]) + values[:, 2]
    target, known = shape + 0.5 * np.random.default_rng(1).normal(size=1300), np.arange(1300) < 300
    ours = core.boosted_regression(values, np.where(known, target, np.nan), xy, diagnose=False).predicted
    peers = [
        each.fit(values[known], target[known]).predict(values)
        for each in (LinearRegression(), RandomForestRegressor(random_state=0))
    ]
    assert rmse(ours[~known], target[~known]) <= 1.02 * min(rmse(each[~known], target[~known]) for each in peers)


@pytest.mark.parametrize("stack", [1, 10])
@pytest.mark.parametrize("learner", [core.boosted_regression, core.boosted_classify])
@pytest.mark.slow
def test_on_noise_it_claims_no_skill(learner, stack):
    skills = []
    for random in map(np.random.default_rng, range(3)):
        xy, target = np.repeat(random.random((400 // stack, 2)), stack, axis=0), random.normal(size=400)
        is_number = learner is core.boosted_regression
        result = learner(random.normal(size=(400, 3)), target if is_number else target > 0, xy, folds=3)
        assert training_report(result).opening.startswith("The model is no better than guessing")
        skills.append(result.r2 if is_number else result.auc - 0.5)
    assert np.mean(skills) < 0.03


def test_with_no_fields_it_interpolates_and_then_needs_its_reference():
    xy, _, _ = scene(600)
    truth, hidden = np.sin(xy[:, 0] / 1500) + xy[:, 1] / 5000, np.arange(600) < 100
    result = core.boosted_regression(np.zeros((600, 0)), np.where(hidden, np.nan, truth), xy, **QUICK)
    assert rmse(result.predicted[hidden], truth[hidden]) < 0.15 * truth.std()
    with pytest.raises(InputError, match="only location"):
        core.apply_regression(result.model, Features(np.zeros((600, 0)), xy))


def test_hundreds_of_categories_and_gaps_are_used():
    random = np.random.default_rng(0)
    level, effects, values = random.integers(300, size=3500), random.normal(size=300), random.normal(size=3500)
    is_gap, hidden = random.random(3500) < 0.2, np.arange(3500) < 300
    truth = effects[level] + np.where(is_gap, 3, values) + 0.1 * random.normal(size=3500)
    kinds = {"kind": [None if row % 50 == 0 else f"k{each}" for row, each in enumerate(level)]}
    result = core.boosted_regression(
        np.where(is_gap, np.nan, values), np.where(hidden, np.nan, truth), categories=kinds, **QUICK
    )
    assert rmse(result.predicted[hidden], truth[hidden]) < 0.4
    assert [row["term"] for row in core.importance_table(result)] == ["x1", "kind", "location"]


def test_importance_finds_what_was_planted():
    xy, values, target = scene(800)
    found = {
        row["term"]: row["importance"]
        for row in core.importance_table(core.boosted_regression(values, target, xy, **QUICK))
    }
    assert min(found["x1"], found["location"]) > found["x2"] > 0.1 > 0.02 > found["x3"]


def test_a_rare_class_is_predicted_and_balance_finds_more_of_it():
    _, values, _ = scene(3200)
    truth = np.random.default_rng(1).random(3200) < special.expit(values[:, 0] - 3.5)
    plain, balanced = (core.boosted_classify(values, truth, balance=each, **QUICK) for each in ("none", "random"))
    assert 0.6 < plain.validation.model.prediction.label.sum() / truth.sum() < 1.5
    assert balanced.validation.model.recall[1] > plain.validation.model.recall[1] + 0.2
    np.testing.assert_allclose(balanced.probabilities, plain.probabilities)


@pytest.fixture(scope="module", params=["numbers", "classes"])
def saved(request, tmp_path_factory):
    xy, values, target = scene(200)
    values[::9, 0], kinds = np.nan, {"few": ["a", "b"] * 100, "many": [f"k{row % 20}" for row in range(200)]}
    target = np.exp(target) if request.param == "numbers" else np.digitize(target, [0, 1.5]).astype(float)
    target[::7] = np.nan
    learner = core.boosted_regression if request.param == "numbers" else core.boosted_classify
    result, path = learner(values, target, xy, categories=kinds, **QUICK), tmp_path_factory.mktemp("model") / "m.json"
    core.save_model(result.model, path)
    return result, path, Features(values, xy, kinds, target=target)


def outcome(model, features, reference):
    if model.formula.PREDICTS_NUMBERS:
        return np.array(list(vars(core.apply_regression(model, features, reference=reference).prediction).values())).T
    return core.apply_classifier(model, features, reference=reference).probabilities


def test_a_saved_model_with_its_reference_gives_the_runs_predictions_and_holds_no_location(saved):
    result, path, features = saved
    found = outcome(core.load_model(path), features, features)
    expected = result.probabilities if result.model.classes else np.array(list(vars(result.prediction).values())).T
    np.testing.assert_allclose(found, expected, rtol=1e-9)
    assert not any(f"{number:.5f}"[:-1] in path.read_text() for number in features.locations[:20].ravel())


def test_without_a_reference_it_uses_no_location_and_says_so(saved):
    result, _, features = saved
    moved = Features(features.values, features.locations[::-1], features.categories, target=features.target)
    np.testing.assert_array_equal(outcome(result.model, features, None), outcome(result.model, moved, None))
    apply = core.apply_classifier if result.model.classes else core.apply_regression
    assert "uses no location" in apply(result.model, features).warnings[0]
    with pytest.raises(InputError, match="reference has no values of 'target'"):
        apply(result.model, features, reference=Features(features.values, features.locations, features.categories))


def places_in(node):
    for key in node if isinstance(node, dict) else range(min(len(node), 1)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places_in(node[key])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_any_one_part_mangled_gives_finite_results_or_a_clear_error(saved, tmp_path):
    _, path, features = saved
    original, random = json.loads(path.read_text()), np.random.default_rng(0)
    for stage in ("plain", "far", "near"):  # a small forest keeps this quick
        width = len(original[stage]["start"])
        original[stage]["forest"] = {"columns": [0, -1, -1], "thresholds": [0.0], "values": [0.5] * 2 * width}
    junk = [None, "x", -1, 0, 10**30, 1e200, float("nan"), [], {}, [[1]], True, 3]
    for number in range(len(list(places_in(original)))):
        document = copy.deepcopy(original)
        node, key = list(places_in(document))[number]
        node[key] = junk[random.integers(len(junk))]
        (tmp_path / "m.json").write_text(json.dumps(document))
        with suppress(InputError):
            assert np.isfinite(outcome(core.load_model(tmp_path / "m.json"), features, features)).all(), (
                key,
                node[key],
            )


def test_the_estimators_give_the_functions_predictions():
    xy, values, target = scene(150)
    table = np.hstack([values, xy])
    regressor, classifier = (
        core.BoostedRegressor(folds=2).fit(table, target),
        core.BoostedClassifier(folds=2).fit(table, target > 1),
    )
    np.testing.assert_allclose(regressor.predict(table), core.boosted_regression(values, target, xy, **QUICK).predicted)
    np.testing.assert_allclose(
        classifier.predict_proba(table), core.boosted_classify(values, target > 1, xy, **QUICK).probabilities
    )
    assert (np.diff(regressor.predict_interval(table)) > 0).all() and "What matters" in regressor.summary()
