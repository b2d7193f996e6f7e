"""Thompson sampling with budgets (Ferreira, Simchi-Levi and Wang, Operations Research 2018)."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bwk_ref import validation
from bwk_ref.algorithms.estimates import Estimates, unseen
from bwk_ref.algorithms.paced import Pace, PacedLP, check_pace, drift, paced, unpaced
from bwk_ref.engine.state import state
from bwk_ref.errors import InputError
from bwk_ref.model import Array, Problem


@state
class Posterior(Estimates):
    """Independent Beta posteriors from uniform priors. An outcome v is a success with probability v."""

    prices: Array  # empty unless the reward is the price times the units sold
    draws: np.random.Generator
    coins: np.random.Generator

    def draw(self, arm: int, outcome: int) -> float:
        successes = self.totals[arm, outcome]
        mean: float = self.draws.beta(1 + successes, 1 + self.pulls[arm] - successes)
        return mean

    def refresh(self) -> None:
        for arm in range(len(self.rewards)):
            for j in range(len(self.max_cost)):
                self.costs[arm, j] = self.draw(arm, 1 + j) * self.max_cost[j]
            self.rewards[arm] = (
                self.prices[arm] * self.costs[arm, 0] if len(self.prices) else self.draw(arm, 0)
            )

    def record(self, arm: int, reward: float, cost: Array) -> None:
        self.pulls[arm] += 1
        self.totals[arm, 0] += self.coins.random() < reward
        for j in range(len(cost)):
            self.totals[arm, 1 + j] += self.coins.random() < cost[j] / self.max_cost[j]


@dataclass(frozen=True)
class ThompsonSampling:
    """Draw every mean from its posterior, solve the LP of those means, and sample an arm from its solution.

    The guarantee is Bayesian: `bound` holds on average over Bernoulli outcomes with uniformly drawn means.
    It says nothing of any one instance.

    Args:
        pace: "fixed" is the paper's TS-fixed, and "updated" its TS-update.
        prices: one for each real arm, in any unit, for the paper's model with one product: the first
            resource is the stock, and only the demand is learned. By default rewards and costs are learned
            separately.

    >>> import bwk_ref as bwk
    >>> shop = bwk.instances.single_product(0.25, 2000)
    >>> seller = ThompsonSampling("updated", prices=[29.9, 34.9, 39.9, 44.9])
    >>> bwk.run(seller, shop, rng=0).reward > 0.9 * bwk.lp_bound(shop).value
    True
    """

    pace: Pace = "fixed"
    prices: ArrayLike | None = None

    def __post_init__(self) -> None:
        check_pace(self.pace)
        if self.prices is not None:
            object.__setattr__(self, "prices", validation.prices(self.prices))

    def bound(self, K: Any, d: Any, T: Any, B: Any, m: Any = math) -> Any:
        """On E[OPT_LP − ALG] (derived). Each 1 pays for a way in which the proof's intervals can fail."""
        Delta = drift(K, d, T, 1 / T, m) + 1
        return Delta + (unpaced(self.pace, Delta, B, m) + 1) * T / B + 1

    def __call__(self, problem: Problem, rng: np.random.Generator) -> PacedLP:
        prices = np.array(() if self.prices is None else self.prices, np.float64)
        if self.prices is not None and len(prices) != problem.null_arm:
            raise InputError(f"there are {len(prices)} prices for {problem.null_arm} real arms")
        draws, coins = rng.spawn(2)
        posterior = Posterior(*unseen(problem), prices, draws, coins)
        return paced(posterior, self.pace, problem.budget, problem.horizon)
