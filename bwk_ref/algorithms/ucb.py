"""UCB-BwK (Agrawal and Devanur, EC 2014): the LP of the upper bounds on rewards and lower bounds on costs."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from bwk_ref import validation
from bwk_ref.algorithms.estimates import Optimism, unseen
from bwk_ref.algorithms.paced import Pace, PacedLP, check_pace, confidence, drift, paced, unpaced
from bwk_ref.engine.state import state
from bwk_ref.model import Problem

PEELING = 1.3
"""The ratio of the blocks of pulls over which the vanishing intervals are bounded, and so their factor."""


def reach(mean: float, z: float) -> float:
    """A bound on q − mean over the q with kl(mean, q) ≤ z.

    kl(mean, q) ≥ (q − mean)²/(2V), where V bounds the variances between them: V = 1/4, V = 1 − mean or V = q.
    """
    return min(math.sqrt(2 * z * min(0.25, 1 - mean)), z + math.sqrt(z * (z + 2 * mean)))


@state
class ChernoffBounds(Optimism):
    x: float
    enough: float  # the pulls after which an interval has vanished; 0 if it never does

    def divergence(self, pulls: float) -> float:
        if self.enough:
            return PEELING * math.log(max(self.enough / pulls, 1.0)) / pulls
        return self.x / pulls

    def above(self, mean: float, pulls: float) -> float:
        return reach(mean, self.divergence(pulls))

    def below(self, mean: float, pulls: float) -> float:
        return reach(1 - mean, self.divergence(pulls))


@dataclass(frozen=True)
class UCBBwK:
    """Sample an arm from a solution of: max UCB(r)·x subject to LCB(c_j)·x ≤ (1 − ε)B/T for every j.

    After N pulls, an interval holds every mean whose divergence from the average is at most x/N. The paper
    gives x and ε only up to constants. Ours are derived, and every choice below is covered by `bound`.

    Args:
        delta: δ.
        epsilon: ε. The stopping rule already keeps the budget, so by default nothing is held back. "safe" is
            the paper's choice, (Δ + 1)/B: if that is at most 1, the budget lasts with probability 1 − δ.
        pace: "updated" replaces (1 − ε)B/T by what is left of (1 − ε)B over the rounds left.
        vanish: by default x = ln(4K(d + 1)T/δ), and all intervals hold with probability 1 − δ. A number v
            up to 1 makes x = 1.3 ln(vT/(KN)), down to 0. That explores far less, and can drop the best
            arm for good where rewards are rare.

    >>> import bwk_ref as bwk
    >>> two = bwk.Bernoulli([0.9, 0.5], [[0.9], [0.1]], budget=500, horizon=1000)
    >>> bwk.run(UCBBwK(), two, rng=0).reward > 0.75 * bwk.lp_bound(two).value
    True
    """

    delta: float = 0.05
    epsilon: float | Literal["safe"] = 0
    pace: Pace = "fixed"
    vanish: float | None = None

    def __post_init__(self) -> None:
        validation.between(self.delta, "delta", 0, 1)
        if self.epsilon != "safe":
            validation.between(self.epsilon, "epsilon, unless it is 'safe',", 0, 1, closed=True)
        check_pace(self.pace)
        if self.vanish is not None and self.vanish != 1:
            validation.between(self.vanish, "vanish, unless it is 1,", 0, 1)

    def held_back(self, K: Any, d: Any, T: Any, B: Any, m: Any = math) -> Any:
        """εB."""
        return drift(K, d, T, self.delta, m) + 1 if self.epsilon == "safe" else self.epsilon * B

    def pessimism(self, K: Any, d: Any, T: Any, m: Any = math) -> Any:
        """Γ: with probability 1 − δ, no bound on an arm of the optimum is ever wrong by more than Γ/T."""
        return (d + 1) * m.sqrt(3 * K * T / (self.vanish * self.delta)) if self.vanish else 0

    def bound(self, opt: Any, K: Any, d: Any, T: Any, B: Any, m: Any = math) -> Any:
        """On OPT_LP − ALG, with probability 1 − δ; or 1 − 2δ with vanishing intervals."""
        Delta, Gamma = drift(K, d, T, self.delta, m), self.pessimism(K, d, T, m)
        unused = self.held_back(K, d, T, B, m) + unpaced(self.pace, Delta, B, m)
        return Delta + Gamma + (Gamma + unused + 1) * opt / B

    def __call__(self, problem: Problem, rng: np.random.Generator) -> PacedLP:
        K, d, T, B = problem.null_arm, problem.n_resources, problem.horizon, problem.budget
        x = confidence(K, d, T, self.delta)
        bounds = ChernoffBounds(*unseen(problem), x, (self.vanish or 0) * T / K)
        return paced(bounds, self.pace, B - self.held_back(K, d, T, B), T)
