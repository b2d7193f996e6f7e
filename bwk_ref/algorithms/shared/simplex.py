"""The LP that UCB-BwK and Thompson sampling solve in every round, by the revised simplex method.

    max r·x   subject to   Σ_i x_i c_i ≤ pace,   Σ_i x_i ≤ 1,   x ≥ 0,        for r, c, pace ≥ 0.

Every solve starts from x = 0, which is feasible whatever has changed, and tries the arms of the last solution
first. That costs as much as factorising the last basis, and carries no round-off from one round to the next.
"""

from __future__ import annotations

import math

import numpy as np

from bwk_ref.engine.state import state
from bwk_ref.model import Array, Indices
from bwk_ref.model.errors import SolverError
from bwk_ref.numerics import dot

TOLERANCE = 1e-10
"""Of the first attempt. In the scaled program no entry exceeds 1, and no gain exceeds the optimum."""
ATTEMPTS = 6
NO_PACE = 1e-100
"""Stands for a pace of 0, which could not scale its row."""


@state
class Simplex:
    """Rows are the d resources and then Σx ≤ 1. Columns are the K real arms and then a slack for each row."""

    x: Array  # the solution, the null arm last
    columns: Array
    gains: Array
    caps: Array  # the most of each arm that fits
    basis: Indices
    last_basis: Indices
    inverse: Array
    levels: Array  # of the basic columns
    prices: Array
    scratch: Array
    patience: int  # the pivots of one attempt

    def solve(self, rewards: Array, costs: Array, pace: Array) -> Array:
        """An optimal distribution over the K + 1 arms, for shapes (K,), (K, d) and (d,).

        The solution is always feasible, and is checked against the bound that its prices give. Nearly equal
        rows can spoil an attempt, and a degenerate vertex can make it cycle. The next one starts afresh, with
        the limits moved apart and a tolerance ten times as large.
        """
        top, tolerance = self.scale(rewards, costs, pace), TOLERANCE
        for _ in range(ATTEMPTS):
            self.restart(tolerance - TOLERANCE)
            for _ in range(self.patience):
                column, profit = self.entering(tolerance * top)
                if column < 0:
                    if self.duality_gap() <= 4 * len(self.basis) * tolerance * top:
                        return self.x
                    break
                self.pivot(column, profit, tolerance)
            tolerance *= 10
        raise SolverError("the simplex method did not reach an optimum")

    def scale(self, rewards: Array, costs: Array, pace: Array) -> float:
        """Make every right-hand side and every column's largest entry 1. Returns the largest gain."""
        d, per_pace, columns, top = len(pace), self.scratch, self.columns, 0.0
        for j in range(d):
            per_pace[j] = 1 / max(pace[j], NO_PACE)
        for i in range(len(rewards)):
            most = 1.0
            for j in range(d):
                most = max(most, costs[i, j] * per_pace[j])
            self.caps[i] = columns[i, d] = cap = 1 / most
            for j in range(d):
                columns[i, j] = costs[i, j] * per_pace[j] * cap
            self.gains[i] = rewards[i] * cap
            top = max(top, self.gains[i])
        return top

    def restart(self, perturbation: float) -> None:
        for j in range(len(self.basis)):
            self.x[min(self.basis[j], len(self.caps))] = 0.0
            self.last_basis[j], self.basis[j] = self.basis[j], len(self.caps) + j
            self.levels[j], self.prices[j] = 1 + perturbation / (j + 1), 0.0
            for k in range(len(self.basis)):
                self.inverse[j, k] = 1.0 if j == k else 0.0

    def entering(self, tolerance: float) -> tuple[int, float]:
        """The most profitable column of the last basis, or else of all. −1 at the optimum."""
        best, most = -1, tolerance
        for j in range(len(self.basis)):
            i = self.last_basis[j]
            profit = self.gains[i] - dot(self.prices, self.columns[i])
            if profit > most:
                best, most = i, profit
        if best < 0:
            for i in range(len(self.gains)):
                profit = self.gains[i] - dot(self.prices, self.columns[i])
                if profit > most:
                    best, most = i, profit
        return best, most

    def leaving(self, direction: Array, tolerance: float) -> int:
        """Harris's ratio test: of the rows that block within the tolerance, that with the largest pivot."""
        levels, step, row, pivot = self.levels, math.inf, 0, 0.0
        for j in range(len(levels)):
            if direction[j] > 0:
                step = min(step, (levels[j] + tolerance) / direction[j])
        for j in range(len(levels)):
            if direction[j] > pivot and levels[j] <= step * direction[j]:
                row, pivot = j, direction[j]
        return row

    def pivot(self, column: int, profit: float, tolerance: float) -> None:
        inverse, levels, direction = self.inverse, self.levels, self.scratch
        for j in range(len(levels)):
            direction[j] = dot(inverse[j], self.columns[column])
        row = self.leaving(direction, tolerance)
        factor = 1 / direction[row]
        levels[row] *= factor
        for k in range(len(levels)):
            inverse[row, k] *= factor
            self.prices[k] += profit * inverse[row, k]
        for j in range(len(levels)):
            if j != row:
                levels[j] = max(levels[j] - direction[j] * levels[row], 0.0)
                for k in range(len(levels)):
                    inverse[j, k] -= direction[j] * inverse[row, k]
        self.basis[row] = column

    def duality_gap(self) -> float:
        """Write the basic solution to x, scaled down by whatever round-off has put it outside."""
        null, most, gap, rest = len(self.caps), 1.0, 0.0, 1.0
        for k in range(len(self.basis)):
            used = 0.0
            for j in range(len(self.basis)):
                if self.basis[j] < null:
                    used += self.levels[j] * self.columns[self.basis[j], k]
            most = max(most, used)
        for j in range(len(self.basis)):
            i, level = self.basis[j], self.levels[j] / most
            gap += self.prices[j] - level * self.gains[i]
            if i < null:
                self.x[i] += level * self.caps[i]
                rest -= level * self.caps[i]
        self.x[null] = max(rest, 0.0)
        return gap


def simplex(arms: int, d: int) -> Simplex:
    """A solver for this many real arms and resources.

    >>> simplex(2, 1).solve(np.array([1.0, 0.5]), np.array([[1.0], [0.0]]), np.array([0.25]))
    array([0.25, 0.75, 0.  ])
    """
    rows = d + 1
    slacks = np.arange(arms, arms + rows, dtype=np.int64)
    return Simplex(
        x=np.zeros(arms + 1),
        columns=np.eye(arms + rows, rows, -arms),
        gains=np.zeros(arms + rows),
        caps=np.zeros(arms),
        basis=slacks,
        last_basis=slacks.copy(),
        inverse=np.zeros((rows, rows)),
        levels=np.zeros(rows),
        prices=np.zeros(rows),
        scratch=np.zeros(rows),
        patience=50 * rows,
    )
