"""The certificate of every algorithm that plays against prices, with or without contexts, refills and plans.

As in `certificate`, the regrets are measured, so the theorems hold for broken learners too. They test an
algorithm once each regret is held to its bound. Sums are over the free rounds, in the model's units.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

import bwk_ref as bwk
from bwk_ref.learners.duals import DualFactory
from bwk_ref.model import Array, Indices, Matrix
from bwk_ref.model.seeds import RngLike
from proofs_check.certificate import adversarial_slack
from proofs_check.framework.claim import Inequality, round_off
from proofs_check.recording.dual_tap import DualTap
from proofs_check.recording.recount import RecordedRun
from proofs_check.recording.taps import PolicyTap

SOLVER = 1e-8
"""The relative gap to which the benchmarks are certified."""
INTERPRETED = 1_000
"""Runs up to this length are interpreted, since each mix of parts and features would compile anew."""


class Comparator(NamedTuple):
    """For each of the T rounds: x_t(z_t), and the reward v_t and the costs that x_t expects before z_t."""

    rule: Matrix
    value: Array
    cost: Matrix


@dataclass(frozen=True)
class PricedRun(RecordedRun):
    """The free rounds of a run.

    Attributes:
        times: their numbers, from 0.
        p: the distributions played.
        q: the prices.
        charged: the costs that the dual was told.
        plan: ρ_t, for all T rounds.
    """

    times: Indices
    p: Matrix
    q: Matrix
    charged: Matrix
    plan: Matrix

    @property
    def forced(self) -> Indices:
        """The other rounds, those after the run's end included."""
        return np.delete(np.arange(len(self.plan)), self.times)

    @property
    def scale(self) -> Array:
        """H_t = 1 + ‖q_t‖₁."""
        return np.asarray(1 + self.q.sum(axis=1))

    @functools.cached_property
    def excess(self) -> Matrix:
        """g_t(I_t)."""
        return self.played(self.costs) - self.plan[self.times]

    @functools.cached_property
    def payoffs(self) -> Matrix:
        return self.priced(self.rewards, self.costs)

    def priced(self, rewards: Matrix, costs: Array) -> Matrix:
        """L_t(i) = r(i) − q_t·(c(i) − ρ_t), for these outcomes, means or predictions."""
        return np.asarray(rewards - np.einsum("tij,tj->ti", costs - self.plan[self.times, None], self.q))

    def tolerance(self, lam: float = 0) -> float:
        size = (lam + self.scale.max()) * (1 + abs(self.plan).max())
        return round_off(len(self.plan), size) + SOLVER * len(self.plan) * float(size)

    def dual_regret(self, u: Array) -> float:
        return float(((u - self.q) * self.excess).sum())

    def primal_regret(self, best: Comparator) -> float:
        return float((self.payoffs * best.rule[self.times]).sum() - self.played(self.payoffs).sum())

    def martingale(self, best: Comparator) -> float:
        t = self.times
        mean = best.value[t].sum() - (self.q * (best.cost[t] - self.plan[t])).sum()
        return float((self.payoffs * best.rule[t]).sum() - mean)


