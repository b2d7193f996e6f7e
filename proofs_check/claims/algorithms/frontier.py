"""The two ratios of Theorem 3.1 for all parameter values, and why no algorithm has better ones."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any

import numpy as np

import bwk_ref as bwk
from bwk_ref.algorithms.shared import skipping
from bwk_ref.algorithms.shared.skipping import Plan, published_mu, safe_mean
from proofs_check.arithmetic import exact
from proofs_check.arithmetic.symbolic import (
    at_most,
    fraction,
    identity,
    non_negative,
    positive,
    solved,
    sympy,
)
from proofs_check.arithmetic.theorems import consistency, deviation, robustness
from proofs_check.claims.algorithms import augmented_forms as augmented
from proofs_check.claims.model import SOLVER_GAP
from proofs_check.framework.claim import Claim, Inequality, round_off


def formulas(robust: Callable[[Any, Any], Any], rng: np.random.Generator) -> Iterator[Inequality]:
    sp, (pi, rho, v, a, x) = sympy(), positive("pi rho v a x")
    # WC's rounds earn the share x of the best arm that a cost of 1 a round leaves within the pace.
    worst_case = (1 - pi) * solved(x * 1 + (1 - x) * 0, rho, x)
    # Bernstein's tail exp(−x²/(2v + 2x/3)) is e^(−a) at this x, and φ adds its values for small and large v.
    root = max(sp.solve(x**2 - a * (2 * v + 2 * x / 3), x), key=lambda r: r.subs({a: 1, v: 1}))
    phi = root.subs(v, 0) + sp.limit(root / sp.sqrt(v), v, sp.oo) * sp.sqrt(v)
    yield at_most(a * (2 * v + 2 * phi / 3), phi**2, "Bernstein's tail beyond φ is at most δ")
    for whose, (c, r, dev) in {
        "the library's": (skipping.consistency, robust, skipping.deviation),
        "the checks'": (consistency, robustness, deviation),
    }.items():
        yield identity(r(pi, rho), worst_case, f"{whose} robustness")
        yield identity(c(pi, rho), pi + worst_case, f"{whose} consistency")
        yield identity(dev(v, sp.exp(-a), sp), phi, f"{whose} φ")


def ratios(robust: Callable[[Any, Any], Any], rng: np.random.Generator) -> Iterator[Inequality]:
    sp, (pi, rho) = sympy(), positive("pi rho")
    c, r, alpha = skipping.consistency(pi, rho), robust(pi, rho), 1 / rho
    inside = {pi: fraction("p"), rho: fraction("q")}
    yield identity(1 / c, 1 / (pi + (1 - pi) / alpha), "the consistency ratio is 1/(π + (1 − π)/α)")
    yield identity(1 / r, alpha / (1 - pi), "the robustness ratio is α/(1 − π)")
    for name, value, (start, end) in (("consistency", c, (rho, 1)), ("robustness", r, (rho, 0))):
        yield identity(value.subs(pi, 0), start, f"{name} at π = 0")
        yield identity(value.subs(pi, 1), end, f"{name} at π = 1")
        yield at_most(0, sp.diff(value, rho).subs(inside), f"{name} rises with ρ")
    yield at_most(0, sp.diff(c, pi).subs(inside), "consistency rises with π")
    yield at_most(sp.diff(r, pi).subs(inside), 0, "robustness falls with π")
    yield identity(c + r * (1 - rho) / rho, 1, "the frontier c + r(1 − ρ)/ρ = 1")


def limits(robust: Callable[[Any, Any], Any], rng: np.random.Generator) -> Iterator[Inequality]:
    sp, (T, pi, rest, rho, v, u, n, d, a) = sympy(), positive("T pi rest rho v u n d a")
    delta, B = sp.exp(-a), rho * T  # `rest` is 1 − π, as a symbol whose sign Sympy knows

    def limit(expression: Any) -> Any:
        return sp.limit(sp.expand(expression), T, sp.oo)

    root = non_negative("root")
    share = root**2 + deviation(root**2, delta, sp) + 1
    excess = sp.factor(sp.expand(share - 1 - a / 6), extension=sp.sqrt(2))
    yield identity(excess, (root + sp.sqrt(a / 2)) ** 2, "thin solves its quadratic")
    solved = safe_mean((root + sp.sqrt(a / 2)) ** 2 + 1 + a / 6, delta, sp)
    yield identity(solved, root**2, "v + φ(v, δ) = S − 1 at v = thin(S) B")
    yield identity(limit(safe_mean(pi * B, delta, sp) / B), pi, "thin(πB) tends to π")
    yield identity(limit(published_mu(d, T, rho, delta, sp)), 0, "μ tends to 0")
    yield identity(limit(augmented.at_least(v * T, delta, sp) / T), v, "m − φ(m, δ) = m − o(T)")
    sizes, guarantee = (u * T, n + 1, d, T, rho, delta, sp), robust(1 - rest, rho) * u
    yield identity(
        rest * limit(augmented.shadow_floor(*sizes) / T), guarantee, "the full-feedback form's limit"
    )
    plan = Plan(pi, rest, pi * B, rest * B)
    yield identity(limit(augmented.bandit_floor(plan, *sizes) / T), guarantee, "the bandit form's limit")


def trade_off(bound: Callable[..., Any], rng: np.random.Generator) -> Iterator[Inequality]:
    (c, r, k, earlier, e, a, pi), eps = positive("c r k earlier e a pi"), fraction("epsilon")
    # The fraction e_j of instance j's optimum obeys e_(j+1) = ε e_j + a_(j+1). By induction on k, the budget
    # spent is (1 − ε) Σ_(j<k) e_j + e_k, which rises with every e_j.
    yield identity(
        (1 - eps) * earlier + e + a, (1 - eps) * (earlier + e) + (eps * e + a), "the induction step"
    )
    yield at_most(0, 1 - eps, "the budget spent rises with each fraction")
    yield identity((1 - eps) * (c + (k - 2) * r) + r, bound(c, r, k, eps), "at e_1 = c and e_j = r")
    yield identity(
        bound(consistency(pi, 1 / k), robustness(pi, 1 / k), k, 0), 1, "Theorem 3.1 attains it as ε → 0"
    )
    for phases in (2, 3, 5):
        yield from _trade_off_lp(bound, phases)


def _trade_off_lp(bound: Callable[..., Any], k: int) -> Iterator[Inequality]:
    """Spend a_i of B in phase i. Maximise z with e_1 ≥ z c and e_j ≥ z r."""
    eps, (c, r) = Fraction(1, 16), (f(Fraction(1, 3), Fraction(1, k)) for f in (consistency, robustness))
    rows = [[*[1] * k, 0]]
    for j in range(1, k + 1):
        instance, opt = bwk.instances.rising_phases(k, j, float(eps), 1), eps ** (k - j)
        found = bwk.best_fixed(bwk.instances.rising_phases(k, j, float(eps), 8)).value / 8
        yield Inequality.equal(found / float(opt), 1, "the optimum of each instance", tolerance=SOLVER_GAP)
        rows.append([*(-exact.rationals(instance.rewards.max(axis=1)) / opt), c if j == 1 else r])
    z = exact.maximum([*[0] * k, 1], np.array(rows, object), [1, *[0] * k])
    yield Inequality.equal(bound(z * c, z * r, k, eps), 1, "the LP attains the bound")


def no_free_lunch(bound: Callable[..., Any], rng: np.random.Generator) -> Iterator[Inequality]:
    (T, eps), rho, x = positive("T epsilon"), fraction("rho"), fraction("x")
    early, B = (1 - rho) * T, rho * T
    small = fraction("f") * rho / (1 - rho)  # every ε ≤ ρ/(1 − ρ)
    yield at_most(x * small * early + (1 - x) * B, B, "the prediction is the best fixed mixture")
    yield identity(
        (eps * early + B - rho * early) / B, bound(rho, eps), "what is left earns ρ + ε(1 − ρ)/ρ of it"
    )
    for rho, eps in ((Fraction(1, 4), Fraction(1, 8)), (Fraction(1, 2), Fraction(1, 64))):
        instance = bwk.instances.late_switch(float(rho), float(eps), 64)
        r, c, B = exact.rationals(instance.rewards), exact.rationals(instance.costs[:, :, 0]), 64 * rho
        opt = bwk.best_fixed(instance).value
        yield Inequality.equal(opt, float(B), "the optimum is B", tolerance=round_off(64) + SOLVER_GAP * 64)
        late = exact.maximum([sum(r[:, 1])], np.array([[sum(c[:, 1])], [1]], object), [B - sum(c[:, 0]), 1])
        yield Inequality.equal(
            (sum(r[:, 0]) + late) / B, bound(rho, eps), "the LP of a policy with no early regret"
        )


def _black_box(pi: Any, rho: Any) -> Any:
    return (1 - pi) ** 2 * rho


CLAIMS = [
    Claim(
        "theorem-3.1.formulas",
        "Consistency and robustness are what the two sides' shares earn, and φ follows from Bernstein's "
        "tail, both in the library and in the checks. The control has the robustness (1 − π)²ρ.",
        formulas,
        subject=skipping.robustness,
        control=_black_box,
        evidence="symbolic",
    ),
    Claim(
        "theorem-3.1.ratios",
        "For all π and ρ, the ratios are 1/(π + (1 − π)ρ) and 1/((1 − π)ρ), with their end points and "
        "monotonicity. The control is the robustness (1 − π)²ρ of a black-box analysis.",
        ratios,
        subject=skipping.robustness,
        control=_black_box,
        source="Drago et al., Theorem 3.1",
        evidence="symbolic",
        latex=r"c = \pi + (1-\pi)\rho, \quad r = (1-\pi)\rho",
    ),
    Claim(
        "theorem-3.1.limits",
        "For all parameters, the finite-horizon forms that are checked tend to those ratios as T grows, and "
        "thin solves its equation. The control is (1 − π)²ρ.",
        limits,
        subject=skipping.robustness,
        control=_black_box,
        evidence="symbolic",
        latex=r"\lim_{T\to\infty} \mathrm{floor}/T = \pi v + (1-\pi)\rho u",
    ),
    Claim(
        "impossibility.trade-off",
        "At ρ = 1/k, any algorithm's consistency c and robustness r obey (1 − ε)(c + (k − 2)r) + r ≤ 1, "
        "which Theorem 3.1 attains as ε → 0. The control claims the limit at a positive ε.",
        trade_off,
        subject=lambda c, r, k, eps: (1 - eps) * (c + (k - 2) * r) + r,
        control=lambda c, r, k, eps: c + (k - 1) * r,
        evidence="symbolic",
        latex=r"(1-\varepsilon)(c + (k-2)r) + r \leq 1",
    ),
    Claim(
        "impossibility.no-regret",
        "A policy with no regret on independent input, whatever the prediction, has adversarial consistency "
        "at most ρ + ε(1 − ρ)/ρ. The control forgets the early reward.",
        no_free_lunch,
        subject=lambda rho, eps: rho + eps * (1 - rho) / rho,
        control=lambda rho, eps: rho,
        evidence="symbolic",
        latex=r"c \leq \rho + \varepsilon(1-\rho)/\rho",
    ),
]
