"""What limits play. A run, a share of the budget and a shadow run each keep a constraint of their own."""

from __future__ import annotations

import math
import sys
from array import array
from typing import Any, Protocol

import numpy as np

from bwk_ref.engine.state import state
from bwk_ref.model import Array, Indices, Matrix, Problem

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
    """FREE while ‖spent + reserve‖_p is below the ceiling, and otherwise OVER.

    Its vectors are Python's arrays, whose entries the interpreter reads thrice as fast as NumPy's.
    """

    spent: array[float]
    lost: array[float]  # what the last addition to `spent` rounded away (Kahan summation)
    limit: array[float]  # the ceiling less the reserve
    ceiling: float
    norm: float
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
        self.status = FREE if fits else OVER


@state
class Ledger:
    """Refills and soft constraints. After t rounds, resource j is allowed base + rate·t.

    That is its budget and its income if it is hard, and its plan so far if it is soft. A round is FREE if no
    cost in it could take a hard resource beyond that.
    """

    spent: Array
    lost: Array
    peak: Array  # the most that the spend has been beyond what was allowed
    base: Matrix  # a row for each stretch of the plan
    rate: Matrix
    reserve: Array  # −∞ if soft
    blocked: Indices  # the status that each resource imposes
    horizon: int
    rounds: int = -1
    status: int = FREE

    def charge(self, cost: Array) -> None:
        self.rounds = t = self.rounds + 1
        row, status = max(t - 1, 0) * len(self.rate) // self.horizon, FREE
        for j in range(len(cost)):
            before, step = self.spent[j], cost[j] - self.lost[j]
            self.spent[j] = after = before + step
            self.lost[j] = (after - before) - step
            allowed = self.base[row, j] + self.rate[row, j] * t
            beyond = after - allowed - ROUND_OFF * abs(allowed)
            self.peak[j] = max(self.peak[j], beyond)
            if beyond + self.reserve[j] > 0:
                status = max(status, self.blocked[j])
        self.status = int(status)


def stretches(size: int, horizon: int) -> Indices:
    """The number of rounds before each of the `size` stretches of a plan, and then the horizon."""
    return -(np.arange(size + 1) * -horizon // size)


def reserve(problem: Problem) -> Array:
    """What the stopping rule holds back: one round's largest cost beyond its income, or nothing."""
    held = np.full(problem.n_resources, problem.max_cost if problem.stop == "strict" else 0.0)
    return np.maximum(held - problem.refill, 0.0) * ~problem.soft if problem.limits else held


def _open_ledger(problem: Problem) -> Ledger:
    plan, soft, (spent, lost, peak) = problem.plan, problem.soft, np.zeros((3, problem.n_resources))
    edges = stretches(len(plan), problem.horizon)[:, None]
    base = np.cumsum(plan * np.diff(edges, axis=0), axis=0) - plan * edges[1:]
    base, rate = np.where(soft, base, problem.budgets), np.where(soft, plan, problem.refill)
    # A soft constraint's violation can still grow after a hard budget has ended.
    blocked = np.where((problem.refill > 0) | soft.any(), FORCED, OVER)
    held = np.where(soft, -np.inf, reserve(problem))
    ledger = Ledger(spent, lost, peak, base, rate, held, blocked, problem.horizon)
    ledger.charge(np.zeros(problem.n_resources))
    return ledger


def open_account(problem: Problem) -> Account | Ledger:
    """An account of the problem's budgets, under its stopping rule."""
    if problem.limits:
        return _open_ledger(problem)
    nothing = np.zeros(problem.n_resources)
    ceiling = problem.budget * (1 + ROUND_OFF if problem.stop == "strict" else 1 - ROUND_OFF)
    spent, lost, limit = (array("d", v.tolist()) for v in (nothing, nothing, ceiling - reserve(problem)))
    account = Account(spent, lost, limit, ceiling, problem.norm)
    account.charge(nothing)
    return account
