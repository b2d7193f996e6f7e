"""Dual descent for online allocation: with a preview, the best reply to the prices needs no learning."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bwk_ref.learners.duals import DualFactory, Uncapped, constraints_of, start_dual
from bwk_ref.model import Array, Matrix, Problem
from bwk_ref.model.errors import InputError
from bwk_ref.model.rule import Algorithm


@dataclass(frozen=True)
class DualDescent(Algorithm):
    """Play the arm with the largest L = r − q·c, and null if none is positive. So Reg_P ≤ 0.

    It is the Euclidean form of Algorithm 1 of Balseiro, Lu and Mirrokni, under our rule for the budget.

    >>> import bwk_ref as bwk
    >>> offers = bwk.Stochastic([[0.2], [1.0]], [[1], [1]], budget=500, horizon=1000, preview=True)
    >>> bwk.run(DualDescent(), offers, rng=0).reward > 450
    True
    """

    dual: DualFactory | None = field(default=Uncapped())

    @property
    def supports(self) -> tuple[str, ...]:
        return constraints_of(self.dual)

    def bound(self, lam: Any, Gamma: Any, T: Any, m: Any = math) -> Any:
        """OPT_plan − E[ALG] with the default dual, under hard budgets with no refill, if λ ≥ 1/min ρ_t."""
        return lam + Uncapped().bound(lam, Gamma, T, m=m)

    def begin(self, problem: Problem, rng: np.random.Generator) -> None:
        if "preview" not in problem.features:
            raise InputError("DualDescent needs an instance with a preview; without one, use LagrangeCBwLC")
        self.dual_learner, self.L = start_dual(self.dual, problem, rng), np.zeros(problem.n_arms)

    def act(self, rewards: Array, costs: Matrix) -> int:
        q, L = self.dual_learner.act(), self.L
        L[:] = rewards - costs @ q
        best = int(L.argmax())
        return best if L[best] > 0 else len(L) - 1

    def observe(self, arm: int, reward: float, cost: Array) -> None:
        self.dual_learner.observe(cost)

    def forced(self, cost: Array) -> None:
        self.dual_learner.forced()
