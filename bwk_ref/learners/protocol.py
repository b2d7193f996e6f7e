"""What a no-regret learner is told, and what it must offer. Gains are in [0, 1]."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np

from bwk_ref.contract import checked, wants_full_feedback
from bwk_ref.engine.state import is_ours, state
from bwk_ref.errors import InputError
from bwk_ref.model import Array
from bwk_ref.numerics import spread

Guarantee: TypeAlias = Literal["pathwise", "realised", "pseudo", "stochastic"]
"""What `bound(n, T, delta)` bounds, against the best single action.

pathwise: the regret of the distributions, on every sequence.
realised: the regret of the sampled actions, with probability 1 − δ, against an adaptive adversary.
pseudo: the expected regret against each fixed action, against an adaptive adversary.
stochastic: the expected regret when the gains are independent from round to round, and only then.
"""


@dataclass(frozen=True)
class Game:
    """All that a learner knows before round 1. A dual's actions are the d resources and then time.

    Attributes:
        rho: B/T of the algorithm around the learner, which turns a dual's weights into prices.
    """

    n_actions: int
    horizon: int
    rho: float = 1.0


class BanditLearner(Protocol):
    def act(self) -> Array: ...
    def observe(self, action: int, gain: float) -> None: ...


class FullLearner(Protocol):
    def act(self) -> Array: ...
    def observe_all(self, gains: Array) -> None: ...


LearnerFactory: TypeAlias = Callable[[Game, "np.random.Generator"], BanditLearner | FullLearner]


@state
class _Guarded:
    """A user's learner gets copies, clipped of round-off, and may answer with an action."""

    learner: Any
    p: Array

    def act(self) -> Array:
        spread(checked(self.learner.act(), len(self.p)), self.p)
        return self.p


@state
class GuardedBanditLearner(_Guarded):
    def observe(self, action: int, gain: float) -> None:
        self.learner.observe(action, min(max(float(gain), 0.0), 1.0))


@state
class GuardedFullLearner(_Guarded):
    def observe_all(self, gains: Array) -> None:
        self.learner.observe_all(np.minimum(np.maximum(gains, 0.0), 1.0))


def start_learner(factory: LearnerFactory, game: Game, rng: np.random.Generator) -> Any:
    """A fresh learner, behind a guard unless it is one of ours."""
    if isinstance(factory, type) and hasattr(factory, "guarantee") and "__call__" in vars(factory):
        factory = factory()  # Hedge for Hedge()
    learner = factory(game, rng)
    if is_ours(learner):
        return learner
    guard = GuardedFullLearner if wants_full_feedback(learner, "learner") else GuardedBanditLearner
    return guard(learner, np.zeros(game.n_actions))


def start_full(factory: LearnerFactory, role: str, game: Game, rng: np.random.Generator) -> Any:
    """A fresh learner for a role that needs full feedback."""
    learner = start_learner(factory, game, rng)
    if not wants_full_feedback(learner, "learner"):
        raise InputError(f"the {role} learner sees every action's gain, so it needs observe_all(gains)")
    return learner
