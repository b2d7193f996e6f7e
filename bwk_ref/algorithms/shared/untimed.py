"""Lets LagrangeBwK serve the algorithms that have no time resource."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from bwk_ref.learners.protocol import Game, LearnerFactory, start_full
from bwk_ref.model import Array
from bwk_ref.model.rule import Rule


@dataclass(frozen=True)
class Untimed(Rule):
    """A dual over the d resources alone: time has no weight."""

    dual: LearnerFactory

    def begin(self, game: Game, rng: np.random.Generator) -> None:
        self.learner = start_full(self.dual, "dual", replace(game, n_actions=game.n_actions - 1), rng)
        self.y = np.zeros(game.n_actions)

    def act(self) -> Array:
        self.y[:-1] = self.learner.act()
        return self.y

    def observe_all(self, gains: Array) -> None:
        self.learner.observe_all(gains[:-1])
