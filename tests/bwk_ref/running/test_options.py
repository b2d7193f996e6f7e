"""Contexts, previews, refills, soft constraints and plans, in the user's units, through every entry point."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest

import bwk_ref as bwk

T = 400


class Blind:
    def __init__(self, problem, rng):
        self.t, self.n = 0, problem.n_arms

    def act(self):
        return self.t % self.n

    def observe(self, arm, reward, cost):
        self.t += 1


class Informed:
    """Its choice depends on all that it is shown, and on the forced rounds."""

    def __init__(self, problem, rng):
        self.waited = 0

    def act(self, context, rewards, costs):
        return 0 if rewards[0] + context[1] > costs[1, 1] + rewards[1] + self.waited % 2 else 1

    def observe(self, arm, reward, cost):
        pass

    def forced(self, cost):
        self.waited += 1


class Contextual(Blind):
    def act(self, context):
        return int(context.argmax()) % self.n


class Previews(Blind):
    def act(self, rewards, costs):
        return int((rewards - costs[:, 0]).argmax())


def table(signed):
    rng = np.random.default_rng(1)
    costs = rng.uniform(np.where(signed, -0.4, 0), 1, (T, 2, 2)) * [0.02, 300]
    return rng.uniform(0, 7, (T, 2)), costs, rng.choice(["x", "y", "z"], T)


@pytest.mark.parametrize("has", list(itertools.product([False, True], repeat=5)), ids=str)
def test_every_combination_keeps_the_rules_in_the_users_units(has):
    contexts, preview, refills, soft, planned = has
    rewards, costs, labels = table([refills, soft])
    budget, most = np.array([0.5, -900.0 if soft else 9_000]), np.array([0.02, 300])
    refill, plan = np.array([0.003 * refills, 0]), np.outer([0.5, 1.5] if planned else [1], budget / T)
    options = {"max_reward": 7, "max_cost": most, "preview": preview, "refill": refill, "soft": [False, soft]}
    options |= {"contexts": labels if contexts else None, "plan": plan if planned else None}
    policy = [[Blind, Previews], [Contextual, Informed]][contexts][preview]
    instance = bwk.Adversarial(rewards, costs, budget, **options)
    trace, session = bwk.run(policy, instance, 0), bwk.Session(policy, 2, budget, T, 0, **options)

    spent, owed, worst, hard = np.zeros(2), np.zeros(2), np.zeros(2), np.array([True, not soft])
    for t, arm in enumerate(trace.arms):
        free = (spent + most - refill <= budget + refill * t + 1e-12)[hard].all()
        assert free or arm == 2
        decision = session.act(*[labels[t]] * contexts, *[rewards[t], costs[t]] * preview)
        assert decision.arm == (None if arm == 2 else arm)
        outcome = (0, np.zeros(2)) if arm == 2 else (rewards[t, arm], costs[t, arm])
        session.observe(*outcome)
        session = pickle.loads(pickle.dumps(session)) if t == 50 else session
        spent, owed = spent + outcome[1], owed + plan[t * len(plan) // T]
        worst = np.maximum(worst, spent - np.where(hard, budget + refill * (t + 1), owed))
        assert session.worst_violation == pytest.approx(worst)
    runs = bwk.simulate(policy, instance, 1, 0)
    for result in (trace, session, runs):
        assert np.ravel(result.spent) == pytest.approx(spent)
        assert np.ravel(result.violation) == pytest.approx(np.maximum(spent - budget - refill * T, 0))
        assert np.ravel(result.worst_violation) == pytest.approx(worst)
    assert not worst[hard].any()
    assert (worst[1] > 0) == soft == ("violation" in str(trace))


@pytest.mark.parametrize("policy", [Informed, Contextual, Previews])
def test_the_engines_agree(policy):
    rewards, costs, labels = table([True, True])
    options = {"max_reward": 7, "max_cost": [0.02, 300], "refill": [0.003, 0], "soft": [False, True]}
    iid = bwk.Stochastic(rewards, costs, 0, 30_000, contexts=labels, preview=True, **options)
    slow, fast = (bwk.run(policy, iid, 0, engine=engine) for engine in ("python", "numba"))
    assert np.array_equal(slow.arms, fast.arms)
    assert np.array_equal(slow.worst_violation, fast.worst_violation)
    assert np.array_equal(slow.arms, bwk.run(policy, slow.sequence(), 0).arms)


def test_a_refill_is_spent_as_soon_as_it_covers_the_largest_cost():
    instance = bwk.Stochastic([[1]], [[4]], 0, 4_000, refill=1, max_cost=4)
    trace = bwk.run(bwk.Fixed([1, 0]), instance, 0)
    assert trace.arms[:8].tolist() == [1, 1, 1, 0, 1, 1, 1, 0]
    assert (trace.reward, *trace.spent, *instance.problem.pace) == (1_000, 4_000, 0.25)


def test_a_covering_constraint_goes_on_falling_behind_after_a_hard_budget_ends():
    instance = bwk.Stochastic([[1]], [[[1, -1]]], [10, -50], 100, soft=[False, True])
    trace = bwk.run(bwk.Fixed([1, 0]), instance, 0)
    assert trace.violation.tolist() == [0, 40]
    assert trace.worst_violation == pytest.approx([0, 40])


def test_a_blind_policy_meets_the_same_outcomes_whatever_is_shown():
    rewards, costs, labels = table(False)
    build = lambda **shown: bwk.Stochastic(rewards / 7, costs / [0.02, 300], 900, 20_000, **shown)  # noqa: E731
    plain = bwk.run(bwk.LagrangeBwK(), build(), 0).arms
    for shown in ({"contexts": labels}, {"contexts": rewards}, {"preview": True}):
        assert np.array_equal(plain, bwk.run(bwk.LagrangeBwK(), build(**shown), 0).arms)


def seen(instance):
    contexts = []

    class Looks(Blind):
        def act(self, context):
            contexts.append(context.tolist())
            return 0

    bwk.run(Looks, instance, 0)
    return contexts


@pytest.mark.parametrize(
    ("contexts", "right"),
    [
        (None, [[1], [1]]),
        (["b", "a"], [[0, 1], [1, 0]]),
        ([2**60 + 1, 2**60], [[0, 1], [1, 0]]),
        ([["None"], ["A"]], [[0, 1], [1, 0]]),
        ([0.5, -3], [[0.5], [-3]]),
        ([[1, 200], [3, 4]], [[1, 200], [3, 4]]),
        (pd.Series(["b", "a"], index=["second", "first"], dtype="category"), [[1, 0], [0, 1]]),
    ],
)
def test_labels_arrive_one_hot_and_features_as_they_are(contexts, right):
    rewards = pd.DataFrame({"arm": [1, 1]}, index=["first", "second"])
    assert seen(bwk.Adversarial(rewards, [[0], [0]], 2, contexts=contexts)) == right


def test_coins_and_samplers_take_the_options_too():
    coins = bwk.Bernoulli([[1, 0], [0, 0.5]], [[-0.3, 0], [0, 1]], 0, 20_000, contexts=[0, 1], soft=True)
    trace = bwk.run(Contextual, coins, 0)
    assert (trace.reward / 20_000, *trace.spent / 20_000) == pytest.approx((0.75, 0.35), abs=0.02)  # 4σ
    chance, rewards, costs = bwk.Bernoulli([0.3, 1], [-0.6, 0], 0, 9, preview=True, soft=True).situations()
    assert (len(chance), *chance @ rewards, *chance @ costs[:, :, 0]) == pytest.approx(
        (4, 0.3, 1, 0, -0.6, 0, 0)
    )

    def sampler(rng, size):
        return np.ones((size, 1)), np.zeros((size, 1)), np.full(size, "b")

    sampled = bwk.Sampled(sampler, 2, 2, means=([1], [0]), contexts=["a", "b"])
    assert seen(sampled) == [[0, 1], [0, 1]]
    with pytest.raises(bwk.InputError, match="does not list its outcomes"):
        sampled.situations()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"costs": [[-1], [0]]}, "negative; only a resource that is soft or refills"),
        ({"costs": [[-2], [0]], "soft": True}, "below −max_cost"),
        ({"budget": -1, "refill": 1}, "budget must be finite and not negative"),
        ({"refill": -1}, "refill must be finite and not negative"),
        ({"soft": [1]}, "True or False"),
        ({"soft": True, "stop": "overdraw"}, "strict stopping rule"),
        ({"contexts": ["a"]}, "1 contexts for 2 rows"),
        ({"contexts": ["a", None]}, "row 1 is missing"),
        ({"contexts": ["a", np.nan]}, "row 1 is missing"),
        ({"contexts": [1, np.nan]}, "row 1 is not finite"),
        ({"contexts": [["a", "b"], ["c", "d"]]}, "features must be"),
        ({"contexts": [[1], [1, 2]]}, "a vector of one length"),
        ({"plan": [0.1, 0.2]}, "add up to the budget"),
        ({"plan": [-1, 2]}, "negative only where"),
    ],
)
def test_bad_options_are_named(options, cause):
    with pytest.raises(bwk.InputError, match=cause):
        bwk.Adversarial(**{"rewards": [[1], [1]], "costs": [[1], [0]], "budget": 1} | options)


def test_what_is_not_shown_cannot_be_asked_for():
    with pytest.raises(bwk.InputError, match="only with preview=True"):
        bwk.run(Previews, bwk.Stochastic([[1]], [[1]], 5, 9), 0)
    session = bwk.Session(Contextual, 2, 5, 9, 0, contexts=["a", "b"])
    for shown, cause in [
        ((), r"ask for act\(context\)"),
        (("c",), "'c' is none of"),
        (([0, 1],), "not a vector"),
    ]:
        with pytest.raises(bwk.InputError, match=cause):
            session.act(*shown)
    assert session.act("b").arm == 1


def test_uneven_stretches_excuse_no_more_than_they_explain():
    for budget in (9, 10):  # the last stretch has 3 rounds, or a third of the 10
        assert bwk.Bernoulli([1], [1], budget, 10, max_cost=3, plan=[0, 0, 3]).problem.plan[2] > 0
    with pytest.raises(bwk.InputError, match="add up to the budget"):
        bwk.Bernoulli([1], [1], 5, 10, max_cost=3, plan=[0, 0, 3])
