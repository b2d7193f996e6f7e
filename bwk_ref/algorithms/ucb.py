"""UCB-BwK (Agrawal and Devanur, EC 2014): the LP of the upper bounds on rewards and lower bounds on costs."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from bwk_ref.algorithms.shared.pacing import Pace, check_pace, confidence, drift, unpaced
from bwk_ref.algorithms.shared.simplex import simplex
from bwk_ref.model import Array, Problem, Real, validation
from bwk_ref.model.rule import Algorithm

PEELING = 1.3
"""The ratio of the blocks of pulls over which the vanishing intervals are bounded, and so their factor."""


def reach(mean: Real, z: float) -> Real:
    """A bound on q − mean over the q with kl(mean, q) ≤ z.

    kl(mean, q) ≥ (q − mean)²/(2V), where V bounds the variances between them: V = 1/4, V = 1 − mean or V = q.
    """
    return np.minimum(np.sqrt(2 * z * np.minimum(0.25, 1 - mean)), z + np.sqrt(z * (z + 2 * mean)))


@dataclass(frozen=True)
class UCBBwK(Algorithm):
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

    def begin(self, problem: Problem, rng: np.random.Generator) -> None:
        K, d, T, B = problem.null_arm, problem.n_resources, problem.horizon, problem.budget
        self.x, self.enough = confidence(K, d, T, self.delta), (self.vanish or 0) * T / K
        self.B, self.T, self.updated = (
            np.full(d, B - self.held_back(K, d, T, B), float),
            T,
            self.pace == "updated",
        )
        self.lp, self.b, self.max_cost = simplex(K, d), np.zeros(d), np.full(d, problem.max_cost)
        self.N, self.rewards, self.costs = np.zeros(K), np.zeros(K), np.zeros((K, d))  # each arm's totals
        self.UCB, self.LCB = np.ones(K), np.zeros((K, d))

    def divergence(self, N: float) -> float:
        """x/N. A vanishing interval has closed after `enough` pulls."""
        return float(PEELING * math.log(max(self.enough / N, 1.0)) / N if self.enough else self.x / N)

    def act(self) -> Array:
        self.b[:] = self.B / self.T
        return self.lp.solve(self.UCB, self.LCB, self.b)

    def observe(self, arm: int, reward: float, cost: Array) -> None:
        if self.updated:
            self.B -= cost
            self.T -= 1
        if arm < len(self.N):
            self.N[arm] += 1
            self.rewards[arm] += reward
            self.costs[arm] += np.minimum(cost / self.max_cost, 1.0)  # in [0, 1], whatever the budgets
            N, r, c = self.N[arm], self.rewards[arm], self.costs[arm]
            z = self.divergence(N)
            self.UCB[arm] = min(r / N + reach(r / N, z), 1.0)
            self.LCB[arm] = np.maximum(c / N - reach(1 - c / N, z), 0.0) * self.max_cost
