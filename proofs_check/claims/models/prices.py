"""The one dual, and what it guarantees under hard budgets, with refills and plans or without."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from hypothesis import strategies as st

import bwk_ref as bwk
from proofs_check import price_certificate
from proofs_check.claims.models import cases, faults, runs
from proofs_check.claims.models.ledger import free_rounds
from proofs_check.framework.claim import Claim, Inequality, halve, round_off
from proofs_check.price_certificate import Comparator, PricedRun


def rule(parts: runs.Parts, rng: np.random.Generator, capped: bool, **case: Any) -> Iterator[Inequality]:
    setting = cases.Setting(**case)
    dual, lam, _, eta, _ = runs.tuning(setting, capped)
    run, ulps = parts.certify(setting, rng, dual), round_off(len(setting.rho) + 8)
    free = np.flatnonzero(free_rounds(setting, setting.rows(run.trace), run.trace.arms))
    yield Inequality.true(np.array_equal(run.times, free), "the dual learns in the free rounds")
    yield Inequality.equal(run.charged, run.played(run.costs), "it is told c_t(I_t)")
    moved = run.q + eta * (run.played(run.costs) - runs.paces(setting)[setting.stretch[run.times]])
    largest = -np.sort(-moved, axis=1).cumsum(axis=1)
    shift = ((largest - lam) / np.arange(1, moved.shape[1] + 1)).max(axis=1, initial=0) * capped
    expected = np.vstack([0 * moved[0], np.maximum(moved - shift[:, None], 0)[:-1]])
    yield Inequality.equal(run.q, expected, "q ← Proj(q + ηg)", tolerance=ulps * (lam + run.scale.max()))


def decomposition(
    comparator: Callable[..., Comparator], rng: np.random.Generator, **case: Any
) -> Iterator[Inequality]:
    setting = cases.Setting(**case)
    run = runs.SHIPPED.certify(setting, rng, bwk.Uncapped())
    return price_certificate.decomposition(run, comparator(setting, run), rng.exponential(size=run.q.shape))


def _hindsight(setting: cases.Setting, run: PricedRun) -> Comparator:
    """Each round's arm with the largest reward, which no rule can know, and whose costs no plan restrains."""
    (rewards, costs), T = run.trace.sequence().outcomes(), setting.horizon
    x = np.eye(run.problem.n_arms)[rewards.argmax(axis=1)]
    spent = np.einsum("ti,tij->j", x, costs) / T
    return Comparator(x, np.full(T, (x * rewards).sum() / T), np.tile(spent, (T, 1)))


def every_run(parts: runs.Parts, rng: np.random.Generator, capped: bool, **case: Any) -> Iterator[Inequality]:
    setting = cases.Setting(**case)
    dual, lam, width, _, _ = runs.tuning(setting, capped)
    run, bound = parts.certify(setting, rng, dual), functools.partial(dual.bound, lam, width, setting.horizon)

    def slack(reg_p: float, reg_d: float, lam: float, max_cost: float) -> Any:
        return price_certificate.hard_slack(reg_p, reg_d, lam, parts.largest_cost(max_cost))

    yield from price_certificate.hard(run, runs.comparator(setting, run), lam, bound, slack)
    yield from runs.primal_steps(setting, run)


PLANNED = {**cases.SWITCH, "shape": [0.25, 1.75]}
BURSTS = {
    "rewards": [[1], [1]] * 2,
    "costs": [[[1, 1]], [[-0.5, 0]], [[1, 0.5]], [[-1, 0]]],
    "rho": [0.0, 0.0],
    "refill": [0.125, 0.25],
    "sequence": True,
}
"""Forced rounds come and go, and both prices press against the cap."""
TIGHT = {"rewards": [[1, 1]], "costs": [[[1], [0.375]]], "rho": [0.0], "refill": 0.375}
"""v = λρ, so all that the bound can spare is what the last forced round leaves of the reserve."""
AMPLE = {**cases.COVERING, "rho": [2.0, -0.5], "soft": [False, True]}
"""The hard resource's 1/ρ is below the soft one's λ."""
TABLES = (cases.REFILLING, PLANNED, BURSTS, cases.ALLOCATION, cases.TWO_CONTEXTS)

CLAIMS = [
    Claim(
        "prices.rule",
        "Recomputed from the raw run, for the capped and the uncapped dual: in each free round, and no "
        "other, the prices take a projected step of λ/(Γ√T) along the cost less that round's plan. The "
        "control subtracts B/T under a plan.",
        rule,
        subject=runs.SHIPPED,
        control=faults.EVEN_PLAN,
        faults={
            "λ = T/B beside a refill": faults.REFILL_IGNORED,
            "λ = 1/min ρ when the plan has zeros": faults.ZEROS_IN_THE_PLAN,
            "the bid charged, not the payment": faults.CHARGED_THE_BID,
        },
        evidence="pathwise",
        cases=[
            {**table, "horizon": 500, "capped": capped}
            for table in (*TABLES, {**PLANNED, "shape": [0, 2]}, cases.COVERING, AMPLE)
            for capped in (True, False)
        ],
        search=lambda: cases.settings(3, 3, 3, horizon=cases.HORIZONS, capped=st.booleans()),
        shrink=halve(least=32),
    ),
    Claim(
        "prices.decomposition",
        "On every run, for any prices u_t and any feasible rules x_t, ALG ≥ Σ v_t + Σ u_t·g_t(I_t) − Reg_P − "
        "Reg_D + M. The control takes the realised best arm for x_t.",
        decomposition,
        subject=runs.comparator,
        control=_hindsight,
        evidence="pathwise",
        cases=[{**table, "horizon": 200} for table in (cases.TWO_CONTEXTS, cases.COVERING, PLANNED, BURSTS)],
        search=lambda: cases.settings(horizon=cases.HORIZONS),
        examples=15,
        shrink=halve(least=32),
    ),
    Claim(
        "refills.every-run",
        "On every run under hard budgets, with any of the features, ALG ≥ OPT_plan − Reg_P − Reg_D − "
        "λ·max_cost + M, and so is each step of the proof. Reg_D ≤ λq_σ/η + ηΓ²T/2, and the primal keeps to "
        "its bound in each round. The control's bound has the reserve for the largest cost.",
        every_run,
        subject=runs.SHIPPED,
        control=runs.Parts(largest_cost=lambda cost: cost - 0.375),  # TIGHT's refill
        faults={
            "spending whatever is there, with no price": faults.NO_PRICE,
            "negative costs clipped in the dual": faults.CLIPPED_COSTS,
            "B/T subtracted under a plan": faults.EVEN_PLAN,
        },
        with_policy=faults.playing,
        evidence="pathwise",
        cases=[{**table, "horizon": 4_000, "capped": True} for table in TABLES]
        + [{**PLANNED, "horizon": 20_000, "capped": True, "preview": True}]
        + [{**TIGHT, "horizon": horizon, "capped": True} for horizon in range(40, 48)]
        + [{**table, "horizon": 1_000, "capped": False, "preview": True} for table in TABLES],
        search=lambda: cases.mostly_long(capped=st.booleans()),
        examples=30,
        shrink=halve(least=32),
        latex=r"\mathrm{ALG} \geq \mathrm{OPT}_{plan} - \mathrm{Reg}_P"
        r" - \mathrm{Reg}_D - \lambda c_{\max} + M",
    ),
]
