"""A dual that takes its step from the costs that it sees, and makes up a deficit or a surplus (derived)."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from bwk_ref.model import Array, Problem, validation
from bwk_ref.model.constraints import reserve
from bwk_ref.model.rule import Rule
from bwk_ref.numerics import exp


@dataclass(frozen=True)
class ScaleFree(Rule):
    """For each resource, θ ← θ + g/√G within [0, ln(1 + T/b)], and the price is b(e^θ − 1)/√G.

    G sums the squares of the excess c − ρ_t. The deficit D sums the excess, starting from what the stopping
    rule holds back, and g is the excess plus an equal share of D for each round left. Until θ meets its
    ceiling, D is at most √G·θ beyond where it started, whatever is played in free rounds.

    Args:
        stake: b, in units of the largest reward. A smaller one starts the prices lower.

    >>> import bwk_ref as bwk
    >>> cents = bwk.Stochastic([[0.2], [1.0]], [[0.01], [0.01]], budget=50, horizon=10_000, preview=True)
    >>> bwk.run(bwk.DualDescent(ScaleFree()), cents, rng=0).reward > 4_500
    True
    """

    stake: float = 0.2

    def __post_init__(self) -> None:
        validation.between(self.stake, "stake")

    def begin(self, problem: Problem, rng: np.random.Generator) -> None:
        self.b, self.T, self.t = float(self.stake), problem.horizon, 0
        self.rho, self.ceiling = np.array(problem.plan, order="C"), math.log1p(self.T / self.b)
        self.D = reserve(problem)
        self.q, self.theta, self.G = np.zeros((3, problem.n_resources))

    def act(self) -> Array:
        return self.q

    def observe(self, cost: Array) -> None:
        row = self.t * len(self.rho) // self.T
        for j in range(len(cost)):
            excess = cost[j] - self.rho[row, j]
            g = excess + self.D[j] / (self.T - self.t)
            self.D[j] += excess
            self.G[j] += excess * excess
            if self.G[j] > 0:
                eta = 1 / math.sqrt(self.G[j])
                self.theta[j] = min(max(self.theta[j] + eta * g, 0.0), self.ceiling)
                self.q[j] = self.b * eta * (exp(self.theta[j]) - 1)
        self.t += 1

    def forced(self) -> None:
        self.D -= self.rho[self.t * len(self.rho) // self.T]
        self.t += 1


@dataclass(frozen=True)
class NormPrices(Rule):
    """For an ℓ_p budget: ScaleFree prices the norm of the spend, and its gradient shares that price out."""

    supports = ("norm",)

    def begin(self, problem: Problem, rng: np.random.Generator) -> None:
        self.p, self.spent = float(problem.norm), reserve(problem)
        self.q, self.rise = np.zeros(problem.n_resources), np.zeros(1)
        self.load, plan = float(np.linalg.norm(self.spent, self.p)), problem.plan.mean(axis=1, keepdims=True)
        self.whole = ScaleFree()(replace(problem, n_resources=1, max_cost=self.load, schedule=plan), rng)

    def act(self) -> Array:
        return self.q

    def observe(self, cost: Array) -> None:
        self.spent += cost
        top = self.spent.max()
        if top > 0:  # dividing by the largest keeps a high power finite
            load = top * math.pow(np.power(self.spent / top, self.p).sum(), 1 / self.p)
            self.rise[0], self.load = load - self.load, load
        self.whole.observe(self.rise)
        if top > 0:
            price = self.whole.act()[0]
            self.q[:] = price * np.power(self.spent / self.load, self.p - 1)

    def forced(self) -> None:
        self.whole.forced()
