"""The rates and bounds that the learners compute are the optimised forms of their general bounds."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import bwk_ref as bwk
from proofs_check.arithmetic.symbolic import (
    at_most,
    exact,
    fraction,
    identity,
    non_negative,
    positive,
    solved,
    sympy,
    with_fields,
)
from proofs_check.arithmetic.theorems import regret_bound
from proofs_check.framework.claim import Claim, Inequality


def _carries(config: Any, n: Any, T: Any, delta: Any, proved: Any, label: str) -> Iterator[Inequality]:
    """The learner's bound, and the one that the checks hold it to, are what was proved."""
    yield identity(config.bound(n, T, delta, sympy()), proved, label)
    yield identity(regret_bound(config, n, T, delta, sympy()), proved, f"{label}, in the checks")


def tuned_rates(factor: float, rng: np.random.Generator) -> Iterator[Inequality]:
    sp, (T, a, b, d, eta, scale, u) = sympy(), positive("T a b d eta scale u")
    n, delta = sp.exp(a), sp.exp(-b)  # all n > 1 and δ < 1
    hedge, descent = a / eta + eta * T / 8, bwk.GradientDescent()
    ix = (2 * sp.log(d + 1) / eta + eta * T * d), b / eta + sp.log(d + 1) + b  # the second pays for δ
    generals: list[tuple[Any, Any, Any, Any]] = [
        (bwk.Hedge(), n, hedge, 0),
        (bwk.Exp3(), n, a / eta + eta * T * n / 2, 0),
        (bwk.Exp3IX(), d, *ix),
        (descent, d + 1, 1 / (2 * eta) + eta * d * T / 2, 0),
    ]
    for config, actions, general, rest in generals:
        name, tuned = type(config).__name__, {eta: exact(factor) * config.learning_rate(actions, T, sp)}
        yield identity(sp.diff(general, eta).subs(tuned), 0, f"{name}: no rate is better")
        yield from _carries(config, actions, T, delta, (general + rest).subs(tuned), f"{name}: its bound")
    yield from _carries(with_fields(bwk.Hedge(), rate=eta), n, T, delta, hedge, "Hedge at any rate")
    for each, furthest in (((1 - u) / 2, 1), ((1 + u) / 2, 0)):  # a vertex is furthest from below 1/2
        config = with_fields(descent, scale=scale, start=d * each)
        general = ((furthest - each) ** 2 + (d - 1) * each**2) / (2 * eta) + eta * d * T / 2
        proved = general.subs(eta, config.learning_rate(d + 1, T, sp))
        yield from _carries(config, d + 1, T, delta, proved, "gradient descent at any scale and start")


def exp3_p(factor: float, rng: np.random.Generator) -> Iterator[Inequality]:
    sp, (T, a, b), c = sympy(), positive("T a b"), non_negative("c")
    n, delta = sp.exp(a**2), sp.exp(a**2 - (a + c) ** 2)  # ln n = a² and ln(n/δ) = (a + c)²
    config = with_fields(bwk.Exp3P(), delta=delta)
    (eta, gamma, beta), bound = map(exact, config.rates(n, T, sp)), exact(config.bound(n, T, delta, sp))
    yield at_most(5 * n * beta, bound / T, "β < 1/10 wherever the bound is below T and n ≥ 2")
    yield at_most(gamma, bound / (2 * T), "γ < 1/2 there")
    yield at_most(1.1 * n * eta, gamma, "(1 + β)nη ≤ γ")
    general = beta * T * n + gamma * T + exact(1.1) * eta * n * T + (a + c) ** 2 / beta + a**2 / eta
    yield at_most(general, exact(factor) * bound, "equation (3.12) gives the bound")
    yield at_most(exact(0.999) * bound.subs(c, 0), general.subs(c, 0), "with under 0.1% to spare at δ = 1")
    yield from _carries(config, n, T, delta * sp.exp(-b), bound + b / beta, "and the bound at a smaller δ")


def _tsallis(config: bwk.TsallisINF, first: Any, second: Any, n: Any, T: Any) -> Any:
    """The penalty 4√n/η_T and the stability terms first·η_t√n + second·η_t²n, at the learner's own rates."""
    sp, t, learner = sympy(), positive("t"), config(bwk.Game(2, 1), np.random.default_rng(0))
    learner.act()
    eta = exact(learner.eta) / sp.sqrt(t)
    stability = sp.integrate(first * eta * sp.sqrt(n), (t, 0, T)) + sp.integrate(
        second * eta**2 * n, (t, 1, T)
    )
    early = solved(eta, 1, t) if second else 1  # rounds that cost 1: the second term needs η_t ≤ 1
    return 4 * sp.sqrt(n) / eta.subs(t, T) + stability + early


