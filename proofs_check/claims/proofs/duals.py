"""Each dual's round, from any state."""

import math
from fractions import Fraction
from typing import Any

import bwk_ref as bwk
from bwk_ref.algorithms.shared.potential import Potential, TimedPotential
from bwk_ref.learners import Capped, Game, Prices, ScaleFree, Uncapped
from bwk_ref.learners.scale_free import NormPrices
from bwk_ref.model import Limit
from proofs_check.arithmetic.proof import proof
from proofs_check.arithmetic.world import World, put
from proofs_check.claims.proofs.learners import descends, descent_allowance, gibbs, projects
from proofs_check.claims.proofs.parts import NEAR, Bandit, Part, classical, with_ties


def tuning(w: World, k: Any, capped: bool, soft: bool) -> None:
    """One resource is hard, and the other is soft or else refills."""
    T, B, zeta, income = w.count("T", 1), w.reals("B", 2, 0), w.positive("ζ"), w.positive("refill")
    limits = Limit(B[0]), Limit(B[1], 0 if soft else income, soft)
    pace, most = B / T + w.array([0, 0 if soft else income]), w.reals("max_cost", 2, 0, 1)
    w.assume(0 < pace[0] < most[0] and pace[1] < most[1])
    problem = w.shipped(bwk.Problem)(2, 2, T, B[0], max_cost=tuple(most), limits=limits)
    dual = (w.shipped(Capped)(margin=zeta) if capped else w.shipped(Uncapped)())(problem, None)
    least = pace[0] if soft else min(pace)
    lam = 1 / least + soft * 2 / zeta if capped else max(1 / least, soft)
    w.equal(dual.lam, lam, "λ is 1/ρ, and allows for a soft constraint")
    w.true(dual.ceiling == (dual.lam if capped else math.inf), "λ is the cap, if there is one")
    widest = w.array([max(most[0] - pace[0], pace[0]), most[1] + pace[1]])
    w.equal(dual.Gamma**2, widest @ widest, "Γ is the largest ‖c − ρ‖")
    w.equal(
        k * lam * lam / (2 * dual.eta), descent_allowance(dual.eta, dual.Gamma**2) * T, "η balances the bound"
    )
    w.equal(
        [*dual.act(), *dual.rho[0], dual.t, dual.T], [0, 0, *pace, 0, T], "prices start at 0, on the plan"
    )


def planned(w: World, factory: Any, d: int, **options: Any) -> tuple[Any, Any, Any, Any]:
    """A dual in any round t of T, under any plan of 2 stretches; and that round's pace."""
    problem = w.shipped(bwk.Problem)(2, d, 4, 2, schedule=w.array([[Fraction(1, 2)] * d] * 2))
    dual, plan, T = w.shipped(factory)(**options)(problem, None), w.reals("plan", (2, d)), w.count("T", 1)
    put(dual, rho=plan, T=T, t=(t := w.count("t", 0, T - 1)))
    return dual, t, T, plan[0 if 2 * t < T else 1]


def descent(w: World, k: Any, capped: bool, step: bool) -> None:
    eta, cap = w.positive("η"), w.positive("λ") if capped else None
    dual, t, _, pace = planned(
        w, Capped if capped else Uncapped, 2, step=eta, **({"cap": cap} if cap else {})
    )
    q = cap * w.mixture("q/λ", 3)[:-1] if cap else w.reals("q", 2, 0)
    put(dual, q=q)
    dual.forced()
    w.equal([*dual.act(), dual.t], [*q, t + 1], "a forced round moves no price")
    put(dual, t=t)
    dual.observe(pace + (g := w.reals("c − ρ", 2)))
    after = dual.act()
    w.equal(dual.t, t + 1, "it counts the round")
    if not step:
        return projects(w, q, k * eta * g, after, cap)
    for u in cap * w.np.eye(3)[:, :-1] if cap else [w.reals("u", 2, 0)]:  # both sides are linear in u
        descends(w, k, q, eta, g, after, u, [(1 / eta, (q + eta * g - after) @ (after - u))])
    if not cap:
        w.at_most(g, (after - q) / eta, "a price rises by at least η times the excess")


