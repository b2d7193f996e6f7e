"""Thompson sampling with budgets (Ferreira, Simchi-Levi and Wang, Operations Research 2018)."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bwk_ref.algorithms.shared.pacing import Pace, check_pace, drift, unpaced
from bwk_ref.algorithms.shared.simplex import simplex
from bwk_ref.model import Array, Problem, validation
from bwk_ref.model.errors import InputError
from bwk_ref.model.rule import Algorithm


@dataclass(frozen=True)
class ThompsonSampling(Algorithm):
    """Draw every mean from its posterior, solve the LP of those means, and sample an arm from its solution.

    The posteriors are Beta, from uniform priors, and an outcome v is a success with probability v.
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

    def begin(self, problem: Problem, rng: np.random.Generator) -> None:
        K, d, T = problem.null_arm, problem.n_resources, problem.horizon
        self.price = np.array(() if self.prices is None else self.prices, np.float64)
        if self.prices is not None and len(self.price) != K:
            raise InputError(f"there are {len(self.price)} prices for {K} real arms")
        self.draws, self.coins = rng.spawn(2)
        self.B, self.T, self.updated = np.full(d, problem.budget, float), T, self.pace == "updated"
        self.lp, self.b, self.max_cost = simplex(K, d), np.zeros(d), np.full(d, problem.max_cost)
        # A column for each cost, and then one for the reward unless the prices give it.
        self.alpha, self.beta, self.theta = np.ones((3, K, d + (self.prices is None)))
        self.r, self.c, self.success = np.zeros(K), np.zeros((K, d)), np.zeros(d + 1)

    def act(self) -> Array:
        self.theta[:] = self.draws.beta(self.alpha, self.beta)
        self.c[:] = self.theta[:, : len(self.b)] * self.max_cost
        if len(self.price):
            self.r[:] = self.price * self.c[:, 0]
        else:
            self.r[:] = self.theta[:, -1]
        self.b[:] = self.B / self.T
        return self.lp.solve(self.r, self.c, self.b)

    def observe(self, arm: int, reward: float, cost: Array) -> None:
        if self.updated:
            self.B -= cost
            self.T -= 1
        if arm < len(self.r):
            success, columns = self.success, len(self.theta[arm])
            success[-1] = self.coins.random() < reward
            success[:-1] = self.coins.random(len(cost)) < cost / self.max_cost
            self.alpha[arm] += success[:columns]
            self.beta[arm] += 1 - success[:columns]
