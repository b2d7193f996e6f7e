"""The best mixture for each of many contexts or rounds that share one budget, by column generation."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from bwk_ref.benchmarks.solver import TOLERANCE, Capacity, Infeasible, Solution, solve
from bwk_ref.model import Array, Matrix

CELLS = 2**17
"""Tables are read about this many entries at a time, which stay in the processor's cache."""
MAX_STEPS = 5_000


class Column(NamedTuple):
    """The rule that plays the arm with the largest `paid` · reward − `prices` · cost, and its totals."""

    prices: Array
    paid: bool
    reward: float
    spend: Array

    def bound(self, prices: Array, capacity: Capacity) -> float:
        """Its Lagrangian. At its own prices, no rule that fits earns more."""
        return float(self.reward - self.spend @ prices) + capacity.worth(prices)


class _Table(NamedTuple):
    weights: Array
    rewards: Matrix
    costs: Array

    def respond(self, prices: Array, paid: bool, rule: Matrix | None = None, share: float = 0.0) -> Column:
        """The best rule at these prices. A `share` of it is added to `rule`."""
        size, n, d = self.costs.shape
        reward, spend, rows = 0.0, np.zeros(d), max(CELLS // (n * (d + 2)), 1)
        for start in range(0, size, rows):
            w, r, c = (table[start : start + rows] for table in self)
            loss = c.reshape(-1, d).dot(prices).reshape(r.shape)
            if paid:
                loss -= r
            cells = loss.argmin(axis=1) + np.arange(0, r.size, n)
            reward += float(w @ r.take(cells))
            spend += w @ c.reshape(-1, d).take(cells, 0)
            if rule is not None:
                rule.ravel()[cells + start * n] += share
        return Column(prices, paid, reward, spend)


def best_rule(weights: Array, rewards: Matrix, costs: Array, capacity: Capacity) -> Solution:
    """max Σ_g weights_g rewards_g · x_g over a distribution x_g for each row, whose weighted spend fits.

    `solve` mixes whole rules, each the best at some prices. Its mixture bounds the optimum from below, and
    each rule bounds it from above. Its prices swing widely, so the next are taken only part of the way to
    them, from the mixture's average of its rules' prices. That is exact where spend is linear in them.
    """
    if len(weights) == 1:
        one = solve(weights[0] * rewards[0], weights[0] * costs[0], capacity)
        return one._replace(mixture=one.mixture[None])
    table, nil = _Table(weights, rewards, costs), np.zeros(costs.shape[2])
    columns, stride = [table.respond(nil, True)], 0.5
    best, bound, found = nil, columns[0].reward, Solution(np.ones(1), nil, -math.inf)
    for _ in range(MAX_STEPS):
        totals = np.array([[k.reward, *k.spend] for k in columns] + [[0, *nil]])
        try:
            found = solve(totals[:, 0], totals[:, 1:], capacity, certify=False)
        except Infeasible as proof:
            columns.append(cheapest := table.respond(proof.prices, False))
            size = proof.prices @ (abs(cheapest.spend) + abs(capacity.room))
            if proof.prices @ (cheapest.spend - capacity.room) > TOLERANCE / 100 * size:
                raise
            continue
        if bound - found.value <= capacity.gap / 10 * found.value:
            break
        shares = found.mixture[:-1] * [k.paid for k in columns]
        centre = shares @ [k.prices for k in columns] / shares.sum() if shares.any() else found.prices
        column = table.respond(centre + stride * (found.prices - centre), True)
        if (trial := column.bound(column.prices, capacity)) < bound:
            best, bound = column.prices, trial
        there = column.bound(found.prices, capacity)
        useless = there <= max(k.bound(found.prices, capacity) for k in columns)
        if useless and stride == 1:
            break
        stride = min(2 * stride, 1) if useless or there < column.bound(centre, capacity) else stride / 1.5
        columns.append(column)
    rule = np.zeros(rewards.shape)
    rule[:, -1] = found.mixture[-1]
    for column, share in zip(columns, found.mixture[:-1], strict=False):
        if share > 0:
            table.respond(column.prices, column.paid, rule, share)
    accepted = capacity.gap * columns[0].reward
    return Solution(rule, best, found.value).certified(bound, accepted, totals[:, 1:], capacity.room)
