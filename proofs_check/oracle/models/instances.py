"""The instances of the other models as plain data, and any instance at another horizon.

A case has `rewards[row][arm]`, `costs[row][arm][resource]`, a `horizon`, each resource's budget for a round
in `rho`, and the instance's keywords in `options`. The rows are drawn independently, by `weights` if there
are any. Under a plan they are phases of equal length. With `coins`, a reward is 0 or 1 with its row's mean.
"""

import copy
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

import bwk_ref as bwk
from bwk_ref.model import Array, Indices
from bwk_ref.model.constraints import stretches
from bwk_ref.model.instance import Chunk
from bwk_ref.model.units import Units
from proofs_check.framework.claim import Case

SIDES = 20
"""The coins' means are multiples of 1/SIDES."""


def build(case: Case) -> bwk.Instance:
    rewards, costs = np.array(case["rewards"], float), np.array(case["costs"], float)
    options, T, rho = dict(case["options"]), case["horizon"], np.array(case["rho"], float)
    if "plan" in options:
        phases = bwk.Adversarial(rewards, costs, rho * len(rewards), **options)
        return Slowed(phases, T, case.get("coins", False))
    weights = case.get("weights")
    if case.get("coins"):
        row, side = np.divmod(np.arange(len(rewards) * SIDES), SIDES)
        turned = (side[:, None] + 7 * np.arange(rewards.shape[1])) % SIDES  # each arm has other lucky sides
        rewards, costs, weights = (
            turned + 0.5 < SIDES * rewards[row],
            costs[row],
            weights and np.take(weights, row),
        )
        options |= {"contexts": np.take(options["contexts"], row)} if "contexts" in options else {}
    return bwk.Stochastic(rewards, costs, rho * T, T, weights, **options)


def stretched(instance: bwk.Instance, horizon: int) -> bwk.Instance:
    """At the same pace. Independent rounds keep their law, and each round of a sequence is repeated."""
    if instance.kind != "stochastic":
        return Slowed(instance, horizon)
    longer = copy.copy(instance)
    _set_units(longer, instance, horizon)
    return longer


def previewed(instance: bwk.Instance) -> bwk.Instance:
    """The same rounds, each shown before it is played."""
    shown = copy.copy(instance)
    shown.features = (*instance.features, "preview")
    shown.problem = replace(instance.problem, features=shown.features)
    return shown


def _set_units(target: bwk.Instance, source: bwk.Instance, horizon: int) -> None:
    options: Any = {
        **source.options,
        "arm_names": source.arm_names[:-1],
        "resource_names": source.resource_names,
    }
    if space := source.context_space:
        options["contexts"] = space.rows if space.names is None else space.names[space.rows.astype(int)]
    budget = source.budget * (horizon / source.horizon)
    if len(plan := source.problem.plan) > horizon:  # a plan has at most one row a round
        options["plan"] = (plan - source.problem.refill)[
            np.arange(horizon) * len(plan) // horizon
        ] * source.cost_unit
        budget = options["plan"].sum(axis=0)
    Units.__init__(target, source.problem.null_arm, len(budget), horizon, budget, options)


class Slowed(bwk.Instance):
    """A short sequence in which each round lasts a whole phase. Its benchmark is that of the plan."""

    def __init__(self, phases: bwk.Instance, horizon: int, coins: bool = False) -> None:
        _set_units(self, phases, horizon)
        self.phases, self.coins = phases, coins
        self.lengths = np.diff(stretches(phases.horizon, horizon))

    def rows(self, start: int, end: int) -> Indices:
        """The phase of each of these rounds."""
        return np.arange(start, end) * self.phases.horizon // self.horizon

    def chunks(self, rng: np.random.Generator) -> Iterator[Chunk]:
        rewards, costs = self.phases.outcomes()
        contexts = getattr(self.phases, "contexts", None)
        if self.coins:  # the rows of a phase are the sides of its coins
            sides = (np.arange(SIDES) + 0.5)[:, None] / SIDES
            rewards, costs = (
                (sides < rewards[:, None]).reshape(-1, rewards.shape[1]).astype(np.float64),
                costs.repeat(SIDES, 0),
            )
            contexts = None if contexts is None else contexts.repeat(SIDES, 0)
        for start, end in self.spans():
            rows = self.rows(start, end)
            if self.coins:
                rows = rows * SIDES + rng.integers(SIDES, size=len(rows))
            yield Chunk(rewards, costs, rows, contexts)

    def benchmark(self) -> bwk.Optimum:
        best = bwk.best_dynamic(self.phases, self.phases.options.get("plan", [self.budget / self.horizon]))
        value = float(self.lengths @ np.vecdot(self.phases.outcomes()[0], best.rule)) * self.max_reward
        return bwk.Optimum(self, value, best.mixture, best.prices, self.horizon, best.rule)

    def earnings(self, best: bwk.Optimum, rounds: Indices) -> Array:
        earned = self.lengths * np.vecdot(self.phases.outcomes()[0], best.rule) * self.max_reward
        return np.asarray(
            np.interp(rounds, np.append(0, self.lengths.cumsum()), np.append(0, earned.cumsum()))
        )
