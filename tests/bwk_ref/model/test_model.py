"""Instances, units, the stopping rule and the contract."""

import math

import numpy as np
import pytest

import bwk_ref as bwk

ALWAYS = bwk.Fixed([1, 0])


def one_arm(cost, budget, horizon=100, **options):
    return bwk.Adversarial(np.ones((horizon, 1)), np.tile(cost, (horizon, 1, 1)), budget, **options)


class Spy:
    def __init__(self, problem, rng):
        self.problem, self.seen = problem, []
        Spy.last = self

    def act(self):
        return len(self.seen) % self.problem.n_arms

    def observe(self, arm, reward, cost):
        self.seen.append((arm, reward, cost.tolist()))
        assert cost.base is None
        cost[:] = -1


@pytest.mark.parametrize(
    ("cost", "budget", "stop", "rounds"),
    [
        (1, 3, "strict", 3),
        (0.75, 3, "strict", 3),
        (0.75, 3, "overdraw", 4),
        (0.1, 1, "overdraw", 10),
        (0.1, 10, "strict", 91),
        (1, 0.5, "strict", 0),
        (1, 0.5, "overdraw", 1),
        (1, 0, "overdraw", 0),
        (0, 1, "strict", 100),
        (1, 1000, "strict", 100),
    ],
)
def test_stopping(cost, budget, stop, rounds):
    trace = bwk.run(ALWAYS, one_arm(cost, budget, stop=stop), 0)
    assert trace.rounds == trace.reward == rounds
    assert trace.spent == pytest.approx([rounds * cost])
    assert trace.arms.tolist() == [0] * rounds + [1] * (100 - rounds)


def test_no_budget_is_lost_to_round_off():
    assert bwk.run(ALWAYS, one_arm(0.1, 0.3, max_cost=0.1), 0).spent.tolist() == [0.3]
    long = bwk.Stochastic([[1]], [[0.1]], budget=1e6, horizon=2 * 10**7, stop="overdraw")
    assert bwk.run(ALWAYS, long, 0).rounds == 10**7


def test_unequal_budgets_in_the_users_units():
    instance = one_arm([2, 30], [1000, 900], max_cost=[4, 30], max_reward=5)
    trace = bwk.run(ALWAYS, instance, 0)
    assert (trace.rounds, trace.reward) == (30, pytest.approx(30))
    assert trace.spent == pytest.approx([60, 900])
    bwk.run(Spy, instance, 0)
    assert Spy.last.problem.budget == 30
    assert Spy.last.seen[:2] == [(0, 0.2, [pytest.approx(0.5 * 30 / 250), 1]), (1, 0, [0, 0])]


def test_the_larger_budget_holds_back_only_its_own_unit():
    assert bwk.run(ALWAYS, one_arm([0, 1], [2, 50]), 0).rounds == 50


def test_a_policy_cannot_corrupt_the_instance():
    instance = one_arm(0.5, 1000)
    assert bwk.run(Spy, instance, 0).spent == pytest.approx([25])
    assert instance.costs.min() == 0


def test_an_lp_budget_is_kept():
    trace = bwk.run(ALWAYS, one_arm([1, 1], 10, norm=2), 0)
    assert trace.rounds == math.floor(10 / math.sqrt(2))


def test_the_guard_can_be_turned_off():
    assert bwk.run(ALWAYS, one_arm(1, 3), 0, enforce=False).spent.tolist() == [100]


STOCHASTIC = {
    "scenarios": bwk.Stochastic([[0, 1], [1, 0.5]], [[1, 0], [0.5, 1]], 1e4, 50_000),
    "weights": bwk.Stochastic([[0, 1], [1, 0.5], [1, 1]], [[1, 0], [0.5, 1], [1, 1]], 1e4, 50_000, [1, 3, 0]),
    "bernoulli": bwk.Bernoulli([0.2, 1], [[0.5, 0], [1, 3]], [1e4, 9e4], 50_000, max_cost=[1, 4]),
    "lognormal": bwk.instances.lognormal(),
    "pricing": bwk.instances.dynamic_pricing([0.2, 0.7], [0.1, 0.5, 0.9], 1e4, 50_000),
}


@pytest.mark.parametrize("instance", STOCHASTIC.values(), ids=STOCHASTIC)
def test_draws_have_the_stated_means_and_a_trace_redraws_them(instance):
    trace = bwk.run(bwk.LagrangeBwK(), instance, 3)
    sequence, (rewards, costs) = instance.draw(3), instance.means()
    hoeffding = math.sqrt(math.log(2e9) / (2 * instance.horizon))
    assert np.abs(sequence.rewards.mean(axis=0) - rewards).max() < hoeffding
    assert np.abs(sequence.costs.mean(axis=0) - costs).max() < hoeffding
    assert np.array_equal(bwk.run(bwk.LagrangeBwK(), sequence, 3).arms, trace.arms)
    earned = sequence.rewards[np.arange(instance.horizon), trace.arms].cumsum()
    assert trace.curve([0, 7, 20_000, 50_000]).reward == pytest.approx([0, *earned[[6, 19_999, -1]]])


