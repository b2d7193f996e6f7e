"""A sequence of outcomes fixed in advance."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from typing import Any, Unpack, cast

import numpy as np
from numpy.typing import ArrayLike

from bwk_ref.benchmarks import best_dynamic, best_fixed
from bwk_ref.model import Array, Indices, Matrix, validation
from bwk_ref.model.instance import Chunk, Instance, Optimum
from bwk_ref.model.seeds import RngLike, Seed
from bwk_ref.model.units import Options, order_of


class Adversarial(Instance):
    """Round t has the outcomes rewards[t] and costs[t], of shapes (T, K) and (T, K, d).

    The null arm is appended to the K real arms. `budget` is a number, or one for each resource.
    `.rewards` and `.costs` are in the model's units, the null arm included. `.contexts` has each round's
    features, or its label's number.

    >>> Adversarial([[1.0, 0.5]] * 10, [[[1.0], [0.2]]] * 10, budget=4).problem.rho
    0.4
    """

    kind = "adversarial"

    def __init__(
        self, rewards: ArrayLike, costs: ArrayLike, budget: ArrayLike, **options: Unpack[Options]
    ) -> None:
        r, c = validation.table(rewards, costs, order := order_of(options))
        super().__init__(r.shape[1], c.shape[2], len(r), budget, options, order)
        self.rewards, self.costs = self.in_model_units(r, c)
        self.contexts = self._contexts_of(len(r))

    def chunks(self, rng: np.random.Generator) -> Iterator[Chunk]:
        for start, end in self.spans(drawn=False):
            yield Chunk(self.rewards, self.costs, np.arange(start, end), self.contexts)

    def outcomes(self) -> tuple[Matrix, Array]:
        return self.rewards, self.costs

    def benchmark(self) -> Optimum:
        if {"contexts", "preview", "refills", "soft", "plan"}.isdisjoint(self.features):
            return best_fixed(self)
        return best_dynamic(self, self.options.get("plan"))

    def earnings(self, best: Optimum, rounds: Indices) -> Array:
        sums = np.append(0.0, np.cumsum(np.vecdot(self.rewards, best.rule)))
        return np.asarray(sums[rounds] * self.max_reward)


def sequence_of(instance: Instance, rng: RngLike | Seed = None) -> Adversarial:
    """The outcomes that `run(policy, instance, rng)` meets."""
    if instance.kind == Adversarial.kind:
        return cast("Adversarial", instance)  # no copy of a large table
    n, d, T, end = instance.problem.n_arms, instance.problem.n_resources, instance.horizon, 0
    validation.count(T * n * (d + 1), "the number of rewards and costs to store", validation.MAX_CELLS)
    sequence = Adversarial.__new__(Adversarial)
    vars(sequence).update({k: copy.copy(v) for k, v in vars(instance).items() if not k.startswith("_")})
    r, c = sequence.rewards, sequence.costs = np.empty((T, n)), np.empty((T, n, d))
    seed = rng if isinstance(rng, Seed) else Seed.of(rng)
    if type(instance).constraint is not Instance.constraint:
        vars(sequence)["constraint"] = instance.constraint
    shown: list[Any] = []
    for rewards, costs, rows, contexts in instance.chunks(seed.stream("outcomes")):
        start, end = end, end + len(rows)
        r[start:end], c[start:end] = rewards.take(rows, 0), costs.take(rows, 0)
        shown += [] if contexts is None else [contexts[rows]]
    sequence.contexts = np.concatenate(shown) if shown else None
    r.flags.writeable = c.flags.writeable = False
    return sequence
