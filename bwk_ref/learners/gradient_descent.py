"""Projected online gradient descent: full feedback."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from bwk_ref.learners.protocol import Game, Guarantee
from bwk_ref.model import Array, validation
from bwk_ref.model.rule import Rule


def descend(y: Array, eta: float, g: Array, cap: float) -> float:
    """Move `y` to the point nearest y + ηg that has y ≥ 0 and Σ y ≤ cap, and return that sum.

    The point is max(y − θ, 0), and Newton's method from θ = 0 reaches θ in at most len(y) steps.
    """
    y[:] = np.maximum(y + eta * g, 0.0)
    theta, excess = 0.0, y.sum(initial=-cap)
    if excess > 0:
        for _ in range(len(y)):
            theta += excess / (y > theta).sum()
            excess = np.maximum(y - theta, 0.0).sum(initial=-cap)
            if excess <= 0:
                break
        y[:] = np.maximum(y - theta, 0.0)
    return float(y.sum())


@dataclass(frozen=True)
class GradientDescent(Rule):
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

    def learning_rate(self, n: int, T: int, m: Any = math) -> Any:
        return self.rate or self.scale / m.sqrt((n - 1) * T)

    def bound(self, n: int, T: int, delta: float = 0.0, m: Any = math) -> Any:
        eta, to_null = self.learning_rate(n, T, m), self.start**2 / (n - 1)
        squared_radius = to_null + max(1 - 2 * self.start / (n - 1), 0) if self.start else 1
        return squared_radius / (2 * eta) + eta * (n - 1) * T / 2

    def begin(self, game: Game, rng: np.random.Generator) -> None:
        n = game.n_actions
        self.eta, self.g = float(self.learning_rate(n, game.horizon)), np.zeros(n - 1)
        self.y = np.append(np.full(n - 1, self.start / (n - 1)), 1 - self.start)

    def act(self) -> Array:
        return self.y

    def observe_all(self, gains: Array) -> None:
        y, g = self.y, self.g
        g[:] = gains[:-1] - gains[-1]
        y[-1] = max(1 - descend(y[:-1], self.eta, g, 1.0), 0.0)
