import numpy as np
import pytest
from scipy import optimize, special

from spatial_learn.core import InputError, coefficient_table, fit_table, logistic_regression
from spatial_learn.core.models.linear.tables import fit_statistics


def planted(classes=2, rows=400, seed=0):
    random = np.random.default_rng(seed)
    values = random.normal(size=(rows, 4)) @ (np.eye(4) + 0.3) * [1, 5, 0.2, 1] + [0, 20, 0, -3]
    scaled = (values - values.mean(0)) / values.std(0)
    scores = scaled[:, :3] @ random.normal(size=(3, classes)) + random.gumbel(size=(rows, classes))
    return values, scores.argmax(axis=1)


def fit(values, target, **options):
    return logistic_regression(values, target, **({"validation": "none", "diagnose": False} | options))


def independent_optimum(values, target, rows, strength, ratio):
    """L-BFGS-B on the stated objective, each weight split into a positive and a negative part."""

    def objective(flat):
        constants, (plus, minus) = flat[:rows], flat[rows:].reshape(2, rows, -1)
        scores = values @ (plus - minus).T + constants
        scores = np.column_stack([np.zeros(len(values)), scores]) if rows == 1 else scores
        loss = -special.log_softmax(scores, axis=1)[np.arange(len(values)), target].mean()
        return loss + strength * (ratio * (plus + minus).sum() + (1 - ratio) / 2 * ((plus - minus) ** 2).sum())

    size = 2 * rows * values.shape[1]
    bounds = [(None, None)] * rows + [(0, None)] * size
    found = optimize.minimize(
        objective,
        np.zeros(rows + size),
        jac="3-point",
        bounds=bounds,
        method="L-BFGS-B",
        options={"ftol": 1e-16, "gtol": 1e-9, "maxfun": 10**6},
    )
    return found.fun, np.subtract(*found.x[rows:].reshape(2, rows, -1)), objective


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize(("penalty", "ratio"), [("l2", 0), ("l1", 1), ("elasticnet", 0.3)])
@pytest.mark.slow
def test_the_penalised_objective_is_at_its_optimum(classes, scale, penalty, ratio):
    values, target = planted(classes, rows=200)
    result = fit(values, target, penalty=penalty, strength=0.02, l1_ratio=0.3, scale=scale)
    centred = (values - values.mean(0)) / (values.std(0) if scale else 1)
    best, weights, _ = independent_optimum(centred, target, 1 if classes == 2 else 3, 0.02, ratio)
    ours = result.model.formula.coefficients[:, 1:]
    assert result.loss + 0.02 * (ratio * np.abs(ours).sum() + (1 - ratio) / 2 * (ours**2).sum()) == pytest.approx(
        best, abs=1e-8
    )
    np.testing.assert_allclose(ours, weights, atol=1e-4)
    assert np.isnan([row["std_error"] for row in coefficient_table(result)]).all()


def test_l1_sets_weights_to_exactly_zero():
    assert (fit(*planted(), penalty="l1", strength=0.05).model.formula.coefficients[0, 1:] == 0).any()


def test_softmax_errors_match_the_spread_over_many_samples():
    random = np.random.default_rng(0)
    values = random.normal(size=(500, 1))
    results = [fit(values, (values * [1, 0, -1] + random.gumbel(size=(500, 3))).argmax(1)) for _ in range(150)]
    estimates = np.array([result.model.formula.coefficients for result in results])
    np.testing.assert_allclose(estimates.mean(0)[:, 1], [1, 0, -1], atol=0.08)
    np.testing.assert_allclose(
        np.mean([result.fit.estimates[0].std_errors for result in results], axis=0), estimates.std(0), rtol=0.15
    )


@pytest.mark.parametrize("multiclass", ["softmax", "ovr"])
def test_probabilities_agree_with_scikit_learn(multiclass):
    from sklearn.linear_model import LogisticRegression
    from sklearn.multiclass import OneVsRestClassifier

    values, target = planted(4)
    scaled, theirs = (values - values.mean(0)) / values.std(0), LogisticRegression(C=1e12, tol=1e-8, solver="newton-cg")
    theirs = theirs if multiclass == "softmax" else OneVsRestClassifier(theirs)
    np.testing.assert_allclose(
        fit(values, target, multiclass=multiclass).probabilities,
        theirs.fit(scaled, target).predict_proba(scaled),
        atol=1e-5,
    )


def test_many_rows_give_the_same_fit_as_few_repeated():
    values, target = planted(3, rows=1000)
    many = fit(np.tile(values, (131, 1)), np.tile(target, 131))
    np.testing.assert_allclose(
        many.model.formula.coefficients, fit(values, target).model.formula.coefficients, atol=1e-8
    )


def test_degree_two_separates_concentric_rings():
    random = np.random.default_rng(0)
    angle, outer = random.uniform(0, 7, 400), np.arange(400) % 2
    values = np.column_stack([np.cos(angle), np.sin(angle)]) * (1 + outer + random.normal(0, 0.1, 400))[:, None]
    curved = fit(values, outer, degree=2, names=["a", "b"], validation="random")
    assert curved.accuracy > 0.99 and fit(values, outer, validation="random").accuracy < 0.6
    assert curved.model.formula.design.terms.names == ["constant", "a", "b", "a^2", "a * b", "b^2"]


