"""The default run is the right analysis. tools/defaults_study.py measures the same rates on more layers and runs."""

import defaults_study as study
import numpy as np
import pytest
from datasets import SAMPLES, data_path, reference
from scipy import special

from spatial_learn import core
from spatial_learn.core.cluster.kmeans.report import kmeans_report
from spatial_learn.core.learn.report import training_report

pyogrio = pytest.importorskip("pyogrio")


@pytest.fixture(scope="module")
def houses():
    return next(study.places(SAMPLES, None, ("lucas_houses",)))[1]


def test_an_idle_smooth_field_is_seldom_significant(houses):
    ours, textbook = study.false_findings(houses[:1500], 60)
    assert ours <= 0.2 and textbook > 0.5


def test_a_real_effect_among_independent_features_is_found_about_as_often(houses):
    ours, textbook = study.power(houses[:1500], 60)
    assert ours >= 0.8 * textbook > 0.3


def test_neighbours_that_add_nothing_seldom_helped(houses):
    assert study.false_help(houses[:1000], 20) <= 0.1


def test_sar_finds_true_spillovers_and_invents_none(houses):
    assert study.spillovers(houses[:1200], 3) == [0, 3, 3]


def test_known_labels_gain_five_points(houses):
    given, alone = study.label_gain(houses[:1500], 2)
    assert given > alone + 0.05


def test_a_denser_layer_is_predicted_as_well_as_with_the_reference(houses):
    widened, kept, with_reference = study.denser(houses[:12_000], 2)
    assert widened > kept + 0.02 and widened >= with_reference


def test_a_much_denser_layer_has_its_neighbours_sampled(houses, monkeypatch):
    monkeypatch.setattr("spatial_learn.core.learn.applying.surroundings._ENOUGH_LINKS", 1)
    widened, _, with_reference = study.denser(houses[:8_000], 2)
    assert widened >= with_reference


def test_skewed_noise_is_not_flagged_and_a_dropped_digit_is(houses):
    flagged, found, *_ = study.skewed_prices(houses[:5000], 20)
    assert flagged < 0.01 and found > 0.95


@pytest.mark.parametrize(("transform", "change"), [("log", np.log), ("rank", lambda v: v.argsort().argsort())])
def test_a_transform_is_the_same_as_transformed_values_but_in_their_own_units(transform, change):
    random = np.random.default_rng(0)
    xy, values = random.random((300, 2)), random.lognormal(size=300)
    rule = core.Neighbours(k=7)
    ours = core.spatial_outliers(values, xy, rule, transform=transform)
    np.testing.assert_allclose(ours.score, core.spatial_outliers(change(values), xy, rule, transform="none").score)
    np.testing.assert_allclose(ours.expected, core.spatial_lag(values, xy, rule, statistic="median").numbers)
    clusters = core.kmeans_cluster(values, n_clusters=3, transform=transform)
    assert (clusters.cluster == core.kmeans_cluster(change(values), n_clusters=3, transform="none").cluster).all()
    assert clusters.profiles.means[0] == pytest.approx(values[clusters.cluster == 1].mean())
    assert (core.apply_clusters(clusters.model, values).cluster == clusters.cluster).all()


def test_a_negative_number_has_no_logarithm():
    with pytest.raises(core.InputError, match="'x1' holds -1"):
        core.kmeans_cluster([-1.0, 2, 3], n_clusters=2, transform="log")


def test_clustering_transforms_only_a_ruinous_skew():
    random = np.random.default_rng(0)
    remote = random.normal(size=2000) + 100 * (np.arange(2000) < 10)
    values = np.column_stack([random.lognormal(0, 2, 2000), random.exponential(size=2000), remote])
    result = core.kmeans_cluster(values, n_clusters=4, names=["people", "age", "height"])
    assert list(result.model.space.transforms.chosen) == ["people"] and result.profiles.sizes[-1] == 10
    assert "by ratios, in 'people'" in kmeans_report(result).opening


@pytest.mark.parametrize("k", [5, 8, 10])
def test_kmeans_is_within_a_thousandth_of_the_best_known(k):
    case = reference("kmeans").query(f"layer == 'guerry' and k == {k}").iloc[0]
    values = pyogrio.read_dataframe(data_path("guerry"))[case.fields.split()]
    assert core.kmeans_cluster(values, n_clusters=k).wcss <= 1.001 * case.wcss


@pytest.mark.parametrize("draw", ["normal", "random", "exponential"])
@pytest.mark.parametrize("shape", [(2000, 1), (2000, 2), (150, 5)])
def test_noise_has_no_real_groups(draw, shape):
    result = core.kmeans_cluster(getattr(np.random.default_rng(0), draw)(size=shape), starts=4)
    assert "No real groups" in kmeans_report(result).opening


