"""OPT_FD, the benchmark of sequences."""

from __future__ import annotations

import math
import sys
from dataclasses import replace
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from bwk_ref.benchmarks.lp import nothing
from bwk_ref.benchmarks.solver import Capacity, Solution, solve
from bwk_ref.model import Array, validation
from bwk_ref.model.constraints import FREE, Account, open_account, reserve
from bwk_ref.model.errors import InputError, SolverError
from bwk_ref.model.instance import Instance, Optimum
from bwk_ref.model.labels import Order

BLOCK = 512


def fixed_value(instance: Instance, mixture: ArrayLike) -> float:
    """V(ξ): the reward of paying c_t·ξ and earning r_t·ξ each round, until the stopping rule trips."""
    _check(instance)
    xi = validation.distribution(mixture, "the mixture", instance.problem.n_arms, Order(instance.arm_names))
    return _replay(instance, xi)[0]


def _check(instance: Instance) -> None:
    if instance.problem.limits:
        raise InputError(
            "a fixed mixture is played until a budget ends, which refills and soft constraints do not: "
            "use best_dynamic(sequence)"
        )


def _replay(instance: Instance, xi: Array) -> tuple[float, int]:
    """V(ξ) and its τ. A block is charged at once if the account survives it, and else round by round."""
    (r, c), account, value = instance.outcomes(), cast("Account", open_account(instance.problem)), 0.0
    for start in range(0, instance.horizon, BLOCK):
        rewards, costs = r[start : start + BLOCK] @ xi, xi @ c[start : start + BLOCK]
        before = replace(account, spent=account.spent[:], lost=account.lost[:])
        account.charge(np.ascontiguousarray(costs.T).sum(axis=1))  # pairwise summation
        if account.status != FREE or before.status != FREE:
            account = before
            for t, cost in enumerate(costs):
                if account.status != FREE:
                    return (value + float(rewards[:t].sum())) * instance.max_reward, start + t
                account.charge(cost)
        value += float(rewards.sum())
    return value * instance.max_reward, instance.horizon


class _Search:
    """The best, over τ, of max { R_τ·ξ : C_{τ−1}·ξ fits }, for the prefix sums R and C.

    The prices of any one τ bound every other, so few LPs are solved.
    """

    def __init__(self, capacity: Capacity) -> None:
        self.capacity = capacity
        self.prices: list[Array] = []
        self.best: Solution | None = None
        self.to_beat = -math.inf

    def bounds(self, rewards: Array, costs: Array, prices: Array) -> Array:
        bounds: Array = (rewards - (costs.reshape(-1, len(prices)) @ prices).reshape(rewards.shape)).max(
            axis=1
        )
        return bounds + self.capacity.worth(prices)

    def settle(self, rewards: Array, costs: Array) -> None:
        """Solve or rule out each of these LPs."""
        bound, pending = rewards.max(axis=1), self.prices[::-1]
        for _ in range(len(rewards) + 1):
            for prices in pending:
                bound = np.minimum(bound, self.bounds(rewards, costs, prices))
                if not (live := bound > self.to_beat).any():
                    return
                rewards, costs, bound = rewards[live], costs[live], bound[live]
            k = int(bound.argmax())
            solution, bound[k] = solve(rewards[k], costs[k], self.capacity), -math.inf
            if self.best is None or solution.value > self.best.value:
                self.best, self.to_beat = solution, solution.value * (1 + self.capacity.gap / 10)
            pending = [solution.prices]
            self.prices += pending
        raise SolverError("the search for OPT_FD solved a program twice")


def best_fixed(instance: Instance) -> Optimum:
    """OPT_FD = sup V(ξ). `.value` is V(`.mixture`) as replayed. It is a benchmark, not a bound on policies.

    >>> from bwk_ref import Adversarial
    >>> front = Adversarial([[1.0]] * 3 + [[0.0]] * 7, [[1.0]] * 10, budget=3)
    >>> round(best_fixed(front).value, 9)
    3.0
    """
    problem, (r, c) = instance.problem, instance.outcomes()
    _check(instance)
    if open_account(problem).status != FREE:
        return nothing(instance)
    search = _Search(Capacity(problem.budget, reserve(problem), problem.norm))

    # First each block's first round. A block is then bounded by its last rewards and its first costs.
    starts = np.arange(0, problem.horizon, BLOCK)
    R, C = _block_prefixes(r), _block_prefixes(c)[:-1]
    search.settle(R[:-1] + r[starts], C)
    bound, used = R[1:].max(axis=1), 0
    for _ in range(len(starts) + 1):
        for prices in search.prices[used:]:
            bound = np.minimum(bound, search.bounds(R[1:], C, prices))
        k, used = int(bound.argmax()), len(search.prices)
        if bound[k] <= search.to_beat:
            break
        block, bound[k] = slice(starts[k], starts[k] + BLOCK), -math.inf
        earlier = np.concatenate([C[k : k + 1], c[block][:-1]])
        search.settle(R[k] + r[block].cumsum(axis=0), earlier.cumsum(axis=0))
    else:
        raise SolverError("the search for OPT_FD opened a block twice")

    # The optimum is on the boundary. Step inside by the error of summing T floats in any order.
    assert search.best is not None
    real = search.best.mixture[:-1] * (1 - (problem.horizon + 100) * sys.float_info.epsilon)
    inside = np.append(real, max(1 - real.sum(), 0.0))
    value, rounds = _replay(instance, inside)
    return Optimum(
        instance, value, inside, search.best.prices * instance.max_reward / instance.cost_unit, rounds
    )


def _block_prefixes(table: Array) -> Array:
    """The sums of the rows before each block, and of all rows."""
    sums = [table[start : start + BLOCK].sum(axis=0) for start in range(0, len(table), BLOCK)]
    return np.cumsum([np.zeros(table.shape[1:]), *sums], axis=0)