def test_rng_follows_spec_7():
    def reward(rng):
        return bwk.run(bwk.LagrangeBwK(), bwk.instances.lognormal(50, 500), rng).reward

    generator = np.random.default_rng(5)
    assert reward(5) == reward(generator) == reward(np.random.SeedSequence(5))
    assert len({reward(5), reward(generator), reward(None), reward(None)}) == 4


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: bwk.Adversarial([[0, np.nan]], [[0, 0]], 1), "reward in row 0, arm 1 is nan"),
        (lambda: bwk.Adversarial([[0], [0]], [[[0, 0]], [[0, -1]]], 1), "row 1, arm 0, resource 1 is -1"),
        (lambda: bwk.Adversarial([[0]], [[2]], 1), "above max_cost=1"),
        (lambda: bwk.Adversarial([[0, 0]], [[[0]]], 1), r"costs must have shape \(1, 2"),
        (lambda: bwk.Adversarial([[0], [0, 1]], [[0]], 1), "rectangular"),
        (lambda: bwk.Adversarial([[0]], [[0]], [1, 2]), "one for each of 1 resources"),
        (lambda: bwk.Adversarial([[0]], [[0]], -1), "budget must be"),
        (lambda: bwk.Adversarial([[0]], [[0]], 1, stop="late"), "stop must be"),
        (lambda: bwk.Adversarial([[0]], [[0]], 1, maxcost=1), "unknown option"),
        (lambda: bwk.Adversarial(np.zeros((1, 10**6)), np.zeros((1, 10**6)), 1), "the limit is 100,000"),
        (lambda: bwk.Stochastic([[0]], [[0]], 1, 2.5), "horizon must be"),
        (lambda: bwk.Stochastic([[0]], [[0]], 1, 2, [0]), "weights must be"),
        (lambda: bwk.Fixed([0.5, 0.6]), "sums to 1.1"),
        (lambda: bwk.AugmentedFull([1.5, -0.5]), "entry 1 is -0.5"),
        (lambda: bwk.AugmentedBandit([1, 0], pi=2), "pi must be"),
        (lambda: bwk.run(bwk.Fixed([1]), one_arm(1, 3)), "the last is the null arm"),
        (lambda: bwk.run(bwk.LagrangeBwK, one_arm(1, 3)), r"LagrangeBwK\(...\)"),
        (lambda: bwk.run(ALWAYS, one_arm(1, 3), -1), "rng must be"),
        (lambda: bwk.run(ALWAYS, one_arm(1, 3), engine="c"), "engine must be"),
        (lambda: bwk.run(bwk.LagrangeBwK(dual=bwk.Exp3()), one_arm(1, 3)), "needs observe_all"),
        (lambda: bwk.lp_bound(one_arm(1, 3)), "best_fixed"),
        (
            lambda: bwk.Sampled(lambda _, size: np.random.random((2, size, 1)), 1, 9),
            "two results for one seed",
        ),
        (
            lambda: bwk.simulate(ALWAYS, lambda rng: one_arm([1] * rng.integers(1, 3), 3), 40, 0),
            "number of res",
        ),
        (lambda: bwk.lp_bound(bwk.Sampled(lambda _, size: np.zeros((2, size, 1)), 1, 9)), "means"),
        (lambda: bwk.run(ALWAYS, bwk.Sampled(lambda _, size: np.zeros((2, 2, 1)), 1, 9)), "sampler returned"),
    ],
)
def test_bad_input_names_its_cause(build, message):
    with pytest.raises(bwk.InputError, match=message):
        build()


@pytest.mark.parametrize(
    "action", [None, -1, 2, 1.0, True, "0", [1], [0.6, 0.6], [2, -1], [np.nan, 1], [[1, 0]] * 2]
)
def test_a_bad_action_is_reported_with_its_round(action):
    class Policy(Spy):
        def act(self):
            return action if len(self.seen) == 4 else 0

    with pytest.raises(bwk.PolicyError, match=r"in round 5, act\(\) returned"):
        bwk.run(Policy, one_arm(0, 3), 0)


@pytest.mark.parametrize(
    "action", [0, np.int32(0), np.array(0), (1, 0), np.float32([1, 0]), [1 + 1e-9, -1e-9]]
)
def test_usual_forms_of_an_action(action):
    class Policy(Spy):
        def act(self):
            return action

    assert bwk.run(Policy, one_arm(0, 3), 0).reward == 100


def test_an_exception_keeps_its_cause():
    class Policy(Spy):
        def observe(self, arm, reward, cost):
            return 1 / (1 - reward)

    with pytest.raises(bwk.PolicyError, match="in round 1, the policy raised ZeroDivisionError") as caught:
        bwk.run(Policy, one_arm(0, 3), 0)
    assert isinstance(caught.value.__cause__, ZeroDivisionError)
