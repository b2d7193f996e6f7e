"""OPT_LP over contexts and previews, OPT_dyn and OPT_plan: what they bound, and how they compare."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
from hypothesis import strategies as st

import bwk_ref as bwk
from proofs_check.arithmetic import exact
from proofs_check.claims import generators
from proofs_check.claims.models import cases
from proofs_check.framework.claim import Claim, Inequality
from proofs_check.price_certificate import SOLVER

PENALTY = 10**12
"""Far above the worth of any budget in the small programs checked."""


def _rounds(setting: cases.Setting) -> list[list[Any]]:
    """For each round, the sets of rows that a policy can tell apart. Its rows are equally likely."""
    if setting.sequence:
        return [[[row]] for row in generators.phase_of_round(len(setting.rewards), setting.horizon)]
    return [[np.flatnonzero(setting.groups == g) for g in set(setting.groups)]] * setting.horizon


def program(setting: cases.Setting, rounds: list[list[Any]], allowed: Any) -> Fraction:
    """The exact value of the best rules for these rounds, or a negative number if none is feasible."""
    r, c = (exact.rationals(table)[:, :-1] for table in setting.tables)
    shares: dict[tuple[int, ...], Fraction] = {}  # rounds that are alike need only one rule
    for groups in rounds:
        for rows in map(tuple, groups):
            shares[rows] = shares.get(rows, 0) + Fraction(1, sum(map(len, groups)))
    gain, use = (
        np.concatenate([w * t[list(rows)].sum(axis=0) for rows, w in shares.items()]) for t in (r, c)
    )
    # One more variable, which pays PENALTY, takes back the loan that makes x = 0 feasible.
    loan, once = np.maximum(-allowed, 0), np.repeat(np.eye(len(shares) + 1, dtype=int), r.shape[1], axis=1)
    limits = np.vstack([np.column_stack([use.T, loan]), once[:, : len(gain) + 1]])
    return exact.maximum([*gain, PENALTY], limits, [*(allowed + loan), *[1] * len(once)]) - PENALTY


def best_policy(setting: cases.Setting, prices: Any) -> Fraction:
    """The most that any policy expects, if it pays `prices` for spending beyond the soft budgets.

    So no policy that keeps within them in expectation earns more. Forced rounds play null.
    """
    (r, c), rounds, d = map(exact.rationals, setting.tables), _rounds(setting), len(setting.rho)
    budget, refill = exact.rationals(setting.budget), exact.rationals(np.full(d, setting.refill))
    hard = ~np.full(d, setting.soft)
    paid, steps = r - c @ np.where(hard, 0, prices), (refill - c)[:, :, hard]

    @functools.cache
    def value(t: int, funds: tuple[Fraction, ...]) -> Any:
        if t == len(rounds):
            return np.where(hard, 0, prices) @ (budget + refill * t)
        arms = range(r.shape[1]) if all(funds + refill[hard] >= setting.max_cost) else [-1]
        best = (
            max(sum(paid[s, i] + value(t + 1, tuple(funds + steps[s, i])) for s in rows) for i in arms)
            for rows in rounds[t]
        )
        return sum(best) / sum(map(len, rounds[t]))

    return Fraction(value(0, tuple(budget[hard])))


def shipped(instance: bwk.Instance) -> bwk.Optimum:
    return bwk.lp_bound(instance) if instance.kind == "stochastic" else bwk.best_dynamic(instance)


def _budget_for_each_context(instance: Any) -> bwk.Optimum:
    best, (weights, r, c) = bwk.lp_bound(instance), instance.situations()
    alone = (
        bwk.Stochastic(r[[g], :-1], c[[g], :-1], instance.budget, instance.horizon) for g in range(len(r))
    )
    return replace(best, value=weights @ [bwk.lp_bound(each).value for each in alone])


def _fixed_mixture(instance: Any) -> bwk.Optimum:
    return shipped(instance) if instance.kind == "stochastic" else bwk.best_fixed(instance)


def upper_bound(
    benchmark: Callable[[bwk.Instance], bwk.Optimum], rng: np.random.Generator, **case: Any
) -> Iterator[Inequality]:
    setting = cases.Setting(**case)
    rounds, tolerance = _rounds(setting), SOLVER * setting.horizon
    opt = program(setting, rounds, exact.rationals(setting.budget + np.multiply(setting.refill, len(rounds))))
    try:
        found = benchmark(setting.instance)
    except bwk.InputError as error:
        yield Inequality.true(opt < 0, "only infeasible constraints are refused", note=str(error))
        return
    yield Inequality.equal(found.value, opt, "the benchmark is the exact LP", tolerance=tolerance)
    prices = [Fraction(q).limit_denominator(exact.LARGEST_DENOMINATOR) for q in found.prices]
    yield Inequality(best_policy(setting, prices), opt, "the best policy")
    if setting.sequence:
        paces = exact.rationals(setting.plan[setting.stretch] + setting.refill)
        planned = sum(program(setting, [groups], pace) for groups, pace in zip(rounds, paces, strict=True))
        value = bwk.best_dynamic(setting.instance, setting.plan).value
        yield Inequality.equal(value, planned, "OPT_plan is the exact Σ v_t", tolerance=tolerance)
        yield Inequality(value, opt, "OPT_plan ≤ OPT_dyn", tolerance=tolerance)


def _by_round(setting: cases.Setting, plan: Any) -> tuple[Any, Any, Any, Any]:
    """Each round's rewards and costs, and what the benchmark for this plan earns and spends in it."""
    rows = generators.phase_of_round(len(setting.rewards), setting.horizon)
    r, c = (table[rows] for table in setting.tables)
    x = bwk.best_dynamic(setting.instance, plan).rule
    return r, c, (x * r).sum(axis=1), np.einsum("ti,tij->tj", x, c)


