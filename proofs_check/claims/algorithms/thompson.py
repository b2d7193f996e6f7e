"""Thompson sampling: its rule, its Bayesian regret, and the LP of the paper's example."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any, get_args

import numpy as np

import bwk_ref as bwk
from bwk_ref.algorithms.shared.pacing import Pace, drift, unpaced
from bwk_ref.algorithms.shared.simplex import simplex
from proofs_check.arithmetic import exact
from proofs_check.arithmetic.symbolic import identity, positive, sympy
from proofs_check.claims import generators, runs
from proofs_check.claims.algorithms import ucb
from proofs_check.faults import altered, as_algorithm
from proofs_check.framework.claim import Case, Claim, Inequality
from proofs_check.framework.means import Expectation
from proofs_check.recording import recount
from proofs_check.stats import azuma

SOURCE = "Ferreira, Simchi-Levi and Wang 2018"
MOST_DRAWS = 400
PRIORS: list[Case] = [
    {"pace": "fixed", "priced": True, "prices": [1.0, 0.01], "rho": 0.75, "horizon": 300_000},
    {"pace": "fixed", "priced": True, "rho": 0.5, "horizon": 200_000},
    {"pace": "fixed", "priced": False, "rho": [0.75, 0.875], "horizon": 200_000},
    {"pace": "updated", "priced": False, "rho": 0.75, "horizon": 500_000},
]


def rule(
    algorithm: Any, instance: bwk.Instance, rng: Any, priced: bool = False, **setting: Any
) -> Iterator[Inequality]:
    K = instance.problem.null_arm
    prices = np.linspace(3, 0, K) if priced else None
    run = runs.observed(algorithm(prices=prices, **setting), instance, rng, tap=True)
    (draws, coins), outcomes, real = run.trace.seed.stream("policy").spawn(2), run.outcomes, run.arms < K
    outcomes[real] = coins.random(outcomes[real].shape) < outcomes[real]
    pulls, successes = run.tallies(outcomes)
    successes = successes[:, :, 1:] if priced else np.roll(successes, -1, axis=2)  # the reward is drawn last
    means = draws.beta(1 + successes, 1 + pulls - successes)
    costs = means[:, :, : run.problem.n_resources] * run.problem.max_cost
    rewards = means[:, :, -1] if prices is None else prices * costs[:, :, 0]
    yield from runs.solves_lp(run, rewards, costs, run.problem.budget, setting.get("pace", "fixed"))


def bayesian(
    algorithm: Any,
    rng: Any,
    pace: Any,
    priced: bool,
    rho: Any,
    horizon: int,
    prices: Any = (0.01, 1.0),
    stop: Any = "strict",
    draws: int = 0,
) -> Expectation:
    T, budget = horizon, np.array(rho, ndmin=1) * horizon
    d, B, policy = len(budget), budget.min(), algorithm(pace, prices if priced else None)
    if priced:
        bound, most, noise = 55 * math.sqrt(2 * T * math.log(2)), B + 1, azuma(T, 2, 1 / T)
    else:
        bound, most, noise = bwk.ThompsonSampling(pace).bound(2, d, T, B), T, azuma(T, 1 + T / B, 1 / T)

    def regret() -> float:
        """It is below −noise so seldom that clipping it there moves the mean by under 1."""
        means = rng.random((1 + d, 2))
        instance = (
            _shop(prices, means[0], B, T, stop)
            if priced
            else bwk.Bernoulli(means[0], means[1:].T, budget, T, stop=stop)
        )
        return float(max(bwk.lp_bound(instance).value - recount.run(policy, instance, rng).reward, -noise))

    return Expectation(
        regret, bound + 1, "Bayesian regret", within=(-noise, most), runs=max(draws, MOST_DRAWS)
    )


def _shop(prices: Any, demand: Any, stock: float, horizon: int, stop: Any) -> bwk.Stochastic:
    sold = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    chances = np.where(sold, demand, 1 - demand).prod(axis=1)
    return bwk.Stochastic(sold * prices, sold, stock, horizon, chances, stop=stop)


def example(
    build: Callable[..., Any], rng: Any, stock: str, value: str, mixture: list[str]
) -> Iterator[Inequality]:
    prices = np.array([Fraction(p) for p in ("29.9", "34.9", "39.9", "44.9")])
    demand = np.array([Fraction(k, 10) for k in (8, 6, 3, 1)])
    x = np.array([float(Fraction(v)) for v in mixture])
    best = exact.maximum(prices * demand, [demand, [1] * 4], [Fraction(stock), 1])
    yield Inequality.equal(best, Fraction(value), "the value, in rationals")
    instance, pace = build(float(Fraction(stock)), 1_000), np.array([float(Fraction(stock))])
    found, (rewards, costs) = bwk.lp_bound(instance), instance.means()
    yield Inequality.equal(found.value / 1_000 / float(best), 1, "the benchmark", tolerance=runs.LP_TOLERANCE)
    ours = simplex(4, 1).solve(rewards[:-1], costs[:-1], pace)
    yield Inequality.equal(ours[:-1], x, "the mixture of the algorithm's solver", tolerance=runs.LP_TOLERANCE)


def algebra(algorithm: Any, rng: np.random.Generator) -> Iterator[Inequality]:
    sp, (K, d, T, B) = sympy(), positive("K d T B")
    delta = 1 / T
    Delta = drift(K, d, T, delta, sp) + 1  # the 1: draws outside the intervals
    for pace in get_args(Pace):
        proof = ucb.proved_loss(T, T, B, Delta, 0, unpaced(pace, Delta, B, sp)) + delta * T
        yield identity(algorithm(pace).bound(K, d, T, B, sp), proof, f"at the {pace} pace")


class _NeverWrong(bwk.ThompsonSampling):
    def bound(self, K: Any, d: Any, T: Any, B: Any, m: Any = math) -> Any:
        return super().bound(K, d, T, B, m) - 1


CLAIMS = [
    RULE := runs.rule_claim(
        "thompson",
        "each round's distribution solves the LP of means drawn from the Beta posteriors. The control's "
        "prior has seen one failure.",
        rule,
        bwk.ThompsonSampling,
        runs.varied(bwk.ThompsonSampling, altered, beta=lambda beta: beta + 1),
        SOURCE,
        [{}, {"pace": "updated"}, {"priced": True}],
    ),
    Claim(
        "thompson.bayesian-regret",
        "Over instances drawn from the prior, the mean regret is within Theorem 1's 55 p_max √(TK ln K) for "
        "one product, and within our bound for general outcomes at either pace.",
        bayesian,
        subject=bwk.ThompsonSampling,
        with_policy=as_algorithm,
        source=f"{SOURCE}, Theorem 1",
        cases=[*PRIORS[:2], {**PRIORS[2], "stop": "overdraw"}, PRIORS[3]],
        thorough=generators.both_rules(*PRIORS),
        latex=r"\mathbb{E}_\theta[\mathrm{OPT}_{LP} - \mathrm{ALG}] \leq 55\,p_{\max}\sqrt{TK\ln K}",
        paired=RULE,
    ),
    Claim(
        "thompson.single-product",
        "The paper's example earns 10.10 a round with a quarter of an item a round, and 17.95 with half. The "
        "control has one item more.",
        example,
        subject=bwk.instances.single_product,
        control=lambda stock, horizon: bwk.instances.single_product(stock + 1 / horizon, horizon),
        evidence="exact",
        cases=[
            {"stock": "1/4", "value": "10.10", "mixture": ["0", "0", "3/4", "1/4"]},
            {"stock": "1/2", "value": "17.95", "mixture": ["0", "2/3", "1/3", "0"]},
        ],
    ),
    Claim(
        "thompson.algebra",
        "UCB-BwK's proof at OPT_LP = T and δ = 1/T, with Δ + 1 for Δ, plus δT, gives the bound. The control "
        "forgets that the intervals can fail.",
        algebra,
        subject=bwk.ThompsonSampling,
        control=_NeverWrong,
        evidence="symbolic",
    ),
]
