"""UCB1: bandit feedback, for independent gains only."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from bwk_ref.engine.state import state
from bwk_ref.learners.protocol import Game, Guarantee
from bwk_ref.model import Array
from bwk_ref.numerics import argmax, point_mass


@state
class UCB1Learner:
    total: Array
    pulls: Array
    p: Array
    t: int = 0  # rounds played

    def act(self) -> Array:
        p, action = self.p, self.t
        if self.t >= len(p):
            confidence = 2 * math.log(self.t)
            for i in range(len(p)):
                p[i] = self.total[i] / self.pulls[i] + math.sqrt(confidence / self.pulls[i])
            action = argmax(p)
        point_mass(action, p)
        return p

    def observe(self, action: int, gain: float) -> None:
        self.total[action] += gain
        self.pulls[action] += 1
        self.t += 1


@dataclass(frozen=True)
class UCB1:
    """Each action once, then the largest mean + √(2 ln t/pulls).

    Auer, Cesa-Bianchi and Fischer 2002, Theorem 1. It has no guarantee inside LagrangeBwK, whose payoffs
    move with the prices.
    """

    guarantee: ClassVar[Guarantee] = "stochastic"

    def gap_bound(self, gaps: Iterable[Any], T: int, m: Any = math) -> Any:
        """The expected regret, given how far each worse action's mean is below the best."""
        return sum(8 * m.log(T) / gap + (1 + m.pi**2 / 3) * gap for gap in gaps)

    def bound(self, n: int, T: int, delta: float = 0.0, m: Any = math) -> Any:
        """The same for any gaps (derived): those below √(8n ln T/T) cost at most T times that."""
        return m.sqrt(32 * n * T * m.log(T)) + (1 + m.pi**2 / 3) * n

    def __call__(self, game: Game, rng: np.random.Generator) -> UCB1Learner:
        n = game.n_actions
        return UCB1Learner(np.zeros(n), np.zeros(n), np.zeros(n))
