"""What a no-regret learner is told, and what it must offer. Gains are in [0, 1]."""

from __future__ import annotations

import reprlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np

from bwk_ref.engine.state import Trust, trust
from bwk_ref.model import Array, Problem
from bwk_ref.model.contract import checked, wants_full_feedback
from bwk_ref.model.errors import InputError, PolicyError
from bwk_ref.model.rule import Rule, is_configuration_class
from bwk_ref.numerics import as_distribution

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


class Learner(BanditLearner, FullLearner, Protocol):
    """Once started. It has only one of the two kinds of feedback: ask `wants_full_feedback`."""


LearnerFactory: TypeAlias = Callable[[Game, "np.random.Generator"], BanditLearner | FullLearner]


@dataclass(frozen=True)
class Guard(Rule):
    """A user's learner gets copies, clipped of round-off, and may answer with an action."""

    learner: Any

    def begin(self, game: Game, rng: np.random.Generator) -> None:
        self.full, self.p = wants_full_feedback(self.learner, "learner"), np.zeros(game.n_actions)

    def act(self) -> Array:
        as_distribution(checked(self.learner.act(), len(self.p)), self.p)
        return self.p

    def observe(self, action: int, gain: float) -> None:
        self.learner.observe(action, min(max(float(gain), 0.0), 1.0))

    def observe_all(self, gains: Array) -> None:
        self.learner.observe_all(np.minimum(np.maximum(gains, 0.0), 1.0))


def start_learner(factory: Any, game: Game, rng: np.random.Generator) -> Learner:
    """A fresh learner, behind a guard unless it is built in. Hedge stands for Hedge()."""
    learner: Learner = (factory() if is_configuration_class(factory) else factory)(game, rng)
    return learner if trust(learner) == Trust.BUILT_IN else Guard(learner)(game, rng)


def start_full(factory: LearnerFactory, role: str, game: Game, rng: np.random.Generator) -> FullLearner:
    """A fresh learner for a role that needs full feedback."""
    learner = start_learner(factory, game, rng)
    if not wants_full_feedback(learner, "learner"):
        raise InputError(f"the {role} learner sees every action's gain, so it needs observe_all(gains)")
    return learner


def start_part(
    factory: Any, role: str, methods: tuple[str, ...], problem: Problem, rng: np.random.Generator
) -> Any:
    """A fresh dual or oracle, which must have these methods. Ridge stands for Ridge()."""
    if not callable(factory):
        raise InputError(f"the {role} must be a factory of (problem, rng), not {reprlib.repr(factory)}")
    part = (factory() if is_configuration_class(factory) else factory)(problem, rng)
    if missing := [name for name in methods if not callable(getattr(part, name, None))]:
        raise PolicyError(f"the {role} {type(part).__name__} needs the method {missing[0]}()")
    return part


def answer(value: Any, shape: tuple[int, ...], source: str, meaning: str) -> Array:
    """A copy of what a user's part returned, if that is finite and has this shape."""
    try:
        array = np.array(value, dtype=np.float64, ndmin=1)
    except (TypeError, ValueError):
        array = np.empty(0)
    if array.shape != shape or not np.isfinite(array).all():
        raise PolicyError(
            f"{source} returned {reprlib.repr(value)}, not finite numbers of shape {shape}: {meaning}"
        )
    return array