def scale_free(w: World, k: Any) -> None:
    b, problem = w.positive("b"), classical(w, 2, 1, stop=w.choice("stop", ["strict", "overdraw"]))
    new = w.shipped(ScaleFree)(b)(problem, None)
    state = [new.D, new.G, new.theta, new.act(), new.rho[0], [new.t], [new.T], [new.ceiling]]
    start = [problem.stop == "strict", 0, 0, 0, problem.rho, 0, problem.horizon]
    w.equal(w.array(state)[:, 0], [*start, w.math.log(1 + problem.horizon / b)], "it starts from the reserve")

    dual, t, T, (pace,) = planned(w, ScaleFree, 1, stake=b)
    ceiling, held, root, excess = (
        w.positive("ceiling"),
        w.real("reserve", 0),
        w.real("√G", 0),
        w.real("c − ρ"),
    )
    theta = w.real("θ", 0, ceiling) if root > 0 else 0
    D = w.real("D", high=held + root * theta)
    put(dual, ceiling=ceiling, theta=[theta], G=[root * root], D=[D])
    dual.forced()
    w.equal([dual.D[0], dual.t, dual.theta[0]], [D - pace, t + 1, theta], "a forced round saves its pace")
    put(dual, D=[D], t=t)
    dual.observe(w.array([pace + excess]))
    w.equal(
        [dual.D[0], dual.G[0], dual.t], [D + excess, root**2 + excess**2, t + 1], "D and G sum the excess"
    )
    if (root := w.math.sqrt(dual.G[0])) == 0:
        return w.equal([dual.theta, dual.act()], 0, "there is no price before the first excess")
    after, g = dual.theta[0], excess + D / (T - t)
    projects(w, w.array([theta]), k * g / root, dual.theta, ceiling)
    w.equal(dual.act() * root / b + 1, w.math.exp(after), "θ = ln(1 + q√G/b)")
    w.at_most(0, dual.act(), "the price is at least 0")
    if after < ceiling:
        w.at_most(dual.D[0], held + root * after, "below the ceiling, the deficit is at most √G·θ")


def is_gradient(w: World, g: Any, x: Any, p: int) -> None:
    """g is the gradient of ‖x‖_p: it is along x^(p − 1), and by Euler's theorem g·x is the norm."""
    w.at_most(0, g, "it is the norm's gradient")
    w.equal((g @ x) ** p, (x**p).sum(), "it is the norm's gradient")
    w.equal(g * (g @ x) ** (p - 1), x ** (p - 1), "it is the norm's gradient")


def norm_prices(w: World, k: Any, p: int) -> None:
    problem = classical(w, 2, 2, norm=p)
    dual = w.shipped(NormPrices)()(problem, None)
    found = [*dual.act(), *dual.spent, dual.load**p, *dual.whole.D**p, dual.whole.rho[0, 0]]
    w.equal(found, [0, 0, 1, 1, 2, 2, problem.rho], "it starts from the reserve")
    price, spent, cost, load = (
        w.positive("price"),
        w.reals("spent", 2, 0),
        w.reals("c", 2, 0, 1),
        w.real("load"),
    )
    put(dual, whole=(whole := Bandit(w.array([price]))), spent=spent, load=load if max(spent) > 0 else 0)
    before = dual.load
    dual.forced()
    whole.heard(w, "a forced round is passed on")
    dual.observe(cost)
    w.equal(
        [*dual.spent, dual.load**p], [*(spent + cost), ((spent + cost) ** p).sum()], "the load is the norm"
    )
    whole.heard(w, "the norm's rise is its cost", [dual.load - before])
    if max(spent + cost) > 0:
        is_gradient(w, k * dual.act() / price, spent + cost, p)
    else:
        w.equal(dual.act(), 0, "there is no price before the first cost")


