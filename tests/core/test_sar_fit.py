"""The SAR fit, its probabilities and its effects, against R, planted truths and dense calculations."""

import dataclasses
import threading
from pathlib import Path

import numpy as np
import pytest
from datasets import data_path
from sar_study import KATRINA, fit_katrina
from scipy import optimize, sparse, spatial, special, stats

from spatial_learn.core.base.errors import InputError
from spatial_learn.core.models.sar.kernel import fit as fit_module
from spatial_learn.core.models.sar.kernel import fit_sar, sar_effects, sar_probability, search
from spatial_learn.core.models.sar.kernel.links import LOGIT
from spatial_learn.core.models.sar.kernel.solve import spread

LINKS = pytest.mark.parametrize("link", ["logit", "probit"])
METHODS = pytest.mark.parametrize("method", ["full", "fast"])
TRUTH = np.array([0.1, 1.0, -0.5])


def equal_weights(neighbours):
    rows, count = neighbours.shape
    parts = np.full(rows * count, 1 / count), neighbours.ravel(), np.arange(rows + 1) * count
    return sparse.csr_array(parts, shape=(rows, rows))


def neighbourhood(points, kind):
    tree = spatial.cKDTree(points)
    if kind == "nearest":
        return equal_weights(tree.query(points, 9)[1][:, 1:])
    if kind == "band":  # four neighbours on average, and some islands
        pairs = tree.query_pairs(np.sqrt(4 / np.pi / len(points)), output_type="ndarray")
    else:  # stacks of ten
        pairs = spatial.cKDTree(np.arange(len(points))[:, None] // 10).query_pairs(0.1, output_type="ndarray")
    row, column = np.vstack([pairs, pairs[:, ::-1]]).T
    return sparse.csr_array((1 / np.bincount(row)[row], (row, column)), shape=(len(points),) * 2)


def planted(rows, rho, link="logit", *, smooth=False, kind="nearest", seed=0):
    """A design, an outcome drawn from the model, and the weights."""
    random = np.random.default_rng(seed)
    points = random.random((rows, 2))
    points = points[spatial.cKDTree(points).indices]
    weights = neighbourhood(points, kind)
    fields = random.normal(size=(rows, 2))
    if smooth:
        waves = points @ random.normal(size=(2, 40)) * np.sqrt(rows) / 5 + random.uniform(0, 2 * np.pi, 40)
        fields = np.cos(waves).reshape(rows, 2, 20).sum(axis=2) / np.sqrt(10)
    design = np.column_stack([np.ones(rows), fields])
    latent = term = design @ TRUTH + (random.logistic(size=rows) if link == "logit" else random.normal(size=rows))
    while np.abs(term).max() > 1e-6:
        term = rho * (weights @ term)
        latent = latent + term
    return design, (latent > 0).astype(float), weights


def estimates(fit):
    return np.append(fit.coefficients, fit.rho)


def errors(fit):
    return np.append(fit.std_errors, fit.rho_se)


def dense_probit(design, weights, rho, coefficients):
    inverse = np.linalg.inv(np.eye(len(design)) - rho * weights.toarray())
    return special.ndtr(inverse @ design @ coefficients / np.linalg.norm(inverse, axis=1))


@METHODS
def test_katrina_matches_r(method):
    pytest.importorskip("pyogrio")
    fit = fit_katrina(Path(data_path("katrina")).parent, method)
    means, deviations = np.array(list(KATRINA.values())).T
    assert (np.abs(estimates(fit) - means) < 0.5 * deviations).all()
    assert errors(fit) == pytest.approx(deviations, rel=0.2)
    assert (fit.method, fit.converged, fit.warnings) == (method, True, ())


@LINKS
@METHODS
@pytest.mark.parametrize("smooth", [False, True])
@pytest.mark.slow
def test_planted_truth_is_recovered(link, method, smooth):
    for rho in (0, 0.3, 0.6, 0.8):
        design, outcome, weights = planted(20_000, rho, link, smooth=smooth, seed=int(10 * rho))
        fit = fit_sar(design, outcome, weights, link=link, method=method)
        assert fit.converged
        assert (np.abs(estimates(fit) - np.append(TRUTH, rho)) < 3 * errors(fit)).all()
        assert fit.rho_se < 0.05


@METHODS
@pytest.mark.slow
def test_intervals_cover_the_truth(method):
    fits = [fit_sar(*planted(2000, 0.6, "probit", seed=seed), link="probit", method=method) for seed in range(50)]
    assert np.mean([fit.rho_low < 0.6 < fit.rho_high for fit in fits]) >= 0.88
    assert np.mean([np.abs(fit.coefficients - TRUTH) < 1.96 * fit.std_errors for fit in fits]) >= 0.88
    assert np.mean([fit.rho for fit in fits]) == pytest.approx(0.6, abs=0.03)
    assert np.mean([fit.coefficients[1:] for fit in fits], axis=0) == pytest.approx(TRUTH[1:], rel=0.1)


def fit_to_exact_frequencies(link):
    """A fit whose exact likelihood peaks at coefficients 0.2 and 0.8, and rho 0.5."""
    # Alike groups of four neighbours have 16 outcomes, whose probabilities are counted from simulated errors.
    group = (np.ones((4, 4)) - np.eye(4)) / 3
    fields = np.column_stack([np.ones(4), [-1.0, -0.3, 0.4, 1.2]])
    uniform = stats.qmc.Sobol(4, seed=0).random_base2(16) + 2.0**-32
    noise = special.logit(uniform) if link == "logit" else special.ndtri(uniform)
    patterns = (np.arange(16)[:, None] >> np.arange(4)) & 1
    latent = np.linalg.solve(np.eye(4) - 0.5 * group, (fields @ [0.2, 0.8] + noise).T).T
    shares = np.bincount((latent > 0) @ 2 ** np.arange(4), minlength=16) / len(latent)
    outcome = np.repeat(patterns, np.round(2000 * shares).astype(int), axis=0)
    weights = sparse.csr_array(sparse.kron(sparse.identity(len(outcome)), sparse.csr_array(group)))
    return fit_sar(np.tile(fields, (len(outcome), 1)), outcome.ravel(), weights, link=link, method="full")


@LINKS
def test_bias_is_small_with_three_neighbours(link):
    fit = fit_to_exact_frequencies(link)
    assert fit.rho == pytest.approx(0.5, abs=0.03)
    assert fit.coefficients == pytest.approx([0.2, 0.8], rel=0.1)


FEW_NEIGHBOURS = pytest.mark.xfail(
    strict=True, reason="a known limit: with three neighbours the logit's rho is 0.01 low"
)


@pytest.mark.parametrize("link", [pytest.param("logit", marks=FEW_NEIGHBOURS), "probit"])
def test_estimates_match_the_brute_force_likelihood(link):
    fit = fit_to_exact_frequencies(link)
    assert (np.abs(estimates(fit) - [0.2, 0.8, 0.5]) < 0.5 * errors(fit)).all()


def test_without_dependence_the_logit_is_logistic_regression():
    design, outcome, _ = planted(3000, 0)
    # Only two features are linked, and they have no labels.
    weights = sparse.csr_array(([1.0, 1.0], ([0, 1], [1, 0])), shape=(3000, 3000))
    outcome[:2] = np.nan
    x, y = design[2:], outcome[2:]
    expected = optimize.root(lambda b: x.T @ (y - special.expit(x @ b)), np.zeros(3)).x
    variances = special.expit(x @ expected) * special.expit(-x @ expected)
    fit = fit_sar(design, outcome, weights)
    assert fit.coefficients == pytest.approx(expected, abs=1e-3)
    assert fit.std_errors == pytest.approx(np.sqrt(np.diag(np.linalg.inv(x.T * variances @ x))), rel=0.01)
    assert (fit.rho_low, fit.rho_high) == pytest.approx((-0.94, 0.94), abs=0.03)  # the uniform prior


def test_the_normal_mixture_is_the_logistic_distribution():
    values = np.linspace(-12, 12, 241)
    mixture = special.ndtr(values[:, None] / np.sqrt(LOGIT.variances)) @ LOGIT.shares
    assert mixture == pytest.approx(special.expit(values), abs=3e-5)


@METHODS
@pytest.mark.parametrize("kind", ["band", "stacks"])
def test_uneven_neighbourhoods_and_islands(kind, method):
    fit = fit_sar(*planted(4000, 0.6, kind=kind), method=method)
    assert fit.converged
    assert (np.abs(estimates(fit) - np.append(TRUTH, 0.6)) < 3 * errors(fit)).all()


@METHODS
def test_an_unlabelled_block_adds_nothing_but_its_neighbourhood(method):
    design, outcome, weights = planted(6000, 0.6)
    whole = fit_sar(design, outcome, weights, method=method)
    outcome[1500:] = np.nan
    quarter = fit_sar(design, outcome, weights, method=method)
    assert (np.abs(estimates(quarter) - np.append(TRUTH, 0.6)) < 3 * errors(quarter)).all()
    assert errors(quarter) / errors(whole) == pytest.approx(2, rel=0.25)


def test_units_and_offsets_of_the_fields_change_nothing():
    design, outcome, weights = planted(1000, 0.5)
    plain = fit_sar(design, outcome, weights)
    unscaled = fit_sar(design * [1, 1e7, -1e-6] + [0, 5e9, 0], outcome, weights)
    assert unscaled.rho == pytest.approx(plain.rho, abs=1e-4)
    assert unscaled.coefficients[1:] * [1e7, -1e-6] == pytest.approx(plain.coefficients[1:], rel=1e-3)


def test_the_seed_fixes_the_result_and_the_inputs_are_left_alone():
    design, outcome, weights = planted(9000, 0.5)
    before = [array.copy() for array in (design, outcome, weights.data, weights.indices)]
    first, again, other = (fit_sar(design, outcome, weights, method="fast", seed=seed) for seed in (1, 1, 2))
    sar_effects(design, weights, first, link="logit")
    assert np.array_equal(first.draws, again.draws)
    assert 0 < abs(first.rho - other.rho) < first.rho_se
    assert all(map(np.array_equal, before, (design, outcome, weights.data, weights.indices)))


@METHODS
def test_draws_density_and_interval_agree(method):
    fit = fit_sar(*planted(500, 0.6), method=method)
    assert fit.draws.std(axis=0) == pytest.approx(errors(fit), rel=0.1)
    assert np.quantile(fit.draws[:, -1], [0.025, 0.975]) == pytest.approx([fit.rho_low, fit.rho_high], abs=0.01)
    areas = np.diff(fit.rho_grid) * (fit.rho_density[1:] + fit.rho_density[:-1]) / 2
    assert areas.sum() == pytest.approx(1, abs=0.001)
    assert areas[(fit.rho_grid[1:] > fit.rho_low) & (fit.rho_grid[1:] < fit.rho_high)].sum() == pytest.approx(
        0.95, 0.01
    )


def test_the_automatic_method_goes_by_size(monkeypatch):
    assert fit_module.FULL_UP_TO >= 50_000
    monkeypatch.setattr(fit_module, "FULL_UP_TO", 200)
    assert [fit_sar(*planted(rows, 0.3)).method for rows in (200, 201)] == ["full", "fast"]


@LINKS
@METHODS
@pytest.mark.parametrize(
    ("case", "warning"),
    [("tiny", None), ("separated", "separates"), ("category", "separates"), ("rare", "only 1 "), ("region", "limit")],
)
@pytest.mark.slow
def test_awkward_outcomes_give_finite_estimates_and_a_warning(case, warning, link, method):
    design, outcome, weights = planted({"tiny": 30, "region": 1500}.get(case, 400), 0.3)
    row = np.arange(len(design))
    if case == "category":
        design = np.column_stack([design, row % 50 == 0])
    special_outcomes = {
        "separated": design[:, 1] > 0,
        "category": np.maximum(outcome, row % 50 == 0),
        "rare": row == 7,
        "region": row < 750,
    }
    fit = fit_sar(design, special_outcomes.get(case, outcome), weights, link=link, method=method)
    effects = sar_effects(design, weights, fit, link=link)
    assert all(np.isfinite(values).all() for values in (fit.draws, errors(fit), effects.direct, effects.total))
    assert -1 < fit.rho_low < fit.rho < fit.rho_high < 1
    assert any(warning in sentence for sentence in fit.warnings) if warning else fit.converged


def test_a_fit_that_runs_out_of_sweeps_says_so(monkeypatch):
    monkeypatch.setattr(search, "MOST_SWEEPS", 2)
    fit = fit_sar(*planted(500, 0.8))
    assert not fit.converged
    assert "did not settle" in fit.warnings[0]


@pytest.mark.parametrize("rho", [-0.99, 0, 0.99])
def test_spread_solves_a_one_way_ring(rho):
    ring = equal_weights(np.roll(np.arange(200), 1)[:, None])
    source = np.eye(200)[0]
    expected = np.linalg.solve(np.eye(200) - rho * ring.toarray(), source)
    assert spread(ring, rho, source, 1e-8, lambda: None) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("rows", "kind", "error"), [(100, "nearest", 1e-3), (1500, "nearest", 0.02), (1500, "band", 0.02)]
)
def test_probit_probability_matches_the_dense_inverse(rows, kind, error):
    design, _, weights = planted(rows, 0.8, kind=kind)
    found = sar_probability(design, weights, rho=0.8, coefficients=TRUTH, link="probit")
    assert found == pytest.approx(dense_probit(design, weights, 0.8, TRUTH), abs=error)


