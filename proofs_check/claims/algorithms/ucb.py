"""UCB-BwK: its rule, the optimism of its LP, and its explicit regret bound."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import bwk_ref as bwk
from bwk_ref.algorithms.shared.pacing import drift, unpaced
from bwk_ref.algorithms.ucb import PEELING, reach
from bwk_ref.model import Array
from proofs_check.arithmetic.symbolic import at_most, fraction, identity, positive, solved, sympy, with_fields
from proofs_check.claims import generators, runs
from proofs_check.faults import as_algorithm, scaled
from proofs_check.framework.claim import Case, Claim, Inequality, halve, loses_at_most, round_off
from proofs_check.recording import recount
from proofs_check.stats import azuma

SOURCE = "Agrawal and Devanur 2014"


def chernoff(mean: Array, z: Array) -> Array:
    bounds = [np.sqrt(z / 2), np.sqrt(2 * z * (1 - mean)), z + np.sqrt(z**2 + 2 * z * mean)]
    return np.asarray(np.min(np.broadcast_arrays(*bounds), axis=0))


def rule(algorithm: Any, instance: bwk.Instance, rng: Any, **setting: Any) -> Iterator[Inequality]:
    run = runs.observed(algorithm(**setting), instance, rng, tap=True)
    (K, d, T, B), vanish, epsilon = run.sizes, setting.get("vanish"), setting.get("epsilon", 0)
    x = math.log(4 * K * (d + 1) * T / setting.get("delta", 0.05))
    if epsilon == "safe":
        epsilon = (K + 2 * math.sqrt(2 * x * K * T) + math.sqrt(2 * x * T) + 1) / B

    def above(mean: Array, n: Array) -> Array:
        return chernoff(mean, (1.3 * np.log(vanish * T / (K * n)).clip(0) if vanish else x) / n)

    rewards, costs = run.optimism(above, lambda mean, n: above(1 - mean, n))
    yield from runs.solves_lp(run, rewards, costs, (1 - epsilon) * B, setting.get("pace", "fixed"))


def intervals(radius: Callable[..., float], rng: Any, z: float) -> Iterator[Inequality]:
    mean = np.linspace(0, 1, 401)[:-1]
    end = mean + [radius(m, z) for m in mean]
    yield Inequality(
        (end - mean).max(), math.sqrt(z / 2), "within Hoeffding's radius", tolerance=round_off(2)
    )
    mean, end = np.maximum(mean[end < 1], 1e-300), end[end < 1]
    kl = mean * np.log(mean / end) + (1 - mean) * np.log((1 - mean) / (1 - end))
    yield Inequality(z, kl.min(), "beyond the Chernoff interval", tolerance=round_off(4))


def optimism(algorithm: Any, rng: np.random.Generator, **case: Any) -> Inequality:
    instance, values = generators.stochastic(**case), []

    class Watched:
        def __init__(self, problem: bwk.Problem, rng: np.random.Generator) -> None:
            self.policy = algorithm()(problem, rng)
            self.observe = self.policy.observe

        def act(self) -> Array:
            x: Array = self.policy.act()
            values.append(x[:-1] @ self.policy.UCB)
            return x

    bwk.run(Watched, instance, rng)
    B, overdraft = instance.problem.budget, instance.problem.stop == "overdraw"
    opt = bwk.lp_bound(instance).value / instance.horizon * B / (B + overdraft)
    return Inequality(opt, min(values), "OPT_LP/T ≤ the LP's value", tolerance=runs.LP_TOLERANCE, delta=0.05)


def vanishing(algorithm: Any, rng: Any, mean: float, gamma: float, horizon: int, vanish: float) -> Inequality:
    policy = algorithm(vanish=vanish)(bwk.Problem(2, 1, horizon, 1.0), rng)
    alive = np.ones(1)  # the chance of each number of successes, on the paths that have never been γ too low
    for n in range(1, horizon + 1):
        alive = np.convolve(alive, [1 - mean, mean])
        upper = np.arange(n + 1) / n + reach(np.arange(n + 1) / n, policy.divergence(n))
        alive[upper < mean - gamma] = 0
    allowed = _ever_wrong(vanish * horizon, gamma)
    return Inequality(1 - alive.sum(), allowed, "ever γ too low", vacuous=allowed >= 1)


def regret(algorithm: Any, rng: np.random.Generator, setting: Case, **case: Any) -> Inequality:
    instance, config = generators.stochastic(**case), bwk.UCBBwK(**setting)
    p, opt = instance.problem, bwk.lp_bound(instance).value
    allowance = config.bound(opt, p.null_arm, p.n_resources, p.horizon, p.budget)
    reward = recount.run(algorithm(**setting), instance, rng).reward
    return loses_at_most(opt, reward, allowance, "regret", delta=config.delta * (2 if config.vanish else 1))


def lasts(policy: bwk.PolicyFactory, rng: np.random.Generator, **case: Any) -> Inequality:
    instance = generators.stochastic(**case)
    spent = (recount.run(policy, instance, rng, enforce=False).spent / (instance.budget - 1)).max()
    return Inequality(spent, 1, "the spend of all T rounds over B − 1", delta=0.05)


def proved_loss(opt: Any, T: Any, B: Any, Delta: Any, gamma: Any, unplanned: Any) -> Any:
    """OPT_LP less the rounds' LPs and the drift, if the paces fall short of B by `unplanned` in all."""
    return opt - (T * _lp_floor(opt, T, B, gamma, unplanned / T) - Delta)


