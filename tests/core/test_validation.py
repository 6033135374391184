from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics

from spatial_learn.core import fit_table, logistic_regression, sar_classify, slx_classify
from spatial_learn.core.base.progress import silent
from spatial_learn.core.learn.classes.balance import oversample
from spatial_learn.core.learn.report import training_report

PLAIN = "Plain logistic regression"


def scene(rows=600, seed=0):
    random = np.random.default_rng(seed)
    xy, values = random.random((rows, 2)) * 1000, random.normal(size=(rows, 3))
    return xy, values, np.where(values[:, 0] + random.logistic(size=rows) > 0.8, "yes", "no").astype(object)


@pytest.mark.parametrize("validation", ["blocks", "random"])
def test_a_noise_target_with_smote_validates_at_chance(validation):
    random = np.random.default_rng(0)
    xy, values, target = random.random((2000, 2)), random.normal(size=(2000, 20)), random.random(2000) < 0.08
    assert slx_classify(values, target, xy, balance="smote", validation="none").balanced_accuracy > 0.58
    assert slx_classify(values, target, xy, balance="smote", validation=validation).balanced_accuracy == pytest.approx(
        0.5, abs=0.05
    )


@pytest.mark.parametrize(
    ("method", "options"),
    [
        (slx_classify, {"balance": "smote"}),
        (logistic_regression, {"penalty": "l2", "balance": "random"}),
        (sar_classify, {}),
    ],
)
def test_held_out_labels_do_not_reach_their_own_predictions(method, options):
    xy, values, target = scene(300)
    first = method(values, target, xy, diagnose=False, positive_class="yes", **options).validation
    held = first.fold == 2
    target[held] = np.where(target[held] == "yes", "no", "yes")
    second = method(values, target, xy, diagnose=False, positive_class="yes", **options).validation
    np.testing.assert_array_equal(
        first.model.prediction.probabilities[held], second.model.prediction.probabilities[held]
    )
    assert not np.allclose(first.model.prediction.probabilities[~held], second.model.prediction.probabilities[~held])


def test_blocks_are_equal_and_compact():
    xy, values, target = scene()
    fold = slx_classify(values, target, xy).validation.fold
    assert np.bincount(fold).tolist() == [120] * 5
    assert sum(np.ptp(xy[fold == number], axis=0).prod() for number in range(5)) < 1000**2


def test_a_hold_out_takes_its_share_of_each_class():
    xy, values, target = scene()
    found = slx_classify(values, target, xy, validation="holdout", test_size=0.25).validation
    for label in ("yes", "no"):
        assert (found.held_out(found.model.prediction.label, -1)[target == label] >= 0).sum() == round(
            0.25 * (target == label).sum()
        )


@pytest.mark.parametrize("method", [slx_classify, logistic_regression, sar_classify])
def test_a_class_in_one_corner_counts_as_missed_and_is_remarked(method):
    xy, values, target = scene(300)
    target[xy.sum(axis=1) < 220] = "corner"
    result = method(values, target, xy)
    assert result.validation.model.recall[0] == 0
    assert any("'corner'" in warning and "one fold" in warning for warning in result.warnings)


def test_the_scores_agree_with_scikit_learn():
    xy, values, target = scene()
    target[values[:, 1] + values[:, 2] * xy[:, 0] / 900 > 1] = "third"
    scores = slx_classify(values, target, xy).validation.model
    truth, label, chances = scores.truth, scores.prediction.label, scores.prediction.probabilities
    assert scores.accuracy == pytest.approx(metrics.accuracy_score(truth, label))
    assert scores.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(truth, label))
    assert scores.log_loss == pytest.approx(metrics.log_loss(truth, chances))
    assert scores.auc == pytest.approx(metrics.roc_auc_score(truth, chances, multi_class="ovr"))
    np.testing.assert_allclose(scores.precision, metrics.precision_score(truth, label, average=None))


def test_the_report_says_the_neighbours_helped_only_when_they_matter():
    from spatial_learn.core import spatial_lag

    xy, values, target = scene(2000)
    assert "neighbours helped" not in training_report(slx_classify(values, target, xy)).opening
    swayed = 6 * spatial_lag(values, xy).numbers[:, 0] + np.random.default_rng(1).logistic(size=2000) > 0
    assert "neighbours helped" in training_report(slx_classify(values, swayed, xy)).opening


