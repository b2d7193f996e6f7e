"""Many small programs at once, one for each round of a plan. A call of cvxpy for each would take hours."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from bwk_ref.benchmarks.solver import CONIC_GAP, MAX_STEPS, SLACK, TOLERANCE
from bwk_ref.model import Array, Matrix


def solve_each(rewards: Matrix, costs: Array, rooms: Matrix) -> tuple[Matrix, Matrix, NDArray[np.bool_]]:
    """max rewards_t · x over the distributions x with x @ costs_t ≤ rooms_t, for each t.

    Returns the mixtures, the prices, and whether each mixture fits and earns what its prices allow.
    """
    r, c, room = (np.ascontiguousarray(table.T) for table in (rewards, costs, rooms))  # the rounds last
    reach, top = abs(room) - c.min(axis=1), r.max(axis=0)
    unit = np.where(reach > 0, reach, np.maximum(c.max(axis=1), 1e-100) * 1e-3)
    c, room = c / unit[:, None], room / unit
    x, q = _dual_simplex(r / np.where(top > 0, top, 1), c, room)
    q *= top
    x[:-1] *= (top > 0) | (room < 0).any(axis=0)  # nothing is spent for nothing
    x[:-1] /= np.maximum(x[:-1].sum(axis=0), 1)
    x[-1] = np.maximum(1 - x[:-1].sum(axis=0), 0)
    bound = (r - np.einsum("jit,jt->it", c, q)).max(axis=0) + (q * room).sum(axis=0)
    fits = (np.einsum("jit,it->jt", c, x) <= room + SLACK).all(axis=0)
    return x.T, (q / unit).T, fits & (bound - (r * x).sum(axis=0) <= SLACK * top)


def solve_each_in_norm(
    rewards: Matrix, costs: Array, radii: Array, p: float
) -> tuple[Matrix, Matrix, NDArray[np.bool_]]:
    """The same under ‖x @ costs_t‖_p ≤ radii_t, with a few of the ball's tangents for resources.

    Each step adds the tangent at the last answer, in place of the oldest that has no price.
    """
    size, n, d = costs.shape
    mixtures, prices, certified = np.zeros((size, n)), np.zeros((size, d)), np.zeros(size, bool)
    live, slots = np.arange(size), min(n, d) + 2
    tangents, made = np.full((size, slots, d), d ** (1 / p - 1)), np.zeros((size, slots))
    for step in range(1, MAX_STEPS):
        r, c, radius = rewards[live], costs[live], radii[live, None]
        x, q, solved = solve_each(r, c @ tangents.mT, radius.repeat(slots, 1))
        spend = np.einsum("ti,tij->tj", x, c) + 1e-300
        spend /= (top := spend.max(axis=1, keepdims=True))
        length = np.linalg.norm(spend, p, axis=1, keepdims=True)
        fraction = np.minimum((radius + 1e-200) / (top * length), 1)
        x[:, :-1] *= fraction
        x[:, -1] = np.maximum(1 - x[:, :-1].sum(axis=1), 0)
        mixtures[live], prices[live] = x, np.einsum("tk,tkj->tj", q, tangents)
        certified[live] = solved & (near := fraction[:, 0] >= 1 - CONIC_GAP)
        if near.all():
            break
        slot = np.arange(len(live)), np.where(q > 0, step, made).argmin(axis=1)
        tangents[slot], made[slot] = (spend / length) ** (p - 1), step
        live, tangents, made = live[~near], tangents[~near], made[~near]
    return mixtures, prices, certified


def _dual_simplex(r: Matrix, c: Array, room: Matrix) -> tuple[Matrix, Matrix]:
    """Starts from the arm that pays most, and mends the worst violation until there is none.

    A tableau has a row for each resource, one for the null arm and one for the rewards; and a column for each
    real arm and one for the levels. Variables are numbered by the arms and then by the resources.
    """
    d, n, size = c.shape
    tableau = np.zeros((d + 2, n, size))
    tableau[:d], tableau[:d, -1], tableau[d] = c, room, 1.0
    tableau[-1, :-1] = -r[:-1] - TOLERANCE / 10 * np.cos(np.arange(n - 1))[:, None] ** 2  # ties could cycle
    basic, idle = (np.tile(v[:, None], size) for v in (np.r_[n : n + d, n - 1], np.arange(n - 1)))
    levels, prices, live = np.zeros((n + d, size)), np.zeros((n + d, size)), np.arange(size)
    row, column = np.full(size, d), tableau[-1, :-1].argmin(axis=0)
    for _ in range(20 * (d + 1)):
        t = np.arange(len(live))
        across, down = _pick(tableau, row, 0), _pick(tableau, column, 1)
        pivot = down[row, t]
        down[row, t], across[column, t] = pivot - 1, pivot + 1  # so that one update exchanges the two
        across /= pivot
        for line, factor in zip(tableau, down, strict=True):
            line -= factor * across
        basic[row, t], idle[column, t] = idle[column, t], basic[row, t]

        row = tableau[:-1, -1].argmin(axis=0)
        across = _pick(tableau, row, 0)
        mends = across[:-1] < -TOLERANCE / 100
        going = (across[-1] < -TOLERANCE / 100) & mends.any(axis=0)
        column = np.where(mends, tableau[-1, :-1] / np.where(mends, across[:-1], -1), -np.inf).argmax(axis=0)
        if not going.all():
            done, left = np.flatnonzero(~going), np.flatnonzero(going)
            levels[basic[:, done], live[done]] = tableau[:-1, -1, done]
            prices[idle[:, done], live[done]] = tableau[-1, :-1][:, done]
            tableau, basic, idle, live, row, column = (
                table.take(left, -1) for table in (tableau, basic, idle, live, row, column)
            )
            if not len(live):
                break
    return np.maximum(levels[:n], 0), np.maximum(prices[n:], 0)


def _pick(tableau: Array, index: NDArray[np.intp], axis: int) -> Matrix:
    """One row (axis 0) or column (axis 1) of each tableau."""
    rows, columns, size = tableau.shape
    step, others = (
        (columns * size, np.arange(columns) * size) if axis == 0 else (size, np.arange(rows) * columns * size)
    )
    return np.asarray(tableau.take(others[:, None] + (index * step + np.arange(size))))
