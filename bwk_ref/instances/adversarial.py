"""A sequence of outcomes fixed in advance."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from bwk_ref import validation
from bwk_ref.instances.base import Chunk, Instance, Options, order_of


class Adversarial(Instance):
    """Round t has the outcomes rewards[t] and costs[t], of shapes (T, K) and (T, K, d).

    The null arm is appended to the K real arms. `budget` is a number, or one for each resource.
    `.rewards` and `.costs` are in the model's units, the null arm included.

    >>> Adversarial([[1.0, 0.5]] * 10, [[[1.0], [0.2]]] * 10, budget=4).problem.rho
    0.4
    """

    def __init__(
        self, rewards: ArrayLike, costs: ArrayLike, budget: ArrayLike, **options: Unpack[Options]
    ) -> None:
        r, c = validation.table(rewards, costs, order := order_of(options))
        super().__init__(r.shape[1], c.shape[2], len(r), budget, options, order)
        self.rewards, self.costs = self._in_model_units(r, c)

    def chunks(self, rng: np.random.Generator) -> Iterator[Chunk]:
        for start, end in self._spans():
            yield Chunk(self.rewards, self.costs, np.arange(start, end))
