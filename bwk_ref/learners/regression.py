"""Regression oracles, which predict every arm's reward and costs from the context."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

import numpy as np

from bwk_ref.engine.state import Trust, trust
from bwk_ref.learners.duals import least_costs
from bwk_ref.learners.protocol import answer, start_part
from bwk_ref.model import Array, Matrix, Problem, validation
from bwk_ref.model.rule import Rule


class Oracle(Protocol):
    """An outcome is the reward and then the d costs, in the model's units."""

    def predict(self, context: Array) -> Matrix:
        """A row with the mean outcome of each arm but null."""

    def update(self, context: Array, arm: int, outcome: Array) -> None:
        """Follows `predict`, unless null was played."""


OracleFactory: TypeAlias = Callable[[Problem, "np.random.Generator"], Oracle]


@dataclass(frozen=True)
class Ridge(Rule):
    """The forecaster of Vovk, Azoury and Warmuth: ŷ = ψᵀA⁻¹b/(1 + ψᵀA⁻¹ψ), with A = I + Σ ψψᵀ and b = Σ ψy.

    A has a block for each arm, or with labels for each arm and label, where ψ = 1. Otherwise ψ is a constant
    and the features, each over its largest magnitude, scaled to ‖ψ‖ ≤ 1.
    """

    _entries = ("predict", "update")

    def bound(self, size: Any, T: Any, squared_norm: Any, m: Any = math) -> Any:
        """On every run, one outcome's squared error beyond that of any θ with `size` coordinates."""
        return squared_norm + size * m.log(1 + T / size)

    def size(self, problem: Problem) -> int:
        """The number of θ's coordinates."""
        return (problem.n_arms - 1) * (problem.context_size + (not problem.labelled))

    def begin(self, problem: Problem, rng: np.random.Generator) -> None:
        K, d, self.labelled = problem.n_arms - 1, problem.n_resources, bool(problem.labelled)
        labels, k = (problem.context_size, 1) if self.labelled else (1, problem.context_size + 1)
        zeros = functools.partial(validation.zeros, "use fewer features, or an oracle of your own: Ridge")
        self.A_inv, self.b = zeros(labels * K, k, k) + np.eye(k), zeros(labels * K, k, 1 + d)
        self.scale = np.array(problem.context_scale, float)
        self.psi, self.u, self.y_hat = np.full(k, 1 / math.sqrt(k)), np.zeros(k), np.zeros((K, 1 + d))

    def embed(self, context: Array) -> int:
        """Sets ψ, and returns the block of arm 0."""
        if self.labelled:
            return int(context.argmax()) * len(self.y_hat)
        self.psi[:-1] = context / self.scale * self.psi[-1]
        return 0

    def predict(self, context: Array) -> Matrix:
        first, psi, u = self.embed(context), self.psi, self.u
        for i in range(len(self.y_hat)):
            u[:] = self.A_inv[first + i] @ psi
            self.y_hat[i] = u @ self.b[first + i] / (1 + u @ psi)
        return self.y_hat

    def update(self, context: Array, arm: int, outcome: Array) -> None:
        block, psi, u = self.embed(context) + arm, self.psi, self.u
        u[:] = self.A_inv[block] @ psi
        u /= math.sqrt(1 + u @ psi)
        for j in range(len(psi)):
            self.A_inv[block, j] -= u[j] * u  # Sherman and Morrison
            self.b[block, j] += psi[j] * outcome


class GuardedOracle:
    """A user's oracle gets copies. Its predictions are checked, and clipped to the outcomes' range."""

    def __init__(self, oracle: Oracle, problem: Problem) -> None:
        self.oracle, self.shape = oracle, (problem.n_arms - 1, 1 + problem.n_resources)
        self.least = np.append(0.0, least_costs(problem))

    def predict(self, context: Array) -> Matrix:
        meaning = "the reward and the costs of each arm but null"
        y_hat = answer(self.oracle.predict(context.copy()), self.shape, "the oracle's predict()", meaning)
        return y_hat.clip(self.least, 1.0, out=y_hat)

    def update(self, context: Array, arm: int, outcome: Array) -> None:
        self.oracle.update(context.copy(), arm, outcome.copy())


def start_oracle(factory: OracleFactory, problem: Problem, rng: np.random.Generator) -> Oracle:
    oracle: Oracle = start_part(factory, "oracle", ("predict", "update"), problem, rng)
    return oracle if trust(oracle) == Trust.BUILT_IN else GuardedOracle(oracle, problem)
