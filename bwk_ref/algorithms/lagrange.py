"""LagrangeBwK: a primal learner picks arms, and a dual learner weighs the resources."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from bwk_ref.contract import wants_full_feedback
from bwk_ref.engine.state import state
from bwk_ref.learners import Exp3P, Game, Hedge, LearnerFactory, start_learner
from bwk_ref.learners.protocol import FullLearner, start_full
from bwk_ref.model import Array, Policy, Problem
from bwk_ref.numerics import dot


@state
class Lagrangian:
    primal: Any
    dual: FullLearner
    lam: float
    usage: Array  # c_t(I_t): the d costs, then the ρ of time that every arm uses

    def act(self) -> Array:
        p: Array = self.primal.act()
        return p

    def gain(self, y: Array, reward: float, cost: Array) -> float:
        """R = r − λ Σ_j y_j c_j over the resources and time, moved from [−λ, 1] to [0, 1]."""
        d = len(cost)
        payoff: float = reward - self.lam * (dot(cost, y) + y[d] * self.usage[d])
        return (payoff + self.lam) / (1 + self.lam)

    def pay_dual(self, cost: Array) -> None:
        for j in range(len(cost)):
            self.usage[j] = cost[j]
        self.dual.observe_all(self.usage)


@state
class BanditLagrangian(Lagrangian):
    def observe(self, arm: int, reward: float, cost: Array) -> None:
        y = self.dual.act()
        self.primal.observe(arm, self.gain(y, reward, cost))
        self.pay_dual(cost)


@state
class FullLagrangian(Lagrangian):
    gains: Array

    def observe_all(self, arm: int, rewards: Array, costs: Array) -> None:
        y = self.dual.act()
        for i in range(len(rewards)):
            self.gains[i] = self.gain(y, rewards[i], costs[i])
        self.primal.observe_all(self.gains)
        self.pay_dual(costs[arm])


def lagrangian(
    primal: LearnerFactory, dual: FullLearner, lam: float, problem: Problem, rng: np.random.Generator
) -> Policy:
    """The primal is paid r − λ y·c, where y·c must be at most 1. Its kind of feedback is the policy's."""
    learner = start_learner(primal, Game(problem.n_arms, problem.horizon, problem.rho), rng)
    usage = np.full(problem.n_resources + 1, problem.rho)
    if wants_full_feedback(learner, "learner"):
        return FullLagrangian(learner, dual, lam, usage, np.zeros(problem.n_arms))
    return BanditLagrangian(learner, dual, lam, usage)


@dataclass(frozen=True)
class LagrangeBwK:
    """The algorithm of Kesselheim's lecture, §3, and the worst-case algorithm of Drago, Celli and Eliáš.

    Time is resource d + 1, and λ = T/B. The primal is paid R_t(i) = r_t(i) − λ Σ_j y_{t,j} c_{t,j}(i),
    and the dual is paid c_t(I_t). On every run, with the two learners' regrets,

        stochastic:   ALG ≥ OPT_LP − Reg_P − λ Reg_D − T/B + M,  M a martingale  (Theorem 25.3)
        adversarial:  ALG ≥ ρ OPT_FD − Reg_P − λ Reg_D − T/B.

    Args:
        primal: a learner over the arms. Its kind of feedback is the algorithm's.
        dual: a full-feedback learner over the d + 1 resources.

    >>> import bwk_ref as bwk
    >>> half = bwk.Bernoulli([1.0], [[1.0]], budget=500, horizon=1000)
    >>> bwk.run(LagrangeBwK(primal=bwk.Hedge()), half, rng=0).reward > 450
    True
    """

    primal: LearnerFactory = field(default=Exp3P())
    dual: LearnerFactory = field(default=Hedge())

    def __call__(self, problem: Problem, rng: np.random.Generator) -> Policy:
        problem = replace(problem, budget=min(problem.budget, problem.horizon))  # an ℓ_p budget can exceed T
        dual = start_full(self.dual, "dual", Game(problem.n_resources + 1, problem.horizon, problem.rho), rng)
        return lagrangian(self.primal, dual, 1 / problem.rho, problem, rng)
