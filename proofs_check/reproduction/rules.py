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
from typing import Any

import numpy as np

import bwk_ref as bwk
from bwk_ref.algorithms.shared.skipping import Plan
from bwk_ref.model import Array, Matrix
from bwk_ref.numerics import softmax
from proofs_check.faults import altered
from proofs_check.reproduction.published import RHO, Feedback

FIRST_PRICE = 1 / (2 * RHO)


@dataclass(frozen=True)
class RepositoryRules(bwk.Algorithm):
    """Each switch keeps one of the repository's rules, or with False takes the textbook's."""

    feedback: Feedback
    price: bool = True
    primal: bool = True
    pace: bool = True

    def begin(self, problem: bwk.Problem, rng: np.random.Generator) -> None:
        self.full, self.rho = self.feedback == "full", RHO if self.pace else problem.rho
        self.eta, self.lam = 1 / math.sqrt(problem.horizon), FIRST_PRICE
        self.G, self.p = np.zeros((2, problem.n_arms))

    def act(self) -> Array:
        softmax(self.G, self.eta, out=self.p)
        return self.p

    def charge(self, cost: float) -> None:
        step = self.eta * (cost - self.rho) * (self.lam if self.price else 1.0)
        self.lam = min(max(self.lam + step, 0.0), 1 / self.rho)

    def observe_all(self, arm: int, rewards: Array, costs: Matrix) -> None:
        self.G += (rewards - self.lam * costs[:, 0]) * np.where(self.primal, self.p, 1.0)
        self.charge(float(self.p @ costs[:, 0]))

    def observe(self, arm: int, reward: float, cost: Array) -> None:
        payoff = reward - self.lam * cost[0]
        if self.primal:
            exponent = self.eta * payoff / self.p[arm]  # a weight grows by e^x, but by x once x > 50
            self.G[arm] += (math.log(exponent) if exponent > 50 else exponent) / self.eta
        else:
            self.G[arm] -= (2 - self.rho * self.lam - payoff) / self.p[arm]
        self.charge(cost[0])


class PredictionOnly(bwk.AugmentedBandit):
    """What the repository does when 1 − π − μ is negative, under either kind of feedback."""

    def plan(self, problem: bwk.Problem) -> Plan:
        return Plan(self.pi - (self.mu or 0), 0.0, self.pi * problem.budget, 0.0)


@dataclass(frozen=True)
class AuthorsSettings:
    """LagrangeBwK with Hedge or Exp3 and gradient descent, both taking steps of 1/√T on the Lagrangian."""

    feedback: Feedback
    first_price: float = FIRST_PRICE

    def __call__(self, problem: bwk.Problem, rng: np.random.Generator) -> Any:
        step = 1 / math.sqrt(problem.horizon)
        rate = (1 + 1 / problem.rho) * step  # the learners' gains are the Lagrangian over its range, 1 + λ
        exp3 = altered(bwk.Exp3(), eta=lambda _: rate)
        dual = bwk.GradientDescent(rate=problem.rho * step, start=problem.rho * self.first_price)
        return bwk.LagrangeBwK(bwk.Hedge(rate) if self.feedback == "full" else exp3, dual)(problem, rng)
