"""UCB1: bandit feedback, for independent gains only."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from bwk_ref.learners.protocol import Game, Guarantee
from bwk_ref.model import Array
from bwk_ref.model.rule import Rule
from bwk_ref.numerics import point_mass


@dataclass(frozen=True)
class UCB1(Rule):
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

    def begin(self, game: Game, rng: np.random.Generator) -> None:
        self.G, self.N, self.p = np.zeros((3, game.n_actions))  # each action's total gain and pulls
        self.t = 0

    def act(self) -> Array:
        G, N, action = self.G, self.N, self.t
        if self.t >= len(G):
            action = int((G / N + np.sqrt(2 * math.log(self.t) / N)).argmax())
        point_mass(action, self.p)
        return self.p

    def observe(self, action: int, gain: float) -> None:
        self.G[action] += gain
        self.N[action] += 1
        self.t += 1