def _lp_floor(opt: Any, T: Any, B: Any, gamma: Any, short: Any) -> Any:
    """Of a round's LP, whose pace is `short` of ρ and whose bounds are at most γ wrong."""
    return opt / T - gamma - (gamma + 1 / T + short) * opt / B


def worst_error(bounds: Any, enough: Any, delta: Any) -> Any:
    """γ: with probability 1 − δ, none of so many vanishing bounds is ever more than γ wrong."""
    gamma = positive("gamma")
    return solved(bounds * _ever_wrong(enough, gamma), delta, gamma)


def _ever_wrong(enough: Any, gamma: Any) -> Any:
    """The chance for one bound that closes after `enough` pulls. `ucb-bwk.vanishing` checks it exactly."""
    return 3 / (enough * gamma**2)


def _shared_steps() -> Iterator[Inequality]:
    """Steps 1 to 4 of the proof, which give the terms that the three algorithms with an LP share."""
    sp, (opt, K, d, T, B, x, k, D, gamma, short) = sympy(), positive("OPT K d T B x k Delta gamma short")
    widths = K * sp.integrate(2 * sp.sqrt(x / (2 * k)), (k, 0, T / K))  # equal counts are the worst
    proved, delta = K + widths + 2 * azuma(T, 1, sp.exp(-x), sp), 4 * K * (d + 1) * T * sp.exp(-x)
    yield identity(drift(K, d, T, delta, sp), proved, "step 1: Δ, if each event has the chance e^(−x)")
    rho = B / T
    scaled_down = (rho - short) / (rho + 1 / T + gamma) * (opt / T - gamma)
    yield at_most(_lp_floor(opt, T, B, gamma, short), scaled_down, "step 2: the optimum, scaled down")
    lost = T - solved(rho * k + D, B - 1, k)  # the rounds after the earliest stop
    yield identity(unpaced("fixed", D, B, sp), rho * lost, "step 3: the fixed pace")
    slowed = rho * lost + (D + 1) * sp.integrate(1 / k, (k, 1, sp.cancel((T + lost) / lost)))
    yield identity(unpaced("updated", D, B, sp), slowed, "step 4: the updated pace")


def algebra(algorithm: Any, rng: np.random.Generator) -> Iterator[Inequality]:
    sp, (opt, K, d, T, B, t, delta, v), epsilon = sympy(), positive("OPT K d T B t delta v"), fraction("e")
    yield from _shared_steps()
    Delta = drift(K, d, T, delta, sp)
    gamma, safe = worst_error((d + 1) ** 2, v * T / K, delta), unpaced("fixed", Delta, B, sp)
    settings: list[tuple[str, Case, Any, Any]] = [
        ("by default", {}, 0, 0),
        ("at any ε", {"epsilon": epsilon}, 0, epsilon * B),
        ("at the safe ε", {"epsilon": "safe"}, 0, safe),
        ("at an updated pace", {"pace": "updated"}, 0, 0),
        ("with vanishing intervals", {"vanish": v}, gamma, 0),
    ]
    for label, setting, wrong, held in settings:
        config = with_fields(algorithm(), delta=delta, **setting)
        proved = proved_loss(opt, T, B, Delta, wrong, held + unpaced(config.pace, Delta, B, sp))
        yield identity(config.bound(opt, K, d, T, B, sp), proved, f"the bound {label}")
    blocks = PEELING * (1 / sp.E + 1 / sp.log(PEELING)) / 2
    yield Inequality(float(blocks), _ever_wrong(1, 1), "step 5: the sum over the blocks of pulls")
    vanishing_widths = sp.sqrt(PEELING / 2) * sp.integrate(sp.sqrt(t) * sp.exp(-t / 2), (t, 0, sp.oo))
    yield Inequality(float(vanishing_widths), math.sqrt(2 * math.log(8)), "vanishing widths sum to less")


class _NoEarlyStop(bwk.UCBBwK):
    def held_back(self, K: Any, d: Any, T: Any, B: Any, m: Any = math) -> Any:
        return super().held_back(K, d, T, B, m) - 1


