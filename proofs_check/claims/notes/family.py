"""Three statements that do not hold as printed. Each claim is what survives, and its control is the print."""

import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any

import numpy as np

import bwk_ref as bwk
from proofs_check.claims.algorithms.potential import SOURCE, constants, played, potential, psi
from proofs_check.claims.algorithms.switch import smooth_loss
from proofs_check.framework.claim import Claim, Inequality, round_off


def stability(
    factor: Callable[[float], float], rng: Any, d: int, p: int | None, epsilon: float
) -> Iterator[Inequality]:
    steps = np.eye(d)[[0, 0]]
    start, end = played(potential(d, p or math.inf, epsilon), steps)
    yield Inequality((end / start).max(), factor(epsilon), "the gradient's growth", tolerance=round_off(d))
    rise = np.diff(psi(np.array([np.zeros(d), steps[0]]), p or math.inf, epsilon))[0]
    yield Inequality(rise, (1 + epsilon) * start[0], "Claim 2.4", tolerance=round_off(d))
    yield Inequality(math.expm1(epsilon) / epsilon, 1 + epsilon, "the mean growth along a step")
    u = Fraction(6, 5)  # p = 5, d = 100, ε = 1
    yield Inequality.true(u**20 / ((99 + u**5) / 100) ** 4 > 2**5, "the counterexample, in rationals")


def additive(smoothing: Callable[[float, float], float], rng: Any, d: int) -> Iterator[Inequality]:
    for p in (1, 2, 3, 10, 1_000):
        N, A = constants(d, p)
        yield Inequality(smoothing(N, A), min(p, math.log(d)), "at most min(p, ln d)")
        yield Inequality(math.log(d), A, "p(N − 1) is at least ln d")


def prediction_error(loss: Callable[..., float], rng: Any, horizon: int, rho: float) -> Iterator[Inequality]:
    T, eta, outcomes = horizon, rho / math.sqrt(horizon), ([[1, 0]], [[rho, 1]])
    mixture, instance = [1 - eta, eta, 0], bwk.Stochastic(*outcomes, rho * T, T)
    best, seed = bwk.lp_bound(instance), rng.integers(2**62)
    lost = best.value - bwk.fixed_value(instance.draw(0), mixture)
    yield Inequality(lost, loss(eta * T, best.value, rho * T), "the loss")
    yield Inequality.equal(lost, eta * T / (rho + eta * (1 - rho)), "it is about ηT/ρ", tolerance=1 / rho + 1)
    ours = bwk.run(bwk.CheckAndSwitch(mixture, [1 / rho]), instance, seed)
    gap = abs(ours.reward - bwk.run(bwk.Fixed(mixture), instance, seed).reward)
    yield Inequality(gap, 0, "the algorithm keeps this prediction", delta=1 / T, gauge=False)


CLAIMS = [
    Claim(
        "notes.gradient-stability",
        "A step in [0, 1]^d multiplies ∇Ψ by at most e^ε, and Claim 2.4 holds as printed. The control is "
        "Fact 2.3's factor 1 + ε: at p = 5, d = 100 and ε = 1, the first step multiplies a coordinate by "
        "2.049.",
        stability,
        subject=math.exp,
        control=lambda epsilon: 1 + epsilon,
        source=f"{SOURCE}, Fact 2.3",
        evidence="exact",
        cases=[{"d": 100, "p": p, "epsilon": epsilon} for p in (5, 50, None) for epsilon in (1, 0.1)],
        latex=r"\nabla\Psi(\Lambda + z) \leq e^{\varepsilon}\,\nabla\Psi(\Lambda)",
    ),
    Claim(
        "notes.additive-error",
        "p(N − 1)/N ≤ min(p, ln d) for N = d^(1/p). The control is the remark after Fact 2.1, which has no "
        "division by N: p(N − 1) exceeds ln d for every finite p, and is d − 1 at p = 1.",
        additive,
        subject=lambda N, A: A / N,
        control=lambda N, A: A,
        source=f"{SOURCE}, §2",
        evidence="pathwise",
        cases=[{"d": d} for d in (2, 3, 100, 10**6)],
        latex=r"p(1 - d^{-1/p}) \leq \min(p, \ln d) \leq p(d^{1/p} - 1)",
    ),
    Claim(
        "notes.prediction-error",
        "A prediction that is η from optimal loses at most ηT + (ηT + 2) OPT_LP/B. The control is Theorem "
        "1.3's ηT: at T = 10⁶, ρ = 0.1 and η = ρ/√T, a prediction that the algorithm keeps loses about "
        "1,000, not 100.",
        prediction_error,
        subject=smooth_loss,
        control=lambda error, opt, budget: error,
        source="Drago, Celli and Eliáš 2024, Theorem 1.3",
        evidence="pathwise",
        cases=[{"horizon": 10**6, "rho": 0.1}, {"horizon": 40_000, "rho": 0.5}],
        latex=r"\mathrm{OPT}_{LP} - V(\xi) \leq \eta T + (\eta T + 2)\,\mathrm{OPT}_{LP}/B",
    ),
]
