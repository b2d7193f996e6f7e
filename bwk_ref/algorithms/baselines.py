"""Policies that do not learn about the budget."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from bwk_ref import validation
from bwk_ref.contract import wants_full_feedback
from bwk_ref.engine.state import state
from bwk_ref.errors import InputError
from bwk_ref.learners import UCB1, Game, LearnerFactory, start_learner
from bwk_ref.learners.protocol import BanditLearner
from bwk_ref.model import Array, Problem


def frozen_mixture(mixture: ArrayLike, name: str) -> tuple[float, ...]:
    """A checked distribution that can be a field of a frozen configuration."""
    return tuple(validation.distribution(mixture, name).tolist())


def over_arms(mixture: ArrayLike, name: str, problem: Problem) -> Array:
    """`mixture` as an array, if it has an entry for each arm."""
    p = np.array(mixture, dtype=np.float64)
    if len(p) != problem.n_arms:
        raise InputError(f"{name} has {len(p)} entries for {problem.n_arms} arms; the last is the null arm")
    return p


@state
class FixedPolicy:
    mixture: Array

    def act(self) -> Array:
        return self.mixture

    def observe(self, arm: int, reward: float, cost: Array) -> None:
        pass


@dataclass(frozen=True)
class Fixed:
    """Sample the same mixture, whose last entry is the null arm, in every round."""

    mixture: ArrayLike

    def __post_init__(self) -> None:
        object.__setattr__(self, "mixture", frozen_mixture(self.mixture, "the mixture"))

    def __call__(self, problem: Problem, rng: np.random.Generator) -> FixedPolicy:
        return FixedPolicy(over_arms(self.mixture, "the mixture", problem))


@state
class BudgetBlindPolicy:
    learner: BanditLearner

    def act(self) -> Array:
        return self.learner.act()

    def observe(self, arm: int, reward: float, cost: Array) -> None:
        self.learner.observe(arm, reward)


@dataclass(frozen=True)
class BudgetBlind:
    """A plain bandit learner on the rewards. It ignores the costs, and plays until the loop stops it."""

    learner: LearnerFactory = field(default=UCB1())

    def __call__(self, problem: Problem, rng: np.random.Generator) -> BudgetBlindPolicy:
        learner = start_learner(self.learner, Game(problem.n_arms, problem.horizon), rng)
        if wants_full_feedback(learner):
            raise InputError("BudgetBlind takes a bandit learner, one with observe(action, gain)")
        return BudgetBlindPolicy(learner)
