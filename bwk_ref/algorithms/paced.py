"""What UCB-BwK and Thompson sampling share: each round, sample an arm from the LP of the estimates."""

from __future__ import annotations

import math
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from bwk_ref.algorithms.estimates import Estimates
from bwk_ref.engine.state import state
from bwk_ref.errors import InputError
from bwk_ref.model import Array
from bwk_ref.simplex import Simplex, simplex

Pace: TypeAlias = Literal["fixed", "updated"]
"""What the LP may spend in a round: B/T, or what is left of B over the rounds that are left."""


@state
class PacedLP:
    estimates: Estimates
    lp: Simplex
    updated: bool
    budget_left: Array
    rounds_left: int
    pace: Array

    def act(self) -> Array:
        self.estimates.refresh()
        if self.updated:
            for j in range(len(self.pace)):
                self.pace[j] = self.budget_left[j] / self.rounds_left
        return self.lp.solve(self.estimates.rewards, self.estimates.costs, self.pace)

    def observe(self, arm: int, reward: float, cost: Array) -> None:
        self.rounds_left -= 1
        if arm < len(self.estimates.rewards):
            self.estimates.record(arm, reward, cost)
            for j in range(len(cost)):
                self.budget_left[j] -= cost[j]


def paced(estimates: Estimates, pace: Pace, budget: float, horizon: int) -> PacedLP:
    K, d = estimates.costs.shape
    return PacedLP(
        estimates, simplex(K, d), pace == "updated", np.full(d, budget), horizon, np.full(d, budget / horizon)
    )


def check_pace(pace: Pace) -> None:
    if pace not in get_args(Pace):
        raise InputError(f"pace must be 'fixed' or 'updated', not {pace!r}")


def confidence(K: Any, d: Any, T: Any, delta: Any, m: Any = math) -> Any:
    """x, such that 4K(d + 1)T events of probability e^(−x) have probability δ together."""
    return m.log(4 * K * (d + 1) * T / delta)


def drift(K: Any, d: Any, T: Any, delta: Any, m: Any = math) -> Any:
    """Δ: how far the outcomes of any span of rounds fall behind the LP's estimates, with probability 1 − δ.

    Its terms are the first pulls, the widths of the intervals, and two martingales.
    """
    x = confidence(K, d, T, delta, m)
    return K + 2 * m.sqrt(2 * x * K * T) + m.sqrt(2 * x * T)


def unpaced(pace: Pace, Delta: Any, B: Any, m: Any = math) -> Any:
    """The budget that a drift of Δ can keep the LP from planning with, by a lower pace or an early stop."""
    return Delta + 1 if pace == "fixed" else (Delta + 1) * (1 + m.log(1 + B / (Delta + 1)))
