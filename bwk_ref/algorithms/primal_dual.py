"""PrimalDualBwK (Badanidiyuru, Kleinberg and Slivkins, JACM 2018, §5): the best bang for the buck."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from bwk_ref import validation
from bwk_ref.algorithms.estimates import Optimism, unseen
from bwk_ref.engine.state import state
from bwk_ref.learners import Game, Hedge
from bwk_ref.learners.protocol import FullLearner
from bwk_ref.model import Array, Problem
from bwk_ref.numerics import dot

LEAST_PRICE = 1e-300
"""The weight of time can underflow, and would leave a free arm with no price at all."""


def radius(mean: float, pulls: float, c_rad: float) -> float:
    """rad(ν, N). The mean is further than this from the average with probability at most 2e^(−C_rad/2)."""
    return math.sqrt(c_rad * mean / pulls) + c_rad / pulls


@state
class RadiusBounds(Optimism):
    c_rad: float

    def above(self, mean: float, pulls: float) -> float:
        return radius(mean, pulls, self.c_rad)

    def below(self, mean: float, pulls: float) -> float:
        return radius(mean, pulls, self.c_rad)


@state
class PrimalDualPolicy:
    bounds: RadiusBounds
    weights: FullLearner  # v/‖v‖₁, over the resources and time
    usage: Array  # the lower bounds on the costs of the arm played, then the ρ of time
    rounds: int = 0

    def act(self) -> int:
        u, L = self.bounds.rewards, self.bounds.costs
        if self.rounds < len(u):
            return self.rounds
        y = self.weights.act()
        time = max(y[-1] * self.usage[-1], LEAST_PRICE)
        best, most = 0, -math.inf
        for arm in range(len(u)):
            bang_per_buck = u[arm] / (dot(L[arm], y) + time)
            if bang_per_buck > most:
                best, most = arm, bang_per_buck
        return best

    def observe(self, arm: int, reward: float, cost: Array) -> None:
        if self.rounds >= len(self.bounds.rewards):
            for j in range(len(cost)):
                self.usage[j] = self.bounds.costs[arm, j]
            self.weights.observe_all(self.usage)
        self.bounds.record(arm, reward, cost)
        self.rounds += 1


@dataclass(frozen=True)
class PrimalDualBwK:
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

    def __call__(self, problem: Problem, rng: np.random.Generator) -> PrimalDualPolicy:
        K, d, T = problem.null_arm, problem.n_resources, problem.horizon
        weights = Hedge(rate=math.log1p(self.epsilon(d, problem.budget)))(Game(d + 1, T), rng)
        bounds = RadiusBounds(*unseen(problem), self.confidence(K, d, T))
        return PrimalDualPolicy(bounds, weights, np.full(d + 1, problem.rho))