@pytest.mark.parametrize("rho", [-0.5, 0.8])
def test_logit_probability_matches_simulation(rho):
    design, _, weights = planted(40, rho)
    noise = np.random.default_rng(0).logistic(size=(40, 100_000))
    latent = np.linalg.inv(np.eye(40) - rho * weights.toarray()) @ ((design @ TRUTH)[:, None] + noise)
    found = sar_probability(design, weights, rho=rho, coefficients=TRUTH, link="logit")
    assert found == pytest.approx((latent > 0).mean(axis=1), abs=0.006)


@pytest.mark.parametrize("rows", [0, 1, 5])
def test_islands_get_the_plain_probability(rows):
    design = np.linspace(-3, 3, rows)[:, None]
    found = sar_probability(design, sparse.csr_array((rows, rows)), rho=0.7, coefficients=[2.0], link="logit")
    assert found == pytest.approx(special.expit(2 * design[:, 0]), abs=3e-5)


def dense_effects(design, weights, parameters):
    """Direct, indirect and total effects of field 1, whose lag is column 3, by differentiating the probability."""

    def probabilities(change):
        moved = design + np.outer(change, [0, 1, 0, 0]) + np.outer(weights @ change, [0, 0, 0, 1])
        return special.ndtr(inverse @ moved @ parameters[:-1] / np.linalg.norm(inverse, axis=1))

    rows = len(design)
    inverse = np.linalg.inv(np.eye(rows) - parameters[-1] * weights.toarray())
    base = probabilities(np.zeros(rows))
    jacobian = np.array([probabilities(1e-6 * unit) - base for unit in np.eye(rows)]) / 1e-6
    direct, total = np.trace(jacobian) / rows, jacobian.sum() / rows
    return direct, total - direct, total


