"""The solvers check their own answers and have fallbacks, which would hide a fault in each other.

So each is tried alone: the fast path must need no fallback, and the check must catch a spoiled answer.
"""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any
from unittest import mock

import numpy as np

import bwk_ref as bwk
from bwk_ref.algorithms.shared.simplex import Simplex, simplex
from bwk_ref.benchmarks import dynamic, rounds, solver
from bwk_ref.model import Array, Matrix
from proofs_check.arithmetic import exact
from proofs_check.claims.foundations.benchmarks import SLACK, Budget, certified
from proofs_check.claims.foundations.compare import on_valid_input, same
from proofs_check.claims.foundations.settings import Setting
from proofs_check.framework.claim import Claim, Inequality, round_off

Patch = Callable[[], contextlib.AbstractContextManager[Any]]
KINDS = ("plain", "scales", "ties", "refunds", "covering")


def _programs(rng: np.random.Generator, kind: str, size: int, K: int, d: int) -> tuple[Matrix, Array, Matrix]:
    """Rewards, costs and rooms, the null arm included. What pays more costs more, and each can be met."""
    c, room = rng.random((size, K, d)), rng.uniform(0.05, 0.5, (size, d))
    r = np.sqrt(c.mean(axis=2)) * rng.uniform(0.8, 1, (size, K))
    if kind == "ties":
        r, c, room = (np.round(4 * each) / 4 for each in (r * (rng.random((size, 1)) < 0.9), c, room))
    if kind in ("refunds", "covering"):
        c[:, :, 0] -= 0.25
        c[:, 0], r[:, 0] = 0.0, r[:, 0] / 2
        c[:, 0, 0], room[:, 0] = -0.5, -room[:, 0] * (kind == "covering")
        r[::4] = 0.0
    if kind in ("scales", "covering"):
        unit = 10.0 ** -rng.integers(14, size=(size, 1, d))
        r, c, room = r * 10.0 ** -rng.integers(14, size=(size, 1)), c * unit, room * unit[:, 0]
    return np.pad(r, ((0, 0), (0, 1))), np.pad(c, ((0, 0), (0, 1), (0, 0))), room


def _spoiled(function: Callable[..., Any], rng: np.random.Generator, by: float) -> Callable[..., Any]:
    """Each entry of each answer is off by up to this share."""
    return lambda *args: tuple(each * (1 + by * rng.uniform(-1, 1, each.shape)) for each in function(*args))


def plan_rounds(
    patch: Patch, rng: np.random.Generator, kind: str, K: int, d: int, p: float | None, spoil: float
) -> Iterator[Inequality]:
    r, c, room = _programs(rng, kind, 200, K, d)
    with patch(), mock.patch.object(rounds, "_dual_simplex", _spoiled(rounds._dual_simplex, rng, spoil)):
        x, q, sure = rounds.solve_each_in_norm(r, c, room[:, 0], p) if p else rounds.solve_each(r, c, room)
    if not spoil:
        yield Inequality((~sure).mean(), 0.05, "the share of rounds left to cvxpy", delta=1e-6)
    r, c, room, x, q = (each[sure] for each in (r, c, room, x, q))
    spend, size = np.einsum("ti,tij->tj", x, c), abs(room) + abs(c).max(axis=1)
    over, worth = spend - room - 2 * SLACK * size, (q * room).sum(axis=1)
    if p:
        over = np.linalg.norm(spend, p, axis=1) - room[:, 0] - 2 * SLACK * size.max(axis=1)
        worth = room[:, 0] * np.linalg.norm(q, math.inf if p == 1 else p / (p - 1), axis=1)
    gap = (r - np.einsum("tij,tj->ti", c, q)).max(axis=1) + worth - (r * x).sum(axis=1)
    yield same(x.sum(axis=1), np.ones(len(x)), "a certified answer sums to 1", round_off(K))
    yield Inequality.true((x >= 0).all() and (q >= 0).all() and (over <= 1e-99).all(), "it fits")
    yield Inequality.true((gap <= 2 * (1e-6 if p else SLACK) * r.max(axis=1)).all(), "its prices bound it")
    idle = (r.max(axis=1) == 0) & (room >= 0).all(axis=1)
    yield Inequality.true((x[idle, -1] == 1).all(), "nothing is spent for nothing")


