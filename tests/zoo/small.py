"""Faults that lose 2% to 4% of T for ever, on the instance that suits them worst."""

import numpy as np

from . import right
from .pacers import BangPerBuck, EpsilonGreedy, Exp3Lagrange, GaussianThompson, Pacer


class ExplorationFloor(EpsilonGreedy):
    """The exploration stops fading, but only after two million rounds"""

    def epsilon(self):
        return max(super().epsilon(), 0.03)


class Jitter(Pacer):
    """Constant exploration"""

    def act(self):
        arm = super().act()
        if self.t >= self.n and self.rng.random() < 0.03:
            arm = int(self.rng.integers(self.n))
        return arm


class SafetyMargin(Pacer):
    """A margin on the pace"""

    def __init__(self, problem, rng):
        super().__init__(problem, rng)
        self.pace = 0.975 * problem.rho


class Hasty(GaussianThompson):
    """A pace that is a little too fast"""

    def __init__(self, problem, rng):
        super().__init__(problem, rng)
        self.pace *= 1.04


class RoundedPace(GaussianThompson):
    """The pace is rounded down to a fortieth"""

    def __init__(self, problem, rng):
        super().__init__(problem, rng)
        self.pace = np.floor(problem.rho * 40) / 40


class PriceFloor(Pacer):
    """A floor on the prices"""

    def observe(self, arm, reward, cost):
        super().observe(arm, reward, cost)
        self.price = np.maximum(self.price, 0.025)


class ProbabilityFloor(Exp3Lagrange):
    """A floor on the probabilities"""

    def act(self):
        p = np.maximum(super().act(), 0.006)
        self.p = p / np.sum(p)
        return self.p


class RoundedRewards(Pacer):
    """Estimates are rounded to one decimal"""

    def values(self):
        return np.round(self.reward, 1) - self.cost @ self.price


class PaddedCosts(Exp3Lagrange):
    """Costs are overstated, to be safe"""

    def observe(self, arm, reward, cost):
        super().observe(arm, reward, np.minimum(1.03 * cost, 1.0))


class StopsEarly(Pacer):
    """An early stop"""

    def act(self):
        return self.n - 1 if self.t >= 0.975 * self.T else super().act()


class Naps(GaussianThompson):
    """Every fortieth round goes to bookkeeping"""

    def act(self):
        if self.t % 40 == 39:
            return self.n - 1
        return super().act()


class FixedTemperature(Pacer):
    """A softmax that never cools"""

    def act(self):
        if self.t < self.n:
            return np.eye(self.n)[self.t]
        scores = (self.values() + (1 + self.price.sum()) * self.bonus()) / 0.06
        weights = np.exp(scores - np.max(scores))
        return weights / weights.sum()


class Forgetful(Pacer):
    """Old pulls are discounted, so bad arms are tried again and again"""

    def observe(self, arm, reward, cost):
        super().observe(arm, reward, cost)
        self.pulls = np.maximum(self.pulls * (1 - 1e-4), 1.0 * (self.pulls > 0))


class KeepsReserve(BangPerBuck):
    """It stops with 3% of the budget left"""

    def __init__(self, problem, rng):
        super().__init__(problem, rng)
        self.left = [0.97 * problem.budget] * problem.n_resources

    def act(self):
        return super().act() if min(self.left) > 0 else self.K

    def observe(self, arm, reward, cost):
        if arm < self.K:
            super().observe(arm, reward, cost)
            self.left = [left - cost[j] for j, left in enumerate(self.left)]


class RoundedMixture(right.Thompson):
    """The LP's mixture is rounded down to whole fortieths"""

    def plan(self):
        super().plan()
        self.x = np.floor(self.x * 40) / 40
        self.x[-1] += 1 - self.x.sum()


class RarelyQuits(Pacer):
    """Earns nothing in 3% of its runs"""

    def __init__(self, problem, rng):
        super().__init__(problem, rng)
        self.quit = rng.random() < 0.03

    def act(self):
        return self.n - 1 if self.quit else super().act()