def mixing(share: Callable[..., Any], rng: np.random.Generator, **case: Any) -> Iterator[Inequality]:
    setting = cases.Setting(**case)
    r, c, v, _ = _by_round(setting, setting.plan)
    worst = (c - (setting.plan[setting.stretch] + setting.refill)[:, None]).max(axis=2)
    for rewards, excess, value in zip(r, worst, v, strict=True):
        if (zeta := -excess.min()) > 0:
            promise = (share(zeta, np.maximum(excess, 0)) * rewards).max()
            yield Inequality(promise, value, "v_t", tolerance=SOLVER, vacuous=promise == 0)


def advice(share: Callable[..., Any], rng: np.random.Generator, **case: Any) -> Iterator[Inequality]:
    setting = cases.Setting(**case)
    *_, earned, spent = _by_round(setting, None)
    paces, tolerance = setting.plan[setting.stretch] + setting.refill, SOLVER * setting.horizon
    ratios = np.divide(paces, spent, out=np.ones_like(spent), where=spent > paces)
    promise, planned = earned @ share(ratios), bwk.best_dynamic(setting.instance, setting.plan).value
    yield Inequality(promise, planned, "OPT_plan", tolerance=tolerance, vacuous=promise == 0)
    if not np.any(setting.refill):
        right = spent + np.maximum(setting.budget - spent.sum(axis=0), 0) / setting.horizon
        value = bwk.best_dynamic(setting.instance, right).value
        yield Inequality.equal(value, earned.sum(), "the right plan attains OPT_dyn", tolerance=tolerance)


CLAIMS = [
    Claim(
        "benchmarks.upper-bound",
        "Under any mix of the features, `lp_bound` and `best_dynamic` are the exact LPs, no policy whose "
        "expected spend is within the budgets expects more (by dynamic programming, at T ≤ 4), and OPT_plan "
        "≤ OPT_dyn. The control is the LP that is blind to contexts and previews.",
        upper_bound,
        subject=shipped,
        control=lambda i: bwk.lp_bound(i, blind=True) if i.kind == "stochastic" else shipped(i),
        faults={
            "a budget for each context": _budget_for_each_context,
            "OPT_FD as the benchmark": _fixed_mixture,
        },
        evidence="exact",
        cases=[
            {**table, "horizon": 4}
            for table in (
                cases.ALLOCATION,
                cases.TWO_CONTEXTS,
                {**cases.TWO_CONTEXTS, "rho": [0.5]},
                cases.REFILLING,
                cases.ROI,
                {**cases.ROI, "rho": [-0.25]},
                cases.COVERING,
                {**cases.SWITCH, "shape": [0.5, 1.5]},
            )
        ],
        search=lambda: cases.settings(3, 2, 2, horizon=st.integers(3, 4)),
        examples=40,
        latex=r"\mathbb{E}[\mathrm{ALG}] \leq \mathrm{OPT}_{dyn},"
        r"\quad \mathrm{OPT}_{plan} \leq \mathrm{OPT}_{dyn}",
    ),
    Claim(
        "benchmarks.mixing",
        "If an arm's excess is at most g ≥ 0 on every constraint, and another's is at most −ζ, then the "
        "round's v_t is at least ζ/(ζ + g) times the first arm's reward. The control promises min(1, ζ/g).",
        mixing,
        subject=lambda zeta, over: zeta / (zeta + over),
        control=lambda zeta, over: zeta / np.maximum(over, zeta),
        evidence="pathwise",
        cases=[
            {**table, "horizon": 4, "sequence": True} for table in (cases.SWITCH, cases.ROI, cases.REFILLING)
        ],
        search=lambda: cases.settings(horizon=6, sequence=True),
        examples=25,
        latex=r"v_t \geq \frac{\zeta}{\zeta + \bar g}\, r_t \cdot x",
    ),
    Claim(
        "benchmarks.plan",
        "If OPT_dyn earns v*_t and spends ρ*_t in round t, and no cost is negative, then OPT_plan ≥ Σ v*_t "
        "min(1, min_j ρ_t/ρ*_t). So the right plan attains OPT_dyn. The control promises OPT_dyn for any "
        "plan.",
        advice,
        subject=lambda ratios: ratios.min(axis=1),
        control=lambda ratios: np.ones(len(ratios)),
        evidence="pathwise",
        cases=[{**cases.SWITCH, "horizon": 4, "shape": shape} for shape in cases.SHAPES],
        search=lambda: cases.settings(horizon=6, sequence=True, soft=False, refund=0.0),
        examples=15,
        latex=r"\mathrm{OPT}_{plan} \geq \sum_t v^*_t \min\left(1, \min_j \rho_{t,j}/\rho^*_{t,j}\right)",
    ),
]
