"""What every instance has: budgets in the user's units, and their reduction to the model's."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from bwk_ref import validation
from bwk_ref.account import ROUND_OFF
from bwk_ref.errors import InputError
from bwk_ref.labels import Order
from bwk_ref.model import Array, Indices, Problem, Stop

CHUNK_CELLS = 2**17
CHUNK_ROUNDS = 2**14
"""Outcomes are drawn this many at a time at most. A change here changes what a seed gives."""


class Options(TypedDict, total=False):
    """The keywords that every instance takes.

    Attributes:
        stop: "strict" (the default) or "overdraw".
        max_reward: the largest possible reward, in the user's units. Default 1.
        max_cost: the largest possible cost, one number or one for each resource. Default 1.
        norm: p for the budget ‖(spend_j / budget_j)_j‖_p ≤ 1. Default infinity: each resource separately.
        arm_names: for reports; the null arm is not among them.
        resource_names: for reports.
    """

    stop: Stop
    max_reward: float
    max_cost: ArrayLike
    norm: float
    arm_names: Sequence[str]
    resource_names: Sequence[str]


def order_of(options: Options) -> Order:
    """The order in which an instance with these options keeps labelled outcomes."""
    return Order(options.get("arm_names"), options.get("resource_names"), rename=True)


class Chunk(NamedTuple):
    """Consecutive rounds. The t-th has the outcomes rewards[rows[t]] and costs[rows[t]], in model units."""

    rewards: Array
    costs: Array
    rows: Indices


class Instance(ABC):
    """Attributes:
    problem: what a policy is told, in the model's units.
    budget, max_reward, max_cost: as given, in the user's units.
    cost_unit: the user's units of each resource in one model unit. A model unit of reward is `max_reward`.
    arm_names, resource_names: the null arm included.
    """

    def __init__(
        self, arms: int, d: int, horizon: int, budget: ArrayLike, options: Options, order: Order | None = None
    ) -> None:
        if unknown := options.keys() - Options.__annotations__.keys():
            raise InputError(f"unknown option {min(unknown)!r}; known: {', '.join(Options.__annotations__)}")
        stop, norm = options.get("stop", "strict"), options.get("norm", math.inf)
        if stop not in ("strict", "overdraw"):
            raise InputError(f"stop must be 'strict' or 'overdraw', not {stop!r}")
        validation.between(norm, "norm", 1, math.inf, closed=True)
        self.max_reward = options.get("max_reward", 1.0)
        validation.between(self.max_reward, "max_reward")
        self.horizon = validation.count(horizon, "horizon")
        order = order or order_of(options)
        order.renaming.clear()
        self.budget = validation.per_resource(budget, "budget", d, True, order)
        self.max_cost = validation.per_resource(options.get("max_cost", 1.0), "max_cost", d, False, order)
        self.arm_names = (*_names(options.get("arm_names", order.names("arm")), "arm", arms), "null")
        self.resource_names = _names(options.get("resource_names", order.names("resource")), "resource", d)
        self.options = options

        own = self.budget / self.max_cost  # B_j
        common = float(min(self.horizon * d ** (1 / norm), own.min()))  # B
        shrink = common / own if common > 0 else np.ones(d)
        self.cost_unit = self.max_cost / shrink
        self.problem = Problem(arms + 1, d, self.horizon, common, stop, float(norm), tuple(shrink.tolist()))

    @abstractmethod
    def chunks(self, rng: np.random.Generator) -> Iterator[Chunk]:
        """The outcomes of all T rounds, the null arm included."""

    def spent_in_user_units(self, spent: Array) -> Array:
        """A spend that is within round-off of the budget is the budget."""
        spent = spent * self.cost_unit
        return np.where(abs(spent - self.budget) <= 2 * ROUND_OFF * self.budget, self.budget, spent)

    def _spans(self) -> Iterator[tuple[int, int]]:
        cells = self.problem.n_arms * (self.problem.n_resources + 1)
        size = max(1, min(CHUNK_ROUNDS, CHUNK_CELLS // cells))
        return ((start, min(start + size, self.horizon)) for start in range(0, self.horizon, size))

    def _in_model_units(self, rewards: Array, costs: Array) -> tuple[Array, Array]:
        """Checked, scaled and read-only copies, with the null arm appended."""
        validation.within(rewards, "reward", self.max_reward, "max_reward")
        validation.within(costs, "cost", self.max_cost, "max_cost")
        rows, arms, d = costs.shape
        r, c = np.zeros((rows, arms + 1)), np.zeros((rows, arms + 1, d))
        np.divide(rewards, self.max_reward, out=r[:, :arms])
        flat = c.reshape(rows, -1)[:, : arms * d]  # long inner loops are faster
        np.divide(costs.reshape(rows, -1), np.tile(self.cost_unit, arms), out=flat)
        r.flags.writeable = c.flags.writeable = False
        return r, c

    def __repr__(self) -> str:
        p = self.problem
        return (
            f"{type(self).__name__}({p.n_arms - 1} arms and null, horizon={p.horizon:,}, "
            f"budget={self.budget.tolist()}, stop={p.stop!r})"
        )


def _names(names: Sequence[str] | None, kind: str, size: int) -> tuple[str, ...]:
    if names is None:
        return tuple(f"{kind} {i}" for i in range(size))
    if len(names) != size:
        raise InputError(f"{kind}_names has {len(names)} names for {size} {kind}s")
    return tuple(map(str, names))
