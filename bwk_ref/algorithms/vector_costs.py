"""Online learning with vector costs (Kesselheim and Singla, COLT 2020, §3): keep the load's norm small."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bwk_ref.algorithms.shared.potential import Potential, ones_norm, smoothing
from bwk_ref.learners import Exp3P, Game, LearnerFactory, start_learner
from bwk_ref.model import Array, Matrix, Problem, validation
from bwk_ref.model.contract import wants_full_feedback
from bwk_ref.model.rule import Algorithm


def stochastic_load(opt: Any, regret: Any, epsilon: Any, N: Any, A: Any) -> Any:
    """The expected norm on i.i.d. input (Theorem 1, with the factor 1 + ε that its proof puts on R)."""
    return (1 + epsilon) * (opt + N * regret) + A / epsilon


def adversarial_load(opt: Any, regret: Any, N: Any, A: Any) -> Any:
    """Bounds the norm on every run that is given `opt` (the proof of Theorem 2)."""
    return 5 * (1 + A / N) * opt + 4 * N * regret + A + N


@dataclass(frozen=True)
class VectorCosts(Algorithm):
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
    supports = ("norm",)

    def __post_init__(self) -> None:
        if self.opt is not None:
            validation.between(self.opt, "opt")

    def epsilon(self, d: int, p: float, T: int) -> float:
        N = ones_norm(d, p)
        return float(min(1, math.sqrt(smoothing(d, p) / (N * T)) if self.opt is None else N / (5 * self.opt)))

    def begin(self, problem: Problem, rng: np.random.Generator) -> None:
        K, d, T, p = problem.null_arm, problem.n_resources, problem.horizon, problem.norm
        self.primal_learner = start_learner(self.learner if K > 1 else Exp3P(), Game(K, T), rng)
        self.potential = Potential(p, self.epsilon(d, p, T))(Game(d, T), rng)
        self.full, self.x, self.gains = wants_full_feedback(self.primal_learner), np.zeros(K + 1), np.zeros(K)

    def act(self) -> Array:
        self.x[:-1] = self.primal_learner.act()
        return self.x

    def observe(self, arm: int, reward: float, cost: Array) -> None:
        self.primal_learner.observe(arm, 1 - cost @ self.potential.act())
        self.potential.observe_all(cost)

    def observe_all(self, arm: int, rewards: Array, costs: Matrix) -> None:
        self.gains[:] = 1 - costs[:-1] @ self.potential.act()
        self.primal_learner.observe_all(self.gains)
        self.potential.observe_all(costs[arm])
