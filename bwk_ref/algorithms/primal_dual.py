"""PrimalDualBwK (Badanidiyuru, Kleinberg and Slivkins, JACM 2018, §5): the best bang for the buck."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from bwk_ref.learners import Game, Hedge
from bwk_ref.learners.protocol import FullLearner
from bwk_ref.model import Array, Problem, Real, validation
from bwk_ref.model.rule import Algorithm

LEAST_PRICE = 1e-300
"""The weight of time can underflow, and would leave a free arm with no price at all."""


def radius(mean: Real, pulls: float, c_rad: float) -> Real:
    """rad(ν, N). The mean is further than this from the average with probability at most 2e^(−C_rad/2)."""
    return np.sqrt(c_rad * mean / pulls) + c_rad / pulls


@dataclass(frozen=True)
class PrimalDualBwK(Algorithm):
    """Pull each real arm once. Then pull the arm with the largest u/(L·v), and multiply v_j by (1 + ε)^(L_j).

    u is the upper confidence bound on the arm's reward and L the lower ones on its costs, time included.
    v starts at 1, and ε = √(ln(d + 1)/B). Whenever all intervals hold, OPT_LP − ALG is at most `bound`.

    Args:
        delta: the probability that some interval ever fails. The paper gives C_rad only up to a constant;
            ours, 2 ln(2K(d + 1)T/δ), is covered by the guarantee.
        c_rad: replaces that C_rad. 0 is the paper's warm-up, for outcomes that are not random.

    >>> import bwk_ref as bwk
    >>> bwk.run(PrimalDualBwK(c_rad=0), bwk.instances.own_resources(3, 100), rng=0).reward
    298.0
    """

    delta: float = 0.05
    c_rad: float | None = None

    def __post_init__(self) -> None:
        validation.between(self.delta, "delta", 0, 1)
        if self.c_rad is not None and self.c_rad != 0:
            validation.between(self.c_rad, "c_rad, unless it is 0,")

    def confidence(self, K: Any, d: Any, T: Any, m: Any = math) -> Any:
        """C_rad."""
        return 2 * m.log(2 * K * (d + 1) * T / self.delta) if self.c_rad is None else self.c_rad

    def epsilon(self, d: Any, B: Any, m: Any = math) -> Any:
        return m.sqrt(m.log(d + 1) / B)

    def bound(self, opt: Any, K: Any, d: Any, B: Any, error_r: Any, error_c: Any, m: Any = math) -> Any:
        """The errors are Σ (u − reward) and max(0, max_j Σ (cost_j − L_j)) over the rounds t > K."""
        return opt * (2 * self.epsilon(d, B, m) + (K + 1 + error_c) / B) + error_r

    def begin(self, problem: Problem, rng: np.random.Generator) -> None:
        K, d, T = problem.null_arm, problem.n_resources, problem.horizon
        rate = math.log1p(self.epsilon(d, problem.budget))
        self.v: FullLearner = Hedge(rate)(Game(d + 1, T), rng)  # plays v/‖v‖₁, time last
        self.C_rad, self.max_cost, self.t = float(self.confidence(K, d, T)), np.full(d, problem.max_cost), 0
        self.N, self.rewards, self.costs = np.zeros(K), np.zeros(K), np.zeros((K, d))  # each arm's totals
        self.u, self.L = np.ones(K), np.zeros((K, d + 1))
        self.L[:, -1] = problem.rho

    def act(self) -> int:
        if self.t < len(self.u):
            return self.t
        v, L = self.v.act(), self.L
        time = max(float(v[-1] * L[0, -1]), LEAST_PRICE)
        return int((self.u / (L[:, :-1] @ v[:-1] + time)).argmax())

    def observe(self, arm: int, reward: float, cost: Array) -> None:
        if self.t >= len(self.u):
            self.v.observe_all(self.L[arm])
        self.t += 1
        self.N[arm] = N = float(self.N[arm]) + 1
        self.rewards[arm] = r = float(self.rewards[arm]) + reward
        self.costs[arm] += np.minimum(cost / self.max_cost, 1.0)  # in [0, 1], whatever the budgets
        c, C_rad = self.costs[arm], self.C_rad
        self.u[arm] = min(r / N + radius(r / N, N, C_rad), 1.0)
        self.L[arm, :-1] = np.maximum(c / N - radius(c / N, N, C_rad), 0.0) * self.max_cost
