"""Dual descent under a preview: its rule, and its bounds on i.i.d. input and on any sequence."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

import bwk_ref as bwk
from proofs_check.claims.models import cases, faults, runs
from proofs_check.claims.runs import PACED, TRAP
from proofs_check.framework.claim import Claim, Inequality, halve
from proofs_check.stats import azuma

HORIZON = 100_000


def rule(parts: runs.Parts, rng: np.random.Generator, **case: Any) -> Iterator[Inequality]:
    setting = cases.Setting(**case)
    run = parts.certify(setting, rng, bwk.Uncapped())
    yield from runs.primal_steps(setting, run)
    idle = (run.rewards == 0).all(axis=1) & (run.q == 0).all(axis=1)
    yield Inequality.true((run.arms[idle] == run.problem.null_arm).all(), "a tie with null goes to null")


def closed_form(parts: runs.Parts, rng: np.random.Generator, **case: Any) -> Inequality:
    setting = cases.Setting(**case)
    (dual, lam, width, eta, _), T = runs.tuning(setting, capped=False), setting.horizon
    trace, allowance = parts.run(setting, rng, dual), bwk.DualDescent().bound(lam, width, T)
    if setting.sequence:
        target, delta = min(1 / lam, 1) * setting.tables[0].max(axis=1)[setting.rows(trace)].sum(), 0.0
    else:  # a price rises only while it is below λ, which bounds the steps of M
        target, delta = bwk.lp_bound(setting.instance).value, runs.DELTA
        allowance += azuma(T, 1 + len(setting.rho) * (lam + eta), delta)
    return Inequality(target - trace.reward, allowance, "the loss", delta=delta, vacuous=allowance >= target)


def _closed_form(id: str, statement: str, tables: list[Any], **more: Any) -> Claim:
    fixed = {"preview": True, "sequence": tables[0].get("sequence", False), "horizon": HORIZON}
    return Claim(
        id,
        f"{statement} The control's plan is a tenth smaller.",
        closed_form,
        subject=runs.SHIPPED,
        control=faults.STINGY,
        with_policy=faults.playing,
        cases=[{**table, **fixed} for table in tables],
        search=lambda: cases.settings(soft=False, refill=0.0, shape=None, contexts=None, **fixed),
        examples=10,
        shrink=halve(least=32),
        **more,
    )


JUNK_FIRST = {"rewards": [[0.125], [1]], "costs": [[[1]], [[1]]], "rho": [0.5], "sequence": True}

CLAIMS = [
    Claim(
        "preview.rule",
        "Recomputed from the raw run: DualDescent plays an arm with the largest r − q·c, at the prices that "
        "stood before the round. The control replies to the next round's prices.",
        rule,
        subject=runs.SHIPPED,
        control=faults.NEXT_PRICES,
        evidence="pathwise",
        cases=[{**table, "horizon": 500, "preview": True} for table in (cases.ALLOCATION, cases.COVERING)],
        search=lambda: cases.settings(3, 3, 3, horizon=cases.HORIZONS, preview=True),
        examples=30,
        shrink=halve(least=32),
    ),
    _closed_form(
        "preview.stochastic",
        "With no negative cost and λ = 1/ρ, DualDescent expects to lose at most λ + λΓ√T against OPT_LP. "
        "With probability 0.99, a run loses at most (1 + d(λ + η))√(T ln(1/δ)/2) more.",
        [cases.ALLOCATION, cases.TWO_CONTEXTS, PACED],
        faults={
            "a step of order 1/T": faults.dual_with(eta=lambda _: 1 / HORIZON),
            "a step of order 1": faults.dual_with(eta=lambda _: 4.0),
        },
        source="derived, after Balseiro et al.",
        latex=r"\mathbb{E}[\mathrm{ALG}] \geq \mathrm{OPT}_{LP} - \lambda - \lambda\Gamma\sqrt{T}",
    ),
    _closed_form(
        "preview.adversarial",
        "On every sequence with no negative cost, DualDescent earns at least ρ Σ max r_t − λ − λΓ√T.",
        [JUNK_FIRST, cases.SWITCH, TRAP, PACED],
        evidence="pathwise",
        latex=r"\mathrm{ALG} \geq \rho\sum_t \max_i r_t(i) - \lambda - \lambda\Gamma\sqrt{T}",
    ),
]
