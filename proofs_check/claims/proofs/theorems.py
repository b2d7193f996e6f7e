"""Theorems 25.3 and 3.1 as chains: a round's step, the end of the run, and then the sums and limits in SymPy.

Each link ends with the expression that the next one starts from.
"""

from collections.abc import Iterator
from typing import Any

import bwk_ref as bwk
from bwk_ref.algorithms.shared import skipping
from bwk_ref.model import contract
from bwk_ref.model.constraints import FREE, open_account
from proofs_check.arithmetic.proof import proof
from proofs_check.arithmetic.symbolic import at_most, fraction, identity, non_negative, positive, sympy
from proofs_check.arithmetic.theorems import deviation
from proofs_check.arithmetic.world import World, put
from proofs_check.claims.proofs.budget import EPS, STOPS, loop_of, play
from proofs_check.claims.proofs.learners import descent_allowance, hedge_allowance
from proofs_check.claims.proofs.parts import NEAR, Bandit, Full, classical, outcomes
from proofs_check.claims.proofs.payoffs import D, N, paid
from proofs_check.framework.claim import Claim, Inequality


def charge(B: Any, s: Any) -> Any:
    """λ times the LP's pace (B + 1 − s)/T: the most that any prices take from its optimum in a round."""
    return (B + 1 - s) / B


def stochastic_loss(lam: Any, primal: Any, dual: Any) -> Any:
    """Theorem 25.3's bound on OPT_LP − ALG + M, given the two regrets."""
    return primal + lam * dual + lam


def adversarial_loss(lam: Any, primal: Any, dual: Any, s: Any) -> Any:
    """The bound on ρU − ALG."""
    return primal + lam * dual + s * lam


def _lagrange(w: World, problem: Any, learner: Any) -> tuple[Any, Any, Any]:
    dual = Full(w.mixture("y", D + 1))
    player = w.shipped(contract.start)(w.shipped(bwk.LagrangeBwK)(learner, dual), problem, None)
    return player, dual, 1 / problem.rho


def splits(w: World, k: Any, full: bool) -> None:
    problem, arm = classical(w, N, D, stop="overdraw"), w.choice("arm", range(N))
    player, dual, lam = _lagrange(w, problem, learner := (Full if full else Bandit)(w.np.eye(N)[arm]))
    loop, (rewards, costs) = loop_of(w, player, w.shipped(open_account)(problem), N), outcomes(w, N, D)
    put(loop.constraint, spent=(spent := w.reals("spent", D, 0)))
    put(loop, reward=(earned := w.real("ALG")))
    w.true(play(w, loop, rewards, costs) == arm, "the primal's arm is played")
    gain, (c,) = learner.once(w, "the primal is paid")[-1], dual.once(w, "the dual is paid")
    R = (1 + lam) * (gain[arm] if full else gain) - lam
    w.equal(loop.reward - earned, R + k * lam * (dual.answer @ c), "ALG gains R(I) + λ y·c(I)")
    w.equal(
        c, [*(loop.constraint.spent - spent), problem.rho], "the dual's totals are the spend and the time"
    )


def compares(w: World, k: Any, s: int | None) -> None:
    """The payoff is linear in the outcomes, so its mean is the payoff at the mean outcomes."""
    problem, (rewards, costs) = classical(w, N, D), outcomes(w, N, D)
    player, dual, lam = _lagrange(w, problem, learner := Full(x := w.mixture("x", N)))
    seen = w.real("p_W", problem.rho, 1) if s is None else 1  # under bandit feedback, of a budget p_W·B
    R = (1 + lam) * paid(w, player.policy, learner, 0, seen * rewards, seen * costs)[1] - lam
    if s is None:
        rho, i = problem.rho / seen, w.choice("arm", range(N))
        least = rho * seen * rewards[i] - k
        return w.at_most(least, rho * R[i] + (1 - rho) * R[-1], "ρ of any arm is paid at least ρ·p_W·r − 1")
    pace = charge(problem.budget, s) / lam
    w.assume(all(x @ costs <= pace))
    hints = zip(lam * dual.answer, pace - w.array([*(x @ costs), problem.rho]), strict=True)
    least = rewards @ x - k * charge(problem.budget, s)
    w.at_most(least, R @ x, "a feasible mixture is paid at least its reward less λ·pace", hints)


