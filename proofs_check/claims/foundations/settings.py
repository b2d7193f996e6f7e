"""Instances that vary every option, each built twice: for bwk_ref, and for the independent simulator.

The simulator reads a number as the decimal that was typed, so it meets the ties that floats only come near.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

import bwk_ref as bwk
from bwk_ref.model import Array, Indices
from proofs_check.claims.generators import phase_of_round
from proofs_check.simulator import Model

SHAPES = [[1], [0.5, 1.5], [2, 0], [1, 0.25, 1.75], [0, 1, 2, 1.5, 0.5]]
"""Of plans, in proportion."""


def typed(values: Any) -> Any:
    """Nested lists of the rationals that these floats are printed as."""
    plain = np.asarray(values, float)
    distinct, places = np.unique(plain, return_inverse=True)
    exact = np.array([Fraction(repr(x)) for x in distinct.tolist()], object)
    return exact[places.ravel()].reshape(plain.shape).tolist()


@dataclass(frozen=True)
class Setting:
    """An instance's arguments. Each round has a row of the table.

    Attributes:
        order: the row of each round of a sequence. Without it the rows are drawn, by a `sampler` or not.
    """

    rewards: Array
    costs: Array
    budget: Any
    horizon: int
    options: dict[str, Any]
    order: Indices | None = None
    weights: Array | None = None
    sampler: bool = False

    def each(self, name: str, default: Any) -> Any:
        return np.broadcast_to(self.options.get(name, default), self.costs.shape[2])

    @cached_property
    def tables(self) -> tuple[Array, Array]:
        """The rewards and the costs, with the null arm."""
        return np.pad(self.rewards, ((0, 0), (0, 1))), np.pad(self.costs, ((0, 0), (0, 1), (0, 0)))

    @cached_property
    def model(self) -> Model:
        d, option = self.costs.shape[2], self.options.get
        plan = option("plan")
        return Model(
            rewards=typed(self.tables[0]),
            costs=typed(self.tables[1]),
            budget=typed(np.broadcast_to(self.budget, d)),
            horizon=self.horizon,
            max_reward=typed(option("max_reward", 1)),
            max_cost=typed(self.each("max_cost", 1)),
            refill=typed(self.each("refill", 0)),
            soft=self.each("soft", False).tolist(),
            stop=option("stop", "strict"),
            norm=option("norm", math.inf),
            plan=None if plan is None else typed(np.reshape(plan, (len(plan), -1)) * np.ones(d)),
            contexts=option("contexts"),
            preview=option("preview", False),
        )

    @cached_property
    def instance(self) -> bwk.Instance:
        if self.order is not None:
            rewards, costs, *contexts = self._rounds(self.order)
            options: Any = self.options | dict(zip(["contexts"], contexts, strict=False))
            return bwk.Adversarial(rewards, costs, self.budget, **options)
        if self.sampler:
            means = self.rewards.mean(axis=0), self.costs.mean(axis=0)
            return bwk.Sampled(self._sample, self.budget, self.horizon, means, **self.options)
        return bwk.Stochastic(
            self.rewards, self.costs, self.budget, self.horizon, self.weights, **self.options
        )

    def _rounds(self, rows: Indices) -> tuple[Any, ...]:
        tables = self.rewards, self.costs, self.options.get("contexts")
        return tuple(np.asarray(table)[rows] for table in tables if table is not None)

    def _sample(self, rng: np.random.Generator, size: int) -> tuple[Any, ...]:
        return self._rounds((rng.random(size) * len(self.rewards)).astype(int))

    def rows(self, outcomes: np.random.Generator) -> Indices:
        """The row of each round. The claim `draws.outcomes` is what vouches for those of a Stochastic."""
        if self.order is not None:
            return self.order
        if self.sampler:
            return (outcomes.random(self.horizon) * len(self.rewards)).astype(int)
        return np.concatenate([chunk.rows for chunk in self.instance.chunks(outcomes)])


def setting(rng: np.random.Generator, kind: str = "", **case: Any) -> Setting:
    """The one that a case lists, if it has `rewards`, and otherwise one that is drawn."""
    return listed(**case) if "rewards" in case else drawn(rng, kind=kind, **case)


def listed(
    rewards: Any, costs: Any, rho: Any, horizon: int, sequence: bool = True, shape: Any = None, **options: Any
) -> Setting:
    """A sequence of equal phases, or equally likely rows. The budget is ρT, and the plan has this shape."""
    budget = [float(each * horizon) for each in typed(rho)]
    order = phase_of_round(len(rewards), horizon) if sequence else None
    options |= {"plan": np.outer(shape, rho)} if shape else {}
    return Setting(np.array(rewards, float), np.array(costs, float), budget, horizon, options, order)


def drawn(
    rng: np.random.Generator,
    features: str = "",
    kind: str = "",
    arms: int = 0,
    resources: int = 0,
    rows: int = 0,
    horizon: int = 0,
    stop: str = "",
    norm: float = 0,
) -> Setting:
    """What is not given is drawn. `features` has words, and one that ends in ? is there half of the time.

    They are contexts, preview, plan, refills, soft, norm, and these: "refunds" for negative costs, "safe" for
    an arm that meets every constraint, "covering" for soft budgets that need it, and "edges" for budgets that
    are 0, tiny or huge. Other budgets are often just off a tie.
    """

    def pick(*values: Any) -> Any:
        return values[rng.integers(len(values))]

    has = {word.rstrip("?") for word in features.split() if word[-1] != "?" or pick(True, False)}
    K, d = arms or pick(1, 2, 3, 3, 5, 12, 30), resources or pick(*[1] * ("norm" not in has), 2, 2, 3)
    S, T = rows or pick(1, 2, 3, 5), horizon or int(rng.integers(8, 50))
    soft, refills = ((name in has) & (rng.permutation(d) < pick(1, 1, 2, 3)) for name in ("soft", "refills"))
    signed = (soft | refills) & ("refunds" in has)
    # Round-off is relative to the sum of the costs' sizes, which refunds can make far larger than any limit.
    grid, scales = (8, [1, 0.5, 2, 64]) if signed.any() else (10, [1, 1, 0.02, 0.3, 3, 250])
    max_reward, max_cost = pick(1, 0.07, 5, 300), rng.choice(scales, pick(1, d, d)) * np.ones(d)
    costs = rng.choice([0, 1, 3, grid // 2, grid - 1, grid], (S, K, d)) / grid
    costs *= np.where(signed & (rng.random(costs.shape) < 0.3), -1, 1)
    budget = rng.integers(grid + 1, grid * (2 + T // 3), pick(1, d, d)) / grid * np.ones(d)
    budget = np.where(refills, rng.choice([0, 0.5, 2], d), budget * (d if "norm" in has else 1))
    budget = np.where(soft, T * rng.choice([0, 0.25, -0.125], d) * (signed | ("safe" not in has)), budget)
    if "safe" in has and signed.any():
        costs[:, 0] = np.where(soft & signed, -0.875, 0)
    if "covering" in has:
        budget = np.where(soft & signed, -T * rng.choice([0.25, 0.5, 0.875], d), budget)
    if "edges" in has:
        budget[rng.integers(d) if pick(True, False) else slice(None)] = pick(0, 0.5, 1, T, 3 * T, 10 * T)

    def in_units(shares: Any, unit: Any) -> Any:
        return np.round(shares * unit, 10) + 0.0

    budget, income = in_units(budget, max_cost), [0.125, 0.25, 1, 1.25] if signed.any() else [0.1, 0.2, 0.3]
    if not {"edges", "covering"} & has and T < 100:
        budget *= 1 + pick(0, 0, -1, 1) * (1e-10 if refills.any() else 1e-12)
    options: dict[str, Any] = {
        "max_reward": max_reward,
        "max_cost": _shortest(max_cost),
        "resource_names": ["gold", "oil", "tin", "wool", "salt"][:d],
    }
    if soft.any() or refills.any():
        options |= {
            "soft": _shortest(soft),
            "refill": _shortest(in_units(refills * rng.choice(income, d), max_cost)),
        }
    else:
        options["stop"] = stop or pick("strict", "overdraw")
    if "norm" in has:
        options["norm"] = norm or pick(1, 1.5, 2, 3)
    if "preview" in has:
        options["preview"] = True
    if "contexts" in has:
        labels = rng.integers(3, size=S)
        options["contexts"] = pick(
            np.array(["rain", "fog", "sun"])[labels],
            np.array([7, -2, 30])[labels],
            np.array([0.5, -2.5, 1.5])[labels],
            np.array([[0, 2, -0.5], [0, -7, 0.25], [0, 2, 0.125]])[labels],
        ).tolist()
    if "plan" in has:
        shape = np.array(pick(*SHAPES))
        columns = [shape if "norm" in has else rng.permutation(shape) for _ in range(d)]
        plan = np.column_stack(columns) * budget / T
        options["plan"] = plan[:, 0] if (plan == plan[:, :1]).all() else plan
    kind = kind or pick("sequence", "table", "weighted", "sampler")
    return Setting(
        in_units(rng.integers(11, size=(S, K)) / 10, max_reward),
        in_units(costs, max_cost),
        _shortest(budget),
        T,
        options,
        order=pick(np.sort, rng.permutation)(np.arange(T) % S) if kind == "sequence" else None,
        weights=rng.permutation([3.0, 1, 0, 2, 0.5, 4, 1, 1][:S]) if kind == "weighted" else None,
        sampler=kind == "sampler",
    )


def _shortest(values: Any) -> Any:
    """One number, where it stands for all."""
    return values[0].item() if (values == values[0]).all() else values.tolist()