def certify(
    algorithm: Callable[..., bwk.PolicyFactory],
    dual: DualFactory,
    instance: bwk.Instance,
    rng: RngLike = None,
) -> PricedRun:
    """Run `algorithm(dual=)` with the policy and its dual tapped."""
    policy = PolicyTap(algorithm(dual=(tap := DualTap(dual))))
    T, plan = instance.horizon, instance.problem.plan
    trace = bwk.run(policy, instance, rng, engine="python" if T <= INTERPRETED else "auto")
    if tap.record is None or not len(t := np.flatnonzero(tap.record.free)):
        raise bwk.InputError("no round is free, so there is nothing to certify")
    (rewards, costs), record = trace.sequence().outcomes(), tap.record
    rounds = rewards[t], costs[t], trace.arms[t], t, policy.p, record.q[t], record.seen[t]
    return PricedRun(trace, *rounds, plan[np.arange(T) * len(plan) // T])


def hard_slack(reg_p: Any, reg_d: Any, lam: Any, max_cost: Any) -> Any:
    """What a run may lose against OPT_plan. It is LagrangeBwK's slack, with Reg_D in units of the payoff."""
    return adversarial_slack(reg_p, reg_d / lam, lam, max_cost)


def decomposition(run: PricedRun, best: Comparator, u: Array) -> Iterator[Inequality]:
    """ALG ≥ Σ v_t + Σ u_t·g_t − Reg_P − Reg_D + M, for any prices u."""
    over = ((best.cost - run.plan) / (1 + abs(run.plan))).max()
    yield Inequality(over, 0, "x_t is feasible", tolerance=SOLVER, gauge=False)
    regrets = run.primal_regret(best) + run.dual_regret(u) - run.martingale(best)
    promise = best.value[run.times].sum() + (u * run.excess).sum() - regrets
    earned = run.trace.reward / run.trace.instance.max_reward
    yield Inequality(promise, earned, "the decomposition", tolerance=run.tolerance(u.max()), gauge=False)


def hard(
    run: PricedRun, best: Comparator, lam: float, bound: Callable[[float], float], slack: Any = hard_slack
) -> Iterator[Inequality]:
    """ALG ≥ OPT_plan − Reg_P − Reg_D − λ·max_cost + M, and Reg_D ≤ `bound`(q_j at σ).

    A forced round in which the plan allows nothing can break λρ_t ≥ v_t. What it lacks is then allowed too.
    """
    problem, forced, tolerance = run.problem, run.forced, run.tolerance(lam)
    u, price, unpaid, most = np.zeros_like(run.q), 0.0, 0.0, np.full(problem.n_resources, problem.max_cost)
    if len(forced):
        before, refill = run.times < forced[-1], problem.refill
        left = problem.budgets + refill * forced[-1] - run.played(run.costs)[before].sum(axis=0)
        j = np.where(problem.soft, np.inf, left + refill - most).argmin()
        yield Inequality(left[j] + refill[j], most[j], "step 1", tolerance=tolerance, gauge=False)
        owed = run.plan[forced, j]
        yield Inequality(
            owed.sum() - most[j], run.excess[before, j].sum(), "step 2", tolerance=tolerance, gauge=False
        )
        u[before, j], price = lam, lam / 2 if before.all() else run.q[before.sum(), j]
        unpaid = np.maximum(best.value[forced] - lam * owed, 0)[owed == 0].sum()
    yield from decomposition(run, best, u)
    reg_d, opt = run.dual_regret(u), best.value.sum()
    allowance = slack(run.primal_regret(best), reg_d, lam, most.max()) - run.martingale(best) + unpaid
    label = "OPT_plan − ALG ≤ Reg_P + Reg_D + λ·max_cost − M"
    yield Inequality(opt - run.reward, allowance, label, tolerance=tolerance, vacuous=allowance >= opt)
    yield Inequality(reg_d, bound(price), "Reg_D", tolerance=tolerance)


def capped(
    run: PricedRun,
    best: Comparator,
    lam: float,
    bound: float,
    prices: Array,
    means: tuple[Matrix, Array],
    counted: Callable[[float], float] = float,
) -> Iterator[Inequality]:
    """OPT_LP − ALG + λV ≤ D and (λ − ‖q*‖₁)V ≤ D + M*, on i.i.d. input whose constraints are all soft.

    `prices` is q*, `means` has each round's, given its context, and `bound` is that of Reg_D.
    `counted`(V) is the violation that the bound on the reward allows for.
    """
    total, opt, tolerance = run.excess.sum(axis=0), best.value.sum(), run.tolerance(lam)
    V, u = max(total.max(), 0), lam * np.eye(len(total))[total.argmax()] * (total.max() > 0)
    yield from decomposition(run, best, u)
    yield Inequality(run.dual_regret(u), bound, "Reg_D", tolerance=tolerance)
    D = run.primal_regret(best) + run.dual_regret(u) - run.martingale(best)
    yield Inequality(opt - run.reward + lam * V, D, "OPT_LP − ALG + λV ≤ D", tolerance=tolerance, gauge=False)
    mean = means[0] - (means[1] - run.problem.pace) @ prices
    noise = run.reward - total @ prices - run.played(mean).sum() + mean.max(axis=1).sum() - opt
    most, label = opt + prices.sum() * counted(V) + noise, "ALG ≤ OPT_LP + ‖q*‖₁V + M*"
    yield Inequality(run.reward, most, label, tolerance=tolerance, gauge=False)
    yield Inequality((lam - prices.sum()) * V, D + noise, "(λ − ‖q*‖₁)V ≤ D + M*", tolerance=tolerance)


def worst_interval(losses: Array) -> float:
    """The largest sum over consecutive rounds, or 0."""
    sums = np.append(0.0, losses.cumsum())
    return float((sums - np.minimum.accumulate(sums)).max())


def shortfall(run: PricedRun, zeta: float) -> float:
    """R, the largest Σ (ζ‖q_t‖₁ − L_t(I_t)) over intervals."""
    return worst_interval(zeta * (run.scale - 1) - run.played(run.payoffs))


def uncapped(run: PricedRun, eta: float, bound: float) -> Iterator[Inequality]:
    """At every t, Σ_{s<t} g_s ≤ q_t/η and ‖q_t‖₂ ≤ `bound`; and so for the violation that is reported."""
    tolerance, before = run.tolerance(1 / eta), run.excess.cumsum(axis=0) - run.excess
    yield Inequality((before - run.q / eta).max(), 0, "Σ g ≤ q/η", tolerance=tolerance, gauge=False)
    yield Inequality(np.linalg.norm(run.q, axis=1).max(), bound, "‖q‖₂", tolerance=eta * tolerance)
    nulls = np.maximum(-run.plan[run.forced], 0).sum(axis=0)
    worst = (run.trace.worst_violation / run.trace.instance.cost_unit - nulls).max()
    last, most = max(run.excess[-1].max(), 0), np.maximum(1 - run.plan, 0).sum(axis=0).max()
    allowance = bound / eta + last
    yield Inequality(worst, allowance, "the worst violation", tolerance=tolerance, vacuous=allowance >= most)
