from itertools import permutations

import numpy as np
import pytest

from spatial_learn.core import Neighbours, build_weights, local_moran
from spatial_learn.core.explore.moran import permutation
from spatial_learn.core.explore.moran.index import global_moran


def test_p_values_match_a_full_enumeration():
    xy, values = np.random.default_rng(0).random((8, 2)), np.array([1.0, 2, 2, 3, 5, 8, 13, 40])
    weights = build_weights(xy, Neighbours("kernel", k=3))
    found = local_moran(values, xy, weights, permutations=40_000).p_value
    for row, own in enumerate(weights.to_sparse().toarray()):
        lags = np.array(list(permutations(np.delete(values, row), 3))) @ own[own > 0] - own @ values
        assert found[row] == pytest.approx(min(1, 2 * min((lags >= -1e-9).mean(), (lags <= 1e-9).mean())), abs=0.015)


@pytest.mark.parametrize("draw", ["normal", "lognormal"])
def test_on_noise_one_in_twenty_is_significant_and_next_to_none_after_correction(draw):
    random = np.random.default_rng(0)
    found = local_moran(getattr(random, draw)(size=20_000), random.random((20_000, 2)))
    assert (found.p_value <= 0.05).mean() == pytest.approx(0.05, abs=0.008)
    assert (found.p_value <= 0.002).mean() < 0.0035
    assert found.counts()["NS"] >= 19_990


def test_stacks_give_the_global_figures_of_the_listed_weights():
    random = np.random.default_rng(0)
    weights, values = build_weights(random.integers(0, 7, (200, 2)) * 1.0), random.normal(size=(200, 1))
    compact, listed = (global_moran(values, each)[0] for each in (weights, build_weights(None, weights.to_sparse())))
    assert (compact.i, compact.z) == pytest.approx((listed.i, listed.z))


def test_a_large_stack_is_judged_as_a_whole():
    random = np.random.default_rng(0)
    xy, values = np.vstack([np.zeros((5000, 2)), random.random((5000, 2)) + 1]), random.normal(size=10_000)
    values[:5000] -= values[:5000].mean() - values[5000:].mean()
    assert local_moran(values, xy).p_value[:5000].min() > 0.5
    values[:5000] += 0.2
    assert local_moran(values, xy).p_value[:5000].max() < 0.01


@pytest.mark.parametrize("kind", ["nearest", "queen"])
@pytest.mark.slow
def test_tall_stacks_give_the_p_values_of_the_listed_weights(kind):
    random = np.random.default_rng(0)
    xy, values = np.repeat(random.random((12, 2)), [40, 25, 1, 3] * 3, axis=0), random.lognormal(size=207)
    weights = build_weights(xy, Neighbours(kind))
    compact, listed = (local_moran(values, xy, each, permutations=9_999) for each in (weights, weights.to_sparse()))
    np.testing.assert_allclose(compact.p_value, listed.p_value, atol=0.05)
    backwards = local_moran(values[::-1], xy[::-1], Neighbours(kind), permutations=9_999)
    np.testing.assert_array_equal(backwards.p_value[::-1], compact.p_value)


@pytest.mark.parametrize("kind", ["nearest", "queen"])
def test_stacks_of_1000_need_fewer_random_numbers_than_comparisons(kind, monkeypatch):
    drawn, draw = [], permutation._without_replacement
    monkeypatch.setattr(permutation, "_without_replacement", lambda *how: drawn.append(how[2] * how[3]) or draw(*how))
    random = np.random.default_rng(0)
    xy = np.repeat(random.random((8, 2)), 1000, axis=0)
    local_moran(np.tile(random.lognormal(size=1000), 8), xy, Neighbours(kind))
    assert sum(drawn) < 8000 * 999 / 2


def test_with_equal_weights_they_are_exact_ties_and_all():
    random = np.random.default_rng(0)
    xy, values = random.random((16, 2)), random.poisson(2, 16).astype(float)
    weights = build_weights(xy, Neighbours(k=3))
    found = local_moran(values, xy, weights, permutations=1).p_value
    for row, total in enumerate(np.rint(3 * weights.lag(values))):
        sums = np.sum(list(permutations(np.delete(values, row), 3)), axis=1)
        assert found[row] == pytest.approx(min(1, 2 * min((sums >= total).mean(), (sums <= total).mean())))


@pytest.mark.parametrize("kind", ["nearest", "kernel"])
def test_the_seed_hardly_moves_the_counts(kind):
    random = np.random.default_rng(0)
    xy = random.random((800, 2))
    values = np.exp(np.sin(9 * xy[:, 0]) * np.sin(7 * xy[:, 1]) + 0.6 * random.normal(size=800))
    found = [local_moran(values, xy, Neighbours(kind), seed=seed) for seed in range(4)]
    counts = [800 - each.counts()["NS"] for each in found]
    assert min(counts) > 30 and max(counts) < 1.05 * min(counts)
    assert 800 - found[0].counts(corrected=False)["NS"] == (found[0].p_value <= 0.05).sum() > max(counts)