@pytest.mark.parametrize("balance", ["random", "smote"])
def test_oversampling_raises_small_classes_and_probabilities_keep_the_real_shares(balance):
    random = np.random.default_rng(0)
    target = np.repeat([0, 1, 2, 3], [1726, 800, 175, 49])
    values = random.normal(size=(2750, 2)) + 0.4 * target[:, None]
    assert (
        fit_table(
            slx_classify(
                values, target, random.random((2750, 2)), balance=balance, balance_ratio=0.05, validation="none"
            )
        )[0]["n"]
        == 2787
    )
    even = logistic_regression(values, target, balance=balance, validation="none")
    np.testing.assert_allclose(even.probabilities.mean(0), np.bincount(target) / 2750, atol=0.015)
    assert (even.predicted == 3).sum() > 300 > (even.probabilities.argmax(1) == 3).sum()


def test_smote_blends_a_class_of_three_copies_a_class_of_one_and_never_blends_categories():
    labels = np.repeat([0, 1, 2], [50, 3, 1])
    numbers = np.column_stack([np.arange(54.0), 2 * np.arange(54.0)])
    codes = np.where(labels == 0, 1, np.arange(54) % 2 * 2)[:, None]
    numbers, codes, labels = oversample(numbers, codes, labels, method="smote", ratio=1, seed=0, progress=silent)
    assert np.bincount(labels).tolist() == [50, 50, 50]
    blends = numbers[labels == 1]
    assert len(np.unique(blends[:, 0])) == 50 and blends[:, 0].min() >= 50 and blends[:, 0].max() <= 52
    np.testing.assert_allclose(blends[:, 1], 2 * blends[:, 0])
    assert set(codes[labels == 1, 0]) == {0, 2} and (numbers[labels == 2] == [53, 106]).all()


def test_a_ratio_that_is_met_changes_nothing():
    xy, values, target = scene()
    met = slx_classify(values, target, xy, balance="smote", balance_ratio=0.1)
    np.testing.assert_array_equal(met.probabilities, slx_classify(values, target, xy).probabilities)
    assert np.isfinite(met.fit.estimates[0].std_errors).all()


def test_models_against_the_rest_keep_the_real_shares_after_oversampling():
    xy, values, _ = scene(3000)
    target = np.digitize(2 * values[:, 0] + np.random.default_rng(1).logistic(size=3000), [1, 4, 6])
    result = slx_classify(values, target, xy, balance="smote", validation="none")
    np.testing.assert_allclose(result.probabilities.sum(0), np.bincount(target), rtol=1e-3)


@pytest.mark.parametrize("method", [slx_classify, sar_classify])
def test_a_separating_category_and_one_that_no_labelled_feature_has_are_named(method):
    xy, values, target = scene(300)
    kind = np.where((target == "yes") & (np.arange(300) < 60), "pure", "mixed").astype(object)
    kind[-1], target[-1] = "new", None
    result = method(values, target, xy, categories={"kind": kind}, validation="none")
    assert all(any(words in warning for warning in result.warnings) for words in ("by 'kind=pure'", "never saw 'new'"))
    assert np.isnan(result.fit.estimates[0].std_errors[0]).tolist()[-2:] == [False, True]


def test_on_a_large_layer_the_plain_model_scores_as_if_it_had_all_the_rows():
    xy, values, target = scene(260_000)
    sampled, whole = slx_classify(values, target, xy).validation.rivals[PLAIN], logistic_regression(values, target, xy)
    assert sampled.log_loss == pytest.approx(whole.validation.model.log_loss, abs=3e-4)
    assert sampled.accuracy == pytest.approx(whole.accuracy, abs=1e-3)


def test_a_gain_too_small_to_matter_is_not_called_help():
    xy, values, target = scene(20_000)
    result = slx_classify(values, target, xy)
    ours = result.validation.model
    for misses, verdict in ((30, "made little difference"), (50, "helped")):
        label, rows = ours.prediction.label.copy(), np.flatnonzero(ours.prediction.label == ours.truth)[:misses]
        label[rows] = 1 - label[rows]
        plain = replace(ours, prediction=replace(ours.prediction, label=label))
        report = training_report(replace(result, validations=(replace(result.validation, rivals={PLAIN: plain}),)))
        assert f"The neighbours {verdict}" in report.opening
