"""Online learning with vector costs (Kesselheim and Singla, COLT 2020, §3): keep the load's norm small."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bwk_ref import validation
from bwk_ref.algorithms.potential import Potential, ones_norm, potential, smoothing
from bwk_ref.contract import wants_full_feedback
from bwk_ref.engine.state import state
from bwk_ref.learners import Exp3P, Game, LearnerFactory, start_learner
from bwk_ref.model import Array, Policy, Problem
from bwk_ref.numerics import dot


@state
class Balancer:
    learner: Any  # over the real arms
    potential: Potential
    mixture: Array

    def act(self) -> Array:
        p = self.learner.act()
        for i in range(len(p)):
            self.mixture[i] = p[i]
        return self.mixture


@state
class BanditBalancer(Balancer):
    def observe(self, arm: int, reward: float, cost: Array) -> None:
        self.learner.observe(arm, 1 - dot(cost, self.potential.act()))
        self.potential.observe_all(cost)


@state
class FullBalancer(Balancer):
    gains: Array

    def observe_all(self, arm: int, rewards: Array, costs: Array) -> None:
        g = self.potential.act()
        for i in range(len(self.gains)):
            self.gains[i] = 1 - dot(costs[i], g)
        self.learner.observe_all(self.gains)
        self.potential.observe_all(costs[arm])


def stochastic_load(opt: Any, regret: Any, epsilon: Any, N: Any, A: Any) -> Any:
    """The expected norm on i.i.d. input (Theorem 1, with the factor 1 + ε that its proof puts on R)."""
    return (1 + epsilon) * (opt + N * regret) + A / epsilon


def adversarial_load(opt: Any, regret: Any, N: Any, A: Any) -> Any:
    """Bounds the norm on every run that is given `opt` (the proof of Theorem 2)."""
    return 5 * (1 + A / N) * opt + 4 * N * regret + A + N


@dataclass(frozen=True)
class VectorCosts:
    """One learner over the real arms, with the loss c·∇Ψ(Λ)/N. It ignores rewards and never plays null.

    The norm is the instance's. To see the load of all T rounds, run it with `enforce=False`.

    Args:
        opt: for a sequence, the least norm that a fixed mixture's load has, or more, in the model's units.
            Then ε = min(1, N/(5·opt)). By default ε = min(1, √(A/(NT))), our choice for i.i.d. input, where
            the guarantee covers every ε.
        learner: its kind of feedback is the algorithm's.

    >>> import bwk_ref as bwk
    >>> machines = bwk.instances.own_resources(2, 500)
    >>> bool(bwk.run(VectorCosts(learner=bwk.Hedge()), machines, rng=0, enforce=False).spent.max() < 550)
    True
    """

    opt: float | None = None
    learner: LearnerFactory = field(default=Exp3P())

    def __post_init__(self) -> None:
        if self.opt is not None:
            validation.between(self.opt, "opt")

    def epsilon(self, d: int, p: float, T: int) -> float:
        N = ones_norm(d, p)
        return float(min(1, math.sqrt(smoothing(d, p) / (N * T)) if self.opt is None else N / (5 * self.opt)))

    def __call__(self, problem: Problem, rng: np.random.Generator) -> Policy:
        K, d, T, p = problem.null_arm, problem.n_resources, problem.horizon, problem.norm
        learner = start_learner(self.learner if K > 1 else Exp3P(), Game(K, T), rng)
        psi = potential(d, p, self.epsilon(d, p, T))
        if wants_full_feedback(learner, "learner"):
            return FullBalancer(learner, psi, np.zeros(K + 1), np.zeros(K))
        return BanditBalancer(learner, psi, np.zeros(K + 1))
