"""Reductions between the algorithms, and numerical extremes."""

import numpy as np
import pytest

import bwk_ref as bwk
from bwk_ref.model.instance import Chunk
from proofs_check.certificate import sampled_bound
from proofs_check.recording.lone_learner import Alone

SMALL = bwk.Bernoulli([0.9, 0.5], [[0.9], [0.2]], budget=200, horizon=600)


@pytest.mark.parametrize(
    ("kind", "options"),
    [(bwk.AugmentedFull, {}), (bwk.AugmentedFull, {"budgets": "split"}), (bwk.AugmentedBandit, {})],
)
def test_the_ends_of_trust_are_the_two_sides(kind, options):
    def arms(policy):
        return bwk.run(policy, SMALL, 0).arms.tolist()

    options = {"skip": "none", "worst_case": bwk.BudgetBlind(), **options}
    assert arms(kind([0, 1, 0], pi=0, **options)) == arms(bwk.BudgetBlind())
    assert arms(kind([0, 1, 0], pi=1, **options)) == arms(bwk.Fixed([0, 1, 0]))


def test_a_published_rule_names_the_horizon_that_it_needs():
    def run(pi):
        policy = bwk.AugmentedFull([1, 0, 0, 0, 0], pi, delta=0.1, skip="full-paper")
        bwk.run(policy, bwk.instances.lognormal(), 0)

    with pytest.raises(bwk.InputError, match="at least 184,207"):
        run(0.9)
    with pytest.raises(bwk.InputError, match="No horizon works"):
        run(1)


def test_a_dual_that_keeps_prices_equals_gradient_descent():
    class Mine:
        def __init__(self, d, horizon, rho):
            self.lam, self.rho = np.zeros(d), rho

        def prices(self):
            return self.lam

        def update(self, excess):
            self.lam = np.clip(self.lam + 0.05 / self.rho * excess, 0, 1 / self.rho)

    mine, ours = (bwk.LagrangeBwK(dual=dual) for dual in (bwk.Prices(Mine), bwk.GradientDescent(rate=0.05)))
    assert np.array_equal(bwk.run(mine, SMALL, 0).arms, bwk.run(ours, SMALL, 0).arms)


EXTREMES = {
    "rho 1e-6": (bwk.Bernoulli, [0.9, 0.5], [[0.9], [1e-6]], 2, 2 * 10**6),
    "rho 3": (bwk.Bernoulli, [0.9, 0.5], [[0.9, 1], [0.2, 1]], 6_000, 2_000),
    "zeros": (bwk.Stochastic, np.zeros((1, 3)), np.zeros((1, 3, 2)), 500, 2_000),
    "ones": (bwk.Stochastic, np.ones((1, 3)), np.ones((1, 3, 2)), 500, 2_000),
    "one round": (bwk.Adversarial, [[1.0]], [[1.0]], 1),
    "denormal": (bwk.Stochastic, [[1e-320, 0]], [[5e-324, 1]], 500, 2_000),
}


@pytest.mark.parametrize("name", bwk.ALGORITHMS)
@pytest.mark.parametrize("case", EXTREMES)
def test_extremes_give_numbers_and_keep_the_budget(case, name):
    entry, (kind, *arguments) = bwk.ALGORITHMS[name], EXTREMES[case]
    instance = kind(*arguments, preview=entry.preview)
    trace = bwk.run(entry.build(bwk.benchmark(instance)), instance, 0)
    assert 0 <= trace.reward <= instance.horizon
    assert (trace.spent <= instance.budget).all()


@pytest.mark.parametrize(
    "learner",
    [bwk.Hedge(), bwk.AdaHedge(), bwk.GradientDescent(), bwk.Exp3IX(), bwk.Exp3P(), bwk.TsallisINF()],
    ids=repr,
)
def test_an_arm_that_dominates_for_ten_million_rounds_and_then_loses(learner):
    class Switching(bwk.Stochastic):
        def chunks(self, rng):
            for start, end in self.spans():
                yield Chunk(self._rewards, self._costs, np.arange(start, end) >= 10**7)

    def kept(game, rng):
        built.append(learner(game, rng))
        return built[-1]

    built, horizon = [], 25 * 10**6
    instance = Switching(np.eye(2), np.zeros((2, 2)), horizon, horizon)
    regret = 15 * 10**6 - bwk.run(Alone(kept), instance, 0).reward
    assert built[-1].act().sum() == pytest.approx(1)
    if learner.guarantee != "pseudo":  # a bound on the mean says nothing of one run
        assert regret <= sampled_bound(learner, 2, horizon, 1e-6)
