"""The algorithms that solve an LP in every round: which one they solve, and what the solver returns."""

from fractions import Fraction
from typing import Any

import bwk_ref as bwk
from bwk_ref.algorithms.shared.simplex import simplex
from proofs_check.arithmetic.proof import proof
from proofs_check.arithmetic.world import World, put
from proofs_check.claims.proofs.parts import NEAR, Draws, Part, classical, outcomes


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


CLAIMS = [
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
