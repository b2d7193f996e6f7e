"""A session plays as `run` does, never overspends, and is unharmed by a call that it refuses."""

import pickle

import numpy as np
import pytest

import bwk_ref as bwk

T, OPTIONS = 300, {"max_reward": 7.0, "max_cost": [0.02, 30.0]}
BUDGET = [0.9, 2_000.0]
REWARDS = np.random.default_rng(0).random((T, 3)) * 7
COSTS = np.random.default_rng(1).random((T, 3, 2)) * [0.02, 30]
SEQUENCE = bwk.Adversarial(REWARDS, COSTS, BUDGET, **OPTIONS)


def one_round(session, full=False):
    t = session.rounds
    arm = session.act(*(REWARDS[t], COSTS[t]) * ("preview" in session.units.features)).arm
    if full:
        session.observe_all(REWARDS[t], COSTS[t])
    else:
        session.observe(*((0, 0) if arm is None else (REWARDS[t, arm], COSTS[t, arm])))
    return 3 if arm is None else arm


@pytest.mark.parametrize("name", bwk.ALGORITHMS)
def test_it_plays_as_run_does_even_if_pickled_on_the_way(name):
    entry = bwk.ALGORITHMS[name]
    policy = entry.build(bwk.best_fixed(SEQUENCE))
    options, arms = {**OPTIONS, "preview": entry.preview}, []
    trace = bwk.run(policy, bwk.Adversarial(REWARDS, COSTS, BUDGET, **options), 5)
    session = bwk.Session(policy, 3, BUDGET, T, 5, **options)
    for t in range(T):
        session = pickle.loads(pickle.dumps(session)) if t % 70 == 1 else session
        arms.append(one_round(session, entry.feedback == "full"))
    assert arms == trace.arms.tolist()
    assert (session.reward, *session.spent) == (trace.reward, *trace.spent)


def test_a_pickle_opens_in_another_process(python, tmp_path):
    session = bwk.Session(bwk.LagrangeBwK(), 3, BUDGET, T, 0, **OPTIONS)
    for _ in range(50):
        one_round(session)
    (tmp_path / "session").write_bytes(pickle.dumps(session))
    assert python("import pickle; print(pickle.load(open('session', 'rb')).act())") == str(session.act())


def test_it_never_overspends_and_ends_at_the_horizon():
    session = bwk.Session(bwk.Fixed([1, 0]), n_arms=1, budget=0.07, horizon=10, max_cost=0.02, rng=0)
    for _ in range(10):
        session.observe(*((0, 0) if session.act().arm is None else (1, 0.02)))
    assert (session.reward, session.spent.tolist(), session.stopped) == (3, [0.06], True)
    with pytest.raises(bwk.InputError, match="all 10 rounds"):
        session.act()
    with pytest.raises(bwk.InputError, match="never overspends"):
        bwk.Session(bwk.LagrangeBwK(), 1, 5, 10, stop="overdraw")


def test_a_budget_that_pays_for_nothing_gives_null():
    assert bwk.Session(bwk.LagrangeBwK(), 2, 0, 5).act() == (None, 1.0)


def test_the_probability_is_that_of_the_arm_drawn():
    session, seen = bwk.Session(bwk.Fixed([0.5, 0.2, 0.3]), 2, 100, 100, 0), set()
    for _ in range(100):
        seen.add(session.act())
        session.observe(0, 0)
    assert seen == {(0, 0.5), (1, 0.2), (None, 0.3)}


@pytest.mark.parametrize(
    "call",
    [
        lambda s: s.act(),
        *(
            lambda s, outcome=outcome: s.observe(*outcome)
            for outcome in [
                *((reward, [0.01, 1]) for reward in (np.nan, -1, 7.1, None, "many", [1, 2], 1j)),
                *(
                    (1, cost)
                    for cost in ([0.03, 1], [0.01, -1], [np.nan, 1], [0.01], 0.01, [[0.01, 1]], None)
                ),
            ]
        ),
        lambda s: s.observe_all(REWARDS[0, :2], COSTS[0, :2]),
        lambda s: s.observe_all(REWARDS[0] + 7, COSTS[0]),
    ],
)
def test_a_refused_call_changes_nothing(call):
    session = bwk.Session(bwk.UCBBwK(), 3, BUDGET, T, 0, **OPTIONS)
    assert session.act().arm is not None
    before = pickle.dumps(session)
    with pytest.raises(bwk.InputError):
        call(session)
    assert pickle.dumps(session) == before


def test_feedback_must_fit_the_decision_and_the_policy():
    with pytest.raises(bwk.InputError, match="call act"):
        bwk.Session(bwk.LagrangeBwK(), 1, 5, 10).observe(0, 0)
    for policy, message in ((bwk.Fixed([0, 1]), "null earns"), (bwk.recommended.full, "observe_all")):
        session = bwk.Session(policy, 1, 5, 10)
        session.act()
        with pytest.raises(bwk.InputError, match=message):
            session.observe(0, 0.5)


def test_money_that_was_spent_counts_even_if_the_policy_raises():
    class Fails:
        def __init__(self, problem, rng):
            pass

        def act(self):
            return 0

        def observe(self, arm, reward, cost):
            raise KeyError

    session = bwk.Session(Fails, 1, 5, 10)
    session.act()
    with pytest.raises(bwk.PolicyError, match="in round 1, the policy raised KeyError"):
        session.observe(1, 1)
    assert (session.rounds, *session.spent) == (1, 1)
