"""Places where a printed statement or parameter of the two sources needs care.

Here a claim holds when the difficulty is confirmed, and its control is the repaired version.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np

import bwk_ref as bwk
from bwk_ref.algorithms.shared import skipping
from proofs_check import certificate, stats
from proofs_check.arithmetic import theorems
from proofs_check.arithmetic.symbolic import identity, positive, sympy
from proofs_check.claims.algorithms import augmented_forms as augmented
from proofs_check.framework.claim import Claim, Inequality
from proofs_check.recording import recount


def negative_probability(horizon: int, rng: np.random.Generator) -> Iterator[Inequality]:
    sp = sympy()
    tenth, problem = sp.Rational(1, 10), bwk.Problem(5, 1, horizon, horizon / 10)
    yield Inequality.true(skipping.published_mu(1, horizon, tenth, tenth, sp) > tenth, "1 − π − μ < 0")
    before, at = (skipping.published_mu(1, T, tenth, tenth, sp) for T in (184_206, 184_207))
    yield Inequality.true(before > tenth and at <= tenth, "the least horizon that works is 184,207")
    plan = skipping.plan(problem, 0.9, 0.1, "tight", "split")
    yield Inequality(1 - plan.p_A - plan.p_W, 0.04, "the tight rule skips under 4% of the rounds")


def bandit_pace(pace: Callable[..., bwk.PolicyFactory], rng: np.random.Generator) -> Iterator[Inequality]:
    """The seeds are part of the counterexample, so every seed of the suite gives this answer."""
    instance, null = bwk.instances.late_reward(4_000_000), [0, 0, 1]
    problem, right = instance.problem, augmented.configure("bandit", null, 0.5)
    floor = augmented.floor("bandit", right.plan(problem), 0, instance.rewards[:, 1].sum(), problem)
    policy = augmented.configure("bandit", null, 0.5, worst_case=pace(right.worst_case, problem.budget))
    short = stats.confirmed(
        lambda seed: recount.run(policy, instance, seed).reward < floor, 4 * augmented.DELTA
    )
    yield Inequality.true(short, "it earns less than the theorem's floor, run after run")


def _exceeds(trials: int, p: float, most: float) -> float:
    """P(Binomial(trials, p) > most), from the terms up to `most`."""
    k = np.arange(math.floor(most))
    steps = np.log((trials - k) / (k + 1) * p / (1 - p))
    return float(1 - np.exp(trials * math.log1p(-p) + np.append(0, steps.cumsum())).sum())


def small_trust(skip: skipping.Skip, rng: np.random.Generator) -> Iterator[Inequality]:
    sp, (T, pi, rho, a) = sympy(), positive("T pi rho a")
    mu, mean = skipping.published_mu(1, T, rho, sp.exp(-a), sp), pi * rho * T
    margin = sp.limit((mean / (1 - mu) - mean) / theorems.deviation(mean, sp.exp(-a), sp), T, sp.oo)
    yield identity(margin, 2 * sp.sqrt(pi / rho), "the share's margin tends to 2√(π/ρ) of the one needed")
    for horizon in (10**4, 10**6, 10**8):
        plan = skipping.plan(bwk.Problem(2, 1, horizon, horizon / 2), 0.01, 0.05, skip, "bandit")
        dies = _exceeds(horizon // 2 - 2, plan.p_A, plan.B_A - 1)
        yield Inequality(4 * 0.05, dies, "on the cliff, the prediction's share dies with probability over 4δ")


def last_round(dropped: int, rng: np.random.Generator) -> Iterator[Inequality]:
    instance = bwk.Stochastic([[1]], [[0.75]], budget=10, horizon=100, stop="overdraw")
    run = certificate.certify(instance, 0)
    yield Inequality.true(run.usage.sum(axis=0).max() >= 10, "with the round that trips the rule, spend ≥ B")
    most = run.usage[: len(run.usage) - dropped].sum(axis=0).max()
    yield Inequality.true(most < 10, "without it, no resource has spent B")


def one_resource(experts: int, rng: np.random.Generator) -> Iterator[Inequality]:
    """One arm whose cost is a fair coin, and ρ = 1/2: the dual can only guess."""
    for T in (100, 10_000):
        # Every dual expects T/2, and the better of the resource and time expects T/2 + E|S_T|/4.
        regret = T * math.comb(T, T // 2) / 2**T / 4
        yield Inequality.true(regret > math.sqrt(T * math.log(experts) / 2), "Reg_D exceeds √(T ln d/2) = 0")
        yield Inequality(regret, bwk.Hedge().bound(2, T), "and is within √(T ln(d + 1)/2)")


CLAIMS = [
    Claim(
        "notes.negative-probability",
        "At T = 50,000, ρ = 0.1, π = 0.9 and δ = 0.1, the published μ makes 1 − π − μ negative, and the "
        "tight rule skips under 4% of the rounds. The control has T = 184,207.",
        negative_probability,
        subject=50_000,
        control=184_207,
        source="Drago et al. 2024, §5",
        evidence="exact",
        latex=r"\mu = \frac{2\sqrt{2\ln(1/\delta)}}{\rho\sqrt{T}} = 0.192 > 1 - \pi",
    ),
    Claim(
        "notes.bandit-pace",
        "Under bandit feedback, a worst-case policy that keeps the pace B/T falls short of the robustness "
        "guarantee on the late reward. The control keeps the pace B_W/T.",
        bandit_pace,
        subject=augmented.whole_pace,
        control=lambda worst_case, budget: worst_case,
        source="Drago et al. 2024, code",
    ),
    Claim(
        "notes.small-trust",
        "The short paper's bandit rule leaves the prediction too small a margin when π < ρ/4, however large "
        "T is. The control is the tight rule.",
        small_trust,
        subject="short-paper",
        control="tight",
        source="Drago et al. 2023, §3",
        evidence="exact",
        latex=r"\lim_{T\to\infty} \frac{B_A - \pi B}{\varphi(\pi B, \delta)} = 2\sqrt{\pi/\rho}",
    ),
    Claim(
        "notes.last-round",
        "In Kesselheim (2026), τ must include the round that exhausts a budget: without it, no resource "
        "need have spent B. The control includes it.",
        last_round,
        subject=1,
        control=0,
        source="Kesselheim, §3",
        evidence="exact",
    ),
    Claim(
        "notes.one-resource",
        "The dual regret O(√(T log d)) of Kesselheim (2026) is to be read with d + 1: at d = 1 every dual "
        "has expected regret of order √T. The control has d + 1.",
        one_resource,
        subject=1,
        control=2,
        source="Kesselheim, §3",
        evidence="exact",
    ),
]
