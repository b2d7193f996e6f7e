"""Policies written after the families and thresholds were fixed, to see whether those generalise."""

import math

import numpy as np

from .pacers import Doubling, Pacer

# Right


class VirtualQueues:
    """Drift plus penalty on optimistic means, with a tightening of the pace that fades."""

    def __init__(self, problem, rng):
        self.problem, self.t = problem, 0
        self.seen = np.zeros((problem.n_arms, 2 + problem.n_resources))
        self.queue = np.zeros(problem.n_resources)

    def act(self):
        self.t += 1
        n = np.maximum(self.seen[:, 0], 1e-9)
        radius = np.sqrt(2 * np.log(self.t + 1) / n)
        hope = np.minimum(self.seen[:, 1] / n + radius, 1)
        use = np.maximum(self.seen[:, 2:] / n[:, None] - radius[:, None], 0)
        hope[-1] = 0
        return int(np.argmax(math.sqrt(self.t) * hope - use @ self.queue))

    def observe(self, arm, reward, cost):
        self.seen[arm, 0] += 1
        self.seen[arm, 1] += reward
        self.seen[arm, 2:] += cost
        self.queue = np.maximum(self.queue + cost - self.problem.rho + 4 / math.sqrt(self.t + 400), 0)


class Cooling(Pacer):
    """A softmax on optimistic values, whose temperature falls as t^(−1/3)."""

    def temperature(self):
        return 2 * self.t ** (-1 / 3)

    def act(self):
        if self.t < self.n:
            return self.t
        scores = (self.values() + (1 + self.price.sum()) * self.bonus()) / self.temperature()
        weights = np.exp(scores - scores.max())
        return weights / weights.sum()


class Tripling(Doubling):
    """Its teeth are out of step with horizons that grow fourfold."""

    GROWTH = 3


class WhatIsLeft(Pacer):
    """Its pace is the budget that is left over the rounds that are left, and its price is slow."""

    def __init__(self, problem, rng):
        super().__init__(problem, rng)
        self.left, self.step = np.full(problem.n_resources, float(problem.budget)), self.step / 10

    def observe(self, arm, reward, cost):
        self.left -= cost
        self.pace = np.clip(self.left / max(self.T - self.t, 1), 0, 1)
        super().observe(arm, reward, cost)


# Faulty


class LeakyPrice(Pacer):
    """The price decays, so it stays up only while the pace is exceeded"""

    def observe(self, arm, reward, cost):
        self.price *= 1 - 0.012 * self.step
        super().observe(arm, reward, cost)


class LeastProfit(Pacer):
    """An arm is played only for a profit of 0.04"""

    def values(self):
        values = super().values()
        values[-1] += 0.04
        return values


class WholeUnitsADay(Pacer):
    """The budget of each 40 rounds is a whole number"""

    def __init__(self, problem, rng):
        super().__init__(problem, rng)
        self.pace = max(int(40 * problem.rho), 1) / 40


class Recalibrates(VirtualQueues):
    """Every 1,000 rounds it spends 30 on all arms in turn"""

    def act(self):
        arm = super().act()
        return self.t % self.problem.n_arms if self.t % 1000 < 30 else arm


class WarmFloor(Cooling):
    """The temperature stops falling"""

    def temperature(self):
        return max(super().temperature(), 0.05)


class NearTies(Pacer):
    """Indices within 0.04 of the best count as tied, and the last one wins"""

    def act(self):
        if self.t < self.n:
            return self.t
        index = np.minimum(self.values() + self.bonus(), 1)
        return int(np.flatnonzero(np.isclose(index, index.max(), atol=0.04))[-1])
