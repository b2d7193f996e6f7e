"""The solver under ℓ_p budgets and with many arms, against closed forms and SciPy."""

import numpy as np
import pytest
from scipy.optimize import linprog

import bwk_ref as bwk

NORMS = [1, 1.001, 1.5, 2, 7, 80, 1e4, 1e12]


@pytest.mark.parametrize("p", NORMS)
@pytest.mark.parametrize("d", [1, 3, 60])
def test_arms_with_resources_of_their_own_earn_the_dual_norm(p, d):
    rewards = np.linspace(1, 0.3, d)
    instance = bwk.Bernoulli(rewards, np.eye(d, d + 1), 10, 10_000, norm=p)  # nobody uses the last resource
    expected = 10 * np.linalg.norm(rewards, np.inf if p == 1 else p / (p - 1))
    assert bwk.lp_bound(instance).value == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("p", NORMS)
@pytest.mark.parametrize(("k", "d"), [(2, 12), (700, 4), (20_000, 2)])
def test_the_mixture_fits_and_earns_what_the_prices_allow(p, k, d):
    rng = np.random.default_rng(k)
    rewards, costs = rng.random(k), rng.random((k, d)) ** 3
    best = bwk.lp_bound(bwk.Bernoulli(rewards, costs, 1_000, 10**6, norm=p))
    spend, top = 1e6 * best.mixture[:-1] @ costs, best.prices.max()
    assert spend.max() * np.linalg.norm(spend / spend.max(), p) <= 1_000 * (1 + 1e-12)
    worth = top and top * np.linalg.norm(best.prices / top, np.inf if p == 1 else p / (p - 1))
    bound = 1e6 * max(0, (rewards - costs @ best.prices).max()) + 1_000 * worth
    assert 1e6 * rewards @ best.mixture[:-1] == pytest.approx(bound, abs=1)  # 10⁻⁶ of T


def test_more_arms_than_one_batch():
    rng = np.random.default_rng(1)
    rewards, costs = rng.random(3_000), rng.random((3_000, 6))
    expected = -linprog(-rewards, np.vstack([costs.T, np.ones(3_000)]), [0.05] * 6 + [1]).fun
    assert bwk.lp_bound(bwk.Bernoulli(rewards, costs, 50, 1_000)).value == pytest.approx(1_000 * expected)
