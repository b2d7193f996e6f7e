"""Adapts a dual that keeps prices λ ≥ 0 to one that keeps a distribution over the resources and time."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from bwk_ref.learners.protocol import Game
from bwk_ref.model import Array
from bwk_ref.model.contract import TOLERANCE
from bwk_ref.model.errors import PolicyError


class PriceLearner(Protocol):
    """Keeps a price for each of the d resources, with λ ≥ 0 and ‖λ‖₁ ≤ 1/ρ."""

    def prices(self) -> Array: ...

    def update(self, excess: Array) -> None:
        """`excess` is c − ρ, the round's spend beyond the pace."""


@dataclass
class _Weights:
    learner: PriceLearner
    rho: float

    def act(self) -> Array:
        y = self.rho * np.array(self.learner.prices(), dtype=np.float64, ndmin=1)
        if not (y.min() >= -TOLERANCE and (total := y.sum()) <= 1 + TOLERANCE):
            raise PolicyError(
                f"the prices {y / self.rho} must be ≥ 0 and sum to at most 1/ρ = {1 / self.rho:g}"
            )
        return np.append(y, 1 - total)

    def observe_all(self, gains: Array) -> None:
        self.learner.update(gains[:-1] - gains[-1])


@dataclass(frozen=True)
class Prices:
    """The dual y = (ρλ, 1 − ρ‖λ‖₁), from a factory (d, horizon, rho) -> PriceLearner."""

    learner: Callable[[int, int, float], PriceLearner]

    def __call__(self, game: Game, rng: np.random.Generator) -> _Weights:
        return _Weights(self.learner(game.n_actions - 1, game.horizon, game.rho), game.rho)
