"""Projected online gradient descent: full feedback."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from bwk_ref import validation
from bwk_ref.engine.state import state
from bwk_ref.learners.protocol import Game, Guarantee
from bwk_ref.model import Array


def project(y: Array) -> float:
    """Move `y` to the nearest point with y ≥ 0 and Σ y ≤ 1, and return that sum.

    The point is max(y − θ, 0), and Newton's method from θ = 0 reaches θ in at most len(y) steps.
    """
    theta = 0.0
    for _ in range(len(y)):
        excess, positive = -1.0, 0
        for j in range(len(y)):
            if y[j] > theta:
                excess += y[j] - theta
                positive += 1
        if excess <= 0:
            break
        theta += excess / positive
    total = 0.0
    for j in range(len(y)):
        y[j] = max(y[j] - theta, 0.0)
        total += y[j]
    return total


@state
class GradientDescentLearner:
    eta: float
    y: Array

    def act(self) -> Array:
        return self.y

    def observe_all(self, gains: Array) -> None:
        d = len(gains) - 1
        for j in range(d):
            self.y[j] += self.eta * (gains[j] - gains[d])
        self.y[d] = max(1 - project(self.y[:d]), 0.0)


@dataclass(frozen=True)
class GradientDescent:
    """y ← Proj(y + η(g − g_n)) on the first n − 1 weights; the last action has the rest.

    As a dual, this is gradient descent on prices λ = y/ρ with ‖λ‖₁ ≤ 1/ρ, the gradient c − ρ and the step
    η/ρ. Regret at most R²/(2η) + η(n − 1)T/2 on every sequence, where R is the distance from the start to
    the furthest action. From a start of 0, R = 1.

    Args:
        rate: η. By default scale/√((n − 1)T), which gives √((n − 1)T) at scale 1.
        scale: a multiple of the default rate.
        start: the first weights' total in round 1, shared equally. 0 means that prices start at 0.
    """

    rate: float | None = None
    scale: float = 1
    start: float = 0
    guarantee: ClassVar[Guarantee] = "pathwise"

    def __post_init__(self) -> None:
        validation.between(self.scale if self.rate is None else self.rate, "the rate and its scale")
        validation.between(self.start, "start", 0, 1, closed=True)

    def eta(self, n: int, T: int, m: Any = math) -> Any:
        return self.rate or self.scale / m.sqrt((n - 1) * T)

    def bound(self, n: int, T: int, delta: float = 0.0, m: Any = math) -> Any:
        eta, to_null = self.eta(n, T, m), self.start**2 / (n - 1)
        squared_radius = to_null + max(1 - 2 * self.start / (n - 1), 0) if self.start else 1
        return squared_radius / (2 * eta) + eta * (n - 1) * T / 2

    def __call__(self, game: Game, rng: np.random.Generator) -> GradientDescentLearner:
        n = game.n_actions
        y = np.append(np.full(n - 1, self.start / (n - 1)), 1 - self.start)
        return GradientDescentLearner(self.eta(n, game.horizon), y)