@pytest.mark.parametrize("kind", ["nearest", "band"])
def test_effects_and_their_intervals_match_numerical_derivatives(kind):
    design, outcome, weights = planted(80, 0.5, "probit", kind=kind)
    design = np.column_stack([design, weights @ design[:, 1]])
    fit = fit_sar(design, outcome, weights, link="probit")
    fit = dataclasses.replace(fit, draws=fit.draws[:100])
    effects = sar_effects(design, weights, fit, link="probit", lag_of={1: 3})
    found = np.array([effects.direct[1], effects.indirect[1], effects.total[1]])
    drawn = [dense_effects(design, weights, draw) for draw in fit.draws]
    assert found[:, 0] == pytest.approx(dense_effects(design, weights, estimates(fit)), abs=1e-3)
    assert found[:, 1:] == pytest.approx(np.quantile(drawn, [0.025, 0.975], axis=0).T, abs=0.005)


@pytest.mark.slow
def test_effects_on_a_large_layer_match_a_change_in_the_probability():
    design, outcome, weights = planted(15_000, 0.6)
    fit = fit_sar(design, outcome, weights, method="fast")

    def total(parameters):
        model = {"rho": parameters[-1], "coefficients": parameters[:-1], "link": "logit"}
        up, down = (sar_probability(design + np.array([0, step, 0]), weights, **model) for step in (0.01, -0.01))
        return (up - down).mean() / 0.02

    ends = fit.draws[:2]
    effects = sar_effects(design, weights, dataclasses.replace(fit, draws=np.repeat(ends, 50, axis=0)), link="logit")
    assert effects.total[1, 0] == pytest.approx(total(estimates(fit)), rel=1e-3)
    assert effects.total[1, 1:] == pytest.approx(sorted(map(total, ends)), abs=1e-3)


