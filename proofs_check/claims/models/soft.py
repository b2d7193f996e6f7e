"""Soft constraints: the violation under the capped dual, which knows the margin, and the uncapped one."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

import bwk_ref as bwk
from proofs_check import price_certificate
from proofs_check.claims import generators
from proofs_check.claims.models import cases, faults, runs
from proofs_check.framework.claim import Claim, Inequality, halve
from proofs_check.framework.means import Expectation


def capped(parts: runs.Parts, rng: np.random.Generator, **case: Any) -> Iterator[Inequality]:
    setting = cases.Setting(**case)
    dual, lam, width, _, zeta = runs.tuning(setting, capped=True)
    run, prices = parts.certify(setting, rng, dual), bwk.lp_bound(setting.instance).prices * setting.max_cost
    best, rows, (r, c) = runs.comparator(setting, run), setting.rows(run.trace), runs.means(setting)
    dual_value = (r - (c - run.problem.pace) @ prices).max(axis=1).mean()
    yield Inequality.equal(dual_value, best.value[0], "E[M*] = 0", tolerance=price_certificate.SOLVER)
    yield Inequality(prices.sum() * zeta, 1, "ζ‖q*‖₁ ≤ 1", tolerance=price_certificate.SOLVER, gauge=False)
    bound = dual.bound(lam, width, setting.horizon)
    yield from price_certificate.capped(run, best, lam, bound, prices, (r[rows], c[rows]), parts.violation)
    yield from runs.primal_steps(setting, run)


def in_expectation(parts: runs.Parts, rng: np.random.Generator, **case: Any) -> Iterator[Expectation]:
    setting = cases.Setting(**case)
    (dual, lam, width, _, zeta), T = runs.tuning(setting, capped=True), setting.horizon
    opt, D = bwk.lp_bound(setting.instance).value, dual.bound(lam, width, T)
    most = T * (setting.tables[1].max(axis=(0, 1)) - setting.rho).max()

    def loss() -> float:
        trace = parts.run(setting, rng, dual)
        return float(opt - trace.reward + lam * trace.violation.max())

    yield Expectation(loss, D, "OPT_LP − ALG + λV", within=(opt - T, opt + lam * most), runs=1_000)
    yield Expectation(lambda: parts.run(setting, rng, dual).violation.max(), zeta * D, "V", within=(0, most))


def uncapped(parts: runs.Parts, rng: np.random.Generator, **case: Any) -> Iterator[Inequality]:
    setting = cases.Setting(**case)
    dual, _, width, eta, zeta = runs.tuning(setting, capped=False)
    run, zeta = parts.certify(setting, rng, dual), min(zeta, 1.0)  # the theorem holds for any ζ > 0
    shortfall = parts.shortfall(price_certificate.shortfall(run, zeta))
    yield from price_certificate.uncapped(run, eta, dual.price_bound(eta, width, zeta, shortfall))
    yield from runs.primal_steps(setting, run)
    if np.all(setting.soft):
        nothing = np.zeros(len(setting.rho))
        yield from price_certificate.decomposition(run, runs.comparator(setting, run), nothing)
        bound = width * math.sqrt(setting.horizon) / 2
        yield Inequality(run.dual_regret(nothing), bound, "Reg_D", tolerance=run.tolerance())


def closed_form(parts: runs.Parts, rng: np.random.Generator, **case: Any) -> Iterator[Inequality]:
    setting = cases.Setting(**case)
    (dual, _, width, eta, zeta), T = runs.tuning(setting, capped=False), setting.horizon
    trace, bound = parts.run(setting, rng, dual), dual.price_bound(eta, width, zeta, 0) / eta
    worst, most = trace.worst_violation.max() / setting.max_cost, T * (1 - runs.paces(setting).min())
    yield Inequality(worst, bound, "the worst violation", vacuous=bound >= most)
    opt, bound = bwk.best_dynamic(setting.instance, setting.plan).value, width * math.sqrt(T) / 2
    yield Inequality(opt - trace.reward, bound, "OPT_plan − ALG", vacuous=bound >= opt)


LATE_COST = {
    "rewards": [[1]] * 10,
    "costs": [[[0.5]]] * 9 + [[[1]]],
    "rho": [0.5],
    "soft": True,
    "sequence": True,
}
STEADY_ROI = {**cases.ROI, "rewards": [[1, 0]], "costs": [[[0.125], [-0.125]]], "preview": True}
STEEP_ROI = {**STEADY_ROI, "costs": [[[0.0625], [-1]]]}
"""q* = 16/17, and the bound on the prices is about 1/ζ = 1."""
NOISY_ROI = {**cases.ROI, "costs": [[[0.25], [-0.25]], [[0.5], [-0.125]]]}
LENIENT = faults.dual_with(rho=lambda rho: rho + 1 / 32)
SLOWER = faults.dual_with(eta=lambda eta: 0.9 * eta)

CLAIMS = [
    Claim(
        "soft.capped",
        "On every run on i.i.d. input with soft constraints and a margin ζ, the dual capped at λ = 2/ζ "
        "gives OPT_LP − ALG + λV ≤ D and (λ − ‖q*‖₁)V ≤ D + M*, where D = Reg_P + Reg_D − M, ‖q*‖₁ ≤ 1/ζ "
        "and Reg_D ≤ λΓ√T. The primal keeps to its bound in each round. The control's plan is larger "
        "by 1/32.",
        capped,
        subject=runs.SHIPPED,
        control=LENIENT,
        faults={
            "a cap a fifth below q*": faults.dual_with(ceiling=lambda _: 0.8 * 4),
            "null taken to be safe for ROI": faults.NULL_IS_SAFE,
            "the reward judged without V": runs.Parts(violation=lambda _: 0.0),
            "more reward than OPT_LP, from ignoring the constraint": faults.NO_PRICE,
        },
        with_policy=faults.playing,
        evidence="pathwise",
        cases=[{**table, "horizon": 10_000} for table in (STEADY_ROI, cases.ROI, cases.COVERING)],
        search=lambda: cases.mostly_long(soft=True, sequence=False, shape=None),
        examples=20,
        shrink=halve(least=32),
        latex=r"\mathrm{OPT}_{LP} - \mathrm{ALG} + \lambda V \leq D,"
        r"\quad (\lambda - \|q^*\|_1) V \leq D + M^*",
    ),
    Claim(
        "soft.in-expectation",
        "With a preview and the dual capped at λ = 2/ζ, E[OPT_LP − ALG + λV] ≤ λΓ√T and E[V] ≤ 2Γ√T. The "
        "control's plan is larger by 1/32.",
        in_expectation,
        subject=runs.SHIPPED,
        control=LENIENT,
        with_policy=faults.playing,
        cases=[{**NOISY_ROI, "horizon": 8_000, "preview": True}],
        latex=r"\mathbb{E}[\mathrm{OPT}_{LP} - \mathrm{ALG} + \lambda V] \leq \lambda\Gamma\sqrt{T}",
    ),
    Claim(
        "soft.uncapped",
        "On every run of the uncapped dual and at every t, the excess so far is at most q_t/η, and ‖q_t‖₂ ≤ "
        "√(K² + 2ηR), for the shortfall R on the worst interval. If all constraints are soft, ALG ≥ "
        "OPT_plan − Reg_P − Γ√T/2 + M. The primal keeps to its bound in each round. The control's step is "
        "a tenth smaller.",
        uncapped,
        subject=runs.SHIPPED,
        control=SLOWER,
        faults={
            "the bound without R": runs.Parts(shortfall=lambda _: 0.0),
            "a covering constraint's sign": faults.WRONG_SIGN,
        },
        with_policy=faults.playing,
        evidence="pathwise",
        cases=[{**table, "horizon": 5_000} for table in (STEADY_ROI, cases.ROI, cases.COVERING, LATE_COST)],
        search=lambda: cases.settings(horizon=cases.HORIZONS),
        examples=30,
        shrink=halve(least=32),
        latex=r"\sum_{s<t} g_{s,j} \leq q_{t,j}/\eta,\quad \|q_t\|_2 \leq \sqrt{K^2 + 2\eta R}",
    ),
    Claim(
        "soft.closed-form",
        "On every sequence with a preview and an arm of margin ζ in each round, DualDescent never violates a "
        "soft constraint by more than K/η, for K = (1 + ηΓ²/2)/ζ + ηΓ, and earns OPT_plan − Γ√T/2. The "
        "control's step is a tenth smaller.",
        closed_form,
        subject=runs.SHIPPED,
        control=SLOWER,
        faults={"Hedge as the primal, on the late cost": faults.HEDGE_PRIMAL},
        with_policy=faults.playing,
        evidence="pathwise",
        cases=[
            {**table, "horizon": 50_000, "preview": True, "sequence": True}
            for table in (LATE_COST, STEADY_ROI, STEEP_ROI, cases.COVERING)
        ],
        search=lambda: cases.settings(
            tables=generators.scarce, horizon=1_000, soft=True, sequence=True, preview=True
        ),
        examples=10,
        shrink=halve(least=32),
        latex=r"\max_t V_t \leq K/\eta,\quad \mathrm{ALG} \geq \mathrm{OPT}_{plan} - \Gamma\sqrt{T}/2",
    ),
]
