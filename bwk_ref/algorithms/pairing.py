"""LagrangeBwK's round with another λ or another dual, for the algorithms that are variants of it."""

from __future__ import annotations

from typing import Any

import numpy as np

from bwk_ref.algorithms.lagrange import BanditLagrangian, FullLagrangian
from bwk_ref.contract import wants_full_feedback
from bwk_ref.engine.state import state
from bwk_ref.errors import InputError
from bwk_ref.learners import Game, LearnerFactory, start_learner
from bwk_ref.learners.protocol import FullLearner
from bwk_ref.model import Array, Policy, Problem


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


def start_full(factory: LearnerFactory, role: str, game: Game, rng: np.random.Generator) -> Any:
    """A fresh learner for a role that needs full feedback."""
    learner = start_learner(factory, game, rng)
    if not wants_full_feedback(learner, "learner"):
        raise InputError(f"the {role} learner sees every action's gain, so it needs observe_all(gains)")
    return learner


def lagrangian(
    primal: LearnerFactory, dual: FullLearner, lam: float, problem: Problem, rng: np.random.Generator
) -> Policy:
    """The primal is paid r − λ y·c, where y·c must be at most 1. Its kind of feedback is the policy's."""
    learner = start_learner(primal, Game(problem.n_arms, problem.horizon, problem.rho), rng)
    usage = np.full(problem.n_resources + 1, problem.rho)
    if wants_full_feedback(learner, "learner"):
        return FullLagrangian(learner, dual, lam, usage, np.zeros(problem.n_arms))
    return BanditLagrangian(learner, dual, lam, usage)
