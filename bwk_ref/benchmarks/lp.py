"""OPT_LP, the benchmark of stochastic instances."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from bwk_ref.benchmarks.rules import best_rule
from bwk_ref.benchmarks.solver import Capacity, Infeasible
from bwk_ref.model import Array, Matrix
from bwk_ref.model.constraints import reserve
from bwk_ref.model.errors import InputError
from bwk_ref.model.instance import Instance, Optimum


def nothing(instance: Instance, rows: int = 1) -> Optimum:
    """The benchmark when no round can be played."""
    null, prices = np.append(np.zeros(instance.problem.null_arm), 1.0), np.zeros(instance.problem.n_resources)
    return Optimum(instance, 0.0, null, prices, 0, np.tile(null, (rows, 1)))


def lp_bound(instance: Instance, blind: bool = False) -> Optimum:
    """OPT_LP = T max { r̄·x : c̄_j·x ≤ (B_j + 1 − s)/T }, which no policy beats in expectation (Lemma 25.2).

    With contexts or a preview, x is a rule that has a mixture for each, unless `blind`. B includes refills.

    >>> from bwk_ref import Stochastic
    >>> best = lp_bound(Stochastic([[1.0]], [[[0.5]]], budget=10, horizon=100))
    >>> round(best.value, 9), best.mixture.round(9), best.prices.round(9)
    (20.0, array([0.2, 0.8]), array([2.]))
    """
    if blind:
        weights, (rewards, costs) = np.ones(1), (mean[None] for mean in instance.means())
    else:
        weights, rewards, costs = instance.situations()
    return within_budget(instance, weights * instance.horizon, rewards, costs)


def within_budget(instance: Instance, rounds: Array, rewards: Matrix, costs: Array) -> Optimum:
    """The best mixture for each row, which stands for so many `rounds`, under the whole budget."""
    problem, unit = instance.problem, instance.max_reward
    if problem.limits:
        capacity = Capacity(0.0, -instance.allowed / instance.cost_unit, problem.norm)
    elif problem.budget > 0:
        capacity = Capacity(problem.budget, reserve(problem) - np.array(problem.max_cost), problem.norm)
    else:
        return nothing(instance, len(rounds))
    try:
        rule, prices, value = best_rule(rounds, rewards, costs, capacity)
    except Infeasible as proof:
        raise unmet(instance, proof, rounds @ costs.min(axis=1) > capacity.room, "") from None
    mixture = rounds / problem.horizon @ rule
    return Optimum(instance, value * unit, mixture, prices * unit / instance.cost_unit, problem.horizon, rule)


def unmet(instance: Instance, proof: Infeasible, alone: NDArray[np.bool_], when: str) -> InputError:
    """Names the constraints that cannot be met `alone`, or else those that cannot together."""
    names, soft = np.array(instance.resource_names), instance.problem.soft
    involved = alone if alone.any() else proof.prices > 0
    parts = [
        f"the {kind}{'s' * (len(which) > 1)} on {' and '.join(map(repr, which))}"
        for kind, among in (("soft constraint", soft), ("budget", ~soft))
        if (which := names[involved & among].tolist())
    ]
    together = " together" * (not alone.any() and int(involved.sum()) > 1)
    return InputError(
        f"no mixture of the arms meets {' and '.join(parts)}{together}{when}, so there is no benchmark"
    )
