"""The stopping rule. The run loop, a share of the budget and a shadow run each keep one Account."""

from __future__ import annotations

import math
import sys

import numpy as np

from bwk_ref.engine.state import state
from bwk_ref.model import Array, Problem

ROUND_OFF = 8 * sys.float_info.epsilon
"""A spend this close to the budget, relatively, equals it: three costs of 0.1 fit a budget of 0.3.

It covers the change of units and the compensated sum, whose error does not grow with T.
"""


@state
class Account:
    """Open while ‖spent + reserve‖_p is below the ceiling."""

    spent: Array
    lost: Array  # what the last addition to `spent` rounded away (Kahan summation)
    limit: Array  # the ceiling less the reserve
    ceiling: float
    norm: float
    open: bool = True

    def charge(self, cost: Array) -> None:
        spent, lost, limit = self.spent, self.lost, self.limit
        for j in range(len(cost)):
            before, step = spent[j], float(cost[j]) - lost[j]
            spent[j] = after = before + step
            lost[j] = (after - before) - step
            if after >= limit[j]:
                self.open = False
        if self.norm < math.inf and self.open:
            load = 0.0
            for j in range(len(cost)):
                load += math.pow(1 - (limit[j] - spent[j]) / self.ceiling, self.norm)
            self.open = load < 1


def reserve(problem: Problem) -> Array:
    """What the stopping rule holds back of each resource: one round's largest cost, or nothing."""
    return np.full(problem.n_resources, problem.max_cost if problem.stop == "strict" else 0.0)


def open_account(problem: Problem) -> Account:
    """An account of `problem.budget`, under the problem's stopping rule."""
    d, strict = problem.n_resources, problem.stop == "strict"
    ceiling = problem.budget * (1 + ROUND_OFF if strict else 1 - ROUND_OFF)
    account = Account(np.zeros(d), np.zeros(d), ceiling - reserve(problem), ceiling, problem.norm)
    account.charge(np.zeros(d))
    return account
