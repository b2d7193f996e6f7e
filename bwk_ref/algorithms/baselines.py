"""Policies that do not learn about the budget."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from bwk_ref.learners import UCB1, Game, LearnerFactory, start_learner
from bwk_ref.model import Array, Problem, validation
from bwk_ref.model.contract import wants_full_feedback
from bwk_ref.model.errors import InputError
from bwk_ref.model.rule import Algorithm


@dataclass(frozen=True)
class Fixed(Algorithm):
    """Sample the same mixture, whose last entry is the null arm, in every round."""

    mixture: ArrayLike
    supports = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "mixture", validation.frozen_mixture(self.mixture, "the mixture"))

    def begin(self, problem: Problem, rng: np.random.Generator) -> None:
        self.xi = validation.over_arms(self.mixture, "the mixture", problem.n_arms)

    def act(self) -> Array:
        return self.xi

    def observe(self, arm: int, reward: float, cost: Array) -> None:
        pass


@dataclass(frozen=True)
class BudgetBlind(Algorithm):
    """A plain bandit learner on the rewards. It ignores the costs, and plays until the loop stops it."""

    learner: LearnerFactory = field(default=UCB1())
    supports = None

    def begin(self, problem: Problem, rng: np.random.Generator) -> None:
        self.bandit = start_learner(self.learner, Game(problem.n_arms, problem.horizon), rng)
        if wants_full_feedback(self.bandit):
            raise InputError("BudgetBlind takes a bandit learner, one with observe(action, gain)")

    def act(self) -> Array:
        return self.bandit.act()

    def observe(self, arm: int, reward: float, cost: Array) -> None:
        self.bandit.observe(arm, reward)
