"""The same instance at another horizon or budget."""

import copy
import dataclasses
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

import bwk_ref as bwk
from bwk_ref.model import Array, validation
from bwk_ref.model.units import Units


def leading(instance: bwk.Instance) -> int:
    """The resource whose budget is "the budget": the first that has any, and a hard one if possible."""
    return int(np.argmax(2 * (instance.budget != 0) + ~instance.soft))


def _budget(instance: bwk.Instance, horizon: int, budget: ArrayLike | None, rho: float | None) -> Array:
    """The other resources keep their proportion to the one that a single number is for."""
    old, j = instance.budget, leading(instance)
    if rho is not None:
        validation.between(rho, "rho", closed=True)
        if (hard := ~instance.soft & (old > 0)).any():
            j = int(np.argmin(np.where(hard, old / instance.max_cost, np.inf)))
        budget = rho * horizon * instance.max_cost[j]
    if budget is None:
        return old * horizon / instance.horizon
    new = validation.numbers(budget, "budget")
    if new.ndim:
        return new
    return np.asarray(new * (old / old[j] if old[j] else instance.soft == instance.soft[j]))


def resized(
    instance: bwk.Instance,
    horizon: int | None = None,
    budget: ArrayLike | None = None,
    rho: float | None = None,
) -> bwk.Instance:
    """The budget scales with the horizon, unless it or ρ is given. A sequence is stretched in time."""
    kind = type(instance)
    known = isinstance(instance, bwk.Stochastic | bwk.Adversarial) and "constraint" not in vars(instance)
    methods = (kind.chunks, kind.constraint, kind.benchmark)
    if not known or not all(method.__module__.startswith("bwk_ref.") for method in methods):
        raise bwk.InputError(
            f"only you know how a {kind.__name__} depends on its size: "
            "pass its class or a function, with the arguments `horizon` and `budget`"
        )
    T = instance.horizon if horizon is None else validation.count(horizon, "horizon")
    B, problem, options = _budget(instance, T, budget, rho), instance.problem, instance.options.copy()
    options |= {"arm_names": instance.arm_names[:-1], "resource_names": instance.resource_names}
    options |= {"max_cost": instance.max_cost, "refill": instance.refill, "soft": instance.soft}
    if problem.schedule is not None and B.shape == instance.budget.shape:
        change = np.divide(B, instance.budget, out=np.ones(len(B)), where=instance.budget != 0)
        options["plan"] = problem.schedule * instance.cost_unit * change * instance.horizon / T
    new: Any = copy.copy(instance)
    Units.__init__(new, problem.null_arm, problem.n_resources, T, B, options)
    new.context_space, scale = instance.context_space, instance.cost_unit / new.cost_unit
    new.problem = dataclasses.replace(
        new.problem, context_scale=problem.context_scale, labelled=problem.labelled
    )

    def converted(costs: Array) -> Array:
        """From the old model units to the new."""
        most = np.array(new.problem.max_cost)
        return costs if (scale == 1).all() else np.clip(costs * scale, -most, most)

    if isinstance(instance, bwk.Adversarial):
        validation.count(T * instance.costs[0].size, "the number of costs to store", validation.MAX_CELLS)
        rows = slice(None) if instance.horizon == T else np.arange(T) * instance.horizon // T
        new.rewards, new.costs = instance.rewards[rows], converted(instance.costs[rows])
        new.contexts = None if instance.contexts is None else instance.contexts[rows]
    else:
        new._costs = converted(new._costs)
        if isinstance(instance, bwk.Bernoulli):
            new._heads = np.copysign(new.problem.max_cost, new._heads[0]), new._heads[1]
    return cast("bwk.Instance", new)
