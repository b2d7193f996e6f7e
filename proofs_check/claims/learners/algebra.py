"""The rates and bounds that the learners compute are the optimised forms of their general bounds."""

import copy
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import bwk_ref as bwk
from proofs_check.arithmetic.symbolic import at_most, exact, identity, non_negative, positive, sympy
from proofs_check.framework.claim import Claim, Inequality


def with_fields(config: Any, **fields: Any) -> Any:
    """A configuration with symbols in place of its numbers."""
    config = copy.copy(config)
    vars(config).update(fields)
    return config


def _tuned(general: Callable[[Any], Any], eta: Any, bound: Any, name: str) -> Iterator[Inequality]:
    x = positive("x")
    yield identity(general(eta), bound, f"{name}: the bound is the general one at its rate")
    yield identity(sympy().diff(general(x), x).subs(x, eta), 0, f"{name}: no rate is better")


def tuned_rates(factor: float, rng: np.random.Generator) -> Iterator[Inequality]:
    sp, (T, a, b, rate, scale) = sympy(), positive("T a b rate scale")
    n, delta = sp.exp(a), sp.exp(-b)  # all n > 1 and δ < 1

    def hedge(eta: Any) -> Any:
        return a / eta + eta * T / 8

    def exp3(eta: Any) -> Any:
        return a / eta + eta * T * n / 2

    eta, any_rate = factor * bwk.Hedge().learning_rate(n, T, sp), with_fields(bwk.Hedge(), rate=rate)
    yield from _tuned(hedge, eta, bwk.Hedge().bound(n, T, delta, sp), "Hedge")
    yield identity(any_rate.bound(n, T, delta, sp), hedge(rate), "Hedge at any rate")
    yield from _tuned(exp3, bwk.Exp3().learning_rate(n, T, sp), bwk.Exp3().bound(n, T, delta, sp), "Exp3")

    ix, m = bwk.Exp3IX(), n - 1  # ln(m + 1) = a
    eta = ix.learning_rate(m, T, sp)
    yield from _tuned(lambda eta: 2 * a / eta + eta * T * m, eta, 2 * eta * T * m, "Exp3-IX")
    general = (2 * a + b) / eta + eta * T * m + a + b
    yield identity(ix.bound(m, T, delta, sp).subs(m, rate), general.subs(m, rate), "Exp3-IX at any δ")

    d, descent = positive("d"), bwk.GradientDescent()
    eta, bound = descent.learning_rate(d + 1, T, sp), descent.bound(d + 1, T, delta, sp)
    yield from _tuned(lambda eta: 1 / (2 * eta) + eta * d * T / 2, eta, bound, "gradient descent")
    for k, start in ((1, 0.25), (1, 0.75), (3, 0.75)):
        origin = [sp.Rational(start) / k] * k
        radius = max(sum((o - int(i == j)) ** 2 for i, o in enumerate(origin)) for j in range(k + 1))
        eta, config = scale / sp.sqrt(k * T), with_fields(descent, scale=scale, start=sp.Rational(start))
        general = radius / (2 * eta) + eta * k * T / 2
        yield identity(config.bound(k + 1, T, delta, sp), general, "gradient descent from any start")


def exp3_p(constant: float, rng: np.random.Generator) -> Iterator[Inequality]:
    sp, (T, a, b), c = sympy(), positive("T a b"), non_negative("c")
    n, delta = sp.exp(a**2), sp.exp(a**2 - (a + c) ** 2)  # ln n = a² and ln(n/δ) = (a + c)²
    config = with_fields(bwk.Exp3P(), delta=delta)
    (eta, gamma, beta), bound = map(exact, config.rates(n, T, sp)), exact(config.bound(n, T, delta, sp))
    yield identity(bound, 5.15 * sp.sqrt(T * n) * (a + c), "the bound is the printed one")
    yield identity(beta * 5.15 * n, bound / T, "β < 1/10 wherever the bound is below T and n ≥ 2")
    yield at_most(gamma, bound / (2 * T), "γ < 1/2 there")
    yield at_most(1.1 * n * eta, gamma, "(1 + β)nη ≤ γ")
    general = beta * T * n + gamma * T + exact(1.1) * eta * n * T + (a + c) ** 2 / beta + a**2 / eta
    yield at_most(general, exact(constant) * sp.sqrt(T * n) * (a + c), "equation (3.12) gives the constant")
    yield identity(
        config.bound(n, T, delta * sp.exp(-b), sp), bound + b / beta, "and the bound at a smaller δ"
    )


def printed(tsallis_log: int, rng: np.random.Generator) -> Iterator[Inequality]:
    sp, (n, a, gap) = sympy(), positive("n a gap")
    T, delta, ucb = sp.exp(a), sp.Rational(1, 2), bwk.UCB1()
    root = sp.sqrt(n * T)
    yield identity(bwk.AdaHedge().bound(n, T, delta, sp), sp.sqrt(T * sp.log(n)) + 2, "AdaHedge")
    yield identity(
        bwk.TsallisINF().bound(n, T, delta, sp), 2 * root + tsallis_log * n * a + 16, "Tsallis-INF"
    )
    yield identity(bwk.TsallisINF(False).bound(n, T, delta, sp), 4 * root + 1, "plain Tsallis-INF")
    yield identity(ucb.gap_bound([gap], T, sp), 8 * a / gap + (1 + sp.pi**2 / 3) * gap, "UCB1")
    threshold = sp.sqrt(8 * n * a / T)  # smaller gaps cost at most T times this; larger follow the theorem
    split = threshold * T + n * (8 * a / threshold + 1 + sp.pi**2 / 3)
    yield identity(ucb.bound(n, T, delta, sp), split, "UCB1 for any gaps")


CLAIMS = [
    Claim(
        "learner.tuned-rates",
        "For all n, T and δ, the rates of Hedge, Exp3, Exp3-IX and gradient descent minimise their general "
        "bounds, and give the bounds that the learners carry. The control doubles a rate.",
        tuned_rates,
        subject=1,
        control=2,
        evidence="symbolic",
        latex=r"\min_\eta \left(\frac{\ln n}{\eta} + \frac{\eta T}{8}\right) = \sqrt{T \ln n / 2}",
    ),
    Claim(
        "learner.exp3-p.constant",
        "For all n, T and δ, Exp3.P's rates meet the conditions of equation (3.12), which then gives 5.15. "
        "The control claims 5.1.",
        exp3_p,
        subject=5.15,
        control=5.1,
        source="Bubeck, Cesa-Bianchi 2012",
        evidence="symbolic",
        latex=r"\beta Tn + \gamma T + (1+\beta)\eta nT + \frac{\ln(n/\delta)}{\beta} + \frac{\ln n}{\eta}"
        r" \leq 5.15\sqrt{Tn\ln(n/\delta)}",
    ),
    Claim(
        "learner.stated-bounds",
        "AdaHedge, Tsallis-INF and UCB1 carry the bounds that their papers prove. The control has the 10 "
        "that Zimmert and Seldin print where their proof gives 14.",
        printed,
        subject=14,
        control=10,
        source="the learners' papers",
        evidence="symbolic",
    ),
]
