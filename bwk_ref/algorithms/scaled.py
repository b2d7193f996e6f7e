"""LagrangeBwK with a bandit primal whose rate follows the prices that the dual has really set (derived).

The lecture's primal is tuned for payoffs of range 1 + T/B, though optimal prices sum to at most OPT/B. The
dual moves first, so each round's true range is known in time to set the primal's rate.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bwk_ref import validation
from bwk_ref.engine.state import state
from bwk_ref.learners import Game, GradientDescent, LearnerFactory
from bwk_ref.learners.protocol import FullLearner, start_full
from bwk_ref.learners.tsallis import tsallis
from bwk_ref.model import Array, Problem
from bwk_ref.numerics import dot


@state
class ScaledLagrangian:
    dual: FullLearner
    lam: float
    rate: float
    max_cost: Array
    usage: Array  # the costs of the arm played, then the ρ of time
    prices: Array
    total: Array  # the estimated payoffs
    p: Array
    squares: float = 0.0  # S
    eta: float = 0.0
    root: float = 1.0  # of the last round's normalisation

    def act(self) -> Array:
        y = self.dual.act()
        for j in range(len(self.prices)):
            self.prices[j] = self.lam * y[j]
        size = max(dot(self.prices, self.max_cost), 1.0)
        self.squares += size * size
        self.eta = self.rate / math.sqrt(self.squares)
        self.root = tsallis(self.total, self.eta, self.root, self.p)
        return self.p

    def observe(self, arm: int, reward: float, cost: Array) -> None:
        payoff = reward - dot(self.prices, cost)
        for i in range(len(self.p)):
            # Measured from 1, a rare arm's estimate can only fall. Measured from 0, it varies less.
            baseline = 1.0 if self.p[i] < self.eta * self.eta else 0.0
            self.total[i] += baseline + ((payoff - baseline) / self.p[i] if i == arm else 0.0)
        for j in range(len(cost)):
            self.usage[j] = cost[j]
        self.dual.observe_all(self.usage)


@dataclass(frozen=True)
class ScaledLagrangeBwK:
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

    def __post_init__(self) -> None:
        validation.between(self.rate, "rate")

    def primal_bound(self, n: Any, squares: Any, m: Any = math) -> Any:
        """The expected regret against any fixed mixture, if E[S] ≤ `squares`. Always S ≤ λ²T."""
        return (4 / self.rate + self.rate) * m.sqrt(n * squares) + 2 * n * self.rate**2 * (1 + m.log(squares))

    def __call__(self, problem: Problem, rng: np.random.Generator) -> ScaledLagrangian:
        n, d, rho = problem.n_arms, problem.n_resources, min(problem.rho, 1.0)
        dual = start_full(self.dual, "dual", Game(d + 1, problem.horizon, rho), rng)
        max_cost, usage = np.full(d, problem.max_cost), np.full(d + 1, rho)
        return ScaledLagrangian(
            dual, 1 / rho, self.rate, max_cost, usage, np.zeros(d), np.zeros(n), np.zeros(n)
        )