def potential(w: World, k: Any, p: int | None, r: int | None) -> None:
    epsilon, n, power = w.positive("ε"), 3 if r else 2, w.math.pow
    norms = [w.array([x or math.inf])[0] for x in (p, r)]
    dual = w.shipped(TimedPotential if r else Potential)(norms[0], epsilon, *norms[1:] * bool(r))(
        Game(n, 1), None
    )
    w.equal(dual.load, 0, "the load starts at 0")
    u = with_ties(w, w.reals("u", n, 1))
    put(dual, load=(load := (u - 1) * ((p or 1) + (r or 0)) / epsilon))
    g = k * dual.act()
    if not p:
        gibbs(w, g, epsilon * load)
    elif not r:
        is_gradient(w, g * power(2, Fraction(1, p)), u, p)
    else:
        g *= power(2, Fraction(1, p)) * power(2, Fraction(1, r))
        inner, whole = (u[:-1] ** p).sum(), g @ u
        w.at_most(0, g, "it is the nested norm's gradient")
        slopes = [*(inner ** (r // p - 1) * u[:-1] ** (p - 1)), u[-1] ** (r - 1)]
        expected = [*slopes, inner ** (r // p) + u[-1] ** r]
        w.equal([*(g * whole ** (r - 1)), whole**r], expected, "it is the nested norm's gradient")
    dual.observe_all(cost := w.reals("c", n, 0, 1))
    w.equal(dual.load, load + cost, "the load sums the costs")


class _Pricer(Part):
    prices, update = Part.act, Part.note


def prices(w: World, k: Any, d: int) -> None:
    rho, y, gains = w.positive("ρ", 1), w.mixture("ρλ", d + 1), w.reals("c", d, 0, 1)
    pricer = _Pricer(y[:-1] / rho)
    dual = w.shipped(Prices)(lambda *sizes: pricer(sizes, None))(Game(d + 1, 7, rho), None)
    w.equal(pricer.setting, [d, 7, rho], "the learner is told d, T and ρ")
    w.equal(dual.act(), k * y, "the weights are ρλ, and time has the rest")
    dual.observe_all(w.array([*gains, rho]))
    pricer.heard(w, "the learner is told the excess", gains - rho)


SINGLA = "Kesselheim and Singla 2020"
CLAIMS = [
    proof(
        "dual.tuning",
        "For 2 resources, Capped and Uncapped start at 0 with the stated λ, with Γ the largest excess, and "
        "with the η that balances their bound.",
        tuning,
        *({"capped": capped, "soft": soft} for capped in (True, False) for soft in (True, False)),
        control=NEAR,
    ),
    proof(
        "dual.update",
        "For 2 resources and any plan of 2 stretches, Capped and Uncapped move to the prices that are "
        "nearest to q + η(c − ρ_t).",
        descent,
        *({"capped": capped, "step": False} for capped in (True, False)),
        control=NEAR,
    ),
    proof(
        "dual.step",
        "A round of theirs loses to any prices u at most η‖c − ρ_t‖²/2 + the fall of ‖u − q‖²/(2η).",
        descent,
        *({"capped": capped, "step": True} for capped in (True, False)),
        control=1 / NEAR,
    ),
    proof(
        "scale-free.update",
        "For one resource, ScaleFree takes a projected step of g/√G in θ = ln(1 + q√G/b), and keeps the "
        "deficit within √G·θ of the reserve until θ meets its ceiling.",
        scale_free,
        control=NEAR,
    ),
    proof(
        "norm-prices.update",
        "For 2 resources and p = 2 and 3, NormPrices charges the norm's rise, and shares out its price by "
        "the norm's gradient.",
        norm_prices,
        {"p": 2},
        {"p": 3},
        control=NEAR,
    ),
    proof(
        "potential.update",
        "For 2 resources and p = 2, 3 and ∞, and with time at p = 2 and r = 4, the weights are the "
        "gradient of the smooth norm.",
        potential,
        *({"p": p, "r": r} for p, r in ((2, None), (3, None), (None, None), (2, 4))),
        control=NEAR,
        source=SINGLA,
    ),
    proof(
        "prices.update",
        "For 2 resources, Prices turns any feasible prices into the weights that give the same Lagrangian.",
        prices,
        {"d": 2},
        control=NEAR,
    ),
]
