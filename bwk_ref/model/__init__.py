"""The problem, and the contracts between policies, instances and the loop. Here: what a policy is told."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float64]
Matrix: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.int64]
Real: TypeAlias = Any
"""A number, or an array that is treated entry by entry."""

Action: TypeAlias = int | Array
"""An arm, or a distribution over the arms."""
Stop: TypeAlias = Literal["strict", "overdraw"]


@dataclass(frozen=True)
class Problem:
    """All that a policy knows before round 1. Rewards and costs are in [0, 1].

    Attributes:
        n_arms: n, the null arm included.
        n_resources: d, time not included.
        horizon: T.
        budget: B, the same for every resource.
        stop: a round is played while every resource can pay for it ("strict") or has anything left
            ("overdraw").
        norm: the budget is ‖spend‖_p ≤ B for this p. Infinity bounds each resource separately.
        max_cost: the most that one round can cost of each resource. It is below 1 for a resource whose
            larger budget was scaled down to B.
        features: what the instance adds to the classical model, by name.
    """

    n_arms: int
    n_resources: int
    horizon: int
    budget: float
    stop: Stop = "strict"
    norm: float = math.inf
    max_cost: tuple[float, ...] | float = 1.0
    features: tuple[str, ...] = ()

    @property
    def null_arm(self) -> int:
        """The last arm, which earns nothing and costs nothing."""
        return self.n_arms - 1

    @property
    def rho(self) -> float:
        """ρ = B/T, the budget of one round."""
        return self.budget / self.horizon


class BanditPolicy(Protocol):
    """Sees the outcome of the arm played, in null rounds too. `cost` has shape (d,)."""

    def act(self) -> Action: ...
    def observe(self, arm: int, reward: float, cost: Array) -> None: ...


class FullPolicy(Protocol):
    """Sees the outcome of every arm: shapes (n,) and (n, d)."""

    def act(self) -> Action: ...
    def observe_all(self, arm: int, rewards: Array, costs: Matrix) -> None: ...


Policy: TypeAlias = BanditPolicy | FullPolicy
PolicyFactory: TypeAlias = Callable[[Problem, "np.random.Generator"], Policy]