def _table(rng: np.random.Generator, kind: str, rows: int, K: int, d: int, p: float | None) -> Setting:
    r, c, room = _programs(
        rng, "plain" if kind == "scales" else kind.replace("covering", "refunds"), rows, K, d
    )
    r, c, budget = r[:, :-1] + 0.01 * (r[:, :-1] == 0), c[:, :-1], 100 * (room[0] + 0.05)
    budget[0] = -20 if kind == "covering" else budget[0]
    if kind == "scales":  # of some arms, next to nothing fits
        r, c, budget = r * (size := 10.0 ** -rng.integers(8, size=K)), c * size[:, None], budget * 1e-6
    soft = np.arange(d) < (kind in ("refunds", "covering"))
    return Setting(r, c, budget, 100, {"preview": True, "soft": soft, "norm": p or math.inf})


def _checked(best: bwk.Optimum, given: Setting) -> Iterator[Inequality]:
    budget, size = Budget(given.budget, 0 * given.budget, given.options["norm"]), len(given.rewards)
    return certified(best, np.full(size, 100 / size), *given.tables, budget)


def spoiled_programs(
    patch: Patch, rng: np.random.Generator, spoil: float, **case: Any
) -> Iterator[Inequality]:
    given, faulty = _table(rng, **case), _spoiled(solver._program, rng, spoil)
    few_rules = mock.patch("bwk_ref.benchmarks.rules.MAX_STEPS", 6)
    try:
        with patch(), mock.patch.multiple(solver, _program=faulty, MAX_STEPS=3), few_rules:
            best = bwk.lp_bound(given.instance)
    except bwk.SolverError:
        yield Inequality.true(True, "it is refused")
    else:
        yield from _checked(best, given)


@on_valid_input
def effort(patch: Patch, rng: np.random.Generator, of: str, most: int, **case: Any) -> Iterator[Inequality]:
    """The tables are fixed, since no theorem bounds the worst case."""
    rng, calls, program = np.random.default_rng(0), [], solver._program

    def counted(*args: Any) -> Any:
        calls.append(args)
        if len(calls) > most:
            raise bwk.SolverError(f"it needs more than {most} programs")
        return program(*args)

    given = _table(rng, **case)
    with patch(), mock.patch.object(solver, "_program", counted):
        if of == "lp":
            yield from _checked(bwk.lp_bound(given.instance), given)
        else:
            fading = np.linspace(1, 0, T := len(given.rewards))[:, None] ** 0.5
            options = given.options | {"preview": False}
            phases = replace(given, rewards=given.rewards * fading, budget=given.budget * T / 100)
            sequence = replace(phases, options=options, order=np.arange(T)).instance
            bwk.best_fixed(sequence) if of == "fixed" else bwk.best_dynamic(sequence, [phases.budget / T])
    yield Inequality(len(calls), most, "the programs that cvxpy solves")


@on_valid_input
def simplex_attempts(
    patch: Patch, rng: np.random.Generator, spoil: float, attempts: int, K: int, d: int
) -> Iterator[Inequality]:
    """Each pivot of the first attempts leaves this relative error in the levels."""
    restarts, restart, pivot = list[float](), Simplex.restart, Simplex.pivot

    def counted(self: Simplex, perturbation: float) -> None:
        restarts.append(perturbation)
        restart(self, perturbation)

    def faulty(self: Simplex, *args: Any) -> None:
        pivot(self, *args)
        self.levels *= 1 + spoil * rng.uniform(-1, 1, d + 1) * (len(restarts) <= attempts)

    lp = simplex(K, d)
    for r, c, pace in zip(
        *(np.round(256 * each) / 256 for each in _programs(rng, "plain", 6, K, d)), strict=True
    ):
        restarts.clear()
        with patch(), mock.patch.multiple(Simplex, restart=counted, pivot=faulty):
            x = lp.solve(r[:-1], c[:-1], pace)
        best = float(exact.maximum(*map(exact.rationals, (r[:-1], [*c[:-1].T, np.ones(K)], [*pace, 1]))))
        accepted = 4 * (d + 1) * 1e-10 * 10 ** (len(restarts) - 1)
        yield same([x.sum(), x.min(initial=0)], [1, 0], "a distribution", round_off(K))
        yield Inequality((x @ c / pace).max(), 1, "it keeps the pace", tolerance=round_off(K), gauge=False)
        yield same(x @ r, best, "it earns the optimum, within its last attempt's tolerance", accepted * best)
        yield Inequality.true(spoil or len(restarts) == 1, "with no error, one attempt suffices")