def test_blobs_are_real_groups():
    random = np.random.default_rng(0)
    result = core.kmeans_cluster(np.repeat([[0, 0], [6, 0], [0, 6]], 100, axis=0) + random.normal(size=(300, 2)))
    assert result.separate_groups == result.n_clusters == 3 and "well separated" in kmeans_report(result).opening


def test_the_elbow_stays_where_it_is_whatever_the_most():
    values = pyogrio.read_dataframe(data_path("meuse"))[["zinc", "elev", "dist", "copper"]]
    assert len({core.kmeans_cluster(values, max_clusters=most, starts=4).n_clusters for most in (6, 12, 30)}) == 1


def test_points_beside_a_crowd_are_ordinary_and_lone_ones_are_not():
    random = np.random.default_rng(0)
    plain = random.uniform(0, 10_000, (1500, 2))
    plain = plain[np.hypot(*(plain - 8000).T) > 1200]
    crowds = [np.full((60, 2), 2000), random.normal([5000, 3000], 30, (300, 2)), np.full((5, 2), [-1500, 5000])]
    lone = [[8000, 8000], [12_000, 5000], [5000, -1500]]
    xy = np.vstack([plain, *crowds, lone]) + 500_000
    ours, by_score = core.spatial_lof(xy), core.spatial_lof(xy, threshold=1.5)
    assert ours.is_outlier[-3:].all() and not ours.is_outlier[-8:-3].any() and by_score.is_outlier[-8:].all()
    assert ours.is_outlier[: len(plain)].sum() < by_score.is_outlier[: len(plain)].sum() / 5
    assert ours.nearest[-1] == pytest.approx(np.hypot(*(xy[:-1] - xy[-1]).T).min()) and ours.nearest[-4] == 0


def rare_class(count=4000):
    random = np.random.default_rng(0)
    field = random.normal(size=count)
    return field, (random.random(count) < special.expit(field - 3.5)).astype(int), random.random((count, 2))


def test_a_rare_class_is_predicted_about_as_often_as_it_occurs(tmp_path):
    field, target, xy = rare_class()
    result = core.slx_classify(field, target, xy)
    assert result.predicted.sum() == target.sum() and result.model.cutoff < 0.3
    assert next(iter(training_report(result).figures)) == "Balanced accuracy"
    core.save_model(result.model, tmp_path / "model.json")
    applied = core.apply_classifier(core.load_model(tmp_path / "model.json"), core.Features(field, xy))
    assert (applied.predicted == result.predicted).all()
    assert core.slx_classify(field, target, xy, cutoff=0.5).predicted.sum() < target.sum() / 10


def test_a_report_says_when_the_model_is_no_better_than_guessing():
    field, target, xy = rare_class()
    assert "no better than guessing" not in training_report(core.slx_classify(field, target, xy)).opening
    assert training_report(core.slx_classify(field[::-1], target, xy)).opening.startswith("The model is no better")


def test_a_report_says_when_softmax_would_find_the_middle_classes():
    random = np.random.default_rng(0)
    field, xy = random.normal(size=3000), random.random((3000, 2))
    target = np.digitize(field + 0.1 * random.normal(size=3000), [-1, -0.4, 0.4, 1])
    against_rest, softmax = (core.slx_classify(field, target, xy, multiclass=each) for each in ("ovr", "softmax"))
    assert softmax.accuracy > against_rest.accuracy + 0.05
    assert "would do clearly better" in training_report(against_rest).opening
    assert "would do clearly better" not in training_report(softmax).opening


@pytest.mark.parametrize("where", ["scattered", "beyond"])
def test_matched_folds_lie_as_far_from_the_others_as_the_features_to_predict(houses, where):
    from scipy.spatial import cKDTree

    xy, random = houses[:3000], np.random.default_rng(0)
    hidden = np.arange(3000) % 5 == 0 if where == "scattered" else xy[:, 0] > np.quantile(xy[:, 0], 0.8)
    field = random.normal(size=3000)
    result = core.logistic_regression(
        field, np.where(hidden, np.nan, study.drawn(field, random)), xy, validation="matched"
    )
    fold = result.validation.fold
    held = [cKDTree(xy[~hidden & (fold != each)]).query(xy[fold == each])[0] for each in range(5)]
    ratio = np.median(np.concatenate(held)) / np.median(cKDTree(xy[~hidden]).query(xy[hidden])[0])
    assert 0.5 < ratio < 2  # patches come in halvings, and random folds would give 0.03 beyond
    assert "For the features to predict" in training_report(result).opening
