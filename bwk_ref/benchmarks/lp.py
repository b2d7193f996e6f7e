"""OPT_LP, the benchmark of stochastic instances."""

from __future__ import annotations

import numpy as np

from bwk_ref.benchmarks.solver import Capacity, solve
from bwk_ref.model.constraints import reserve
from bwk_ref.model.instance import Instance, Optimum


def nothing(instance: Instance) -> Optimum:
    """The benchmark when no round can be played."""
    problem = instance.problem
    return Optimum(
        instance, 0.0, np.append(np.zeros(problem.null_arm), 1.0), np.zeros(problem.n_resources), 0
    )


def lp_bound(instance: Instance) -> Optimum:
    """OPT_LP = T max { r̄·x : c̄_j·x ≤ (B_j + 1 − s)/T }, which no policy beats in expectation (Lemma 25.2).

    >>> from bwk_ref import Stochastic
    >>> best = lp_bound(Stochastic([[1.0]], [[[0.5]]], budget=10, horizon=100))
    >>> round(best.value, 9), best.mixture.round(9), best.prices.round(9)
    (20.0, array([0.2, 0.8]), array([2.]))
    """
    problem, (rewards, costs) = instance.problem, instance.means()
    if problem.budget == 0:
        return nothing(instance)
    capacity = Capacity(problem.budget, reserve(problem) - np.array(problem.max_cost), problem.norm)
    mixture, prices, value = solve(problem.horizon * rewards, problem.horizon * costs, capacity)
    unit = instance.max_reward
    return Optimum(instance, value * unit, mixture, prices * unit / instance.cost_unit, problem.horizon)
