"""Hedge (multiplicative weights) and AdaHedge: full feedback.

Weights are kept as sums of gains. As running products they would underflow and never recover.
Here and in the other learners, `m` supplies sqrt and log, so that Sympy can check the very same formulas.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from bwk_ref import validation
from bwk_ref.engine.state import state
from bwk_ref.learners.protocol import Game, Guarantee
from bwk_ref.model import Array
from bwk_ref.numerics import dot, largest, softmax


@state
class HedgeLearner:
    eta: float
    total: Array
    p: Array

    def act(self) -> Array:
        softmax(self.total, self.eta, self.p)
        return self.p

    def observe_all(self, gains: Array) -> None:
        for i in range(len(gains)):
            self.total[i] += gains[i]


@dataclass(frozen=True)
class Hedge:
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

    def eta(self, n: int, T: int, m: Any = math) -> Any:
        return self.rate or m.sqrt(8 * m.log(n) / T)

    def bound(self, n: int, T: int, delta: float = 0.0, m: Any = math) -> Any:
        return m.log(n) / self.rate + self.rate * T / 8 if self.rate else m.sqrt(T * m.log(n) / 2)

    def __call__(self, game: Game, rng: np.random.Generator) -> HedgeLearner:
        n = game.n_actions
        return HedgeLearner(self.eta(n, game.horizon), np.zeros(n), np.zeros(n))


@state
class AdaHedgeLearner:
    log_n: float
    total: Array  # less the leader's, so that small differences are not rounded away
    p: Array
    scratch: Array
    gap: float = 1e-100  # Δ. Starting just above 0 makes η act as ∞: uniform on the leaders
    mass: float = 1.0

    def act(self) -> Array:
        self.mass = softmax(self.total, self.log_n / self.gap, self.p)
        return self.p

    def observe_all(self, gains: Array) -> None:
        for i in range(len(gains)):
            self.total[i] += gains[i]
        eta, top = self.log_n / self.gap, largest(self.total)
        mix_gain = top + math.log(softmax(self.total, eta, self.scratch) / self.mass) / eta
        self.gap += max(mix_gain - dot(self.p, gains), 0.0)
        for i in range(len(gains)):
            self.total[i] -= top


@dataclass(frozen=True)
class AdaHedge:
    """Hedge with η = ln n/Δ, where Δ sums the gaps between the mix gain (1/η) ln Σ p e^(ηg) and p·g.

    Regret at most 2Δ ≤ √(T ln n) + 2 on every sequence, and less when the gains of a round are close
    (de Rooij, van Erven, Grünwald and Koolen, JMLR 2014). It needs no horizon.
    """

    guarantee: ClassVar[Guarantee] = "pathwise"

    def bound(self, n: int, T: int, delta: float = 0.0, m: Any = math) -> Any:
        return m.sqrt(T * m.log(n)) + 2

    def __call__(self, game: Game, rng: np.random.Generator) -> AdaHedgeLearner:
        n = game.n_actions
        return AdaHedgeLearner(math.log(n), np.zeros(n), np.zeros(n), np.zeros(n))
