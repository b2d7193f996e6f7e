"""The primal-dual algorithm as the authors' repository computes it, written from its formulas. One resource.

It is here to explain their figures, and carries no guarantee. With η = 1/√T and the price λ starting at 5:

                        the repository                       the textbook
    price               λ += η λ (c − ρ)                     λ += η (c − ρ)
    full feedback       arm i gains p_i (r_i − λ c_i)        arm i gains r_i − λ c_i
    bandit feedback     the arm played gains (r − λ c)/p     the arm played loses (1 − R_t)/p
    pace of a share     ρ = B/T                              B_W/T
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

import bwk_ref as bwk
from bwk_ref.algorithms.skipping import Plan
from bwk_ref.engine.state import state
from bwk_ref.learners.exp3 import Exp3Learner
from bwk_ref.model import Array
from bwk_ref.numerics import softmax
from proofs_check.reproduction.published import RHO, Feedback

FIRST_PRICE = 1 / (2 * RHO)


@state
class _PrimalDual:
    eta: float
    rho: float
    price: float
    their_price: bool
    their_primal: bool
    total: Array
    p: Array

    def act(self) -> Array:
        softmax(self.total, self.eta, self.p)
        return self.p

    def charge(self, cost: float) -> None:
        step = self.eta * (cost - self.rho) * (self.price if self.their_price else 1.0)
        self.price = min(max(self.price + step, 0.0), 1 / self.rho)


@state
class _Full(_PrimalDual):
    def observe_all(self, arm: int, rewards: Array, costs: Array) -> None:
        expected = 0.0
        for i in range(len(rewards)):
            self.total[i] += (rewards[i] - self.price * costs[i, 0]) * (
                self.p[i] if self.their_primal else 1.0
            )
            expected += self.p[i] * costs[i, 0]
        self.charge(expected)


@state
class _Bandit(_PrimalDual):
    def observe(self, arm: int, reward: float, cost: Array) -> None:
        payoff = reward - self.price * cost[0]
        if self.their_primal:
            exponent = self.eta * payoff / self.p[arm]  # a weight grows by e^x, but by x once x > 50
            self.total[arm] += (math.log(exponent) if exponent > 50 else exponent) / self.eta
        else:
            self.total[arm] -= (2 - self.rho * self.price - payoff) / self.p[arm]
        self.charge(cost[0])


@dataclass(frozen=True)
class RepositoryRules:
    """Each switch keeps one of the repository's rules, or with False takes the textbook's."""

    feedback: Feedback
    price: bool = True
    primal: bool = True
    pace: bool = True

    def __call__(self, problem: bwk.Problem, rng: np.random.Generator) -> _Full | _Bandit:
        rho, n = RHO if self.pace else problem.rho, problem.n_arms
        kind, eta = _Full if self.feedback == "full" else _Bandit, 1 / math.sqrt(problem.horizon)
        return kind(eta, rho, FIRST_PRICE, self.price, self.primal, np.zeros(n), np.zeros(n))


class PredictionOnly(bwk.AugmentedBandit):
    """What the repository does when 1 − π − μ is negative, under either kind of feedback."""

    def plan(self, problem: bwk.Problem) -> Plan:
        return Plan(self.pi - (self.mu or 0), 0.0, self.pi * problem.budget, 0.0)


@dataclass(frozen=True)
class AuthorsSettings:
    """LagrangeBwK with Hedge or Exp3 and gradient descent, both taking steps of 1/√T on the Lagrangian."""

    feedback: Feedback
    first_price: float = FIRST_PRICE

    def __call__(self, problem: bwk.Problem, rng: np.random.Generator) -> bwk.Policy:
        step, n = 1 / math.sqrt(problem.horizon), problem.n_arms
        rate = (1 + 1 / problem.rho) * step  # the learners' gains are the Lagrangian over its range, 1 + λ

        def exp3(game: bwk.Game, rng: np.random.Generator) -> Exp3Learner:
            return Exp3Learner(rate, 0.0, np.zeros(n), np.zeros(n))

        dual = bwk.GradientDescent(rate=problem.rho * step, start=problem.rho * self.first_price)
        return bwk.LagrangeBwK(bwk.Hedge(rate) if self.feedback == "full" else exp3, dual)(problem, rng)