def test_a_huge_expansion_is_refused():
    with pytest.raises(InputError, match="limit is 1,000"):
        fit(np.random.default_rng(0).random((50, 30)), np.arange(50) % 2, degree=9)


def test_one_step_of_gradient_descent_by_hand_and_its_end():
    values, target = planted()
    design = np.column_stack([np.ones(400), (values - values.mean(0)) / values.std(0)])
    first = fit(values, target, solver="gradient_descent", learning_rate=0.3, max_iter=1)
    np.testing.assert_allclose(first.model.formula.coefficients[0], 0.3 * design.T @ (target - 0.5) / 400, atol=1e-12)
    assert not first.converged and "did not converge" in first.warnings[0] and fit_table(first)[0]["converged"] == 0
    assert first.fit.estimates[0].losses == pytest.approx((np.log(2), first.loss))
    last = fit(values, target, solver="gradient_descent", learning_rate=2, max_iter=20_000, tolerance=1e-8)
    np.testing.assert_allclose(last.probabilities, fit(values, target).probabilities, atol=1e-5)


def test_a_learning_rate_that_diverges_is_refused():
    with pytest.raises(InputError, match="Lower the learning rate"):
        fit(*planted(), solver="gradient_descent", learning_rate=50, scale=False)


def test_continuing_from_a_model_is_the_same_as_not_stopping():
    values, target = planted(3)
    descend = {"solver": "gradient_descent", "categories": {"kind": np.arange(400) % 3}}
    half = fit(values, target, max_iter=10, **descend).model
    np.testing.assert_allclose(
        fit(values, target, max_iter=10, start_model=half, **descend).probabilities,
        fit(values, target, max_iter=20, **descend).probabilities,
        atol=1e-10,
    )
    with pytest.raises(InputError, match="differs in its degree"):
        fit(values, target, degree=2, start_model=half, **descend)


def test_without_an_intercept_the_origin_is_even_odds():
    values, target = planted()
    result = fit(np.vstack([values, np.zeros(4)]), [*target, None], intercept=False, scale=False)
    assert result.probabilities[-1].tolist() == [0.5, 0.5] and "constant" not in result.model.formula.design.terms.names


def test_cross_validation_penalises_noise_more_than_signal():
    values, target = planted(rows=300)
    noise = np.random.default_rng(1).permutation(target)
    strengths = [fit(values, labels, penalty="l2").fit.penalty.strength for labels in (target, noise)]
    assert strengths[1] >= 30 * strengths[0]


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("overlap", [0, 2])
def test_separation_gives_finite_estimates_and_names_the_field(classes, overlap):
    values, _ = planted(rows=2000)
    target = np.argsort(np.argsort(values[:, 1])) * classes // 2000
    border = np.argsort(values[:, 1])[2000 // classes - overlap : 2000 // classes + overlap]
    target[border] = target[border][::-1]
    result = fit(values, target, names=["a", "culprit", "c", "d"])
    assert np.abs(result.model.formula.coefficients).max() < 50 and result.accuracy > 0.98
    assert any("separation" in warning and "'culprit'" in warning for warning in result.warnings)


def test_a_pure_category_leaves_the_other_terms_their_errors():
    values, target = planted()
    kind = np.where((np.arange(400) < 30) & (target == 1), "rare", "usual")
    table = {row["term"]: row for row in coefficient_table(fit(values, target, categories={"kind": kind}))}
    assert 0 < table["kind=rare"]["estimate"] < 10 and np.isnan(table["kind=rare"]["p"]) and table["x1"]["p"] >= 0


def test_constant_and_collinear_fields_are_named_and_change_nothing():
    values, target = planted()
    padded = np.column_stack([values, np.full(400, 0.1), values[:, 0] - 2 * values[:, 1]])
    result = fit(padded, target, names=["a", "b", "c", "d", "flat", "sum"])
    assert "'flat' is constant" in result.warnings[0] and "'sum' is collinear with 'a' and 'b'" in result.warnings[1]
    np.testing.assert_allclose(result.probabilities, fit(values, target).probabilities, atol=1e-9)


def test_unscaled_fields_with_huge_offsets_fit_alike():
    values, target = planted()
    np.testing.assert_allclose(
        fit(values * 1e4 + 5e9, target, scale=False).probabilities, fit(values, target).probabilities, atol=1e-7
    )


@pytest.mark.parametrize(
    ("labels", "positive"), [((0, 1), 1), ((False, True), True), (("No", "Yes"), "Yes"), (("a", "b"), "a")]
)
def test_the_positive_class_is_one_true_yes_or_the_rarer(labels, positive):
    values, _ = planted()
    model = fit(values, [labels[row % 3 > 0] for row in range(400)]).model
    assert model.classes[model.formula.modelled[0]] == positive


def test_the_fit_statistics_of_the_worked_example():
    found = fit_statistics(2787, 7, 342.409525, 342.409525 / (1 - 0.553921))
    assert [found[name] for name in ("aic", "bic_dev", "adj_d2")] == pytest.approx(
        [356.409525, -21710.554931, 0.552958], abs=1e-6
    )
