"""Budgets and outcomes in the user's units, and their reduction to the model's."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TypedDict

import numpy as np
from numpy.typing import ArrayLike

from bwk_ref.model import Array, Problem, Stop, validation
from bwk_ref.model.constraints import ROUND_OFF
from bwk_ref.model.errors import InputError
from bwk_ref.model.labels import Order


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


class Units:
    """Attributes:
    problem: what a policy is told, in the model's units.
    budget, max_reward, max_cost: as given, in the user's units.
    cost_unit: the user's units of each resource in one model unit. A model unit of reward is `max_reward`.
    arm_names, resource_names: the null arm included.
    features: what this kind of input adds to the classical model. Algorithms declare which they support.
    """

    features: tuple[str, ...] = ()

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
        arms = validation.count(arms, "the number of arms", validation.MAX_ARMS)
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
        self.problem = Problem(
            arms + 1, d, self.horizon, common, stop, float(norm), tuple(shrink.tolist()), self.features
        )

    def spent_in_user_units(self, spent: ArrayLike) -> Array:
        """A spend that is within round-off of the budget is the budget."""
        total = self.cost_unit * np.asarray(spent)
        return np.where(abs(total - self.budget) <= 2 * ROUND_OFF * self.budget, self.budget, total)

    def in_model_units(self, rewards: Array, costs: Array) -> tuple[Array, Array]:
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


def _names(names: Sequence[str] | None, kind: str, size: int) -> tuple[str, ...]:
    if names is None:
        return tuple(f"{kind} {i}" for i in range(size))
    if len(names) != size:
        raise InputError(f"{kind}_names has {len(names)} names for {size} {kind}s")
    return tuple(map(str, names))
