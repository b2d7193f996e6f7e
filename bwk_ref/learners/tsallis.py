"""Tsallis-INF: bandit feedback, with no horizon."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from bwk_ref.engine.state import state
from bwk_ref.learners.protocol import Game, Guarantee
from bwk_ref.model import Array
from bwk_ref.numerics import largest

NEWTON_TOLERANCE = 1e-9
"""How far Σ p may be from 1 before p is divided by it."""


def tsallis(total: Array, eta: float, x: float, p: Array) -> float:
    """Set p = 4/(η(L − z))² for L = −total, and return x = η(min L − z)/2 ≥ 1, of which `x` is a guess.

    Newton's method solves (Σ p)^(−1/2) = 1, which is concave and nearly linear in x.
    """
    top = largest(total)
    while True:
        mass, slope = 0.0, 0.0
        for i in range(len(p)):
            root = 1 / (eta / 2 * (top - total[i]) + x)
            p[i] = root * root
            mass += root * root
            slope += root * root * root
        if not abs(mass - 1) > NEWTON_TOLERANCE:
            break
        x = max(x + mass * (math.sqrt(mass) - 1) / slope, 1.0)
    for i in range(len(p)):
        p[i] /= mass
    return x


@state
class TsallisLearner:
    reduced_variance: bool
    total: Array  # minus the estimated losses
    p: Array
    t: int = 0
    eta: float = 0.0
    x: float = 1.0  # the last round's root is the next one's first guess

    def act(self) -> Array:
        self.t += 1
        self.eta = (4 if self.reduced_variance else 2) / math.sqrt(self.t)
        self.x = tsallis(self.total, self.eta, self.x, self.p)
        return self.p

    def observe(self, action: int, gain: float) -> None:
        total, p, baseline = self.total, self.p, 0.0
        for i in range(len(p)):
            b = 0.5 if self.reduced_variance and p[i] >= self.eta * self.eta else 0.0
            total[i] -= b
            if i == action:
                baseline = b
        total[action] -= (1 - gain - baseline) / p[action]


@dataclass(frozen=True)
class TsallisINF:
    """p = 4/(η_t (L − z))² for the total estimated losses L, with z such that p sums to 1.

    Zimmert and Seldin, JMLR 2021, Theorem 1. It is also logarithmic on independent losses.

    Args:
        reduced_variance: the estimate 1[played](loss − b)/p + b with b = ½·1[p ≥ η_t²], at η_t = 4/√t.
            Pseudo-regret at most 2√(nT) + 14 n ln T + 16; the paper prints 10 for 14. Otherwise the
            estimate loss/p at η_t = 2/√t, and at most 4√(nT) + 1.
    """

    reduced_variance: bool = True
    guarantee: ClassVar[Guarantee] = "pseudo"

    def bound(self, n: int, T: int, delta: float = 0.0, m: Any = math) -> Any:
        return 2 * m.sqrt(n * T) + 14 * n * m.log(T) + 16 if self.reduced_variance else 4 * m.sqrt(n * T) + 1

    def __call__(self, game: Game, rng: np.random.Generator) -> TsallisLearner:
        return TsallisLearner(self.reduced_variance, np.zeros(game.n_actions), np.zeros(game.n_actions))
