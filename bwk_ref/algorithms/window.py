"""For outcomes that drift: optimism about the Lagrangian, on a sliding window of rounds (derived)."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from bwk_ref.learners.duals import DualFactory, least_costs, start_dual
from bwk_ref.model import Array, Problem, validation
from bwk_ref.model.errors import InputError
from bwk_ref.model.rule import Algorithm


@dataclass(frozen=True)
class SlidingWindow(Algorithm):
    """Play the largest r̂ − q·ĉ + H·rad, from each arm's N pulls in the last w rounds. Null's is 0.

    rad = min(1, √(ℓ/(2N))), and H = 1 + ‖q‖₁, in which a price counts twice if its costs can be negative.
    It is blind to contexts.

    Args:
        window: w, in rounds. By default `best_window` for means that change by 1 in all.
        dual: by default Capped(), or Uncapped() if a constraint is soft.
        delta: the chance that some average strays beyond its radius.

    >>> import bwk_ref as bwk
    >>> swap = bwk.instances.phases([5000, 5000], [[1, 0], [0, 1]], [[1, 1], [1, 1]], budget=8000)
    >>> bwk.run(SlidingWindow(), swap, rng=0).reward > 7000
    True
    """

    window: int | None = None
    dual: DualFactory | None = None
    delta: float = 0.05
    supports = ("refills", "soft")

    def __post_init__(self) -> None:
        validation.between(self.delta, "delta", 0, 1)
        if self.window is not None:
            validation.count(self.window, "window")

    def confidence(self, n: Any, d: Any, T: Any, w: Any, m: Any = math) -> Any:
        """ℓ."""
        return m.log(2 * (d + 1) * n * T * w / self.delta)

    def best_window(self, n: int, d: int, T: int, variation: float = 1) -> int:
        """About the w that minimises the bound. `variation` is P, which sums each round's largest change."""
        validation.between(variation, "variation")
        return int(min(T, 1 + (T / variation) ** (2 / 3) * (self.confidence(n, d, T, T) * n / 2) ** (1 / 3)))

    def primal_bound(self, n: Any, d: Any, T: Any, w: Any, H: Any, variation: Any, m: Any = math) -> Any:
        """With probability 1 − δ, the mean payoff lost to each round's best arm, if every H_t ≤ H."""
        blocks, ell = -(-T // w), self.confidence(n, d, T, w, m)
        return 2 * H * (blocks * (n + m.sqrt(2 * ell * n * w)) + w * variation)

    def begin(self, problem: Problem, rng: np.random.Generator) -> None:
        n, d, T = problem.n_arms, problem.n_resources, problem.horizon
        w = self.w = min(int(self.window or self.best_window(n, d, T)), T)
        if w * (d + 2) > validation.MAX_CELLS:
            raise InputError(f"a window of {w:,} rounds would keep over {validation.MAX_CELLS:,} numbers")
        self.dual_learner, self.ell = start_dual(self.dual, problem, rng), self.confidence(n, d, T, w)
        self.width = np.where(least_costs(problem) < 0, 2.0, 1.0)
        self.middle = np.append(1 - self.width / 2, 0.5)  # an outcome is the costs, and then the reward
        self.N, self.totals, self.rad = np.zeros(n - 1), np.zeros((n - 1, d + 1)), np.ones(n - 1)
        self.mean, self.U = np.tile(self.middle, (n - 1, 1)), np.zeros(n - 1)
        self.arms, self.outcomes, self.slot = np.full(w, n - 1), np.zeros((w, d + 1)), 0

    def act(self) -> int:
        q, U, mean = self.dual_learner.act(), self.U, self.mean
        H = 1 + q @ self.width
        U[:] = mean[:, -1] - mean[:, :-1] @ q + H * self.rad
        best = int(U.argmax())
        return best if U[best] > 0 else len(U)

    def observe(self, arm: int, reward: float, cost: Array) -> None:
        self.slide(arm, reward, cost)
        self.dual_learner.observe(cost)

    def forced(self, cost: Array) -> None:
        self.slide(len(self.U), 0.0, cost)
        self.dual_learner.forced()

    def slide(self, arm: int, reward: float, cost: Array) -> None:
        """This round takes the place of the one w rounds ago."""
        slot = self.slot
        self.count(slot, -1.0)
        self.arms[slot], self.outcomes[slot, -1] = arm, reward
        self.outcomes[slot, :-1] = cost
        self.count(slot, 1.0)
        self.slot = slot + 1 if slot + 1 < self.w else 0

    def count(self, slot: int, sign: float) -> None:
        i = int(self.arms[slot])
        if i == len(self.U):
            return
        self.N[i] += sign
        if self.N[i] > 0:
            self.totals[i] += sign * self.outcomes[slot]
            self.mean[i] = self.totals[i] / self.N[i]
            self.rad[i] = min(1.0, math.sqrt(self.ell / (2 * self.N[i])))
        else:
            self.totals[i] = 0.0
            self.mean[i] = self.middle
            self.rad[i] = 1.0
