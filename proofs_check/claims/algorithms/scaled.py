"""The primal that follows the prices: its rule, and each step of its regret bound on the raw run."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

import bwk_ref as bwk
from bwk_ref.learners.tsallis import NEWTON_TOLERANCE
from bwk_ref.model import Array
from proofs_check.arithmetic.symbolic import identity, positive, sympy, with_fields
from proofs_check.claims import runs
from proofs_check.claims.learners.rules import before
from proofs_check.faults import scaled
from proofs_check.framework.claim import Claim, Inequality, round_off
from proofs_check.recording.taps import LearnerTap


def _replayed(
    algorithm: Any, instance: bwk.Instance, rng: Any, rate: float | None
) -> tuple[runs.Run, LearnerTap, Array, Array, Array]:
    """The run, its dual, each round's squared size and η, and the estimates [t, arm played, arm]."""
    dual = LearnerTap(bwk.Hedge(0.3) if rate else bwk.ScaledLagrangeBwK().dual)
    run = runs.observed(algorithm(rate, dual) if rate else algorithm(dual=dual), instance, rng, tap=True)
    prices = dual.p[:, :-1] / run.problem.rho
    squares = np.maximum(prices @ np.array(run.problem.max_cost), 1) ** 2
    eta = (rate or 2) / np.sqrt(squares.cumsum())
    payoffs = run.rewards - np.einsum("tij,tj->ti", run.costs, prices)
    baseline = (run.p < eta[:, None] ** 2).astype(float)
    estimates = baseline[:, None] + np.eye(run.problem.n_arms) * ((payoffs - baseline) / run.p)[:, None]
    return run, dual, squares, eta, estimates


def rule(algorithm: Any, instance: bwk.Instance, rng: Any, rate: float | None = None) -> Iterator[Inequality]:
    run, dual, _, eta, estimates = _replayed(algorithm, instance, rng, rate)
    _, d, T, B = run.sizes
    z = before(run.played(estimates)) + 2 / (eta[:, None] * np.sqrt(run.p))
    spread = np.ptp(z, axis=1) * eta * np.sqrt(run.p.min(axis=1))
    yield Inequality.equal(
        spread, 0, "p = 4/(η(z − total))² for one z", tolerance=2 * NEWTON_TOLERANCE + round_off(T)
    )
    yield Inequality.equal(run.p.sum(axis=1), 1, "p is a distribution", tolerance=round_off(8))
    yield Inequality.equal(
        dual.p.sum(axis=1), 1, "the dual sets every round's prices", tolerance=round_off(8)
    )
    usage = np.column_stack([run.played(run.costs), np.full(len(eta), B / T)])
    yield Inequality.equal(dual.seen, usage, "the dual is paid c_t(I_t)")
    yield Inequality.true(dual.game == bwk.Game(d + 1, T, B / T), "the dual's game")


def steps(algorithm: Any, rng: np.random.Generator, shape: Any, rate: float) -> Iterator[Inequality]:
    instance = runs.random_instance(rng, **shape)
    run, _, squares, eta, estimates = _replayed(bwk.ScaledLagrangeBwK, instance, rng, rate)
    n, p, rates = run.problem.n_arms, run.p[:, None], eta[:, None, None]
    losses = (rates > 1) - estimates  # while η > 1 every arm has the baseline 1, which changes no regret
    stability = (rates * p**1.5 * losses**2 / (2 + rates * np.sqrt(p) * losses)).sum(axis=2)
    seen, penalty = run.played(estimates), 4 * math.sqrt(n) / eta[-1]
    regret = seen.sum(axis=0).max() - (seen * run.p).sum()
    yield Inequality(regret, penalty + run.played(stability).sum(), "the regret on the estimates")
    allowed = eta * squares * math.sqrt(n) / 2 + 2 * n * eta**2 * squares
    yield Inequality(((run.p * stability).sum(axis=1) / allowed).max(), 1, "each round's expected stability")
    yield Inequality(penalty + allowed.sum(), algorithm(rate).primal_bound(n, squares.sum()), "their sum")


def algebra(algorithm: Any, rng: np.random.Generator) -> Inequality:
    sp, (n, S, s, rate) = sympy(), positive("n S s rate")
    eta = rate / sp.sqrt(s)
    first, second = sp.integrate(eta * sp.sqrt(n) / 2, (s, 0, S)), sp.integrate(2 * n * eta**2, (s, 1, S))
    proof = 4 * sp.sqrt(n) / eta.subs(s, S) + first + second + 2 * n * eta.subs(s, 1) ** 2
    return identity(with_fields(algorithm(), rate=rate).primal_bound(n, S, sp), proof, "the bound")


class _NoRareArms(bwk.ScaledLagrangeBwK):
    def primal_bound(self, n: Any, squares: Any, m: Any = math) -> Any:
        return (4 / self.rate + self.rate) * m.sqrt(n * squares)


CLAIMS = [
    RULE := runs.rule_claim(
        "scaled-lagrange",
        "the primal is Tsallis-INF on r − prices·c, at η = rate/√Σ max(1, prices·max_cost)². The control's "
        "rate is a tenth larger.",
        rule,
        bwk.ScaledLagrangeBwK,
        runs.varied(bwk.ScaledLagrangeBwK, scaled, rate=1.1),
        "derived",
        [{}, {"rate": 8}, {"rate": 0.5}],
    ),
    Claim(
        "scaled-lagrange.primal",
        "On every run the regret on the unbiased estimates is at most 4√n/η plus the stability terms, whose "
        "expectations, summed over the arm drawn, give (4/rate + rate)√(nS) + 2n rate²(1 + ln S). The "
        "control drops the last term.",
        steps,
        subject=bwk.ScaledLagrangeBwK,
        control=_NoRareArms,
        evidence="pathwise",
        cases=[{"shape": shape, "rate": rate} for shape in runs.SHAPES for rate in (8, 2, 0.5)],
        latex=r"\mathbb{E}[\mathrm{Reg}_P] \leq (4/c + c)\sqrt{nS} + 2nc^2(1 + \ln S)",
    ),
    Claim(
        "scaled-lagrange.algebra",
        "At every rate, the penalty and the integrals of the stability terms sum to that bound. The control "
        "drops the last term.",
        algebra,
        subject=bwk.ScaledLagrangeBwK,
        control=_NoRareArms,
        evidence="symbolic",
    ),
]
