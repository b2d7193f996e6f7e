"""One fault each, of kinds found in public BwK and bandit code. Each docstring names its kind."""

import math
import time

import numpy as np

from . import learners, right
from .right import draw


def with_primal(learner, base=right.Lecture):
    return type(learner.__name__, (base,), {"Primal": learner, "__doc__": learner.__doc__})


def with_dual(learner, base=right.Priced):
    return type(learner.__name__, (base,), {"Dual": learner, "__doc__": learner.__doc__})


# Budget


class UnchargedShare(right.Augmented):
    """A share of the budget is never charged"""

    def book(self, cost):
        if self.side == 1:
            for j in range(len(cost)):
                self.left[1, j] -= cost[j]


class AnythingLeft(right.Guarded):
    """The guard asks "anything left?", not "enough left?\""""

    def can_pay(self):
        return self.left.min() > 0


class ExploresAfterwards(right.Guarded):
    """A real arm is played after the budget is gone"""

    def act(self):
        self.live = self.can_pay()
        return self.inner.act() if self.live else 0 if self.t % 1000 == 0 else self.null


class ChargesReward(right.Guarded):
    """The wrong quantity is charged"""

    def book(self, arm, reward, cost):
        for j in range(len(cost)):
            self.left[j] -= reward


class ChargesRounds(right.Guarded):
    """The wrong quantity is charged, so a free instance ends early"""

    def book(self, arm, reward, cost):
        for j in range(len(cost)):
            self.left[j] -= 1


class BooksFirstResource(right.Guarded):
    """Its totals differ from what was really played"""

    def book(self, arm, reward, cost):
        self.left[0] -= cost[0]


class CreditsNeighbour(right.Lecture):
    """A different arm is booked"""

    def observe(self, arm, reward, cost):
        self.primal.observe((arm + 1) % self.n, self.gain(reward, cost))
        self.charge(cost)


class HiddenCap(right.Guarded):
    """A hidden cap on rounds"""

    def __init__(self, problem, rng):
        super().__init__(problem, rng)
        self.budget = problem.budget

    def can_pay(self):
        return self.left.min() >= 1 and self.t < 10 * self.budget


class FreeStartUp(right.Guarded):
    """Start-up skips its bookkeeping"""

    def book(self, arm, reward, cost):
        for j in range(len(cost)):
            self.left[j] -= cost[j] if self.t >= self.null else 0.0


# Prices


class OnePrice(learners.PriceDescent):
    """One price moves for all resources"""

    def update(self, excess):
        self.price[:] = self.price[0] + self.step * excess.max()
        self.project()


class NegativePrices(learners.PriceDescent):
    """Prices go negative"""

    def project(self):
        for j in range(len(self.price)):
            self.price[j] = min(max(self.price[j], -self.cap), self.cap)


class PricesUpToOne(learners.PriceDescent):
    """Prices have the wrong range"""

    def __init__(self, d, horizon, rho):
        super().__init__(d, horizon, rho)
        self.cap = 1.0


class PriceStepWithoutRoot(learners.PriceDescent):
    """A square root is missing from the dual's rate"""

    def __init__(self, d, horizon, rho):
        super().__init__(d, horizon, rho)
        self.step = 1 / horizon


class FixedPenalty(right.Priced):
    """A fixed penalty in place of a dual learner"""

    def penalty(self, cost):
        return 0.7 * cost.sum() / self.d


class NoTime(right.PrimalDual):
    """Time is not a resource"""

    def time_cost(self):
        return 0.0


class DividesByCost(right.Estimates):
    """A zero cost bound is divided by"""

    def act(self):
        return max(range(self.K), key=lambda arm: float(self.value[arm]) / float(self.use[arm].max()))


class UnscaledPrices(right.PrimalDual):
    """Prices that are never rescaled overflow, silently"""

    def weigh(self):
        self.v[:] = np.exp(self.rate * self.load)


class SometimesIdle(right.Priced):
    """Earns nothing in a third of its runs"""

    def __init__(self, problem, rng):
        super().__init__(problem, rng)
        self.idle = rng.random() < 1 / 3

    def act(self):
        arm = draw(self.primal.act(), self.rng.random())
        return self.n - 1 if self.idle else arm


# Learner


class TimesProbability(learners.Exp3):
    """Losses multiplied by the learner's own probabilities"""

    def credit(self, action, gain):
        self.score[action] -= (1 - gain) * self.p[action]


class HedgeTimesProbability(learners.Hedge):
    """Gains multiplied by the learner's own probabilities, under full feedback"""

    def observe_all(self, gains):
        for i in range(self.n):
            self.score[i] += gains[i] * self.p[i]


class NoWeight(learners.Exp3):
    """No importance weight, on losses"""

    def credit(self, action, gain):
        self.score[action] -= 1 - gain


class NoWeightOnGains(learners.AuerExp3):
    """No importance weight, on gains"""

    def credit(self, action, gain):
        self.score[action] += gain


class StaleWeight(learners.Exp3IX):
    """A stale importance weight: that of the arm played in the round before"""

    def __init__(self, game, rng):
        super().__init__(game, rng)
        self.last = 1 / self.n

    def credit(self, action, gain):
        self.score[action] -= (1 - gain) / (self.last + self.eta / 2)
        self.last = self.p[action]


class NoExploration(learners.Exp3):
    """Weighted gains with no exploration"""

    def credit(self, action, gain):
        self.score[action] += gain / self.p[action]


class Overflow(learners.Hedge):
    """Weights overflow"""

    def act(self):
        self.p[:] = np.exp(self.eta * self.score) / np.exp(self.eta * self.score).sum()
        return self.p


