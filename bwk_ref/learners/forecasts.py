"""Forecasts of each arm's outcome that lean on its overall average, and say how uncertain they are.

`predict` sets `y_hat`, with a row for each arm, and `w`, each row's variance over that of one outcome.
"""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass

import numpy as np

from bwk_ref.model import Array, Matrix, Problem, validation
from bwk_ref.model.rule import Rule

PRIOR = 10.0
"""How many pulls the belief is worth that the context does not matter."""


_zeros = functools.partial(validation.zeros, "use fewer labels or features: the forecasts")


@dataclass(frozen=True)
class ByLabel(Rule):
    """The average under this label, with PRIOR more pulls at the arm's average under all."""

    _entries = ("predict", "update", "forget")

    def begin(self, problem: Problem, rng: np.random.Generator) -> None:
        K, d, self.size = problem.null_arm, problem.n_resources, problem.context_size
        self.N, self.sums, self.label = _zeros(self.size, K), _zeros(self.size, K, d + 1), 0
        self.y_hat, self.w = np.zeros((K, d + 1)), np.zeros(K)

    def predict(self, context: Array, pulls: Array, means: Matrix) -> None:
        self.label = z = int(context.argmax())
        for i in range(len(pulls)):
            h = 1 / (self.N[z, i] + PRIOR)
            self.y_hat[i] = (self.sums[z, i] + PRIOR * means[i]) * h
            self.w[i] = h + PRIOR * h * PRIOR * h / max(pulls[i], 1.0)

    def update(self, arm: int, outcome: Array) -> None:
        self.N[self.label, arm] += 1
        self.sums[self.label, arm] += outcome

    def forget(self, arm: int) -> None:
        self.N[:, arm] = 0.0
        self.sums[:, arm] = 0.0


@dataclass(frozen=True)
class ByFeatures(Rule):
    """Ridge regression with an all but free intercept, on features standardised by the rounds so far."""

    _entries = ("predict", "update", "forget")

    def begin(self, problem: Problem, rng: np.random.Generator) -> None:
        K, d, m = problem.null_arm, problem.n_resources, problem.context_size
        self.size, self.seen, self.scale = m + 1, 0, np.array(problem.context_scale, float)
        self.centre, self.spread, self.psi = np.zeros(m), np.zeros(m), np.ones(m + 1)
        self.A_inv, self.prior = _zeros(K, m + 1, m + 1), np.diag([1 / PRIOR] * m + [1e3])
        self.A_inv += self.prior
        self.theta, self.u = np.zeros((K, m + 1, d + 1)), np.zeros((K, m + 1))
        self.y_hat, self.w = np.zeros((K, d + 1)), np.zeros(K)

    def predict(self, context: Array, pulls: Array, means: Matrix) -> None:
        self.seen += 1
        psi, m = self.psi, len(context)
        for k in range(m):  # Welford's updates
            z = context[k] / self.scale[k]
            step = z - self.centre[k]
            self.centre[k] += step / self.seen
            self.spread[k] += step * (z - self.centre[k])
            if self.spread[k] > 0:
                psi[k] = (z - self.centre[k]) / math.sqrt(m * self.spread[k] / self.seen)
            else:
                psi[k] = 0.0
        for i in range(len(pulls)):
            self.u[i] = self.A_inv[i] @ psi
            self.y_hat[i] = psi @ self.theta[i]
            self.w[i] = self.u[i] @ psi

    def update(self, arm: int, outcome: Array) -> None:
        for k in range(len(self.psi)):  # Sherman and Morrison
            gain = self.u[arm, k] / (1 + self.w[arm])
            self.A_inv[arm, k] -= gain * self.u[arm]
            self.theta[arm, k] += gain * (outcome - self.y_hat[arm])

    def forget(self, arm: int) -> None:
        self.A_inv[arm] = self.prior
        self.theta[arm] = 0.0
        self.y_hat[arm] = 0.0
        self.u[arm] = self.prior @ self.psi
        self.w[arm] = self.u[arm] @ self.psi
