"""The algebra of the proofs about prices. A symbol called `spare` is the slack of an earlier step."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import bwk_ref as bwk
from proofs_check import certificate, price_certificate
from proofs_check.arithmetic.symbolic import (
    at_most,
    fraction,
    identity,
    non_negative,
    positive,
    solved,
    sympy,
    with_fields,
)
from proofs_check.framework.claim import Claim, Inequality

Formula = Callable[..., Any]


def hard(slack: Formula, rng: np.random.Generator) -> Iterator[Inequality]:
    sp, (lam, margin, over) = sympy(), positive("lambda zeta g")
    refill, reserve, later, spare = non_negative("a h later spare")
    reg_p, reg_d, free, forced, paid, promised, martingale = sp.symbols("P D free forced paid promised M")
    share = margin / (margin + over)
    yield identity(share * over - (1 - share) * margin, 0, "the mixed rule is feasible")
    yield identity(share.subs(over, reserve + refill - margin), margin / (reserve + refill), "null's share")
    # The plan allows `free` and `forced` before σ, refills included, and `later` from σ on, refills aside.
    spent = free + forced + later - reserve + spare
    alg = promised + lam * (spent - free) - reg_p - reg_d + martingale  # the decomposition
    opt = promised + lam * (
        forced + refill + later
    )  # v_t ≤ λρ_t in each forced round, of which σ is the last
    bound = opt - slack(reg_p, reg_d, lam, reserve + refill) + martingale
    yield at_most(bound, alg, "steps 1 to 3 give the theorem")
    classical = certificate.stochastic_slack(reg_p, paid, lam)
    yield identity(slack(reg_p, lam * paid, lam, 1), classical, "the classical case is Theorem 25.3")


def dual(bound: Formula, rng: np.random.Generator) -> Iterator[Inequality]:
    sp, (lam, eta, width, T), (q, rest, g) = sympy(), positive("lambda eta Gamma T"), sympy().symbols("q o g")
    moved = ((q - lam) ** 2 - (q + eta * g - lam) ** 2) / (2 * eta) + eta * g**2 / 2
    yield identity((lam - q) * g, moved, "one step, in each coordinate")
    ends = lam**2 - ((q - lam) ** 2 + rest**2) + (q**2 + rest**2)
    steps, any_step = eta * width**2 * T / 2, with_fields(bwk.Capped(), step=eta)
    yield identity(
        ends / (2 * eta) + steps, bound(any_step, lam, width, T, q, sp), "both sides of σ telescope"
    )
    fixed, tuned = lam**2 / (2 * eta) + steps, {eta: bwk.Capped().learning_rate(lam, width, T, sp)}
    yield identity(sp.diff(fixed, eta).subs(tuned), 0, "no step is better against one fixed price")
    best_reply = price_certificate.hard_slack(0, fixed.subs(tuned), lam, 1)
    yield identity(bwk.DualDescent().bound(lam, width, T, sp), best_reply, "the preview's bound")
    for price, factor in ((lam, sp.Rational(3, 2)), (None, 1)):
        found = bound(bwk.Capped(), lam, width, T, price, sp)
        yield identity(found, factor * lam * width * sp.sqrt(T), f"the tuned step gives {factor} λΓ√T")


def contextual(loss: Formula, rng: np.random.Generator) -> Iterator[Inequality]:
    sp, (gamma, H, T, k, total, p) = sympy(), positive("gamma H T k E p")
    e, y, b = sp.symbols("e y b", real=True)
    young = sp.factor(gamma * p * e**2 / 4 + y**2 / (gamma * p) - y * e)
    yield at_most(0, young, "ab ≤ γpa²/4 + b²/(γp)")
    for n in (2, 3, 5):
        others = positive(f"p1:{n}")
        weights, nu = [1 - sum(others), *others], positive("nu")  # the best arm first
        gaps = [(1 / w - nu) * H / gamma for w in weights]
        first = sum(w * gap for w, gap in zip(weights, gaps, strict=True)) - gaps[0]
        second = sum((w - int(i == 0)) ** 2 / w for i, w in enumerate(weights)) * H / gamma
        added = sp.cancel(first + second) + gamma / H * H**2 * total / 4
        tuned = added.subs(gamma, bwk.LagrangeCBwLC().learning_rate(n, 1, total, sp))
        any_rate = with_fields(bwk.LagrangeCBwLC(), gamma=gamma).primal_bound(n, 1, H, total, sp)
        yield identity(added, any_rate, f"steps 1 to 3 add up at n = {n}, for any γ")
        yield identity(tuned, loss(n, 1, H, total, sp), f"to the bound at n = {n}")
    tuned = loss(k + 1, T, 1, total, sp)
    yield identity(tuned, sp.sqrt(k * T * total), "the tuned γ gives √((n − 1)TĒ)")
    # Before the update ψᵀA⁻¹ψ = s and ψᵀA⁻¹b = b. Sherman and Morrison's formula gives the rest.
    s = positive("s")
    h, guess = s / (1 + s), b / (1 + s)
    rise = y**2 - (2 * y * b + y**2 * s - (b + y * s) ** 2 / (1 + s))
    yield at_most(0, sp.factor(rise - (y - guess) ** 2 + h * y**2), "ridge: the objective rises by the loss")
    yield at_most(0, sp.factor(sp.diff(sp.log(1 + s) - h, s)), "ridge: h ≤ the rise of ln det A")
    m, size = positive("m size")  # A has the trace m + T, and its determinant is largest at equal eigenvalues
    equal = solved(m * s, m + T, s)
    yield identity(bwk.Ridge().bound(m, T, size, sp), size + m * sp.log(sp.expand(equal)), "ridge: the bound")


def soft(bound: Formula, rng: np.random.Generator) -> Iterator[Inequality]:
    sp, (zeta, eta, width, root) = sympy(), positive("zeta eta Gamma root")
    V, spare, R, C = non_negative("V spare R C")
    opt, noise, lam, price = sp.symbols("OPT M lambda q")
    D = opt - (opt + price * V + noise) + lam * V + spare
    yield at_most((lam - price) * V, D + noise, "capped: the two inequalities add")
    known = ((lam - price) * V).subs({lam: 2 / zeta, price: fraction("f") / zeta})
    yield at_most(V, zeta * known, "λ = 2/ζ gives V ≤ ζ(D + M*)")
    q, g, r = sp.symbols("q g r")
    rise = 2 * eta * (r + eta * g**2 / 2 - (r - q * g))
    yield identity((q + eta * g) ** 2 - q**2, rise, "uncapped: a round's rise")
    falling = solved(rise.subs({q * g: 1 - zeta * q}).subs(g, width), 0, q)  # from here, L ≥ ζq stops a rise
    start = falling + eta * width  # a round later
    yield identity(start**2 + 2 * eta * R, bound(eta, width, zeta, R, sp) ** 2, "the rises sum to 2ηR")
    x = start + 2 * eta * C * root + sp.sqrt(2 * eta * C)  # root is √d
    implied = bound(eta, width, zeta, C * (1 + root * x), sp) ** 2
    yield at_most(implied, x**2, "R ≤ C·max H_t bounds the prices")


def window(bound: Formula, rng: np.random.Generator) -> Iterator[Inequality]:
    sp, (n, d, w, log, P, T, H) = sympy(), positive("n d w l P T H")
    x, y = positive("x y")  # √N = x + y and √(N − 1) = x
    radius = (sp.sqrt(log / 2) / (x + y)) * ((x + y) ** 2 - x**2)
    yield at_most(radius, sp.sqrt(2 * log) * y, "the radii telescope to √(2ℓN)")
    radii = n * (1 + sp.sqrt(2 * log * w / n))  # by concavity, equal counts are the worst
    total = 2 * H * (-sp.floor(-T / w) * radii + w * P)
    delta = (d + 1) * n * T * w * 2 * sp.exp(-log)  # Azuma's tails, for every outcome, arm, start and count
    yield identity(
        total,
        bound(with_fields(bwk.SlidingWindow(), delta=delta), n, d, T, w, H, P, sp),
        "steps 2 to 4 give the bound",
    )
    slope = sp.diff(T / w * (radii - n) + w * P, w)
    tuned = sp.cbrt((T / P) ** 2 * log * n / 2)
    yield identity(slope.subs(w, tuned), 0, "w = (T/P)^(2/3)(ℓn/2)^(1/3) minimises its leading terms")


def _claim(id: str, statement: str, evaluate: Formula, subject: Formula, control: Formula) -> Claim:
    return Claim(id, statement, evaluate, subject=subject, control=control, evidence="symbolic")


CLAIMS = [
    _claim(
        "refills.algebra",
        "The steps of the proof give the bound for hard budgets, whose classical case is Theorem 25.3, and "
        "the mixed rule is feasible. The control's last term is 1% smaller.",
        hard,
        price_certificate.hard_slack,
        lambda reg_p, reg_d, lam, max_cost: reg_p + reg_d + lam * max_cost * 99 / 100,
    ),
    _claim(
        "prices.algebra",
        "The dual's steps telescope to its bound, which is 1.5 λΓ√T at the tuned step, and λΓ√T against one "
        "fixed price. The control ignores the comparator's switch.",
        dual,
        bwk.Capped.bound,
        lambda dual, lam, width, T, price, m: dual.bound(lam, width, T, None, m),
    ),
    _claim(
        "contexts.algebra",
        "The steps for inverse-gap weights (at 2, 3 and 5 arms) and for ridge regression hold, and the "
        "tuned γ gives √((n − 1)TĒ). The control is 1% smaller.",
        contextual,
        bwk.LagrangeCBwLC().primal_bound,
        lambda n, *rest: bwk.LagrangeCBwLC().primal_bound(n, *rest) * 99 / 100,
    ),
    _claim(
        "soft.algebra",
        "The steps give both bounds on the violation, and an interval regret of C·max H_t bounds the prices. "
        "The control leaves R out.",
        soft,
        bwk.Uncapped().price_bound,
        lambda eta, width, zeta, shortfall, m: bwk.Uncapped().price_bound(eta, width, zeta, 0, m),
    ),
    _claim(
        "drift.algebra",
        "The radii and the biases sum to the sliding window's bound, and the tuned window minimises its "
        "leading terms. The control counts each change once, not w times.",
        window,
        bwk.SlidingWindow.primal_bound,
        lambda window, n, d, T, w, H, drift, m: window.primal_bound(n, d, T, w, H, drift / w, m),
    ),
]
