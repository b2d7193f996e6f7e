"""The algorithms that solve an LP as they play: which one they solve, and what the solver returns."""

from fractions import Fraction
from typing import Any

import bwk_ref as bwk
from bwk_ref.algorithms.handover import Handover
from bwk_ref.algorithms.shared.simplex import simplex
from proofs_check.arithmetic.proof import proof
from proofs_check.arithmetic.world import World, put
from proofs_check.claims.proofs.parts import NEAR, Bandit, Draws, Part, classical, outcomes


class Solver(Part):
    def solve(self, *program: Any) -> Any:
        self.note(*program)
        return self.answer


class Posterior(Draws):
    """Both of Thompson sampling's generators."""

    def spawn(self, n: int) -> list[Any]:
        return [self] * n

    def beta(self, alpha: Any, beta: Any) -> Any:
        self.asked, self.theta = [alpha.copy(), beta.copy()], self.w.reals("θ", alpha.shape, 0, 1)
        return self.theta


def solution(w: World, k: Any) -> None:
    """`solve` returns only what `duality_gap` wrote, so this covers any pivots that leave levels ≥ 0."""
    r, c, pace = (
        w.reals("r", 2, 0, 1),
        w.reals("c", (2, 1), 0, 1),
        w.reals("pace", 1, Fraction(1, 10**100), 1),
    )
    lp = w.shipped(simplex)(2, 1)
    lp.scale(r, c, pace)
    lp.restart(0)
    basis = w.choice("basis", [(i, j) for i in range(4) for j in range(i + 1, 4)])
    put(lp, basis=basis, levels=w.reals("level", 2, 0), prices=(prices := w.reals("price", 2)))
    gap = lp.duality_gap()
    w.distribution(lp.x, 3, "the solution is a distribution")
    w.at_most(k * lp.x[:-1] @ c, pace, "it keeps the pace")
    w.equal(gap, sum(prices) - lp.x[:-1] @ r, "the gap is between the dual's value and its own")


def program(w: World, k: Any, name: str, updated: bool) -> None:
    problem, pace = (
        classical(w, 2, 1, max_cost=(most := w.positive("max_cost", 1),)),
        "updated" if updated else "fixed",
    )
    T, B, rng = problem.horizon, problem.budget, Posterior(w)
    w.assume(T >= 2)
    if name == "ucb":
        policy = w.shipped(bwk.UCBBwK)(pace=pace, epsilon=(epsilon := w.real("ε", 0, 1)))(problem, rng)
        B *= 1 - epsilon
    elif name == "bernstein":
        policy, B = w.shipped(bwk.BernsteinUCB)()(problem, rng), B - most
    else:
        policy = w.shipped(bwk.ThompsonSampling)(pace)(problem, rng)
    put(policy, lp=(lp := Solver(w.mixture("x", 2))))
    policy.observe(1, 0, cost := outcomes(w, 2, 1)[1][0])
    if name == "thompson":
        put(policy, alpha=(alpha := w.reals("α", (1, 2), 1)), beta=(beta := w.reals("β", (1, 2), 1)))
    else:
        put(policy, UCB=(r := w.reals("UCB", 1, 0, 1)), LCB=(c := w.reals("LCB", (1, 1), 0, 1)))
    w.equal(policy.act(), lp.answer, "it plays the LP's solution")
    if name == "thompson":
        w.equal(rng.asked, [alpha, beta], "the means are drawn from the posteriors")
        r, c = rng.theta[:, 1], rng.theta[:, :1] * most
    lp.heard(
        w, "the LP has its estimates and its pace", r, c, k * ((B - cost) / (T - 1) if updated else B / T)
    )


def handing_over(w: World, K: int, first: Part, fallback: Part, rng: Draws) -> Any:
    """It checks after every second round, and has any γ and Δ."""
    policy = w.shipped(Handover)(first, fallback)(w.shipped(bwk.Problem)(K + 1, 1, 4, 2), rng)
    start = [*policy.R, *policy.C.flat, *policy.spent, policy.t, policy.earned, policy.behind]
    w.equal(start, 0, "it starts with nothing")
    put(policy, gamma=w.positive("γ", 1), Delta=w.positive("Δ"))
    return policy


