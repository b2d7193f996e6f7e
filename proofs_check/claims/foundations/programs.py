"""The parts of the benchmarks' solver, each against its definition, on programs at the edge of its range."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import numpy as np

import bwk_ref as bwk
from bwk_ref.benchmarks import solver
from bwk_ref.benchmarks.solver import Capacity, Infeasible, Solution, solve
from bwk_ref.model import Array, Matrix
from proofs_check.claims.foundations.benchmarks import SLACK, Budget
from proofs_check.claims.foundations.compare import fresh, on_valid_input, same
from proofs_check.framework.claim import Claim, Inequality, round_off


def _extreme(rng: np.random.Generator, kinds: Any, margin: float) -> tuple[Matrix, Array]:
    """Arm 0 meets each cover with `margin` of its reach to spare. Next to nothing fits of the last two."""
    c, d, signed = rng.uniform(0.2, 1, (7, len(kinds))), len(kinds), np.isin(kinds, ["refund", "cover"])
    c[:2, signed] = c[0, signed] * [[-1], [-0.5]]
    c[:2, kinds == "none"] = c[-1] = 0.0
    c[4:] *= 10.0 ** rng.integers(2, 12, (3, d))
    room = np.where(kinds == "refund", 0, c[0] + 2 * margin * abs(c[0]) * (kinds == "cover"))
    return c * (unit := 10.0 ** rng.integers(-9, 7, d)), room * unit


@on_valid_input
def extremes(
    solving: Callable[..., Any], rng: np.random.Generator, kinds: str, margin: float, pay: float, fault: str
) -> Iterator[Inequality]:
    def program(gain: Any, use: Matrix, limit: Array, *rest: Any) -> Any:
        z, q = exact(
            gain, use, limit - SLACK / 4 * (limit < 0) * (fault == "strict" and gain is not None), *rest
        )
        return z * (rng.choice([0, 1, 1 + 1e-8, 2], len(z)) if fault == "wild" else 1), q

    (c, room), exact = _extreme(rng, np.array(kinds.split()), margin), solver._program
    r, reach = pay * np.append(np.sort(rng.random(6)), 0), abs(room) - c.min(axis=0)
    try:
        with mock.patch.multiple(solver, _program=program, MAX_STEPS=3):
            x, q, value = solving(r, c, Capacity(0.0, -room, math.inf))
    except Infeasible as proof:
        q = proof.prices
        yield Inequality.true(margin < 0 <= q.min() and (c @ q).min() > q @ room, "a refusal has a proof")
    except bwk.SolverError as error:
        yield Inequality.true(fault == "wild", "it gives up only on wrong answers", note=str(error))
    else:
        yield same([x.sum(), min(*x, *q, 0)], [1, 0], "a distribution, and no negative price", round_off(7))
        yield same(value, r @ x, "it earns the value", round_off(7, value))
        yield Inequality.true((x @ c - room <= SLACK * reach).all(), "it fits")
        gap = Budget(room, 0 * room, math.inf).gap(c) * r.max() + SLACK / 10 * q @ reach
        yield Inequality((r - c @ q).max() + q @ room, value, "its prices' bound", tolerance=gap, gauge=False)


def capacities(kind: Any, rng: np.random.Generator, norm: float | None) -> Iterator[Inequality]:
    for d in (1, 2, 5) * 5:
        size, p = 10.0 ** rng.integers(-6, 7), norm or math.inf
        held, spend, q = size * rng.uniform(-0.2, 0.1, d), size * rng.uniform(0, 2, d), rng.random(d) / size
        capacity, budget = kind(size, held, p), Budget(np.full(d, size), held, p)
        share, close = capacity.fraction(spend), round_off(d, 10)
        fits = budget.fits((share - close) * spend), share < 1 and budget.fits((share + close) * spend)
        yield Inequality.true(0 <= share <= 1 and fits == (True, False), "the largest share that fits")
        yield same(capacity.worth(q), budget.worth(q), "the most that a spend is worth", close)
        costs, room = size * rng.uniform(-0.25, 1, (2, d)), size * rng.uniform(-1, 1, d)
        refund, value = np.maximum(-costs, 0).max(axis=0), 10 ** rng.uniform(-4, 0)
        gap = 1e-12 + refund.any() * (SLACK / 10 * q @ (abs(room) + refund) + 1e-7 * value)
        for beyond in (-1e-3, 1e-3):
            try:
                Solution(q, q, value).certified(value + gap * (1 + beyond), 1e-12, costs, room)
            except bwk.SolverError:
                beyond = -beyond
            yield Inequality.true(beyond < 0, "a gap is accepted exactly if it is within what is documented")


EDGES = [
    {"kinds": kinds, "margin": margin, "pay": pay, "fault": fault}
    for kinds in ("hard cover", "none refund cover", "refund hard", "none hard")
    for margin, fault in (
        (0.25, ""),
        (0.25, "wild"),
        (0, "strict"),
        (0, "wild"),
        (-3e-10, ""),
        (-1e-6, "wild"),
    )
    for pay in (0, 1e-6, 1e3)
    if margin > 0 or "cover" in kinds
]
CLAIMS = [
    Claim(
        "benchmarks.extremes",
        "The solver's mixture fits and its prices bound it, or they prove that nothing fits: with costs "
        "that differ by 10¹¹, no room, no reward, or a constraint that is only just met or missed. If "
        "cvxpy's answers are wrong, it may raise SolverError instead. The control has a millionth more room.",
        extremes,
        subject=solve,
        control=lambda r, c, fits: solve(
            r, c, Capacity(0, fits.reserve - 1e-6 * abs(fits.reserve), math.inf)
        ),
        evidence="pathwise",
        **fresh(2, *EDGES),
    ),
    Claim(
        "benchmarks.capacity",
        "At any scale and norm, a spend is cut to the largest share that fits, a budget is worth Hölder's "
        "bound, and just the documented duality gap is accepted. The control has a billionth less.",
        capacities,
        subject=Capacity,
        control=lambda budget, *rest: Capacity(budget * (1 - 1e-9), *rest),
        evidence="pathwise",
        cases=[{"norm": p} for p in (None, 1, 1.5, 4)],
    ),
]