def ends(w: World, k: Any, stop: str, adversarial: bool) -> None:
    """From the sums of those two steps over τ rounds, when the account or the horizon ends the run."""
    problem, s = classical(w, N, D, stop=stop), int(stop == "strict")
    T, B, lam, account = problem.horizon, problem.budget, 1 / problem.rho, w.shipped(open_account)(problem)
    tau = T if w.choice("to the horizon", [False, True]) else w.count("τ", 0, T - 1)
    account.charge(spent := w.reals("spent", D, 0))
    w.assume(account.status != FREE or tau == T)
    primal, dual = w.real("Σ R(I)"), w.real("Σ y·c")
    reward, dual_regret = primal + lam * dual, max(*spent, tau / lam) - dual
    rounding = (1 - s) * EPS * T  # under overdraw, an account may close that much early
    if adversarial:
        so_far = w.real("Σ r(i)", 0, tau)
        target, compared = (so_far + w.real("the rest", 0, T - tau)) / lam, so_far / lam - tau
    else:
        value, M = w.real("OPT_LP/T", 0, 1), w.real("M")
        target, compared = T * value + M, tau * (value - charge(B, s)) + M
    regret = w.real("Reg_P", compared - primal)
    allowed = (
        adversarial_loss(lam, regret, dual_regret, s)
        if adversarial
        else stochastic_loss(lam, regret, dual_regret)
    )
    w.at_most(target - reward, allowed + (k - 1) * lam + rounding, "the theorem holds on every run")


def telescoped(allowance: Any, first: Any, T: Any) -> Any:
    """The regret, if a round loses `allowance` and the fall of a potential from `first` to at least 0."""
    sp, t = sympy(), sympy().Dummy("t", integer=True)
    potential, rounds = sp.Function("potential"), sp.Dummy("rounds", integer=True, positive=True)
    total = sp.summation(potential(t) - potential(t + 1), (t, 0, rounds - 1)) + sp.summation(
        allowance, (t, 1, rounds)
    )
    return total.subs({potential(0): first, potential(rounds): 0}).subs(rounds, T)


def regrets(T: Any, k: Any = 1) -> Iterator[tuple[str, Any, Any]]:
    """Each full-feedback learner's summed steps at its own rate, and the bound that it carries."""
    sp, (log_n, d, lam, Gamma) = sympy(), positive("log_n d lambda Gamma")
    n, hedge, descent, capped = sp.exp(log_n), bwk.Hedge(), bwk.GradientDescent(), bwk.Capped()
    eta = hedge.learning_rate(n, T, sp)  # the potential is ln(Σ e^(ηG))/η less the best arm's G
    yield "Hedge", telescoped(k * hedge_allowance(eta), log_n / eta, T), hedge.bound(n, T, 0, sp)
    eta = descent.learning_rate(d + 1, T, sp)
    yield (
        "gradient descent",
        telescoped(descent_allowance(eta, d), 1 / (2 * eta), T),
        descent.bound(d + 1, T, 0, sp),
    )
    eta = capped.learning_rate(lam, Gamma, T, sp)
    summed = telescoped(descent_allowance(eta, Gamma**2), lam**2 / (2 * eta), T)
    yield "Capped", summed, capped.bound(lam, Gamma, T, m=sp)


def no_regret(k: Any, rng: object) -> Iterator[Inequality]:
    sp, (T, rho, noise) = sympy(), positive("T rho noise")
    summed = {}
    for name, steps, bound in regrets(T, k):
        yield identity(steps, bound, f"{name}: its steps sum to its bound")
        summed[name] = steps
    primal = (1 + 1 / rho) * (summed["Hedge"] + noise * sp.sqrt(T))  # Azuma's term, for sampling and for M
    for name in ("Hedge", "gradient descent"):
        loss = stochastic_loss(1 / rho, primal, summed[name])
        yield identity(
            sp.limit(loss / T, T, sp.oo), 0, f"with {name} as the dual, the loss a round tends to 0"
        )


def plans(w: World, k: Any, skip: str, variant: str) -> None:
    T, rho, pi, delta = 1000 * w.positive("T/1000"), w.positive("ρ", 1), w.real("π", 0, 1), w.positive("δ", 1)
    problem = w.shipped(bwk.Problem)(N, D, T, B := rho * T)
    mu = 2 * w.math.sqrt(2 * w.math.log(D / delta)) / (rho * w.math.sqrt(T))
    mu *= skip != "none"
    w.assume(skip == "tight" or mu <= (1 - pi if skip == "short-paper" else min(pi, 1 - pi)))
    p_A, p_W, B_A, B_W = w.shipped(skipping.plan)(problem, pi, delta, skip, variant)
    w.equal(B_A + B_W, B, "the shares make up the budget")
    w.at_most(0, [p_A, p_W, 1 - p_A - p_W, B_A, B_W], "nothing is negative")
    if skip != "tight":
        w.equal([p_A, p_W], [pi - mu * (skip == "full-paper"), 1 - pi - k * mu], "the printed probabilities")
        return w.equal(B_A * (p_A + p_W if skip == "short-paper" else 1), pi * B, "the printed shares")
    w.equal(B_A, pi * B, "the prediction's share is π")
    if variant == "virtual":
        w.equal(p_A * (1 - pi), p_W * pi, "the sides play in the ratio π : 1 − π")
    if variant == "bandit":
        w.equal(p_W, 1 - pi, "the worst-case policy skips nothing")
    sides = {"virtual": [(p_A + p_W, B)], "split": [(p_A, B_A), (p_W, B_W)], "bandit": [(p_A, B_A)]}
    log, fills = (
        w.math.log(D / delta),
        "the mean spend and Bernstein's deviation fill the share, less one round",
    )
    for p, share in sides[variant]:
        room = share - 1 - k * 2 * log / 3 - p * B  # what is left for √(2pB ln(d/δ))
        if p == 0:
            w.at_most(room, 0, "a side never plays only if no probability is safe")
        else:
            w.at_most(0, room, fills)
            w.equal(room * room, 2 * p * B * log, fills)


