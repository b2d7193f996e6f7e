"""The finite-horizon forms of Theorem 3.1, and a run of an augmented algorithm taken apart by side."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import bwk_ref as bwk
from bwk_ref.algorithms.augmented import PREDICTION, SKIP, WORST_CASE
from bwk_ref.algorithms.shared.skipping import Plan, Variant
from bwk_ref.engine.state import state
from bwk_ref.model import Action, Array, Indices, contract
from proofs_check import certificate
from proofs_check.arithmetic.theorems import deviation
from proofs_check.recording.taps import PolicyTap
from proofs_check.stats import azuma

DELTA = 0.002
VARIANTS: tuple[Variant, ...] = ("virtual", "split", "bandit")
LEARNERS: dict[Variant, tuple[Any, Any]] = {
    "virtual": (bwk.Hedge(), bwk.Hedge()),
    "split": (bwk.Hedge(), bwk.Hedge()),
    "bandit": (bwk.Exp3IX(), bwk.Hedge()),
}
"""Of the worst-case policy that is checked. Exp3-IX's bound is non-vacuous sooner than Exp3.P's."""


def configure(variant: Variant, prediction: Any, pi: float, **options: Any) -> Any:
    options = {"delta": DELTA, "worst_case": bwk.LagrangeBwK(*LEARNERS[variant]), **options}
    if variant == "bandit":
        return bwk.AugmentedBandit(prediction, pi, **options)
    return bwk.AugmentedFull(prediction, pi, budgets=variant, **options)


def at_least(mean: Any, delta: Any, m: Any = math) -> Any:
    """m − φ(m, δ). It increases wherever it is positive, so a lower bound on the mean may stand in."""
    return mean - deviation(mean, delta, m)


def shadow_floor(U: Any, n: Any, d: Any, T: Any, rho: Any, delta: Any, m: Any = math) -> Any:
    """What the shadow run earns with probability 1 − δ."""
    primal, dual = LEARNERS["virtual"]
    return rho * U - certificate.adversarial_closed_form(primal, dual, n, d, T, 1 / rho, delta, m)


def bandit_floor(plan: Plan, U: Any, n: Any, d: Any, T: Any, rho: Any, delta: Any, m: Any = math) -> Any:
    """What the worst-case policy's rounds earn under bandit feedback, with probability 1 − 2δ."""
    (primal, dual), lam = LEARNERS["bandit"], T / plan.B_W
    slack = certificate.adversarial_closed_form(primal, dual, n, d, T, lam, delta, m)
    return rho * plan.p_W * U - slack - azuma(T, rho * lam, delta, m)


def floor(variant: Variant, plan: Plan, V: float, U: float, problem: bwk.Problem) -> float:
    """ALG is at least this with probability 1 − 4δ, for a prediction worth V and a best arm worth U."""
    sizes = problem.n_arms, problem.n_resources, problem.horizon, problem.rho, DELTA
    if variant != "bandit":
        return float(at_least(plan.p_A * V + plan.p_W * max(shadow_floor(U, *sizes), 0), DELTA))
    worst_case = bandit_floor(plan, U, *sizes) if plan.B_W >= 1 else 0
    return float(max(at_least(plan.p_A * V, DELTA), 0) + max(worst_case, 0))


def whole_pace(worst_case: bwk.PolicyFactory, budget: float) -> bwk.PolicyFactory:
    """A worst-case policy that keeps the pace of the whole budget, whatever its share."""
    return lambda problem, rng: worst_case(replace(problem, budget=budget), rng)


@state
class _SideTap(contract.Player):
    part: Any
    sides: Indices
    t: int = 0

    def act(self, context: Array) -> Action:
        action: Action = self.part.act(context)
        self.sides[self.t] = self.part.policy.side
        self.t += 1
        return action

    def observe(self, arm: int, rewards: Array, costs: Array) -> None:
        self.part.observe(arm, rewards, costs)


@dataclass(frozen=True)
class Dissection:
    """One run, in the model's units. All arrays have T rows, and a round after the stop counts as skipped.

    Attributes:
        A, W: whether the coin gave the round to the prediction, or to the worst-case policy.
        rewards, costs: of the arms played.
    """

    trace: bwk.Trace
    worst_case: PolicyTap
    A: Any
    W: Any
    rewards: Array
    costs: Array


def dissect(build: Callable[..., Any], worst_case: Any, instance: bwk.Adversarial, rng: Any) -> Dissection:
    """Run `build(worst_case=)`, tapping its coin and its worst-case policy."""
    tap, sides = PolicyTap(worst_case), np.full(instance.horizon, SKIP)

    def tapped(problem: bwk.Problem, rng: np.random.Generator) -> Any:
        part = contract.start(build(worst_case=tap), problem, rng)
        return _SideTap(part.full, part, sides)

    trace = bwk.run(tapped, instance, rng)
    played = np.arange(instance.horizon), trace.arms
    A, W = sides == PREDICTION, sides == WORST_CASE
    return Dissection(trace, tap, A, W, instance.rewards[played], instance.costs[played])
