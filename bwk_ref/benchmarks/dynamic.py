"""OPT_dyn and OPT_plan, the benchmarks that play another mixture in every round."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike

from bwk_ref.benchmarks.lp import nothing, unmet, within_budget
from bwk_ref.benchmarks.rounds import solve_each, solve_each_in_norm
from bwk_ref.benchmarks.rules import CELLS
from bwk_ref.benchmarks.solver import Capacity, Infeasible, solve
from bwk_ref.model import Matrix
from bwk_ref.model.errors import InputError
from bwk_ref.model.instance import Instance, Optimum


def best_dynamic(sequence: Instance, plan: ArrayLike | None = None) -> Optimum:
    """OPT_dyn: the best mixtures, one for each round, within the budget. No policy expects more.

    With a `plan`, OPT_plan: each round's mixture spends at most what the plan and the refill allow it.

    >>> from bwk_ref import Adversarial
    >>> late = Adversarial([[0.2]] * 5 + [[1.0]] * 5, [[1.0]] * 10, budget=4)
    >>> [round(best_dynamic(late, plan).value, 9) for plan in (None, [0.4], [0.1, 0.7])]
    [4.0, 2.4, 3.6]
    """
    if plan is None:
        return within_budget(sequence, np.ones(sequence.horizon), *sequence.outcomes())
    return _within_plan(sequence, sequence.plan_in_model_units(plan))


def _within_plan(sequence: Instance, plan: Matrix) -> Optimum:
    problem, (r, c) = sequence.problem, sequence.outcomes()
    T, n, d = c.shape
    if not problem.limits and problem.budget == 0:
        return nothing(sequence, T)
    if (p := problem.norm) < math.inf and not np.allclose(plan, plan[:, :1], rtol=1e-6, atol=0):
        raise InputError("under a norm, a plan must give a round the same share of every resource's budget")
    rule, prices, size = np.empty((T, n)), np.zeros(d), max(CELLS // (n * (d + 2)), 64)
    for start in range(0, T, size):
        part = slice(start, min(start + size, T))
        rooms = plan[np.arange(start, part.stop) * len(plan) // T]
        if p < math.inf:
            x, q, certified = solve_each_in_norm(r[part], c[part], rooms[:, 0], p)
        else:
            x, q, certified = solve_each(r[part], c[part], rooms)
        for t in np.flatnonzero(~certified).tolist():
            capacity = Capacity(rooms[t, 0], np.zeros(d), p) if p < math.inf else Capacity(0.0, -rooms[t], p)
            try:
                x[t], q[t], _ = solve(r[start + t], c[start + t], capacity)
            except Infeasible as proof:
                alone, when = c[start + t].min(axis=0) > rooms[t], f" in round {start + t + 1:,} of the plan"
                raise unmet(sequence, proof, alone, when) from None
        rule[part], prices = x, prices + q.sum(axis=0)
    unit = sequence.max_reward
    value = float(np.vecdot(r, rule).sum()) * unit
    return Optimum(sequence, value, rule.mean(axis=0), prices / T * unit / sequence.cost_unit, T, rule)
