"""UCB-BwK with intervals that follow each outcome's variance and the pulls that the budget buys (derived)."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from bwk_ref import validation
from bwk_ref.account import reserve
from bwk_ref.algorithms.estimates import Estimates, unseen
from bwk_ref.algorithms.paced import PacedLP, drift, paced, unpaced
from bwk_ref.algorithms.ucb import PEELING, reach
from bwk_ref.engine.state import state
from bwk_ref.model import Array, Problem


@state
class BernsteinBounds(Estimates):
    squares: Array  # the totals of the squared outcomes
    explore: float
    enough: float  # vB/K, the pulls after which the floor has vanished
    horizon: int
    budget: float
    paid: bool = False

    def radius(self, mean: float, variance: float, z: float, floor: float) -> float:
        bernstein = math.sqrt(2 * z * max(variance, 0.0)) + (1 - mean) * z
        return max(min(bernstein, reach(mean, z)), reach(mean, floor))

    def record(self, arm: int, reward: float, cost: Array) -> None:
        if reward > 0 and not self.paid:  # a start in which nothing paid does not say which arm is best
            self.paid = True
            self.rewards[:] = 1.0
            self.costs[:] = self.pulls[:] = self.totals[:] = self.squares[:] = 0.0
            return
        self.pulls[arm] += 1
        n, totals, squares = self.pulls[arm], self.totals[arm], self.squares[arm]
        totals[0] += reward
        squares[0] += reward * reward
        pace = self.budget / self.horizon
        for j in range(len(cost)):
            fraction = min(cost[j] / self.max_cost[j], 1.0)
            totals[1 + j] += fraction
            squares[1 + j] += fraction * fraction
            pace = max(pace, totals[1 + j] / n * self.max_cost[j])
        z = self.explore * math.log1p(self.budget / pace / (len(self.pulls) * n)) / n
        floor = PEELING * math.log(max(self.enough / n, 1.0)) / n
        mean = totals[0] / n
        self.rewards[arm] = min(mean + self.radius(mean, squares[0] / n - mean * mean, z, floor), 1.0)
        for j in range(len(cost)):
            mean = totals[1 + j] / n
            below = self.radius(1 - mean, squares[1 + j] / n - mean * mean, z, floor)
            self.costs[arm, j] = max(mean - below, 0.0) * self.max_cost[j]


@dataclass(frozen=True)
class BernsteinUCB:
    """UCB-BwK at the updated pace, which plans to spend what the stopping rule does not hold back.

    After N pulls with average m and variance s², a bound is √(2zs²) + (1 − m)z above m, or as far as
    Chernoff's interval at z reaches if that is less. Here z = c ln(1 + H/(KN))/N, and H ≤ T is the number of
    pulls that B buys at the arm's average costs. No interval closes. The first reward restarts them all.

    Args:
        explore: c, up to 1. A smaller one earns a little more on average, and less in its worst runs.
        vanish: v, up to 1. No interval is narrower than Chernoff's at 1.3 ln(vB/(KN))/N. That floor gives
            `bound`, and lasts for at most vB pulls in all.

    >>> import bwk_ref as bwk
    >>> clicks = bwk.Bernoulli([0.01, 0.03], [0.3, 0.3], budget=4_000, horizon=20_000)
    >>> bwk.run(BernsteinUCB(), clicks, rng=0).reward > 0.85 * bwk.lp_bound(clicks).value
    True
    """

    explore: float = 1
    vanish: float = 0.1

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value != 1:
                validation.between(value, f"{name}, unless it is 1,", 0, 1)

    def bound(self, opt: Any, K: Any, d: Any, T: Any, B: Any, delta: Any, m: Any = math) -> Any:
        """On OPT_LP − ALG, with probability 1 − 2δ. The restart counts as K more arms."""
        Delta, Gamma = drift(2 * K, d, T, delta, m), (d + 1) * T * m.sqrt(6 * K / (self.vanish * B * delta))
        return Delta + Gamma + (Gamma + unpaced("updated", Delta, B, m) + 2) * opt / B

    def __call__(self, problem: Problem, rng: np.random.Generator) -> PacedLP:
        K, d, T, B = problem.null_arm, problem.n_resources, problem.horizon, float(problem.budget)
        squares, enough = np.zeros((K, 1 + d)), self.vanish * B / K
        policy = paced(
            BernsteinBounds(*unseen(problem), squares, float(self.explore), enough, T, B), "updated", B, T
        )
        policy.budget_left -= reserve(problem)
        return policy
