"""What the algorithms for stochastic input know of the K real arms. The null arm needs no estimate."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod

import numpy as np

from bwk_ref.engine.state import state
from bwk_ref.errors import InputError
from bwk_ref.model import Array, Problem


@state
class Estimates(ABC):
    """Each cost is averaged as a fraction of its largest value, so that unequal budgets lose no accuracy."""

    rewards: Array
    costs: Array
    max_cost: Array
    pulls: Array
    totals: Array  # for each arm: the rewards, then each resource's costs

    def refresh(self) -> None:  # noqa: B027
        """Called before each round."""

    @abstractmethod
    def record(self, arm: int, reward: float, cost: Array) -> None: ...


@state
class Optimism(Estimates):
    """Upper confidence bounds on the rewards, and lower ones on the costs."""

    @abstractmethod
    def above(self, mean: float, pulls: float) -> float: ...

    @abstractmethod
    def below(self, mean: float, pulls: float) -> float: ...

    def record(self, arm: int, reward: float, cost: Array) -> None:
        self.pulls[arm] += 1
        n, totals = self.pulls[arm], self.totals[arm]
        totals[0] += reward
        mean = totals[0] / n
        self.rewards[arm] = min(mean + self.above(mean, n), 1.0)
        for j in range(len(cost)):
            totals[1 + j] += min(cost[j] / self.max_cost[j], 1.0)
            mean = totals[1 + j] / n
            self.costs[arm, j] = max(mean - self.below(mean, n), 0.0) * self.max_cost[j]


def unseen(problem: Problem) -> tuple[Array, Array, Array, Array, Array]:
    """The fields of Estimates before round 1, when every arm might pay 1 for free."""
    K, d = problem.null_arm, problem.n_resources
    if d > 1 and problem.norm < math.inf:
        raise InputError(
            f"this algorithm paces each resource separately, and the budget is an ℓ_{problem.norm:g} norm. "
            "Use StochasticVectorBwK or VectorBwK"
        )
    return np.ones(K), np.zeros((K, d)), np.full(d, problem.max_cost), np.zeros(K), np.zeros((K, 1 + d))
