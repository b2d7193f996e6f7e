"""The benchmarks compare like with like: on one history, each plain loop answers as its algorithm does."""

import numpy as np
import pytest
from benchmarks import plain

import bwk_ref as bwk
from bwk_ref.model import contract

T = 400
# Their LPs have many optima until every arm has been measured.
TIED = ("ucb-bwk", "recommended-stochastic")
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


@pytest.mark.parametrize("name", [name for name in bwk.ALGORITHMS if name not in plain.ON_ONE_DUAL])
def test_the_plain_loop_is_the_same_algorithm(name):
    # At its high rate, this one's importance weights amplify round-off tenfold every ten rounds.
    assert gaps(name)[: 50 if name == "recommended-adversarial" else T].max() <= TOLERANCE


def test_a_near_relative_is_told_apart():
    assert gaps("lagrange", bwk.LagrangeBwK(bwk.Exp3P(delta=0.011))).max() > TOLERANCE
    assert gaps("ucb-bwk", bwk.UCBBwK(delta=0.04)).max() > TOLERANCE


def model(name, kind):
    """A sequence with every feature that this algorithm can play, or with none that it can do without."""
    rng, long = np.random.default_rng(0), 3_000
    rewards, costs = rng.random((long, 3)) * [0.9, 0.5, 0.2], rng.random((long, 3, 3)) * [[1], [0.6], [0.4]]
    options = {"budget": [600, 700, 900], "preview": bwk.ALGORITHMS[name].preview}
    if kind != "classical":
        costs[:, :, :2] -= 0.1
        contexts = rng.integers(4, size=long) if kind == "labels" else rng.normal(size=(long, 2)) * [1e-3, 50]
        options |= {"budget": [0, 150, 900], "refill": [0.05, 0.01, 0], "contexts": contexts}
        options |= {
            "soft": [False, name != "refill-primal-dual", False],
            "plan": [[0, 0, 0.4], [0, 0.1, 0.2]],
        }
    return bwk.Adversarial(rewards, costs, **options)


class Shadowed:
    """Plays as the algorithm does, and notes how far the plain loop's answer is from that."""

    def __init__(self, ours, theirs, sequence):
        self.ours, self.theirs, self.answer, self.gaps, self.t = ours, theirs, next(theirs), [], 0
        self.outcomes = list(zip(sequence.rewards, sequence.costs, strict=True))

    def act(self, context):
        rewards, costs = self.outcomes[self.t]
        seen = np.concatenate([context, rewards, costs.ravel()])
        answer = self.answer(context, rewards, costs) if callable(self.answer) else self.answer
        p, q = (a if np.ndim(a) else np.eye(4)[a] for a in (self.ours.act(seen), answer))
        self.gaps.append(abs(p - q).max())
        return p

    def observe_all(self, arm, rewards, costs):
        self.ours.observe(arm, rewards, costs)
        self.answer, self.t = self.theirs.send((arm, rewards, costs)), self.t + 1

    def forced(self, cost):
        self.ours.forced(cost)
        self.answer, self.t = self.theirs.send((None, np.zeros(4), np.zeros((4, 3)))), self.t + 1


def shadowed(name, kind, policy=None):
    sequence = model(name, kind)
    problem, advice = sequence.problem, bwk.Optimum(sequence, 1, np.eye(4)[0], np.array([1, 2, 0]), rounds=1)
    ours = contract.start(policy or bwk.ALGORITHMS[name].build(advice), problem, None)
    both = Shadowed(ours, plain.policy(name, problem, advice, None), sequence)
    bwk.run(lambda problem, rng: both, sequence, 0)
    return both


@pytest.mark.parametrize("kind", ["classical", "labels", "features"])
@pytest.mark.parametrize("name", plain.ON_ONE_DUAL)
def test_the_plain_loop_is_the_same_algorithm_in_every_model(name, kind):
    both = shadowed(name, kind)
    assert max(both.gaps) <= TOLERANCE
    assert len(both.gaps) > 500
    assert kind == "classical" or len(both.gaps) < both.t  # some rounds were forced


@pytest.mark.parametrize("kind", ["labels", "features"])
def test_the_plain_loop_is_the_default(kind):
    both = shadowed("recommended-default", kind)
    assert max(both.gaps) == 0
    assert 500 < len(both.gaps) < both.t


@pytest.mark.parametrize(
    ("name", "relative"),
    [
        ("dual-descent", bwk.DualDescent(bwk.Uncapped(step=0.1))),
        ("refill-primal-dual", bwk.LagrangeCBwLC(dual=bwk.Capped(cap=99))),
        ("recommended-default", bwk.OptimisticLagrange(explore=0.24, revisit=3)),
        ("sliding-window", bwk.SlidingWindow(delta=0.04)),
    ],
)
def test_a_near_relative_is_told_apart_in_the_new_models(name, relative):
    assert max(shadowed(name, "labels", relative).gaps) > TOLERANCE