def ratios(k: Any, rng: object) -> Iterator[Inequality]:
    """V(prediction) = vT and U = uT, and the worst-case policy earns ρU less the loss of the chain above."""
    sp, (T, log, u, noise), v = sympy(), positive("T log u noise"), non_negative("v")
    pi, rho, delta = fraction("pi"), fraction("rho"), sp.exp(-log)
    B, hedge = rho * T, next(regrets(T))[1]

    def limit(x: Any) -> Any:
        return sp.factor(sp.limit(sp.expand(x), T, sp.oo))

    lam = positive("lambda")  # T/B, or T/B_W under bandit feedback
    lost = adversarial_loss(lam, (1 + lam) * (hedge + noise * sp.sqrt(T)), hedge, 1)
    worst_case = rho * u - limit(lost / T)
    share, mu = positive("share"), limit(skipping.published_mu(1, T, rho, delta, sp))
    tight = limit(skipping.safe_mean(share * T, delta, sp) / T)
    yield identity(limit(deviation(share * T, delta, sp) / T), 0, "Bernstein's deviation is o(T)")
    rules = {
        "tight": [tight.subs(share, part * B / T) / rho for part in (pi, 1 - pi)],
        "published": [pi - mu, 1 - pi - mu],
    }
    for name, (p_A, p_W) in rules.items():
        earned = (
            k * p_A * v + p_W * worst_case
        )  # a round, in the limit. OPT_FD ≤ U, and the worst case is equality
        yield identity(earned.subs(v, u), skipping.consistency(pi, rho) * u, f"{name}: consistency")
        yield identity(earned.subs(v, 0), skipping.robustness(pi, rho) * u, f"{name}: robustness")
        yield at_most(earned.subs(v, 0), earned, f"{name}: no prediction does worse")


SIZES = f"For {N} arms and {D} resources"
KESSELHEIM, DRAGO = "Kesselheim, Theorem 25.3", "Drago, Celli, Eliáš, Theorem 3.1"
CLAIMS = [
    proof(
        "theorem-25.3.split",
        f"{SIZES}, a round of the loop adds to ALG the primal's payoff plus λ times the dual's.",
        splits,
        {"full": False},
        {"full": True},
        control=NEAR,
        source=KESSELHEIM,
    ),
    proof(
        "theorem-25.3.step",
        f"{SIZES}, at any prices, a mixture that keeps the LP's pace is paid at least its reward less "
        "λ·pace.",
        compares,
        {"s": 0},
        {"s": 1},
        control=1 / NEAR,
        source=KESSELHEIM,
    ),
    proof(
        "theorem-25.3.end",
        f"{SIZES}, under both stopping rules, the sums of those steps give ALG ≥ OPT_LP − Reg_P − λ Reg_D "
        "− T/B + M.",
        ends,
        *({"stop": stop, "adversarial": False} for stop in STOPS),
        control=1 / NEAR,
        source=KESSELHEIM,
    ),
    Claim(
        "proof.theorem-25.3.limit",
        "For all sizes, the steps of Hedge and of gradient descent telescope to the bounds that they "
        "carry, and with those regrets the loss a round tends to 0 at a constant ρ.",
        no_regret,
        subject=1,
        control=NEAR,
        source=KESSELHEIM,
        evidence="symbolic",
    ),
    proof(
        "theorem-3.1.step",
        f"{SIZES}, at any prices, playing any arm with probability ρ is paid at least ρr − 1; or ρ·p_W·r − "
        "1, if the policy sees only the share p_W of the rounds and of the budget.",
        compares,
        {"s": None},
        control=1 / NEAR,
        source=DRAGO,
    ),
    proof(
        "theorem-3.1.end",
        f"{SIZES}, under both stopping rules, the sums give the worst-case policy ρU − Reg_P − λ Reg_D − "
        "s·T/B.",
        ends,
        *({"stop": stop, "adversarial": True} for stop in STOPS),
        control=1 / NEAR,
        source=DRAGO,
    ),
    proof(
        "theorem-3.1.plan",
        "For 2 resources, the tight rule plays a side just as often as Bernstein's inequality lets its share "
        "last, and the published rules are as printed.",
        plans,
        *({"skip": "tight", "variant": variant} for variant in ("split", "virtual", "bandit")),
        *({"skip": skip, "variant": "split"} for skip in ("short-paper", "full-paper", "none")),
        control=NEAR,
        source=DRAGO,
    ),
    Claim(
        "proof.theorem-3.1.limit",
        "For all π and ρ, those steps and plans earn in the limit the fractions π + (1 − π)ρ and (1 − π)ρ.",
        ratios,
        subject=1,
        control=NEAR,
        source=DRAGO,
        evidence="symbolic",
    ),
]
