"""Runs a learner by itself, on a table of gains, through the run loop."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

import bwk_ref as bwk
from bwk_ref.learners import LearnerFactory, start_learner
from bwk_ref.model import Array, Matrix
from bwk_ref.model.contract import wants_full_feedback
from proofs_check.recording.taps import LearnerTap


@dataclass(frozen=True)
class Alone(bwk.Algorithm):
    """A policy whose real arms are the learner's actions. It never plays null."""

    learner: LearnerFactory
    rho: float = 1.0

    def begin(self, problem: bwk.Problem, rng: np.random.Generator) -> None:
        self.part = start_learner(self.learner, bwk.Game(problem.null_arm, problem.horizon, self.rho), rng)
        self.full = wants_full_feedback(self.part)

    def act(self) -> Array:
        return self.part.act()

    def observe(self, arm: int, reward: float, cost: Array) -> None:
        self.part.observe(arm, reward)

    def observe_all(self, arm: int, rewards: Array, costs: Matrix) -> None:
        self.part.observe_all(rewards[:-1])


def free(gains: Array) -> bwk.Adversarial:
    """These gains, at no cost."""
    return bwk.Adversarial(gains, np.zeros_like(gains), len(gains))


def recorded(learner: LearnerFactory, gains: Array, rng: np.random.Generator) -> LearnerTap:
    """The learner's distributions and actions on these gains."""
    tap = LearnerTap(learner)
    bwk.run(Alone(tap), free(gains), rng)
    return tap
