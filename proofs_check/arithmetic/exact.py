"""Benchmarks and the stopping rule again, in rationals, sharing no code with bwk_ref."""

import functools
from collections.abc import Iterable
from fractions import Fraction
from typing import Any

import numpy as np

from bwk_ref import Optimum, SolverError

LARGEST_DENOMINATOR = 10**6
"""Above every determinant of the small LPs checked, and far enough below 1/√eps to identify a vertex."""


def rationals(values: Any) -> Any:
    """An array of the same shape that holds the floats' exact values."""
    return np.vectorize(Fraction, otypes=[object])(np.asarray(values, float))


def may_play(spent: Iterable[Any], budget: Iterable[Any], stop: str) -> bool:
    return all(s <= b - 1 if stop == "strict" else s < b for s, b in zip(spent, budget, strict=True))


def best_policy(rewards: Any, costs: Any, budget: Any, horizon: int, stop: str) -> Fraction:
    """The value of the optimal policy on equally likely scenarios, by dynamic programming."""
    r, c, limits = rationals(rewards), rationals(costs), rationals(budget)

    @functools.cache
    def value(left: int, spent: tuple[Fraction, ...]) -> Fraction:
        if left == 0 or not may_play(spent, limits, stop):
            return Fraction(0)
        plays = (
            sum((r[s, i] + value(left - 1, tuple(spent + c[s, i])) for s in range(len(r))), Fraction(0))
            / len(r)
            for i in range(r.shape[1])
        )
        return max(value(left - 1, spent), *plays)

    return value(horizon, (Fraction(0),) * len(limits))


def certified(found: Optimum, rewards: Any, costs: Any, limits: Any) -> Fraction:
    """The exact value of max { rewards·x : x @ costs ≤ limits, Σ x ≤ 1 }, from the solver's answer.

    Its mixture and prices are rounded to rationals. The mixture must be feasible and meet their bound.
    """
    nearest = np.vectorize(lambda v: Fraction(v).limit_denominator(LARGEST_DENOMINATOR), otypes=[object])
    x, prices = nearest(found.mixture[:-1]), nearest(found.prices)
    value: Fraction = rewards @ x
    bound = max(0, *(rewards - costs @ prices)) + prices @ limits
    if min(*x, *prices, 1 - sum(x), *(limits - x @ costs)) < 0 or value != bound:
        raise SolverError(f"the solver's mixture {x} and prices {prices} are no exact primal and dual pair")
    return value


def maximum(objective: Any, rows: Any, limits: Any) -> Fraction:
    """max { objective·x : rows @ x ≤ limits, x ≥ 0 } for limits ≥ 0, by simplex with Bland's rule."""
    m, n = len(rows), len(objective)
    top = np.column_stack([rows, np.eye(m, dtype=int).astype(object), limits])
    tableau = np.vstack([top, [*(-v for v in objective), *[0] * (m + 1)]]) * Fraction(1)
    basis = list(range(n, n + m))
    while entering := [j for j in range(n + m) if tableau[-1, j] < 0]:
        j = entering[0]
        _, _, i = min((tableau[i, -1] / tableau[i, j], basis[i], i) for i in range(m) if tableau[i, j] > 0)
        pivot = tableau[i] / tableau[i, j]
        tableau -= np.outer(tableau[:, j], pivot)
        tableau[i], basis[i] = pivot, j
    return Fraction(tableau[-1, -1])
