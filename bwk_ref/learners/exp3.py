"""Exp3, Exp3-IX and Exp3.P: exponential weights on importance-weighted estimates. Bandit feedback."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from bwk_ref.learners.protocol import Game, Guarantee
from bwk_ref.model import Array, validation
from bwk_ref.model.rule import Rule
from bwk_ref.numerics import softmax


@dataclass(frozen=True)
class Exp3(Rule):
    """p ∝ exp(−η · total estimated loss), with the estimate loss/p for the action played.

    Pseudo-regret at most √(2Tn ln n) at η = √(2 ln n/(Tn)) (Bubeck and Cesa-Bianchi 2012, Theorem 3.1).
    """

    guarantee: ClassVar[Guarantee] = "pseudo"

    def learning_rate(self, n: int, T: int, m: Any = math) -> Any:
        return m.sqrt(2 * m.log(n) / (T * n))

    def bound(self, n: int, T: int, delta: float = 0.0, m: Any = math) -> Any:
        return m.sqrt(2 * T * n * m.log(n))

    def begin(self, game: Game, rng: np.random.Generator) -> None:
        n = game.n_actions
        self.eta = self.learning_rate(n, game.horizon)
        self.G, self.p = np.zeros(n), np.zeros(n)  # G is minus the estimated losses

    def act(self) -> Array:
        softmax(self.G, self.eta, out=self.p)
        return self.p

    def observe(self, action: int, gain: float) -> None:
        self.G[action] -= (1 - gain) / self.p[action]


@dataclass(frozen=True)
class Exp3IX(Exp3):
    """Exp3 with the estimate loss/(p + η/2), at η = √(2 ln(n + 1)/(Tn)).

    Its bound holds for every δ (Lattimore and Szepesvári, Theorem 12.1). That theorem is stated for a fixed
    table; its proof needs only that a round's losses are chosen before its action is drawn.
    """

    guarantee: ClassVar[Guarantee] = "realised"

    def learning_rate(self, n: int, T: int, m: Any = math) -> Any:
        return m.sqrt(2 * m.log(n + 1) / (T * n))

    def bound(self, n: int, T: int, delta: float, m: Any = math) -> Any:  # type: ignore[override]
        confidence = m.sqrt(T * n / (2 * m.log(n + 1))) * m.log(1 / delta) + m.log((n + 1) / delta)
        return m.sqrt(8 * T * n * m.log(n + 1)) + confidence

    def begin(self, game: Game, rng: np.random.Generator) -> None:
        super().begin(game, rng)
        self.gamma = self.eta / 2

    def observe(self, action: int, gain: float) -> None:
        self.G[action] -= (1 - gain) / (self.p[action] + self.gamma)


@dataclass(frozen=True)
class Exp3P(Rule):
    """p = (1 − γ) softmax(η · total estimated gain) + γ/n, with the estimate (gain · 1[played] + β)/p.

    Regret at most 5.15 √(Tn ln(n/δ)) with probability 1 − δ (Bubeck and Cesa-Bianchi 2012, Theorem 3.2).
    γ is clipped at 1, where the bound exceeds T anyway.

    Args:
        delta: the δ that β is tuned for. `bound` at a smaller δ follows from their equation (3.12).
    """

    delta: float = 0.01
    guarantee: ClassVar[Guarantee] = "realised"

    def __post_init__(self) -> None:
        validation.between(self.delta, "delta", 0, 1)

    def rates(self, n: int, T: int, m: Any = math) -> tuple[Any, Any, Any]:
        """η, γ and β."""
        eta, gamma = 0.95 * m.sqrt(m.log(n) / (T * n)), 1.05 * m.sqrt(n * m.log(n) / T)
        return eta, gamma, m.sqrt(m.log(n / self.delta) / (T * n))

    def bound(self, n: int, T: int, delta: float, m: Any = math) -> Any:
        beta, surer = self.rates(n, T, m)[2], m.log(self.delta / delta)
        return 5.15 * m.sqrt(T * n * m.log(n / self.delta)) + (surer + abs(surer)) / 2 / beta

    def begin(self, game: Game, rng: np.random.Generator) -> None:
        n = game.n_actions
        self.eta, gamma, self.beta = self.rates(n, game.horizon)
        self.gamma, self.G, self.p = min(gamma, 1.0), np.zeros(n), np.zeros(n)

    def act(self) -> Array:
        p, gamma = self.p, self.gamma
        softmax(self.G, self.eta, out=p)
        p[:] = (1 - gamma) * p + gamma / len(p)
        return p

    def observe(self, action: int, gain: float) -> None:
        self.G += self.beta / self.p
        self.G[action] += gain / self.p[action]
