"""LagrangeBwK with a bandit primal whose rate follows the prices that the dual has really set (derived).

LagrangeBwK's primal is tuned for payoffs of range 1 + T/B, though optimal prices sum to at most OPT/B. The
dual moves first, so each round's true range is known in time to set the primal's rate.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bwk_ref.learners import Game, GradientDescent, LearnerFactory
from bwk_ref.learners.protocol import start_full
from bwk_ref.learners.tsallis import tsallis
from bwk_ref.model import Array, Problem, validation
from bwk_ref.model.rule import Algorithm


@dataclass(frozen=True)
class ScaledLagrangeBwK(Algorithm):
    """Tsallis-INF on the payoffs r − prices·c, at η_t = rate/√S_t, where S_t sums max(1, prices·max_cost)².

    It has both guarantees of LagrangeBwK in expectation, with `primal_bound` for Reg_P:

        stochastic:   E[ALG] ≥ OPT_LP − Reg_P − λ Reg_D − T/B
        adversarial:  E[ALG] ≥ ρ OPT_FD − Reg_P − λ Reg_D − T/B.

    Args:
        rate: 2 minimises the leading term of the bound. The guarantee covers every rate.
        dual: a full-feedback learner over the d + 1 resources.

    >>> import bwk_ref as bwk
    >>> instance = bwk.instances.lognormal(500, 5000)
    >>> bwk.run(ScaledLagrangeBwK(), instance, rng=0).reward > 0.75 * bwk.lp_bound(instance).value
    True
    """

    rate: float = 2
    dual: LearnerFactory = field(default=GradientDescent())
    supports = ("norm",)

    def __post_init__(self) -> None:
        validation.between(self.rate, "rate")

    def primal_bound(self, n: Any, squares: Any, m: Any = math) -> Any:
        """The expected regret against any fixed mixture, if E[S] ≤ `squares`. Always S ≤ λ²T."""
        return (4 / self.rate + self.rate) * m.sqrt(n * squares) + 2 * n * self.rate**2 * (1 + m.log(squares))

    def begin(self, problem: Problem, rng: np.random.Generator) -> None:
        n, d, rho = problem.n_arms, problem.n_resources, min(problem.rho, 1.0)
        self.dual_learner = start_full(self.dual, "dual", Game(d + 1, problem.horizon, rho), rng)
        self.lam, self.S, self.eta, self.x = 1 / rho, 0.0, 0.0, 1.0  # x is the last root of `tsallis`
        self.max_cost, self.c, self.prices = np.full(d, problem.max_cost), np.full(d + 1, rho), np.zeros(d)
        self.G, self.p = np.zeros((2, n))

    def act(self) -> Array:
        self.prices[:] = self.lam * self.dual_learner.act()[:-1]
        size = max(float(self.prices @ self.max_cost), 1.0)
        self.S += size * size
        self.eta = self.rate / math.sqrt(self.S)
        self.x = tsallis(self.G, self.eta, self.x, self.p)
        return self.p

    def observe(self, arm: int, reward: float, cost: Array) -> None:
        G, p, payoff = self.G, self.p, reward - float(self.prices @ cost)
        # Measured from b = 1, a rare arm's estimate can only fall. Measured from 0, it varies less.
        rare, played = self.eta * self.eta, float(p[arm])
        b = 1.0 if played < rare else 0.0
        total = float(G[arm]) + (b + (payoff - b) / played)
        G += np.where(p < rare, 1.0, 0.0)
        G[arm] = total
        self.c[:-1] = cost
        self.dual_learner.observe_all(self.c)