def test_progress_rises_to_one_in_the_calling_thread():
    design, outcome, weights = planted(9000, 0.5)
    fit = fit_sar(design, outcome, weights, method="fast")
    model = {"rho": 0.5, "coefficients": TRUTH, "link": "logit"}
    for run in (
        lambda progress: fit_sar(design, outcome, weights, progress=progress),
        lambda progress: sar_probability(design, weights, **model, progress=progress),
        lambda progress: sar_effects(design, weights, fit, link="logit", progress=progress),
    ):
        calls = []
        run(lambda fraction, calls=calls: calls.append((fraction, threading.get_ident())))
        fractions, threads = zip(*calls)
        assert list(fractions) == sorted(fractions)
        assert (fractions[0], fractions[-1], set(threads)) == (0, 1, {threading.get_ident()})


def test_cancel_stops_the_fit():
    def cancel(fraction):
        if fraction > 0.2:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        fit_sar(*planted(9000, 0.5), progress=cancel)


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        ("design", lambda design: design * [1, np.nan, 1], "missing"),
        ("design", lambda design: design[:, [0, 1, 1]], "repeat"),
        ("outcome", lambda outcome: outcome * 2, "1, 0, or NaN"),
        ("outcome", lambda outcome: outcome[1:], "one value for each"),
        ("outcome", lambda outcome: np.where(outcome == 1, 1, np.nan), "both classes"),
        ("weights", lambda weights: weights * 2, "row-standardised"),
        ("weights", lambda weights: weights[1:], "a row and a column"),
        ("weights", lambda weights: weights * 0, "No feature has a neighbour"),
        ("weights", lambda weights: sparse.csr_array(np.eye(50)), "own neighbours"),
        ("link", lambda _: "cloglog", "no link"),
        ("method", lambda _: "gmm", "no method"),
    ],
)
def test_bad_input_to_the_fit_is_named(name, spoil, message):
    arguments = dict(zip(("design", "outcome", "weights"), planted(50, 0.3)))
    arguments[name] = spoil(arguments.get(name))
    with pytest.raises(InputError, match=message):
        fit_sar(**arguments)


def test_a_model_that_cannot_be_applied_is_named():
    design, outcome, weights = planted(50, 0.3)
    with pytest.raises(InputError, match="between -1 and 1"):
        sar_probability(design, weights, rho=1.0, coefficients=TRUTH, link="logit")
    with pytest.raises(InputError, match="one finite coefficient"):
        sar_probability(design, weights, rho=0.5, coefficients=TRUTH[:2], link="logit")
    with pytest.raises(InputError, match="lag_of"):
        sar_effects(design, weights, fit_sar(design, outcome, weights), link="logit", lag_of={1: 3})
