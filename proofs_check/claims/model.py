"""The classical benchmarks, against exact arithmetic."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any

import numpy as np
from hypothesis import strategies as st

import bwk_ref as bwk
from proofs_check.arithmetic import exact
from proofs_check.claims import generators
from proofs_check.framework.claim import Claim, Inequality

SOLVER_GAP = 1e-8
"""The relative duality gap at which bwk_ref accepts an LP's solution."""


def lemma(
    rule_of_lp: Callable[[str], str], rng: np.random.Generator, stop: str, **case: Any
) -> Iterator[Inequality]:
    rewards, costs, T = exact.rationals(case["rewards"]), exact.rationals(case["costs"]), case["horizon"]
    instance = generators.stochastic(stop=rule_of_lp(stop), **case)
    found = bwk.lp_bound(instance)
    limits = exact.rationals(instance.budget) + (rule_of_lp(stop) == "overdraw")
    weight = Fraction(T, len(rewards))
    opt = exact.certified(found, weight * rewards.sum(axis=0), weight * costs.sum(axis=0), limits)
    yield Inequality.equal(found.value, float(opt), "lp_bound is the LP's value", tolerance=SOLVER_GAP * T)
    value = exact.best_policy(case["rewards"], case["costs"], instance.budget, T, stop)
    unbudgeted = weight * max(rewards.sum(axis=0))
    yield Inequality(value, opt, f"best policy ≤ OPT_LP ({stop})", vacuous=opt >= unbudgeted)


def whole_horizon(instance: bwk.Adversarial) -> bwk.Optimum:
    """One LP over all T rounds, which public code often calls OPT."""
    rewards, costs = instance.rewards[:, :-1], instance.costs[:, :-1] * instance.cost_unit
    return bwk.lp_bound(bwk.Stochastic(rewards, costs, instance.budget, instance.horizon))


def best_fixed(
    benchmark: Callable[..., bwk.Optimum], rng: np.random.Generator, **case: Any
) -> Iterator[Inequality]:
    instance = generators.sequence(**case)
    rows = generators.phase_of_round(len(case["costs"]), instance.horizon)
    r, c = exact.rationals(case["rewards"])[rows], exact.rationals(case["costs"])[rows]
    budget, found, tolerance = exact.rationals(instance.budget), benchmark(instance), SOLVER_GAP * len(r)
    best = Fraction(0)
    for tau in range(1, len(r) + 1 if min(budget) >= 1 else 0):
        spend = [*c[: tau - 1].sum(axis=0).T, [1] * r.shape[1]]
        best = max(best, exact.maximum(r[:tau].sum(axis=0), np.array(spend, object), [*(budget - 1), 1]))
    yield Inequality.equal(found.value, float(best), "the value is the best over τ", tolerance=tolerance)
    xi, spent, earned = exact.rationals(found.mixture[:-1]), 0 * budget, Fraction(0)
    for reward, cost in zip(r, c, strict=True):
        if exact.may_play(spent, budget, "strict"):
            spent, earned = spent + xi @ cost, earned + xi @ reward
    yield Inequality.equal(found.value, float(earned), "the mixture earns it", tolerance=tolerance)


ONE_ARM = {"rewards": [[1.0]], "costs": [[[1.0]]]}

CLAIMS = [
    Claim(
        "lemma-25.2",
        "No policy expects more than OPT_LP: the optimal policy's value, by dynamic programming in "
        "rationals, is at most the LP's, certified in rationals. The control drops the + 1 that overdrawing "
        "needs.",
        lemma,
        subject=lambda stop: stop,
        control=lambda stop: "strict",
        source="Kesselheim, Lemma 25.2",
        evidence="exact",
        cases=[{**ONE_ARM, "rho": [0.25], "horizon": 6, "stop": stop} for stop in ("strict", "overdraw")],
        search=lambda: generators.long_or_short(
            3, 3, 2, st.integers(3, 6), st.integers(1, 6), stop=generators.STOPS
        ),
        examples=150,
        latex=r"\mathbb{E}[\mathrm{ALG}] \leq T \max\{\bar r \cdot x : \bar c_j \cdot x \leq (B+1-s)/T\}",
    ),
    Claim(
        "model.best-fixed",
        "best_fixed is the largest of the T stopped LPs, each solved in rationals, and its mixture earns "
        "that when replayed in rationals. The control is one LP over the whole horizon.",
        best_fixed,
        subject=bwk.best_fixed,
        control=whole_horizon,
        evidence="exact",
        cases=[{"rewards": [[1.0], [0.0]], "costs": [[[1.0]], [[1.0]]], "rho": [0.5], "horizon": 8}],
        search=lambda: generators.tables(4, 3, 2, horizon=st.integers(4, 12)),
        latex=r"\mathrm{OPT}_{FD} = \max_\tau \max\{\sum_{t\leq\tau} r_t\cdot\xi"
        r" : \sum_{t<\tau} c_t\cdot\xi \leq B-1\}",
    ),
]
