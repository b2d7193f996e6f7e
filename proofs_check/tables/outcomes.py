"""A table of every arm's outcome in every round, and the instance that it makes."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from bwk_ref import Adversarial, InputError, Instance, Stochastic
from bwk_ref.model import Array, Stop
from bwk_ref.model.units import Options
from proofs_check.tables import names
from proofs_check.tables.columns import Soft


@dataclass(frozen=True, eq=False)
class Outcomes:
    """In the user's names and units, without the null arm.

    Attributes:
        rewards, costs: of shapes (T, K) and (T, K, d), for the d hard resources.
        budget, refill: of shape (d,).
        place: names where a round and arm stand in the file.
        keys: each round's label in each column that names it.
        notes: what was decided in reading the file.
        amounts: the columns that the `soft` constraints read, each of shape (T, K).
        contexts: as an instance takes them. `shown` has each round's number or text, by column.
    """

    name: str
    rewards: Array
    costs: Array
    budget: Array
    arms: list[str]
    reward: str
    resources: list[str]
    place: Callable[[int, int], str]
    keys: tuple[pl.Series, ...] = ()
    notes: Sequence[str] = ()
    refill: Array | float = 0.0
    soft: Sequence[Soft] = ()
    amounts: Mapping[str, Array] = field(default_factory=dict)
    contexts: Any = None
    shown: Mapping[str, pl.Series] = field(default_factory=dict)

    @functools.cached_property
    def all_costs(self) -> Array:
        """The hard resources' and then the soft ones'."""
        return (
            np.dstack([self.costs, *(s.cost(self.amounts) for s in self.soft)]) if self.soft else self.costs
        )

    def without_null(self) -> Outcomes:
        """An arm that the table calls "null" is the null arm, which the model adds by itself."""
        if "null" not in self.arms:
            return self
        k = self.arms.index("null")
        if (used := (self.rewards[:, k] > 0) | self.all_costs[:, k].any(axis=1)).any():
            where = self.place(int(used.argmax()), k)
            raise InputError(f"{where}: the arm 'null' must earn and cost nothing. Give it another name")
        return replace(
            self,
            rewards=np.delete(self.rewards, k, 1),
            costs=np.delete(self.costs, k, 1),
            amounts={name: np.delete(values, k, 1) for name, values in self.amounts.items()},
            arms=self.arms[:k] + self.arms[k + 1 :],
            place=lambda t, i: self.place(t, i + (i >= k)),
        )

    def instance(
        self,
        horizon: int | None = None,
        stop: Stop = "strict",
        max_reward: float | None = None,
        max_cost: Mapping[str, float] | None = None,
        norm: float = math.inf,
        preview: bool = False,
    ) -> Instance:
        """The sequence itself, or its rounds drawn with replacement up to `horizon`.

        The units are each column's maximum unless given. A resource that is never used gets a unit so small
        that it never binds.
        """
        stated = {names.find(n, self.resources, "--budget", "cost"): v for n, v in (max_cost or {}).items()}
        T, refill = horizon or len(self.rewards), np.full(len(self.resources), self.refill)
        units = [
            self._unit(abs(self.costs[:, :, j]), name, stated.get(j), "--max-cost")
            or self.budget[j] / T + refill[j]
            for j, name in enumerate(self.resources)
        ]
        options: Options = {
            "stop": stop,
            "norm": norm,
            "max_reward": self._unit(self.rewards, self.reward, max_reward, "--max-reward") or 1.0,
            "max_cost": [*units, *(abs(soft.cost(self.amounts)).max() or 1.0 for soft in self.soft)],
            "arm_names": self.arms,
            "resource_names": [*self.resources, *(soft.name for soft in self.soft)],
            "contexts": self.contexts,
            "preview": preview,
            "refill": [*refill, *[0.0] * len(self.soft)],
            "soft": [False] * len(units) + [True] * len(self.soft),
        }
        budget = [*self.budget, *(soft.budget for soft in self.soft)]
        instance = (
            Stochastic(self.rewards, self.all_costs, budget, horizon, **options)
            if horizon
            else Adversarial(self.rewards, self.all_costs, budget, **options)
        )
        allowed = instance.allowed[: len(units)]
        if stop == "strict" and units and np.linalg.norm(units / allowed, norm) > 1 + 1e-15:
            j = int(np.argmin(allowed / units))
            row = self.place(*divmod(int(self.costs[:, :, j].argmax()), len(self.arms)))
            raise InputError(
                f"the budget of {allowed[j]:g} for {names.shown(self.resources[j])} is too small for one "
                f"round, which can cost {units[j]:g}{'' if j in stated else f' ({row})'}. "
                "--budget is the total over all rounds"
            )
        return instance

    def _unit(self, values: Array, name: str, stated: float | None, option: str) -> float:
        largest = float(values.max())
        if stated is not None and largest > stated:
            where = self.place(*divmod(int(values.argmax()), values.shape[1]))
            raise InputError(f"{where}: {names.shown(name)} is {largest:g}, above {option} {stated:g}")
        return largest if stated is None else stated


def example(horizon: int) -> Outcomes:
    """Synthetic: a help desk sends each ticket to one of four channels, on $0.40 and 2 minutes a ticket."""
    arms, shape = ["canned reply", "chatbot", "contractor", "specialist"], (500, 4)
    rng = np.random.default_rng(25)
    resolved = rng.random(shape) < [0.15, 0.45, 0.7, 0.9]
    means = np.array([[0.01, 0.1], [0.25, 0.2], [0.9, 1.0], [0.3, 6.0]])
    costs = (means * rng.uniform(0.5, 1.5, (*shape, 2))).round(2)
    return Outcomes(
        "the built-in example (synthetic help desk tickets)",
        resolved.astype(np.float64),
        costs,
        np.array([0.4, 2.0]) * horizon,
        arms,
        "resolved",
        ["usd", "staff_minutes"],
        lambda t, i: f"the example's ticket {t + 1}, arm {arms[i]!r}",
    )
