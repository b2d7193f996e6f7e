"""The smooth ℓ_p norms of Kesselheim and Singla (COLT 2020), as duals whose weights are a gradient.

Ψ(Λ) = (p/ε)(‖1 + εΛ/p‖_p − 1),   and (1/ε) ln Σ_j exp(εΛ_j) for p = ∞          (§2)
Ψ_{p,r}(Λ, time) = (‖(‖1 + δΛ‖_p, 1 + δ·time)‖_r − 1)/δ,   δ = ε/(p + r)          (Appendix A)
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from bwk_ref.learners import Game
from bwk_ref.model import Array
from bwk_ref.model.rule import Rule
from bwk_ref.numerics import softmax


def ones_norm(d: Any, p: Any) -> Any:
    """N = ‖1‖_p, the most that a round's costs can weigh."""
    return d ** (1 / p)


def smoothing(d: Any, p: Any, m: Any = math) -> Any:
    """A = p(N − 1), which tends to ln d. Ψ exceeds the norm by at most A/ε."""
    return m.log(d) if p == math.inf else p * m.expm1(m.log(d) / p)


def norm_gradient(u: Array, p: float, g: Array) -> float:
    """Set `g` to the gradient (u/‖u‖_p)^(p − 1) of the norm at u > 0, and return ‖u‖_p."""
    top = u.max()  # so that no power overflows
    g[:] = np.power(u / top, p - 1)
    total = g @ (u / top)
    norm = math.pow(total, 1 / p)
    g *= norm / total
    return float(top * norm)


@dataclass(frozen=True)
class Potential(Rule):
    """Plays ∇Ψ(Λ)/N at the load Λ so far, so that the weighted cost of a round is at most 1."""

    p: float
    epsilon: float

    def begin(self, game: Game, rng: np.random.Generator) -> None:
        self.rate = self.epsilon if self.p == math.inf else self.epsilon / self.p
        self.width = ones_norm(game.n_actions, self.p)
        self.load, self.u, self.g = np.zeros((3, game.n_actions))

    def act(self) -> Array:
        if self.p == math.inf:
            softmax(self.load, self.rate, out=self.g)
            return self.g
        self.u[:] = 1 + self.rate * self.load
        self.differentiate()
        self.g /= self.width
        return self.g

    def differentiate(self) -> None:
        norm_gradient(self.u, self.p, self.g)

    def observe_all(self, gains: Array) -> None:
        self.load += gains


@dataclass(frozen=True)
class TimedPotential(Potential):
    """Ψ_{p,r}, time last. For p = ∞ it is Ψ over the d + 1 coordinates."""

    r: float

    def begin(self, game: Game, rng: np.random.Generator) -> None:
        super().begin(game, rng)
        self.rate = self.epsilon if self.p == math.inf else self.epsilon / (self.p + self.r)
        self.width = ones_norm(2, self.r) * ones_norm(game.n_actions - 1, self.p)
        self.pair, self.outer = np.zeros((2, 2))

    def differentiate(self) -> None:
        u, g, pair, outer = self.u, self.g, self.pair, self.outer
        pair[0], pair[1] = norm_gradient(u[:-1], self.p, g[:-1]), u[-1]
        norm_gradient(pair, self.r, outer)
        g[:-1] *= outer[0]
        g[-1] = outer[1]
