"""LagrangeCBwLC: a regression oracle estimates the Lagrangian, and inverse-gap weights explore."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bwk_ref.learners.duals import DualFactory, start_dual
from bwk_ref.learners.regression import OracleFactory, Ridge, start_oracle
from bwk_ref.learners.tsallis import NEWTON_TOLERANCE, check_steps
from bwk_ref.model import Array, Problem, validation
from bwk_ref.model.rule import Algorithm


def inverse_gaps(L: Array, gamma: float, nu: float, p: Array) -> float:
    """Set p = 1/(ν + γ(max L − L)), and return the ν in [1, n] that makes it sum to 1. `nu` is a guess.

    Newton's method solves 1/Σ p = 1, which is concave and nearly linear in ν.
    """
    lead, steps = float(L.max()), 0
    while True:
        p[:] = 1 / (nu + gamma * (lead - L))
        mass = float(p.sum())
        if not abs(mass - 1) > NEWTON_TOLERANCE:
            break
        nu = max(nu + mass * (mass - 1) / float(p @ p), 1.0)
        steps = check_steps(steps)
    p /= mass
    return nu


@dataclass(frozen=True)
class LagrangeCBwLC(Algorithm):
    """Inverse-gap weights on L̂ = r̂ − q·ĉ, at γ_t = γ/H_t for H_t = 1 + ‖q_t‖₁.

    After Slivkins, Sankararaman and Foster, COLT 2023, Algorithm 2. It needs no contexts, and so is also
    the algorithm for refills and soft constraints under bandit feedback.

    Args:
        oracle: a factory (problem, rng) -> an object with `predict(context)` and `update(context, arm,
            outcome)`. See `bwk_ref.learners.regression.Oracle`.
        dual: by default Capped(), or Uncapped() if a constraint is soft.
        gamma: by default 2√((n − 1)T/Ē), which minimises the bound, for Ridge's Ē.

    >>> import bwk_ref as bwk
    >>> instance = bwk.Stochastic([[1, 0], [0, 1]], [[1, 1], [1, 1]], 3000, 4000, contexts=["day", "night"])
    >>> bwk.run(LagrangeCBwLC(), instance, rng=0).reward > 2500
    True
    """

    oracle: OracleFactory = field(default=Ridge())
    dual: DualFactory | None = None
    gamma: float | None = None
    supports = ("refills", "soft")

    def __post_init__(self) -> None:
        validation.positive_or_none(gamma=self.gamma)

    def error_bound(self, problem: Problem) -> float:
        """Ē ≥ E[Err] for Ridge, if the means are linear with ‖θ‖² at most θ's length, as with labels."""
        size = Ridge().size(problem)
        return float((problem.n_resources + 1) * Ridge().bound(size, problem.horizon, size))

    def learning_rate(self, n: Any, T: Any, error: Any, m: Any = math) -> Any:
        return self.gamma or 2 * m.sqrt((n - 1) * T / error)

    def primal_bound(self, n: Any, T: Any, H: Any, error: Any, m: Any = math) -> Any:
        """E[Reg_P], if every H_t ≤ H, and E[Err] is at most the `error` that γ was set for."""
        gamma = self.learning_rate(n, T, error, m)
        return H * ((n - 1) * T / gamma + gamma * error / 4)

    def begin(self, problem: Problem, rng: np.random.Generator) -> None:
        n, d = problem.n_arms, problem.n_resources
        self.dual_learner = start_dual(self.dual, problem, rng)
        self.regression = start_oracle(self.oracle, problem, rng)
        self.rate, self.nu = float(self.learning_rate(n, problem.horizon, self.error_bound(problem))), 1.0
        self.z, self.y = np.zeros(problem.context_size), np.zeros(1 + d)
        self.L, self.p = np.zeros((2, n))

    def act(self, context: Array) -> Array:
        self.z[:] = context
        y_hat, q = self.regression.predict(context), self.dual_learner.act()
        self.L[:-1] = y_hat[:, 0] - y_hat[:, 1:] @ q  # null's is known to be 0
        H = 1 + q.sum()
        self.nu = inverse_gaps(self.L, self.rate / H, self.nu, self.p)
        return self.p

    def observe(self, arm: int, reward: float, cost: Array) -> None:
        if arm < len(self.p) - 1:
            self.y[0] = reward
            self.y[1:] = cost
            self.regression.update(self.z, arm, self.y)
        self.dual_learner.observe(cost)

    def forced(self, cost: Array) -> None:
        self.dual_learner.forced()
