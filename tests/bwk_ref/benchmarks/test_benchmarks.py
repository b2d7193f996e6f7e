"""Both benchmarks against SciPy's solver, at sizes and scales that the exact claims do not reach."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

import bwk_ref as bwk
from bwk_ref.benchmarks import fixed

GAP = 1e-7  # SciPy's default feasibility tolerance


def lp(rewards, costs, limits):
    return -linprog(-rewards, np.vstack([costs.T, np.ones(len(rewards))]), [*limits, 1]).fun


def replay(rewards, costs, mixture, budget, stop):
    before = np.cumsum(mixture @ costs, axis=0) - mixture @ costs
    live = (before <= budget - 1 if stop == "strict" else before < budget).all(axis=1)
    return (rewards @ mixture)[np.logical_and.accumulate(live)].sum()


@given(st.integers(0, 10**6), st.integers(1, 4), st.integers(1, 3), st.sampled_from(["strict", "overdraw"]))
def test_best_fixed_is_the_best_stopped_lp(seed, k, d, stop):
    rng, horizon = np.random.default_rng(seed), 30
    rewards = rng.random((horizon, k)) * np.repeat(rng.random((3, k)) < 0.6, 10, axis=0)
    costs, budget = rng.random((horizon, k, d)) ** 2, rng.uniform(1, 8, d)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fixed, "BLOCK", 4)
        best = bwk.best_fixed(bwk.Adversarial(rewards, costs, budget, stop=stop))
    limits = budget - (stop == "strict")
    expected = max(lp(rewards[: t + 1].sum(axis=0), costs[:t].sum(axis=0), limits) for t in range(horizon))
    assert best.value == pytest.approx(expected, rel=GAP, abs=GAP)
    assert replay(rewards, costs, best.mixture[:-1], budget, stop) == pytest.approx(best.value, rel=GAP)


@pytest.mark.parametrize("stop", ["strict", "overdraw"])
def test_the_mixture_survives_a_cliff_of_inexact_costs(stop):
    cliff = bwk.instances.phases([100_000, 100_000], [[0], [1]], [[0.3], [0]], 10_000, stop=stop)
    best = bwk.best_fixed(cliff)
    assert best.value == pytest.approx(1e5 / 3, rel=1e-3)
    assert replay(cliff.rewards, cliff.costs, best.mixture, 10_000, stop) == pytest.approx(best.value)
    assert bwk.fixed_value(cliff, [1, 0]) == 0


@given(st.integers(0, 10**6), st.integers(1, 30), st.integers(1, 6), st.integers(-6, 1), st.booleans())
def test_lp_bound_at_every_scale(seed, k, d, exponent, tied):
    rng, horizon = np.random.default_rng(seed), 10**7
    rewards, costs = rng.random(k), rng.random((k, d))
    if tied:
        rewards, costs = rewards.round(), costs.round(1)
    rho = 10.0**exponent
    best = bwk.lp_bound(bwk.Bernoulli(rewards, costs, rho * horizon, horizon))
    x = best.mixture[:-1]
    assert (x @ costs <= rho * (1 + 1e-12)).all()
    assert best.value == pytest.approx(horizon * rewards @ x)
    bound = max(0, *(rewards - costs @ best.prices)) + rho * best.prices.sum()
    assert best.value == pytest.approx(horizon * bound, rel=GAP, abs=GAP)


def test_prices_are_in_the_users_units():
    best = bwk.lp_bound(bwk.Stochastic([[6]], [[[2, 1]]], [100, 900], 200, max_reward=10, max_cost=4))
    assert (best.value, *best.prices) == pytest.approx((300, 3, 0))


def test_the_published_optimum():
    assert bwk.lp_bound(bwk.instances.lognormal()).value == pytest.approx(8291, abs=1)
