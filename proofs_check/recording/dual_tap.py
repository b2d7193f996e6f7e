"""A wrapper that records a dual's prices, and the rounds that it is told of. It compiles like the dual."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from bwk_ref.learners.duals import DualFactory, start_dual
from bwk_ref.model import Array, Problem
from bwk_ref.model.rule import Rule


@dataclass(frozen=True)
class _DualRecord(Rule):
    dual: DualFactory

    def begin(self, problem: Problem, rng: np.random.Generator) -> None:
        self.part, self.rounds = start_dual(self.dual, problem, rng), 0
        self.q, self.seen = (np.zeros((problem.horizon, problem.n_resources)) for _ in range(2))
        self.free = np.zeros(problem.horizon)

    def act(self) -> Array:
        q: Array = self.part.act()
        self.q[self.rounds] = q
        return q

    def observe(self, cost: Array) -> None:
        self.seen[self.rounds], self.free[self.rounds] = cost, 1.0
        self.rounds += 1
        self.part.observe(cost)

    def forced(self) -> None:
        self.rounds += 1
        self.part.forced()


class DualTap:
    """Pass it as `dual=`. After the run, `record` has the rows `q`, `seen` and `free` for each round."""

    record: Any = None

    def __init__(self, dual: DualFactory) -> None:
        self.dual = dual

    def __call__(self, problem: Problem, rng: np.random.Generator) -> Any:
        self.record = _DualRecord(self.dual)(problem, rng)
        return self.record
