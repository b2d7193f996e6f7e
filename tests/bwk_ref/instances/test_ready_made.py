"""The papers' instances, and the benchmarks and stopping rule of an ℓ_p budget."""

import math

import numpy as np
import pytest

import bwk_ref as bwk
from bwk_ref import instances


def best_single_arm(instance):
    rewards, costs = (mean[:-1] for mean in instance.means())
    rounds = instance.problem.budget / np.maximum(costs.max(axis=1), instance.problem.rho)
    return (rewards * rounds).max()


@pytest.mark.parametrize(
    ("instance", "single", "mixture"),
    [
        (instances.own_resources(4, 100), 100, 400),
        (instances.two_prices(0.1, 0.1, 10_000), 100, 100 * 1.8 / 0.99),
        (instances.two_prices(0.01, 0.01, 10**6), 100, 100 * 1.98 / 0.9999),
        (instances.two_offers(0.1, 1_000), 100, 190),
    ],
)
def test_a_mixture_beats_every_arm(instance, single, mixture):
    assert best_single_arm(instance) == pytest.approx(single)
    assert bwk.lp_bound(instance).value == pytest.approx(mixture)


def test_auctions_pay_the_bid_or_the_rival():
    arguments = ([0.25, 0.5, 1], [8, 4], [4, 1], 100, 100)
    units = {"max_reward": 8, "max_cost": 8}
    rewards, costs = instances.bidding("first-price", *arguments, **units).means()
    assert (8 * rewards).tolist() == [1.5, 3, 0, 0]
    assert (8 * costs[:, 0]).tolist() == [0.5, 3, 6, 0]
    rewards, costs = instances.bidding("second-price", *arguments, **units).means()
    assert (8 * rewards).tolist() == [1.5, 3.5, 3.5, 0]
    assert (8 * costs[:, 0]).tolist() == [0.5, 2.5, 2.5, 0]


def test_procurement_pays_the_price_only_for_what_it_buys():
    rewards, costs = instances.dynamic_procurement([0.25, 0.5], [0.25, 0.5, 1], 10, 100, [1, 1, 2]).means()
    assert rewards.tolist() == [0.25, 0.5, 0]
    assert costs[:, 0].tolist() == [0.0625, 0.25, 0]


def test_the_cheap_arm_is_barely_cheaper():
    rewards, costs = instances.one_cheap_arm(4, 2, budget=64, horizon=1_000).means()
    assert rewards.tolist() == [1, 1, 1, 1, 0]
    assert costs[:, 0].tolist() == [0.5, 0.5, 0.5 - 1 / 128, 0.5, 0]


@pytest.mark.parametrize("norm", [math.inf, 2])
def test_on_halving_the_arm_that_spells_the_coins_lasts(norm):
    hard = instances.halving([1, 0, 1], 200, norm=norm, stop="overdraw")
    assert bwk.fixed_value(hard, np.eye(9)[0b101]) >= 200 * (1 if norm == math.inf else 3)
    assert bwk.best_fixed(hard).value > 597


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: instances.bidding("dutch", [1], [1], [1], 1, 1), "auction"),
        (lambda: instances.bidding("first-price", [1.5], [1], [1], 1, 1), "multipliers"),
        (lambda: instances.bidding("first-price", [1], [1, 1], [1], 1, 1), "pairs"),
        (lambda: instances.bidding("first-price", [1], [1], [math.nan], 1, 1), "rival bids"),
        (lambda: instances.dynamic_procurement([], [1], 1, 1), "prices"),
        (lambda: instances.dynamic_procurement([1], [-1], 1, 1), "values"),
        (lambda: instances.rising_rewards(3, 4, 10), "last"),
        (lambda: instances.halving([0, 2], 10), "coin"),
        (lambda: instances.halving([0] * 30, 10), "coins"),
        (lambda: instances.one_cheap_arm(3, 3, 10, 100), "cheap"),
        (lambda: instances.two_prices(2, 0.5, 100), "epsilon"),
        (lambda: instances.two_offers(2, 100), "rho"),
    ],
)
def test_bad_arguments_name_their_cause(build, cause):
    with pytest.raises(bwk.InputError, match=cause):
        build()


@pytest.mark.parametrize("p", [1, 1.5, 2, 3, math.pi, 10, 200])
def test_the_norm_benchmark_has_its_closed_form(p):
    """One arm for each resource: the most that r·x can be on a ball is the dual norm of r."""
    rewards = np.array([0.9, 0.5, 0.2])
    instance = bwk.Stochastic([rewards], [np.eye(3)], 1_000, 10_000, norm=p)
    dual = np.linalg.norm(rewards, p / (p - 1) if p > 1 else math.inf)
    assert bwk.lp_bound(instance).value == pytest.approx(1_000 * dual, rel=1e-6)


def random_norm_instance(rng, build, rows, **sizes):
    K, d, horizon = rng.integers(1, 6), rng.integers(1, 5), sizes.get("horizon", rows)
    rewards, costs = rng.random((rows, K)), rng.random((rows, K, d)) ** rng.choice([1, 6])
    costs *= rng.random((K, d)) < 0.8
    budget = 3 + horizon * rng.uniform(0.3, 1, d) * rng.choice([1e-3, 0.05, 0.3, 2])
    options = {"norm": rng.choice([1, 1.5, 2, 3, 8, 50]), "stop": rng.choice(["strict", "overdraw"])}
    return build(rewards, costs, budget, **sizes, **options)


@pytest.mark.parametrize("seed", range(40))
def test_no_mixture_beats_the_norm_benchmarks(seed):
    rng = np.random.default_rng(seed)
    sequence = random_norm_instance(rng, bwk.Adversarial, 300)
    best = bwk.best_fixed(sequence)
    assert bwk.fixed_value(sequence, best.mixture) == best.value
    for step in np.geomspace(1e-3, 1, 30):
        rival = (1 - step) * best.mixture + step * rng.dirichlet(np.ones(len(best.mixture)))
        assert bwk.fixed_value(sequence, rival) <= best.value * (1 + 1e-5)

    iid = random_norm_instance(rng, bwk.Stochastic, 3, horizon=10**6)
    found, (rewards, costs), problem = bwk.lp_bound(iid), iid.means(), iid.problem
    slack = np.array(problem.max_cost) * (problem.stop == "overdraw")
    rivals = np.vstack([found.mixture, rng.dirichlet(np.full(problem.n_arms, 0.3), 2_000)])
    load = np.linalg.norm(
        np.maximum(10**6 * rivals @ costs - slack, 0) / problem.budget, problem.norm, axis=1
    )
    assert load[0] <= 1 + 1e-12
    assert (10**6 * rivals @ rewards / np.maximum(load, 1)).max() <= found.value * (1 + 1e-3)


@pytest.mark.parametrize("seed", range(20))
def test_a_run_stops_at_the_norm(seed):
    instance = random_norm_instance(np.random.default_rng(seed), bwk.Adversarial, 300)
    problem, arm = instance.problem, np.eye(instance.problem.n_arms)[0]
    trace = bwk.run(bwk.Fixed(arm), instance, 0)
    spent = np.cumsum(np.vstack([np.zeros(problem.n_resources), instance.costs[:, 0]]), axis=0)
    held = np.array(problem.max_cost) * (problem.stop == "strict")
    live = np.linalg.norm(spent[:-1] + held, problem.norm, axis=1) <= problem.budget
    assert trace.rounds == live.sum()
    if problem.stop == "strict":
        assert np.linalg.norm(trace.spent / instance.budget, problem.norm) <= 1