def handover_estimate(w: World, k: Any) -> None:
    first, fallback = Bandit(w.choice("first's arm", range(3))), Bandit(w.choice("fallback's arm", range(3)))
    policy, behind = handing_over(w, 2, first, fallback, rng := Draws(w)), w.choice("behind", [False, True])
    R, C, (rewards, costs) = w.reals("R", 2), w.reals("C", (2, 1)), outcomes(w, 3, 1)
    put(policy, R=R, C=C, behind=behind)
    arm, playing = policy.act(), fallback if behind else first
    explores = not behind and rng.drawn[1] < policy.gamma
    w.equal(
        arm, int(2 * rng.drawn[2] >= 1) if explores else playing.answer, "each real arm has the chance γ/K"
    )
    policy.observe(arm, rewards[arm], costs[arm])
    playing.heard(w, "the policy in charge is told", arm, rewards[arm], costs[arm])
    w.true(not first.calls and not fallback.calls and policy.behind == behind, "a handover is for good")
    drawn, half = w.np.eye(3)[arm, :2] * explores, Fraction(1, 2)
    found = w.array([policy.R - R, (policy.C - C)[:, 0]]) * policy.gamma / 2
    w.equal(found, (w.array([rewards[:2], costs[:2, 0]]) - k * half) * drawn, "the estimates are unbiased")


def handover_checks(w: World, k: Any) -> None:
    policy, due = handing_over(w, 1, Bandit(0), Bandit(0), Draws(w)), w.choice("due", [False, True])
    t, Delta, lp = 2 * w.count("checks", 1) + (not due), policy.Delta, Solver(w.mixture("x", 2))
    reward, cost, earned, spent = (
        w.real("r", 0, 1),
        w.reals("c", 1, 0, 1),
        w.real("earned"),
        w.reals("spent", 1),
    )
    R, C = w.real("estimated rewards"), w.real("estimated costs")
    put(policy, lp=lp, t=t - 1, earned=earned - reward, spent=spent - cost, R=[R - t / 2], C=[[C - t / 2]])
    policy.observe(0, reward, cost)
    w.equal([policy.t, policy.earned, *policy.spent], [t, earned, *spent], "it counts the round")
    if not due:
        return w.true(not policy.behind and not lp.calls, "it checks only every √T rounds")
    low, high = (min(max(x / t, 0), 1) for x in (R - k * Delta, C + Delta))
    lp.heard(w, "the LP has the cautious estimates", [low], [[high]], [Fraction(1, 2)])
    fails = earned < t * low * lp.answer[0] or 2 * spent[0] > t + Delta
    w.true(policy.behind == fails, "it hands over exactly when it earns too little or spends too much")


CLAIMS = [
    proof(
        "handover.estimate",
        "For 2 real arms and one resource, Handover draws each with probability γ/K, which makes its "
        "estimates unbiased, and tells only the policy in charge.",
        handover_estimate,
        control=NEAR,
    ),
    proof(
        "handover.checks",
        "For one real arm at ρ = 1/2, it hands over exactly when it is below the cautious LP or above ρ(t "
        "+ Δ).",
        handover_checks,
        control=NEAR,
    ),
    proof(
        "simplex.solution",
        "For 2 real arms and one resource, from any basis with levels ≥ 0, the simplex method returns a "
        "distribution that keeps the pace.",
        solution,
        control=NEAR,
    ),
    proof(
        "lp-algorithms.program",
        "For one real arm and one resource, UCB-BwK, BernsteinUCB and Thompson sampling play the solution "
        "of the LP of their estimates, at their pace.",
        program,
        *({"name": name, "updated": updated} for name in ("ucb", "thompson") for updated in (False, True)),
        {"name": "bernstein", "updated": True},
        control=NEAR,
    ),
]