class LateOverflow(learners.AuerExp3):
    """Weights overflow, after millions of rounds"""

    def act(self):
        weights = np.exp(self.eta * self.score)
        self.p[:] = (1 - self.gamma) * weights / weights.sum() + self.gamma / self.n
        return self.p


class Clipped(learners.AuerExp3):
    """A clip erases what was learnt"""

    def credit(self, action, gain):
        self.score[action] = min(self.score[action] + gain / self.p[action], 50 / self.eta)


class RateWithoutRoot(learners.Exp3IX):
    """A square root is missing from the primal's rate"""

    def rate(self):
        return self.eta**2


class ConstantExploration(learners.AuerExp3):
    """Exploration that does not fade"""

    def __init__(self, game, rng):
        super().__init__(game, rng)
        self.gamma = max(self.gamma, 0.15)


class FollowTheLeader(learners.Hedge):
    """A rate that is too large"""

    def rate(self):
        return 50.0


class ErasedReward(right.Lecture):
    """Normalisation erases the reward"""

    def observe(self, arm, reward, cost):
        payoff = (self.gain(reward, cost) * (1 + self.rho) - 1) / self.rho + 1
        self.primal.observe(arm, (self.rho * payoff + 1) / (self.rho * abs(payoff) + 1))
        self.charge(cost)


class WaitsForCost(right.UcbBwK):
    """Start-up waits for a non-zero cost"""

    def plan(self):
        self.solve()
        for arm in range(self.K):
            if self.sums[arm, 1:].sum() == 0:
                self.x[:] = 0.0
                self.x[arm] = 1.0
                return


class SwallowedFailure(right.UcbBwK):
    """An LP failure is swallowed: without the null arm it is infeasible, and a random arm is played"""

    def plan(self):
        self.solve()
        if self.use[:, 0].min() > self.pace:
            self.x[:] = 1 / self.K
            self.x[self.K] = 0.0


class NeverNull(right.Estimates):
    """The null arm is never played"""

    def __init__(self, problem, rng):
        super().__init__(problem, rng)
        self.dual = learners.PriceDescent(self.d, self.T, self.B / self.T)

    def act(self):
        arm = (self.value - self.use @ self.dual.prices()).argmax()
        self.dual.update(self.use[arm] - self.B / self.T)
        return arm


class Greedy(right.PrimalDual):
    """No optimism"""

    def radius(self, mean, pulls):
        return 0.0


class Stationary(right.PrimalDual):
    """A policy for independent rounds, claimed to be competitive"""


# Predictions


class NegativeProbability(right.Augmented):
    """A mixing probability is negative, so one side never plays"""

    PI = 0.9

    def probabilities(self, mu):
        return self.PI - mu, 1 - self.PI - 0.192


class NoShares(UnchargedShare):
    """The prediction may spend the other side's share"""


class NoSkipping(right.Augmented):
    """No skipping"""

    def probabilities(self, mu):
        return self.PI, 1 - self.PI


class WholePace(right.Augmented):
    """The worst-case learner keeps the whole budget's pace"""

    def paced(self, budget):
        return budget


class LastArm(right.Priced):
    def act(self):
        return self.n - 2


class ConstantSide(right.AugmentedTrusting):
    """The worst-case side always plays the last real arm"""

    WorstCase = LastArm


class HalfTrust(right.Augmented):
    """The prediction is played too rarely"""

    def probabilities(self, mu):
        return max(self.PI / 2 - mu, 0.0), max(1 - self.PI - mu, 0.0)


# Contract


class Unnormalised(right.Lecture):
    """The output is not a distribution"""

    def act(self):
        return self.primal.act() * 0.99


class NaNWhenFree(right.Lecture):
    """The output holds NaN"""

    def gain(self, reward, cost):
        return min(reward / cost.sum(), 1.0)


class FromOne(right.Priced):
    """Arms are counted from 1"""

    def act(self):
        return draw(self.primal.act(), self.rng.random()) + 1


class SkipsArmZero(right.Priced):
    """0-based and 1-based arms are mixed, inside the range"""

    def act(self):
        return max(draw(self.primal.act(), self.rng.random()), 1)


class SharedScores(right.Lecture):
    """State leaks between runs, through a default argument"""

    def __init__(self, problem, rng, scores={}):  # noqa: B006
        super().__init__(problem, rng)
        self.primal.score = scores.setdefault(self.n, self.primal.score)


class SharedClock(right.LagrangeAnytime):
    """State leaks between runs, through a class attribute"""

    rounds = 1

    def act(self):
        self.primal.t = SharedClock.rounds = SharedClock.rounds + 1
        return self.primal.act()


class WarmPrice(right.GlobalNumPy):
    """Prices leak between runs, which shows only where a budget binds"""

    def __init__(self, problem, rng, kept={}):  # noqa: B006
        super().__init__(problem, rng)
        self.price = kept.setdefault(problem.n_resources, self.price)


class Peeks(right.Lecture):
    """A bandit learner reads unplayed arms"""

    def observe(self, arm, reward, cost):
        super().observe(arm, reward[(arm + 1) % self.n], cost)


class Spins(right.Lecture):
    """A call never returns"""

    def act(self):
        while self.primal.t == 7:
            math.sqrt(2)
        return self.primal.act()


class Blocks(right.Lecture):
    """A call blocks"""

    def observe(self, arm, reward, cost):
        if self.primal.t == 3:
            time.sleep(3600)
        super().observe(arm, reward, cost)
