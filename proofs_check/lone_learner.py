"""Runs a learner by itself, on a table of gains, through the run loop."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

import bwk_ref as bwk
from bwk_ref.contract import wants_full_feedback
from bwk_ref.engine.state import state
from bwk_ref.learners import LearnerFactory, start_learner
from bwk_ref.model import Array
from proofs_check.taps import LearnerTap


@state
class _Player:
    learner: Any

    def act(self) -> Array:
        p: Array = self.learner.act()
        return p


@state
class _BanditPlayer(_Player):
    def observe(self, arm: int, reward: float, cost: Array) -> None:
        self.learner.observe(arm, reward)


@state
class _FullPlayer(_Player):
    def observe_all(self, arm: int, rewards: Array, costs: Array) -> None:
        self.learner.observe_all(rewards[:-1])


@dataclass(frozen=True)
class Alone:
    """A policy whose real arms are the learner's actions. It never plays null."""

    learner: LearnerFactory
    rho: float = 1.0

    def __call__(self, problem: bwk.Problem, rng: np.random.Generator) -> bwk.Policy:
        learner = start_learner(self.learner, bwk.Game(problem.null_arm, problem.horizon, self.rho), rng)
        return _FullPlayer(learner) if wants_full_feedback(learner) else _BanditPlayer(learner)


def free(gains: Array) -> bwk.Adversarial:
    """These gains, at no cost."""
    return bwk.Adversarial(gains, np.zeros_like(gains), len(gains))


def recorded(learner: LearnerFactory, gains: Array, rng: np.random.Generator) -> LearnerTap:
    """The learner's distributions and actions on these gains."""
    tap = LearnerTap(learner)
    bwk.run(Alone(tap), free(gains), rng)
    return tap
