"""What limits play. A run, a share of the budget and a shadow run each keep a constraint of their own."""

from __future__ import annotations

import math
import sys
from array import array
from typing import Any, Protocol

import numpy as np

from bwk_ref.engine.state import state
from bwk_ref.model import Array, Problem

FREE, FORCED, OVER = 0, 1, 2
"""Next round the policy chooses; or null is played for it, and its cost counts; or the run has ended."""

ROUND_OFF = 8 * sys.float_info.epsilon
"""A spend this close to the budget, relatively, equals it: three costs of 0.1 fit a budget of 0.3.

It covers the change of units and the compensated sum, whose error does not grow with T.
"""


class Constraint(Protocol):
    """Is charged the costs of every round, in the model's units, and gives the status of the next."""

    spent: Any
    status: int

    def charge(self, cost: Array) -> None: ...


@state
class Account:
    """FREE while ‖spent + reserve‖_p is below the ceiling, and otherwise `exhausted`.

    Its vectors are Python's arrays, whose entries the interpreter reads thrice as fast as NumPy's.
    """

    spent: array[float]
    lost: array[float]  # what the last addition to `spent` rounded away (Kahan summation)
    limit: array[float]  # the ceiling less the reserve
    ceiling: float
    norm: float
    exhausted: int = OVER
    status: int = FREE

    def charge(self, cost: Array) -> None:
        spent, lost, limit, fits = self.spent, self.lost, self.limit, True
        for j in range(len(cost)):
            before, step = spent[j], float(cost[j]) - lost[j]
            spent[j] = after = before + step
            lost[j] = (after - before) - step
            if after >= limit[j]:
                fits = False
        if self.norm < math.inf and fits:
            load = 0.0
            for j in range(len(cost)):
                load += math.pow(1 - (limit[j] - spent[j]) / self.ceiling, self.norm)
            fits = load < 1
        self.status = FREE if fits else self.exhausted


def reserve(problem: Problem) -> Array:
    """What the stopping rule holds back of each resource: one round's largest cost, or nothing."""
    return np.full(problem.n_resources, problem.max_cost if problem.stop == "strict" else 0.0)


def open_account(problem: Problem) -> Account:
    """An account of `problem.budget`, under the problem's stopping rule."""
    nothing = np.zeros(problem.n_resources)
    ceiling = problem.budget * (1 + ROUND_OFF if problem.stop == "strict" else 1 - ROUND_OFF)
    spent, lost, limit = (array("d", v.tobytes()) for v in (nothing, nothing, ceiling - reserve(problem)))
    account = Account(spent, lost, limit, ceiling, problem.norm)
    account.charge(nothing)
    return account
