"""Both of LagrangeBwK's guarantees for any policy: it plays only for as long as it keeps up (derived)."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from bwk_ref.algorithms.augmented import blind
from bwk_ref.algorithms.shared.simplex import simplex
from bwk_ref.algorithms.shared.skipping import deviation
from bwk_ref.model import Array, PolicyFactory, Problem, contract, validation
from bwk_ref.model.errors import InputError
from bwk_ref.model.rule import Algorithm
from bwk_ref.numerics import pick

DELTA = 0.01
"""The probability that some estimated total is ever further than Δ from the truth."""


@dataclass(frozen=True)
class Handover(Algorithm):
    """`first` plays until it fails a check, and `fallback` plays all rounds after that.

    A share γ of the rounds go to a random arm, and give unbiased estimates R and C of every arm's totals.
    Every √T rounds, the reward must be at least the LP's on R − Δ and C + Δ, and no spend above ρ(t + Δ).

    Args:
        first: any policy with bandit feedback. It is told of the random arms as if it had chosen them.
        fallback: one that has both guarantees, such as `recommended.adversarial`.
        explore: the largest share of the budget that the random arms may spend, on average.

    >>> import bwk_ref as bwk
    >>> instance = bwk.Bernoulli([0.1, 0.9], [0.5, 0.5], budget=500_000, horizon=1_000_000)
    >>> stubborn = Handover(bwk.Fixed([1, 0, 0]), bwk.recommended.adversarial)
    >>> bwk.run(stubborn, instance, rng=0).reward > 0.75 * bwk.lp_bound(instance).value
    True
    """

    first: PolicyFactory
    fallback: PolicyFactory
    explore: float = 0.01

    def __post_init__(self) -> None:
        validation.between(self.explore, "explore", 0, 1)

    def rates(self, K: int, d: int, T: int, B: float) -> tuple[float, float]:
        """γ, and Δ from Freedman's inequality."""
        gamma = B / T * min(self.explore, (K / B) ** (1 / 3) / 4)
        return gamma, (K / gamma + 1) / 2 * deviation(gamma * T / K, DELTA / (2 * K * (d + 1)))

    def bound(self, weight: float, K: int, d: int, T: int, B: float) -> Any:
        """The loss beyond the fallback's regrets. `weight` is 1 + OPT_LP/B if i.i.d., and otherwise ρ."""
        return (2 * weight + 1) * self.rates(K, d, T, B)[1] + math.sqrt(T) + (math.sqrt(T) + 1) * T / B

    def begin(self, problem: Problem, rng: np.random.Generator) -> None:
        K, d, T, self.rho = problem.null_arm, problem.n_resources, problem.horizon, min(problem.rho, 1.0)
        self.bold, self.safe = (contract.start(p, blind(problem), rng) for p in (self.first, self.fallback))
        if self.bold.full or self.safe.full:
            raise InputError("Handover needs two policies with bandit feedback")
        self.gamma, self.Delta = self.rates(K, d, T, self.rho * T)
        self.rng, self.period, self.lp, self.pace = rng, math.isqrt(T), simplex(K, d), np.full(d, self.rho)
        # An outcome is estimated as 1/2, plus its weighted difference from 1/2. R and C sum the second part.
        (self.R, self.low), (self.C, self.high) = np.zeros((2, K)), np.zeros((2, K, d))
        self.r, self.c, self.no_context = np.zeros(K + 1), np.zeros((K + 1, d)), np.zeros(0)
        self.t, self.earned, self.spent, self.exploring, self.behind = 0, 0.0, np.zeros(d), False, False

    def act(self) -> int:
        if self.behind:
            return pick(self.safe.act(self.no_context), self.rng.random())
        arm, K = pick(self.bold.act(self.no_context), self.rng.random()), len(self.R)
        self.exploring = self.rng.random() < self.gamma
        return int(K * self.rng.random()) if self.exploring else arm

    def observe(self, arm: int, reward: float, cost: Array) -> None:
        self.r[arm] = reward
        self.c[arm] = cost
        if self.behind:
            self.safe.observe(arm, self.r, self.c)
            return
        self.bold.observe(arm, self.r, self.c)
        if self.exploring:
            self.R[arm] += (reward - 0.5) * len(self.R) / self.gamma
            self.C[arm] += (cost - 0.5) * len(self.R) / self.gamma
        self.t, self.earned = self.t + 1, self.earned + reward
        self.spent += cost
        if self.t % self.period == 0:
            overspent = self.spent.max() > self.rho * (self.t + self.Delta)
            self.behind = self.earned < self.target() or overspent

    def target(self) -> float:
        """What the best mixture would have earned so far, at the least."""
        self.low[:] = np.minimum(np.maximum(0.5 + (self.R - self.Delta) / self.t, 0.0), 1.0)
        self.high[:] = np.minimum(np.maximum(0.5 + (self.C + self.Delta) / self.t, 0.0), 1.0)
        x = self.lp.solve(self.low, self.high, self.pace)
        return self.t * float(self.low @ x[:-1])
