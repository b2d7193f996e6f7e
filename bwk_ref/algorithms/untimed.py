"""Lets the Lagrangian of LagrangeBwK serve the algorithms that have no time resource."""

from __future__ import annotations

from bwk_ref.engine.state import state
from bwk_ref.learners.protocol import FullLearner
from bwk_ref.model import Array


@state
class Untimed:
    """A dual over the d resources alone: time has no weight."""

    dual: FullLearner
    y: Array

    def act(self) -> Array:
        weights = self.dual.act()
        for j in range(len(weights)):
            self.y[j] = weights[j]
        return self.y

    def observe_all(self, gains: Array) -> None:
        self.dual.observe_all(gains[:-1])