def _stability(first: Any, second: Any, reduced: bool) -> Iterator[Inequality]:
    """An arm of probability p expects to add at most first·η√p + second·η² to a round's stability."""
    eta, f = fraction("eta"), fraction("f")

    def added(root: Any, estimate: Any) -> Any:
        return eta * root**3 * estimate**2 / (2 + eta * root * estimate)

    for root, rare in ((eta * f, True), (eta / f, False)):  # √p, on each side of η
        p, centred = root**2, reduced and not rare
        worst = p * added(root, -1 / (2 * p) if centred else 1 / p)
        unplayed = added(root, exact(-0.5)) if reduced and rare else 0
        yield at_most(
            worst + unplayed, first * eta * root + second * eta**2, "Tsallis-INF: one arm's stability"
        )


def other_bounds(second_order: Any, rng: np.random.Generator) -> Iterator[Inequality]:
    sp, (n, a, gap, x), delta = sympy(), positive("n a gap x"), positive("delta")
    T, ucb = sp.exp(a), bwk.UCB1()
    # A mixability gap is at most 1 and η/8, so it raises Δ² by at most (ln n)/4 and itself: Δ² ≤ S + Δ.
    S = T * gap / 4  # `gap` stands for ln n
    Delta = sp.sqrt(S) + 1
    yield at_most(S + Delta, Delta**2, "AdaHedge: Δ ≤ √S + 1")
    yield from _carries(
        bwk.AdaHedge(), sp.exp(gap), T, delta, 2 * Delta, "AdaHedge: the regret is at most 2Δ"
    )
    for config, first, second in (
        (bwk.TsallisINF(), sp.Rational(1, 8), exact(second_order)),
        (bwk.TsallisINF(False), sp.Rational(1, 2), 0),
    ):
        yield from _stability(first, second, config.reduced_variance)
        yield from _carries(config, n, T, delta, _tsallis(config, first, second, n, T), repr(config))
    # An arm is pulled until two radii fit in its gap, and then only if one of 2t² intervals fails.
    t = sp.Symbol("t", positive=True, integer=True)
    pulls = solved(2 * sp.sqrt(2 * a / x), gap, x) + 1 + sp.summation(2 * t**2 * t**-4, (t, 1, sp.oo))
    yield identity(ucb.gap_bound([gap], T, sp), gap * pulls, "UCB1")
    small, rest = sp.expand(gap * pulls).as_independent(a, as_Add=True)
    split = gap * T + n * (rest + small.subs(gap, 1))  # smaller gaps cost at most gap·T; larger follow that
    yield from _carries(
        ucb, n, T, delta, split.subs(gap, solved(sp.diff(split, gap), 0, gap)), "UCB1, any gaps"
    )


CLAIMS = [
    Claim(
        "learner.tuned-rates",
        "For all n, T and δ, the rates of Hedge, Exp3, Exp3-IX and gradient descent minimise their general "
        "bounds, and give the bounds that the learners carry. The control's rates are 1% larger.",
        tuned_rates,
        subject=1,
        control=1.01,
        evidence="symbolic",
        latex=r"\min_\eta \left(\frac{\ln n}{\eta} + \frac{\eta T}{8}\right) = \sqrt{T \ln n / 2}",
    ),
    Claim(
        "learner.exp3-p.constant",
        "For all n, T and δ, Exp3.P's rates meet the conditions of equation (3.12), which then gives 5.15. "
        "The control is 1% smaller.",
        exp3_p,
        subject=1,
        control=0.99,
        source="Bubeck, Cesa-Bianchi 2012",
        evidence="symbolic",
        latex=r"\beta Tn + \gamma T + (1+\beta)\eta nT + \frac{\ln(n/\delta)}{\beta} + \frac{\ln n}{\eta}"
        r" \leq 5.15\sqrt{Tn\ln(n/\delta)}",
    ),
    Claim(
        "learner.stated-bounds",
        "The bounds of AdaHedge, Tsallis-INF and UCB1 follow from a bound on each round or pull. The control "
        "has the 10 n ln T that Zimmert and Seldin print where their proof gives 14.",
        other_bounds,
        subject=7 / 8,
        control=5 / 8,
        source="the learners' papers",
        evidence="symbolic",
    ),
]
