"""Reward, spend and the stopping round, recomputed from the arms played and the instance's outcomes.

Where bwk_ref disagrees, the check ends in an error. That is a fault of ours, and never the subject's.
"""

import sys
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

import bwk_ref as bwk
from bwk_ref.model import Array, Indices


class Totals(NamedTuple):
    """`reward` is in units of the largest reward, and `spent` in the user's units."""

    reward: float
    spent: Array


@dataclass(frozen=True)
class RecordedRun:
    """The rounds t ≤ τ of one run, in the model's units: every arm's outcomes, and the arms played."""

    trace: bwk.Trace
    rewards: Array
    costs: Array
    arms: Indices

    @property
    def problem(self) -> bwk.Problem:
        return self.trace.instance.problem

    @property
    def reward(self) -> float:
        return float(self.played(self.rewards).sum())

    def played(self, table: Array) -> Array:
        return table[np.arange(len(self.arms)), self.arms]


def run(policy: bwk.PolicyFactory, instance: bwk.Instance, rng: Any, enforce: bool = True) -> Totals:
    """The totals of a fresh run."""
    return totals(bwk.run(policy, instance, rng, enforce=enforce), enforce)


def round_off_share(instance: bwk.Instance) -> float:
    """The relative error of a plain running sum of T costs, each a few roundings old."""
    return 8 * sys.float_info.epsilon * (instance.horizon + 1)


def load(instance: bwk.Instance, spent: Array) -> Any:
    """The share of the budget that each row of `spent`, in the user's units, takes."""
    return np.linalg.norm(spent / instance.budget, instance.problem.norm, axis=-1)


def totals(trace: bwk.Trace, enforce: bool = True) -> Totals:
    """Those of one run. It must have ended when the stopping rule says, or at T if that was not enforced."""
    instance, start, reward = trace.instance, 0, 0.0
    spent = last = np.zeros(len(instance.budget))
    if not (instance.budget.all() or instance.problem.limits):
        return Totals(reward, spent)
    for chunk in instance.chunks(trace.seed.stream("outcomes")):
        if start >= trace.rounds:
            break
        rows = chunk.rows[: trace.rounds - start]
        played = rows, trace.arms[start : start + len(rows)]
        costs = chunk.costs[played] * instance.cost_unit
        reward, spent, last = reward + chunk.rewards[played].sum(), spent + costs.sum(axis=0), costs[-1]
        start += len(rows)
    held, slack = instance.max_cost * (instance.problem.stop == "strict"), round_off_share(instance)
    if instance.problem.limits:
        over = (spent > instance.allowed + slack * instance.horizon * instance.max_cost) & ~instance.soft
        if enforce and over.any():
            raise RuntimeError(f"bwk_ref's loop overspent a hard budget of {instance!r}")
        return Totals(float(reward), spent)
    early = start < instance.horizon and (not enforce or load(instance, spent + held) < 1 - slack)
    late = enforce and start and load(instance, spent - last + held) > 1 + slack
    if early or late:
        raise RuntimeError(f"bwk_ref's loop ended after round {start}, against the rule of {instance!r}")
    return Totals(float(reward), spent)


def benchmark(instance: bwk.Instance) -> tuple[float, Array]:
    """OPT_LP or OPT_FD in units of the largest reward, and a mixture that is seen to earn it.

    The mixture is allowed one more round's cost and reward, which covers both stopping rules and the solver.
    """
    best, T = bwk.benchmark(instance), instance.horizon
    value, x = best.value / instance.max_reward, best.mixture
    if not instance.budget.all():
        return 0.0, x

    def fits(spent: Array) -> Any:
        beyond = np.maximum(spent * instance.cost_unit - instance.max_cost, 0)
        return load(instance, beyond) <= 1 + round_off_share(instance) + 1 / T

    if instance.kind == "stochastic":
        rewards, costs = instance.means()
        earned = T * (rewards @ x) * fits(T * (x @ costs))
    else:
        rewards, costs = instance.outcomes()
        earned = (rewards @ x) @ fits(np.einsum("i,tij->tj", x, costs).cumsum(axis=0))
    if value > earned + 1:
        raise RuntimeError(f"bwk_ref's benchmark is {value:g}, but its mixture earns {earned:g}")
    return value, x
