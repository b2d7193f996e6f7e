"""Hedge (multiplicative weights) and AdaHedge: full feedback.

Weights are kept as sums of gains. As running products they would underflow and never recover.
Here and in the other learners, `m` supplies sqrt and log, so that Sympy can check the very same formulas.
"""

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
class Hedge(Rule):
    """p ∝ exp(η · total gain). Regret at most ln n/η + ηT/8 on every sequence.

    Args:
        rate: η. By default √(8 ln n/T), which gives √(T ln n/2).

    >>> learner = Hedge(rate=math.log(3))(Game(2, 10), np.random.default_rng(0))
    >>> learner.observe_all(np.array([1.0, 0.0]))
    >>> learner.act().round(12)
    array([0.75, 0.25])
    """

    rate: float | None = None
    guarantee: ClassVar[Guarantee] = "pathwise"

    def __post_init__(self) -> None:
        if self.rate is not None:
            validation.between(self.rate, "rate")

    def learning_rate(self, n: int, T: int, m: Any = math) -> Any:
        return self.rate or m.sqrt(8 * m.log(n) / T)

    def bound(self, n: int, T: int, delta: float = 0.0, m: Any = math) -> Any:
        return m.log(n) / self.rate + self.rate * T / 8 if self.rate else m.sqrt(T * m.log(n) / 2)

    def begin(self, game: Game, rng: np.random.Generator) -> None:
        n = game.n_actions
        self.eta, self.G, self.p = float(self.learning_rate(n, game.horizon)), np.zeros(n), np.zeros(n)

    def act(self) -> Array:
        softmax(self.G, self.eta, out=self.p)
        return self.p

    def observe_all(self, gains: Array) -> None:
        self.G += gains


@dataclass(frozen=True)
class AdaHedge(Rule):
    """Hedge with η = ln n/Δ, where Δ sums the gaps between the mix gain (1/η) ln Σ p e^(ηg) and p·g.

    Regret at most 2Δ ≤ √(T ln n) + 2 on every sequence, and less when the gains of a round are close
    (de Rooij, van Erven, Grünwald and Koolen, JMLR 2014). It needs no horizon.
    """

    guarantee: ClassVar[Guarantee] = "pathwise"

    def bound(self, n: int, T: int, delta: float = 0.0, m: Any = math) -> Any:
        return m.sqrt(T * m.log(n)) + 2

    def begin(self, game: Game, rng: np.random.Generator) -> None:
        self.log_n, self.W = math.log(game.n_actions), 1.0  # W is the sum of the weights
        self.G, self.p = np.zeros(game.n_actions), np.zeros(game.n_actions)
        self.Delta = 1e-100  # just above 0, so that η acts as ∞: uniform on the leaders

    def act(self) -> Array:
        self.W = softmax(self.G, self.log_n / self.Delta, out=self.p)
        return self.p

    def observe_all(self, gains: Array) -> None:
        G, eta = self.G, self.log_n / self.Delta
        G += gains
        lead = G.max()
        G -= lead  # the leader stays at 0, so that small differences are not rounded away
        mix_gain = lead + math.log(np.exp(eta * G).sum() / self.W) / eta
        self.Delta += max(mix_gain - self.p @ gains, 0.0)
