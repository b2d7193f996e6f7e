"""The benchmarks compare like with like: on one history, each plain loop answers as its algorithm does."""

import numpy as np
import pytest
from benchmarks import plain

import bwk_ref as bwk
from bwk_ref.model import contract

T = 400
TIED = ("ucb-bwk", "recommended-stochastic")  # their LPs have many optima until every arm has been measured
TOLERANCE = 1e-7  # that of linprog


def gaps(name, policy=None):
    """The distance between the two answers in each round."""
    rng = np.random.default_rng(0)
    rewards = rng.random((20, 3)) * [0.7, 0.5, 0.2]
    costs = rng.uniform(0.8, 1, (20, 3, 2)) * [[1, 0.6], [0.5, 1], [0.7, 0.8]]
    instance = bwk.Stochastic(rewards, costs, T / 4, T)
    best, sequence = bwk.lp_bound(instance), instance.draw(rng)
    ours = contract.start(
        policy or bwk.ALGORITHMS[name].build(best), instance.problem, np.random.default_rng(1)
    )
    theirs = plain.policy(name, instance.problem, best, np.random.default_rng(1))
    answer, found = next(theirs), []
    for t, outcomes in enumerate(zip(sequence.rewards, sequence.costs, strict=True)):
        p, q = (a if np.ndim(a) else np.eye(4)[a] for a in (ours.act(np.empty(0)), answer))
        found.append(abs(p - q).max())
        arm = t % 3 if name in TIED and t < T / 5 else int(rng.choice(4, p=p / p.sum()))
        ours.observe(arm, *outcomes)
        answer = theirs.send((arm, *outcomes))
    return np.array(found[T // 2 if name in TIED else 0 :])


@pytest.mark.parametrize("name", bwk.ALGORITHMS)
def test_the_plain_loop_is_the_same_algorithm(name):
    # At its high rate, this one's importance weights amplify round-off tenfold every ten rounds.
    assert gaps(name)[: 50 if name == "recommended-adversarial" else T].max() <= TOLERANCE


def test_a_near_relative_is_told_apart():
    assert gaps("lagrange", bwk.LagrangeBwK(bwk.Exp3P(delta=0.011))).max() > TOLERANCE
    assert gaps("ucb-bwk", bwk.UCBBwK(delta=0.04)).max() > TOLERANCE
