"""Tsallis-INF: bandit feedback, with no horizon."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from bwk_ref.learners.protocol import Game, Guarantee
from bwk_ref.model import Array
from bwk_ref.model.errors import SolverError
from bwk_ref.model.rule import Rule

NEWTON_TOLERANCE = 1e-9
"""How far Σ p may be from 1 before p is divided by it."""
MAX_NEWTON_STEPS = 100


def check_steps(steps: int) -> int:
    """Counts one more step of Newton's method, which needs only a few."""
    if steps >= MAX_NEWTON_STEPS:
        raise SolverError("Newton's method did not converge")
    return steps + 1


def tsallis(G: Array, eta: float, x: float, p: Array) -> float:
    """Set p = 4/(η(L − z))² for L = −G, and return x = η(min L − z)/2 ≥ 1, of which `x` is a guess.

    Newton's method solves (Σ p)^(−1/2) = 1, which is concave and nearly linear in x.
    """
    lead, root = float(G.max()), p  # p holds its square root until the end
    steps = 0
    while True:
        root[:] = 1.0 / (eta / 2 * (lead - G) + x)
        mass = float(root @ root)
        if not abs(mass - 1) > NEWTON_TOLERANCE:
            break
        x = max(x + mass * (math.sqrt(mass) - 1) / float((root * root) @ root), 1.0)
        steps = check_steps(steps)
    root[:] = root * root / mass
    return x


@dataclass(frozen=True)
class TsallisINF(Rule):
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

    def begin(self, game: Game, rng: np.random.Generator) -> None:
        self.G, self.p = np.zeros(game.n_actions), np.zeros(game.n_actions)  # G is −L
        self.t, self.eta, self.x = 0, 0.0, 1.0  # the last round's root x is the next one's first guess

    def act(self) -> Array:
        self.t += 1
        self.eta = (4 if self.reduced_variance else 2) / math.sqrt(self.t)
        self.x = tsallis(self.G, self.eta, self.x, self.p)
        return self.p

    def observe(self, action: int, gain: float) -> None:
        G, p, threshold = self.G, self.p, self.eta * self.eta
        b = 0.5 if self.reduced_variance else 0.0
        G -= np.where(p >= threshold, b, 0.0)
        G[action] -= (1 - gain - (b if p[action] >= threshold else 0.0)) / p[action]
