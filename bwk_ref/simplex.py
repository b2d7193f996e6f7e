"""The LP that UCB-BwK and Thompson sampling solve in every round, by the revised simplex method.

    max r·x   subject to   Σ_i x_i c_i ≤ pace,   Σ_i x_i ≤ 1,   x ≥ 0,        for r, c, pace ≥ 0.

Every solve starts from x = 0, which is feasible whatever has changed, and tries the arms of the last solution
first. That costs as much as factorising the last basis, and carries no round-off from one round to the next.
"""

from __future__ import annotations

import math

import numpy as np

from bwk_ref.engine.state import state
from bwk_ref.errors import SolverError
from bwk_ref.model import Array, Indices
from bwk_ref.numerics import dot

TOLERANCE = 1e-11
"""On the scaled program, whose entries are at most 1 and whose optimum is at least the largest gain."""
LEAST_PIVOT = 1e-9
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
    patience: int  # pivots until Bland's rule, which is slow and cannot cycle

    def solve(self, rewards: Array, costs: Array, pace: Array) -> Array:
        """An optimal distribution over the K + 1 arms, for shapes (K,), (K, d) and (d,)."""
        tolerance = TOLERANCE * self.scale(rewards, costs, pace)
        self.restart()
        for pivots in range(1000 * self.patience):
            bland = pivots >= self.patience
            column, profit = self.entering(tolerance, bland)
            if column < 0:
                return self.solution()
            self.pivot(column, profit, bland)
        raise SolverError("the simplex method did not end")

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

    def restart(self) -> None:
        for j in range(len(self.basis)):
            self.last_basis[j], self.basis[j] = self.basis[j], len(self.caps) + j
            self.levels[j], self.prices[j] = 1.0, 0.0
            for k in range(len(self.basis)):
                self.inverse[j, k] = 1.0 if j == k else 0.0

    def entering(self, tolerance: float, bland: bool) -> tuple[int, float]:
        """The most profitable column of the last basis, or else of all. −1 at the optimum."""
        best, most = -1, tolerance
        if not bland:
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
                    if bland:
                        break
        return best, most

    def leaving(self, direction: Array, bland: bool) -> int:
        """Harris's ratio test: of the rows that block within the tolerance, that with the largest pivot."""
        levels, step, row = self.levels, math.inf, -1
        for j in range(len(levels)):
            if direction[j] > LEAST_PIVOT:
                step = min(step, (levels[j] + TOLERANCE) / direction[j])
        for j in range(len(levels)):
            blocks = direction[j] > LEAST_PIVOT and levels[j] <= step * direction[j]
            if blocks and (
                row < 0 or (self.basis[j] < self.basis[row] if bland else direction[j] > direction[row])
            ):
                row = j
        return row

    def pivot(self, column: int, profit: float, bland: bool) -> None:
        inverse, levels, direction = self.inverse, self.levels, self.scratch
        for j in range(len(levels)):
            direction[j] = dot(inverse[j], self.columns[column])
        row = self.leaving(direction, bland)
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

    def solution(self) -> Array:
        """The basic solution, scaled down by whatever round-off has put it outside."""
        x, null, most = self.x, len(self.caps), 1.0
        for k in range(len(self.basis)):
            used = 0.0
            for j in range(len(self.basis)):
                if self.basis[j] < null:
                    used += self.levels[j] * self.columns[self.basis[j], k]
            most = max(most, used)
            x[min(self.last_basis[k], null)] = 0.0
        rest = 1.0
        for j in range(len(self.basis)):
            i = self.basis[j]
            if i < null:
                x[i] = self.levels[j] * self.caps[i] / most
                rest -= x[i]
        x[null] = max(rest, 0.0)
        return x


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
