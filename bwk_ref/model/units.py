"""Budgets and outcomes in the user's units, and their reduction to the model's."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from bwk_ref.model import Array, Limit, Matrix, Problem, Stop, validation
from bwk_ref.model.constraints import ROUND_OFF, stretches
from bwk_ref.model.contexts import Contexts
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
        contexts: a label, or a vector of features, for each row. `act(context)` sees it, a label one-hot.
        preview: whether `act(rewards, costs)` sees the round's outcomes.
        refill: the income in each round, one number or one for each resource.
        soft: whether a budget may be exceeded, one flag or one for each resource. It may then be negative.
        plan: advice on what a round should spend of the budget in each of S equal stretches: (S,) or (S, d).
    """

    stop: Stop
    max_reward: float
    max_cost: ArrayLike
    norm: float
    arm_names: Sequence[str]
    resource_names: Sequence[str]
    contexts: Any
    preview: bool
    refill: ArrayLike
    soft: ArrayLike
    plan: ArrayLike | None


def order_of(options: Options) -> Order:
    """The order in which an instance with these options keeps labelled outcomes."""
    return Order(options.get("arm_names"), options.get("resource_names"), rename=True)


class Units:
    """Attributes:
    problem: what a policy is told, in the model's units.
    budget, refill, max_reward, max_cost: as given, in the user's units.
    allowed: the budget and all its refills.
    context_space: the contexts that it can show, or None.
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
        self.soft = soft = validation.per_resource(options.get("soft", False), "soft", d, True, order) > 0
        flags = np.append(options.get("soft", False), options.get("preview", False))
        if flags.dtype != bool:
            raise InputError("preview is True or False, and so is soft, for all resources or for each")
        self.refill = validation.per_resource(options.get("refill", 0.0), "refill", d, True, order)
        self.budget = validation.per_resource(budget, "budget", d, True, order, signed=soft)
        self.allowed = self.budget + self.refill * self.horizon
        self.max_cost = validation.per_resource(options.get("max_cost", 1.0), "max_cost", d, False, order)
        self.arm_names = (*_names(options.get("arm_names", order.names("arm")), "arm", arms), "null")
        self.resource_names = _names(options.get("resource_names", order.names("resource")), "resource", d)
        self.least_cost = np.where(soft | (self.refill > 0), -self.max_cost, 0.0)
        self.options = options.copy()
        contexts, plan = self.options.pop("contexts", None), options.get("plan")
        self.context_space = space = None if contexts is None else Contexts(contexts, order)
        has = {"contexts": space, "preview": options.get("preview"), "refills": self.refill.any()}
        has |= {"soft": soft.any(), "plan": plan is not None}
        self.features = tuple(dict.fromkeys([*self.features, *(name for name in has if has[name])]))

        own, shrink, limits = self.budget / self.max_cost, np.ones(d), tuple[Limit, ...]()  # B_j
        common = float(own[~soft].min(initial=self.horizon * d ** (1 / norm)))  # B
        if self.least_cost.any():
            if stop != "strict" or norm < math.inf:
                raise InputError("refills and soft constraints need the strict stopping rule, and no norm")
            limits = tuple(map(Limit, own.tolist(), (self.refill / self.max_cost).tolist(), soft.tolist()))
        elif common > 0:
            shrink = common / own
        self.cost_unit = self.max_cost / shrink
        self.problem = Problem(
            arms + 1,
            d,
            self.horizon,
            common,
            stop,
            float(norm),
            tuple(shrink.tolist()),
            self.features,
            limits,
            context_scale=tuple(space.scale.tolist()) if space else (1.0,),
            labelled=not space or space.names is not None,
            schedule=None if plan is None else self._schedule(plan),
        )

    def plan_in_model_units(self, plan: ArrayLike) -> Matrix:
        """A row for each stretch, the refills included."""
        return self._schedule(plan) + self.problem.refill

    def _schedule(self, plan: ArrayLike) -> Matrix:
        d, order = len(self.budget), Order(resource=self.resource_names)
        rates = validation.in_order(plan, "plan", order, "row", "resource")
        rates = rates[:, None] if rates.ndim == 1 else rates
        if rates.ndim != 2 or rates.shape[1] not in (1, d) or not 1 <= len(rates) <= self.horizon:
            raise InputError(f"a plan has from 1 to T rows and {d} columns, not the shape {rates.shape}")
        if not (np.isfinite(rates) & ((rates >= 0) | self.soft)).all():
            raise InputError("a plan must be finite, and negative only where a resource is soft")
        lengths = np.diff(stretches(len(rates), self.horizon))
        total, slack = lengths @ rates, 1e-6 * (lengths @ abs(rates))  # single precision
        slack += abs(self.horizon * rates.mean(axis=0) - total)  # it may take uneven stretches for equal ones
        if (abs(total - self.budget) > slack).any():
            raise InputError(
                f"a plan gives the spend of one round, and must add up to the budget {self.budget.tolist()} "
                f"over the horizon, not to {total.tolist()}"
            )
        rates = rates * np.divide(self.budget, total, out=np.ones(d), where=total * self.budget > 0)
        return np.ascontiguousarray(rates / self.cost_unit)

    def spent_in_user_units(self, spent: ArrayLike) -> Array:
        """A spend that is within round-off of what is allowed is that."""
        total = self.cost_unit * np.asarray(spent)
        return np.where(abs(total - self.allowed) <= 2 * ROUND_OFF * abs(self.allowed), self.allowed, total)

    def violation(self, spent: Array) -> Array:
        """How far this spend, in the user's units, is beyond what the whole horizon allows."""
        return np.maximum(spent - self.allowed, 0.0)

    def worst_violation(self, constraint: object, at_end: Array | float) -> Array:
        """How far the spend has been beyond what was allowed until then, in the user's units."""
        return np.maximum(at_end, getattr(constraint, "peak", 0.0) * self.cost_unit)

    def in_model_units(self, rewards: Array, costs: Array) -> tuple[Array, Array]:
        """Checked, scaled and read-only copies, with the null arm appended."""
        validation.within(rewards, "reward", self.max_reward, "max_reward")
        validation.within(costs, "cost", self.max_cost, "max_cost", self.least_cost)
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
