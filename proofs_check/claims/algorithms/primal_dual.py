"""PrimalDualBwK: its rule, its warm-up, its bound on the clean event, and its confidence radius."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from hypothesis import strategies as st

import bwk_ref as bwk
from bwk_ref.algorithms.primal_dual import radius
from bwk_ref.model import Array
from proofs_check.arithmetic.symbolic import (
    at_most,
    fraction,
    identity,
    non_negative,
    positive,
    sympy,
    with_fields,
)
from proofs_check.claims import generators, runs
from proofs_check.claims.learners.rules import before, softmax
from proofs_check.faults import as_algorithm, misinformed, scaled
from proofs_check.framework.claim import Claim, Inequality, halve, loses_at_most, round_off
from proofs_check.recording import recount

SOURCE = "Badanidiyuru et al. 2018, §5"


def _bounds(run: runs.Run, delta: float = 0.05, c_rad: float | None = None) -> tuple[Array, Array]:
    K, d, T, _ = run.sizes
    C = 2 * math.log(2 * K * (d + 1) * T / delta) if c_rad is None else c_rad

    def rad(mean: Array, n: Array) -> Array:
        return np.asarray(np.sqrt(C * mean / n) + C / n)

    return run.optimism(rad, rad)


def rule(algorithm: Any, instance: bwk.Instance, rng: Any, **setting: Any) -> Iterator[Inequality]:
    run = runs.observed(algorithm(**setting), instance, rng, tap=True)
    (K, d, T, B), (u, L) = run.sizes, _bounds(run, **setting)
    yield Inequality.equal(run.arms[:K], np.arange(K)[: len(run.arms)], "each arm is pulled once")
    yield Inequality.true(run.arms.max() < K, "null is never pulled")
    if len(run.arms) > K > run.arms.max():
        L = np.concatenate([L, np.full((len(L), K, 1), B / T)], axis=2)
        v = softmax(math.log(1 + math.sqrt(math.log(d + 1) / B)) * before(run.played(L)[K:]))
        bang = u[K:] / np.einsum("tij,tj->ti", L[K:], v)
        short = (bang.max(axis=1) - bang[np.arange(len(bang)), run.arms[K:]]) / (1 + bang.max(axis=1))
        yield Inequality.equal(short, 0, "the arm has the largest u/(L·v)", tolerance=round_off(T))


def warm_up(algorithm: Any, rng: np.random.Generator, **case: Any) -> Inequality:
    instance = generators.stochastic(**case)
    problem, opt = instance.problem, bwk.lp_bound(instance).value
    allowance = bwk.PrimalDualBwK().bound(opt, problem.null_arm, problem.n_resources, problem.budget, 0, 0)
    reward = recount.run(algorithm(c_rad=0), instance, rng).reward
    return loses_at_most(opt, reward, allowance, "regret", tolerance=round_off(problem.horizon))


def clean_event(algorithm: Any, rng: np.random.Generator, **case: Any) -> Iterator[Inequality]:
    instance = generators.stochastic(**case)
    run, (r, c) = runs.observed(algorithm(), instance, rng), instance.means()
    (K, d, T, B), (u, L), opt = run.sizes, _bounds(run), bwk.lp_bound(instance).value
    wrong = max((r[:-1] - u).max(), (L - c[:-1]).max())
    yield Inequality(wrong, 0, "every interval holds", tolerance=round_off(4), delta=0.05, gauge=False)
    if wrong <= round_off(4):
        error_r = (run.of_real_arms(u) - run.played(run.rewards))[K:].sum()
        error_c = (run.played(run.costs) - run.of_real_arms(L))[K:].sum(axis=0).max(initial=0)
        allowance = bwk.PrimalDualBwK().bound(opt, K, d, B, error_r, error_c)
        yield loses_at_most(opt, run.reward, allowance, "regret", tolerance=round_off(T))


def binomial(n: int, mean: float) -> Array:
    """The probabilities of 0, ..., n successes."""
    return np.array([math.comb(n, k) * mean**k * (1 - mean) ** (n - k) for k in range(n + 1)])


def coverage(rad: Callable[..., float], rng: Any, n: int, c_rad: float) -> Iterator[Inequality]:
    radii = np.array([rad(k / n, n, c_rad) for k in range(n + 1)])
    for mean in np.geomspace(1e-3, 1, 40):
        missed = binomial(n, mean) @ (np.abs(np.arange(n + 1) / n - mean) > radii)
        yield Inequality(missed, 2 * math.exp(-c_rad / 2), "the chance of a miss", vacuous=c_rad >= n)


def algebra(algorithm: Any, rng: np.random.Generator) -> Iterator[Inequality]:
    sp, (opt, K, T, B), (error_r, error_c) = sympy(), positive("OPT K T B"), non_negative("E_r E_c")
    (delta, epsilon), log = positive("delta epsilon"), positive("l")
    config, d = with_fields(algorithm(), delta=delta), sp.exp(log) - 1
    spent = B - 1 - K - error_c  # what the lower bounds of some resource sum to, at least
    loss = opt - (opt / B * (spent - epsilon * B - log / epsilon) - error_r)
    tuned = {epsilon: config.epsilon(d, B, sp)}
    yield identity(sp.diff(loss, epsilon).subs(tuned), 0, "no ε is better")
    yield identity(
        config.bound(opt, K, d, B, error_r, error_c, sp), loss.subs(tuned), "the proof gives the bound"
    )
    misses = K * (d + 1) * T * 2 * sp.exp(-config.confidence(K, d, T, sp) / 2)
    yield identity(misses, delta, "all intervals together fail with probability δ")
    e, x = fraction("e"), positive("e")
    yield at_most(sp.diff(e * (1 - e), x), sp.diff(sp.log(1 + e), x), "ln(1 + ε) ≥ ε − ε²")


class _OneEpsilon(bwk.PrimalDualBwK):
    def bound(self, opt: Any, K: Any, d: Any, B: Any, error_r: Any, error_c: Any, m: Any = math) -> Any:
        return super().bound(opt, K, d, B, error_r, error_c, m) - opt * self.epsilon(d, B, m)


LAVISH = runs.varied(bwk.PrimalDualBwK, misinformed, budget=lambda budget: 1.1 * budget)
STEADY = {"rewards": [[1, 0.75]], "costs": [[[1, 0], [0, 1]]], "rho": [0.5, 0.5]}
FREE = {"rewards": [[0.25, 0.5, 1]], "costs": [[[0], [0], [1]]], "rho": [0.5]}

CLAIMS = [
    runs.rule_claim(
        "primal-dual",
        "PrimalDualBwK pulls each arm once, and then the arm with the largest u/(L·v). The control's ε is "
        "a tenth smaller.",
        rule,
        bwk.PrimalDualBwK,
        runs.varied(bwk.PrimalDualBwK, scaled, v__eta=0.9),
        SOURCE,
        [{}, {"c_rad": 0}, {"c_rad": 0.5}, {"delta": 0.9}],
        [*runs.SHAPES, {"arms": 6, "rho": [0.2, 0.25], "horizon": 2500, "stop": "strict"}],
    ),
    Claim(
        "primal-dual.warm-up",
        "With outcomes that are not random, OPT_LP − ALG ≤ OPT_LP (2√(ln(d + 1)/B) + (K + 1)/B). The control "
        "believes that the budget is a tenth larger.",
        warm_up,
        subject=bwk.PrimalDualBwK,
        control=LAVISH,
        with_policy=as_algorithm,
        source=SOURCE,
        evidence="pathwise",
        cases=generators.both_rules(
            runs.SPLIT, STEADY, {**STEADY, "rho": [0.25, 0.625]}, FREE, horizon=20_000
        ),
        search=lambda: generators.tables(1, 4, 3, horizon=st.integers(100, 20_000), stop=generators.STOPS),
        examples=40,
        shrink=halve(),
        latex=r"\mathrm{OPT}_{LP} - \mathrm{ALG} \leq \mathrm{OPT}_{LP}(2\sqrt{\ln(d+1)/B} + (K+1)/B)",
    ),
    Claim(
        "primal-dual.clean-event",
        "With probability 0.95 every interval holds, and then the warm-up's bound grows only by the measured "
        "errors of the estimates, E_r + E_c OPT_LP/B. The control believes that the budget is a tenth "
        "larger.",
        clean_event,
        subject=bwk.PrimalDualBwK,
        control=LAVISH,
        with_policy=as_algorithm,
        evidence="pathwise",
        cases=[
            {**runs.SPLIT, "horizon": 20_000},
            *generators.both_rules(runs.CROSSED, runs.THRIFT, horizon=100_000),
            {**FREE, "horizon": 400_000},
        ],
        search=lambda: generators.tables(3, 3, 2, horizon=st.just(20_000), stop=generators.STOPS),
        examples=15,
        latex=r"\mathrm{OPT}_{LP} - \mathrm{ALG} \leq \mathrm{OPT}_{LP}(2\varepsilon + (K+1+E_c)/B) + E_r",
    ),
    Claim(
        "primal-dual.coverage",
        "The average of N Bernoulli outcomes is further than rad(average, N) from its mean with probability "
        "at most 2 exp(−C_rad/2), summing the binomial distribution. The control drops the term C_rad/N.",
        coverage,
        subject=radius,
        control=lambda mean, n, c_rad: math.sqrt(c_rad * mean / n),
        evidence="exact",
        cases=[{"n": n, "c_rad": c_rad} for n in (10, 60, 300) for c_rad in (2, 8, 25)],
        latex=r"\Pr(|\nu - \hat\nu| > \sqrt{C\hat\nu/N} + C/N) \leq 2e^{-C/2}",
    ),
    Claim(
        "primal-dual.algebra",
        "The steps of the proof give the bound at the best ε, and C_rad gives any δ. The control's bound has "
        "ε for 2ε.",
        algebra,
        subject=bwk.PrimalDualBwK,
        control=_OneEpsilon,
        evidence="symbolic",
    ),
]