COINS = {"rewards": [[1, 0], [0, 1], [1, 1]], "costs": [[[1], [0]], [[1], [1]], [[0], [0]]], "rho": [0.25]}

CLAIMS = [
    RULE := runs.rule_claim(
        "ucb-bwk",
        "each round's distribution solves the LP of the confidence bounds, at the fixed or the updated pace. "
        "The control's x is a tenth smaller.",
        rule,
        bwk.UCBBwK,
        runs.varied(bwk.UCBBwK, scaled, x=0.9, enough=0.9),
        SOURCE,
        [
            {},
            {"epsilon": 0.25, "pace": "updated", "delta": 0.5},
            {"vanish": 1},
            {"vanish": 0.03, "pace": "updated"},
            {"epsilon": "safe", "delta": 0.9},
        ],
        [*runs.SHAPES, {"arms": 1, "rho": [0.5], "horizon": 1500, "stop": "strict"}],
    ),
    Claim(
        "ucb-bwk.intervals",
        "An interval holds every mean within divergence z of the average, so Chernoff's bound covers it; and "
        "it is within Hoeffding's. The control is the normal approximation, √(2z·mean(1 − mean) + z²).",
        intervals,
        subject=reach,
        control=lambda mean, z: math.sqrt(2 * z * mean * (1 - mean) + z * z),
        evidence="pathwise",
        cases=[{"z": z} for z in (1e-4, 1e-3, 0.01, 0.1, 0.5)],
    ),
    Claim(
        "ucb-bwk.optimism",
        "With probability 0.95, the LP's value is at least OPT_LP/T in every round, or B/(B + 1) of it under "
        "overdraw.",
        optimism,
        subject=bwk.UCBBwK,
        source=SOURCE,
        cases=generators.both_rules(COINS, runs.CROSSED, runs.THRIFT, horizon=2_000),
        repeats=2,
        latex=r"\min_t \mathrm{LP}(\mathrm{UCB}_t, \mathrm{LCB}_t) \geq \mathrm{OPT}_{LP}/T",
        paired=RULE,
    ),
    Claim(
        "ucb-bwk.vanishing",
        "A vanishing interval is ever more than γ wrong with probability at most 3K/(vTγ²), over every path "
        "of Bernoulli outcomes.",
        vanishing,
        subject=bwk.UCBBwK,
        evidence="exact",
        cases=[
            {"mean": mean, "gamma": gamma, "horizon": 1_000, "vanish": vanish}
            for mean, gamma, vanish in ((0.5, 0.1, 1), (0.9, 0.1, 1), (0.2, 0.1, 1), (0.6, 0.4, 0.03))
        ],
        latex=r"\Pr(\exists N: \mathrm{UCB}_N < \mu - \gamma) \leq 3K/(vT\gamma^2)",
        paired=RULE,
    ),
    Claim(
        "ucb-bwk.regret",
        "With probability 0.95, OPT_LP − ALG ≤ Δ + (εB + Δ + 2) OPT_LP/B, for Δ = K + 2√(2xKT) + √(2xT). The "
        f"updated pace multiplies the second Δ by a logarithm. {runs.STINGY}",
        regret,
        subject=bwk.UCBBwK,
        control=runs.varied(bwk.UCBBwK, runs.stingy),
        with_policy=as_algorithm,
        cases=[{**table, "horizon": 500_000, "setting": {}} for table in (runs.SPLIT, runs.PACED)]
        + [
            case
            for setting in ({}, {"epsilon": "safe"}, {"pace": "updated"}, {"vanish": 1})
            for case in generators.both_rules(runs.THRIFT, runs.CROSSED, horizon=500_000, setting=setting)
        ],
        shrink=halve(),
        latex=r"\mathrm{OPT}_{LP} - \mathrm{ALG} \leq \Delta"
        r" + (\varepsilon B + \Delta + 2)\mathrm{OPT}_{LP}/B",
    ),
    Claim(
        "ucb-bwk.budget",
        "At ε = (Δ + 1)/B ≤ 1, with probability 0.95 the budget lasts all T rounds. The control has ε = 0.",
        lasts,
        subject=bwk.UCBBwK(epsilon="safe"),
        control=bwk.UCBBwK(),
        source=SOURCE,
        cases=generators.both_rules(COINS, runs.CROSSED, horizon=200_000),
    ),
    Claim(
        "ucb-bwk.algebra",
        "For all δ, ε and v, and at both paces, the steps of the proof give the bound. The control's bound "
        "forgets one round.",
        algebra,
        subject=bwk.UCBBwK,
        control=_NoEarlyStop,
        evidence="symbolic",
    ),
]
