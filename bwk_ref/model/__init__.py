"""The problem, and the contracts between policies, instances and the loop. Here: what a policy is told."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias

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


class Limit(NamedTuple):
    """One resource's budget, its income in each round, and whether it may be exceeded."""

    budget: float
    refill: float = 0.0
    soft: bool = False


@dataclass(frozen=True)
class Problem:
    """All that a policy knows before round 1.

    Rewards and costs are in [0, 1]. A resource that is soft or refills has costs in [−1, 1].

    Attributes:
        n_arms: n, the null arm included.
        n_resources: d, time not included.
        horizon: T.
        budget: B, the same for every resource. With `limits` it is the least hard one, or else T.
        stop: a round is played while every resource can pay for it ("strict") or has anything left
            ("overdraw").
        norm: the budget is ‖spend‖_p ≤ B for this p. Infinity bounds each resource separately.
        max_cost: the most that one round can cost of each resource. It is below 1 for a resource whose
            larger budget was scaled down to B.
        features: what the instance adds to the classical model, by name.
        limits: one for each resource, if any is soft or refills.
        context_scale: the largest magnitude of each entry of a context.
        labelled: whether contexts are one-hot. An instance without any has one label.
        schedule: `plan` without the refills, if the instance has one.
    """

    n_arms: int
    n_resources: int
    horizon: int
    budget: float
    stop: Stop = "strict"
    norm: float = math.inf
    max_cost: tuple[float, ...] | float = 1.0
    features: tuple[str, ...] = ()
    limits: tuple[Limit, ...] = ()
    context_scale: tuple[float, ...] = (1.0,)
    labelled: bool = True
    schedule: Matrix | None = field(default=None, compare=False, repr=False)

    @property
    def null_arm(self) -> int:
        """The last arm, which earns nothing and costs nothing."""
        return self.n_arms - 1

    @property
    def rho(self) -> float:
        """ρ = B/T, the budget of one round."""
        return self.budget / self.horizon

    @property
    def normed(self) -> bool:
        """Whether the budget bounds a norm of several resources. With one, every norm is the same."""
        return self.n_resources > 1 and self.norm < math.inf

    @property
    def budgets(self) -> Array:
        return np.full(self.n_resources, [limit.budget for limit in self.limits] or self.budget, float)

    @property
    def refill(self) -> Array:
        return np.full(self.n_resources, [limit.refill for limit in self.limits] or 0.0, float)

    @property
    def soft(self) -> NDArray[np.bool_]:
        return np.full(self.n_resources, [limit.soft for limit in self.limits] or False)

    @property
    def pace(self) -> Array:
        """What each resource may spend in an average round. The excess is always cost − pace."""
        return self.budgets / self.horizon + self.refill

    @property
    def plan(self) -> Matrix:
        """The pace in each of S equal stretches. Round t, from 0, has the row t·S//T."""
        return self.pace[None] if self.schedule is None else self.schedule + self.refill

    @property
    def context_size(self) -> int:
        return len(self.context_scale)


class BanditPolicy(Protocol):
    """Sees the outcome of the arm played, in null rounds too. `cost` has shape (d,)."""

    def act(self) -> Action: ...
    def observe(self, arm: int, reward: float, cost: Array) -> None: ...


class FullPolicy(Protocol):
    """Sees the outcome of every arm: shapes (n,) and (n, d)."""

    def act(self) -> Action: ...
    def observe_all(self, arm: int, rewards: Array, costs: Matrix) -> None: ...


class InformedPolicy(Protocol):
    """Either kind, whose `act` takes (context), (rewards, costs) or (context, rewards, costs)."""

    @property
    def act(self) -> Callable[..., Action]: ...


Policy: TypeAlias = BanditPolicy | FullPolicy
PolicyFactory: TypeAlias = Callable[[Problem, "np.random.Generator"], Policy | InformedPolicy]
