"""UCB-BwK with intervals that follow each outcome's variance and the pulls that the budget buys (derived)."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from bwk_ref.algorithms.shared.pacing import drift, unpaced
from bwk_ref.algorithms.shared.simplex import simplex
from bwk_ref.algorithms.ucb import PEELING, reach
from bwk_ref.model import Array, Problem, Real, validation
from bwk_ref.model.constraints import reserve
from bwk_ref.model.rule import Algorithm


def radius(mean: Real, variance: Real, z: float, floor: float) -> Real:
    bernstein = np.sqrt(2 * z * np.maximum(variance, 0.0)) + (1 - mean) * z
    return np.maximum(np.minimum(bernstein, reach(mean, z)), reach(mean, floor))


@dataclass(frozen=True)
class BernsteinUCB(Algorithm):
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

    def begin(self, problem: Problem, rng: np.random.Generator) -> None:
        K, d, T, B = problem.null_arm, problem.n_resources, problem.horizon, float(problem.budget)
        self.c, self.enough, self.B, self.rho = float(self.explore), self.vanish * B / K, B, B / T
        self.budget_left, self.rounds_left, self.paid = B - reserve(problem), T, False
        self.lp, self.b, self.max_cost = simplex(K, d), np.zeros(d), np.full(d, problem.max_cost)
        # An arm's outcomes and their averages: the costs, then the reward.
        self.x, self.m = np.zeros((2, d + 1))
        self.N, self.sums, self.squares = np.zeros(K), np.zeros((K, d + 1)), np.zeros((K, d + 1))
        self.UCB, self.LCB = np.ones(K), np.zeros((K, d))

    def act(self) -> Array:
        self.b[:] = self.budget_left / self.rounds_left
        return self.lp.solve(self.UCB, self.LCB, self.b)

    def observe(self, arm: int, reward: float, cost: Array) -> None:
        self.budget_left -= cost
        self.rounds_left -= 1
        if reward > 0 and not self.paid:  # a start in which nothing paid does not say which arm is best
            self.paid = True
            self.UCB[:] = 1.0
            self.LCB[:] = 0.0
            self.N[:] = 0.0
            self.sums[:] = 0.0
            self.squares[:] = 0.0
        elif arm < len(self.N):
            x, m = self.x, self.m
            x[:-1] = np.minimum(cost / self.max_cost, 1.0)
            x[-1] = reward
            self.N[arm] += 1
            self.sums[arm] += x
            self.squares[arm] += x * x
            N, variance = self.N[arm], x
            m[:] = self.sums[arm] / N
            variance[:] = self.squares[arm] / N - m * m
            H = self.B / max(self.rho, (m[:-1] * self.max_cost).max())
            z = self.c * math.log1p(H / (len(self.N) * N)) / N
            floor = PEELING * math.log(max(self.enough / N, 1.0)) / N
            self.UCB[arm] = min(m[-1] + radius(m[-1], variance[-1], z, floor), 1.0)
            self.LCB[arm] = (
                np.maximum(m[:-1] - radius(1 - m[:-1], variance[:-1], z, floor), 0.0) * self.max_cost
            )