def _patched(owner: Any, name: str, change: Callable[[Any], Any]) -> Patch:
    return lambda: mock.patch.object(owner, name, change(getattr(owner, name)))


def _claim(id: str, statement: str, evaluate: Any, control: Patch, cases: list[Any]) -> Claim:
    subject = contextlib.nullcontext
    return Claim(id, statement, evaluate, subject=subject, control=control, evidence="pathwise", cases=cases)


def _trusting(gap: Callable[[Simplex], float]) -> Callable[[Simplex], float]:
    return lambda self: gap(self) / 1_000


EFFORTS = (
    *(("lp", kind, 1, 8, None, 1) for kind in ("plain", "scales", "ties", "refunds", "covering")),
    *(("lp", kind, 1, 8, p, 2) for kind, p in (("plain", 1), ("plain", 3), ("scales", 2))),
    ("lp", "plain", 1, 900, None, 4),
    ("lp", "plain", 300, 4, None, 50),
    ("lp", "covering", 300, 4, None, 50),
    ("lp", "plain", 100, 4, 2, 30),
    ("fixed", "plain", 20_000, 3, None, 14),
    ("fixed", "plain", 3_000, 3, 2, 14),
    ("fixed", "plain", 12, 3, 2, 14),
    ("plan", "plain", 500, 4, None, 5),
    ("plan", "plain", 500, 4, 2, 5),
)
CLAIMS = [
    _claim(
        "benchmarks.plan-rounds",
        "The batched solver of a plan's rounds certifies all but 5% of them. What it certifies fits and is "
        "bounded by its prices, even if its simplex method errs. The control has 100 times the slack.",
        plan_rounds,
        _patched(rounds, "SLACK", lambda slack: 100 * slack),
        [
            {"kind": kind, "K": K, "d": d, "p": p, "spoil": spoil}
            for K, d in ((3, 2), (12, 4), (6, 1))
            for kind, p in (*((kind, None) for kind in KINDS), ("plain", 1), ("plain", 3), ("ties", 1.5))
            for spoil in ((0, 3e-8, 1e-3) if K == 3 and not p else (0,))
        ]
        + [{"kind": "plain", "K": 3, "d": 2, "p": 2, "spoil": 1e-5}],
    ),
    _claim(
        "benchmarks.certificate",
        "If cvxpy's answers are spoiled, or the steps run out, `lp_bound` is still within its documented "
        "gap, or raises SolverError. The control accepts a hundred times that gap.",
        spoiled_programs,
        _patched(
            solver.Solution, "certified", lambda check: lambda s, b, gap, *rest: check(s, b, 100 * gap, *rest)
        ),
        [
            {"kind": kind, "rows": rows, "K": 4, "d": 2, "p": p, "spoil": spoil * (100 if p else 1)}
            for kind, p in (("plain", None), ("refunds", None), ("covering", None), ("plain", 2))
            for rows, spoil in ((1, 1e-9), (1, 3e-7), (1, 1e-5), (3, 1e-6), (30, 0))
        ],
    ),
    _claim(
        "benchmarks.effort",
        "On fixed tables, the benchmarks need few programs: one for a small LP, hardly any for a plan, and a "
        "few dozen for hundreds of contexts or for OPT_FD's 20,000 last rounds. The control trusts no round "
        "of a plan with more than three arms.",
        effort,
        _patched(dynamic, "solve_each", lambda f: lambda r, *rest: (*f(r, *rest)[:2], r[:, 3] == 0)),
        [
            {"of": of, "kind": kind, "rows": rows, "K": K, "d": 3 if of == "lp" else 2, "p": p, "most": most}
            for of, kind, rows, K, p, most in EFFORTS
        ],
    ),
    _claim(
        "simplex.attempts",
        "If round-off spoils its pivots, the in-loop simplex method still keeps the pace, and tries again "
        "until it earns the optimum within that attempt's tolerance. The control accepts a gap a thousand "
        "times as large.",
        simplex_attempts,
        _patched(Simplex, "duality_gap", _trusting),
        [
            {"spoil": spoil, "attempts": attempts, "K": K, "d": d}
            for K, d in ((2, 1), (6, 3))
            for spoil, attempts in ((0, 0), (3e-8, 1), (1e-3, 1), (1e-3, 3), (1e-7, 9))
        ],
    ),
]
