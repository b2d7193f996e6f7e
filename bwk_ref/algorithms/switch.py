"""Check-and-switch (Drago, Celli and Eliáš, UAI 2024, Algorithms 4 and 5): predictions on i.i.d. input."""

from __future__ import annotations

import math
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bwk_ref import validation
from bwk_ref.algorithms.baselines import frozen_mixture, over_arms
from bwk_ref.algorithms.lagrange import Lagrangian
from bwk_ref.engine.state import state
from bwk_ref.errors import InputError
from bwk_ref.learners import Game, Hedge, LearnerFactory
from bwk_ref.learners.protocol import FullLearner, start_full
from bwk_ref.model import Array, Problem
from bwk_ref.numerics import dot, largest


def threshold(t: Any, T: Any, rho: Any, m: Any = math) -> Any:
    """h(t), in the units of the Lagrangian."""
    return 3 / rho * m.sqrt(2 * t * m.log(8 * T**2))


@state
class Checked:
    """Algorithm 4: a learner that plays a prediction until its regret is too large."""

    prediction: Array
    learner: FullLearner
    grace: float  # √T
    allowance: float  # h(1) in the units of the gains; h(t) is √t times that
    regrets: Array  # of the prediction, against each action
    t: int = 0
    switched: bool = False

    def act(self) -> Array:
        return self.learner.act() if self.switched else self.prediction

    def observe_all(self, gains: Array) -> None:
        if self.switched:
            self.learner.observe_all(gains)
            return
        earned = dot(self.prediction, gains)
        for i in range(len(gains)):
            self.regrets[i] += gains[i] - earned
        self.t += 1
        self.switched = self.t >= self.grace and largest(self.regrets) > self.allowance * math.sqrt(self.t)


@state
class MixtureLagrangian(Lagrangian):
    """Algorithm 5: the dual is paid the costs of the mixture, not those of the arm drawn from it."""

    mixture: Array
    gains: Array

    def act(self) -> Array:
        p = self.primal.act()
        for i in range(len(p)):
            self.mixture[i] = p[i]
        return self.mixture

    def observe_all(self, arm: int, rewards: Array, costs: Array) -> None:
        y = self.dual.act()
        for i in range(len(rewards)):
            self.gains[i] = self.gain(y, rewards[i], costs[i])
        for j in range(costs.shape[1]):
            self.usage[j] = dot(self.mixture, costs[:, j])
        self.primal.observe_all(self.gains)
        self.dual.observe_all(self.usage)


@dataclass(frozen=True)
class CheckAndSwitch:
    """LagrangeBwK with full feedback, in which each side plays its prediction before it learns.

    A side keeps its prediction for √T rounds, and then while its regret is at most h(t) = (3/ρ)√(2t ln(8T²)).
    After that its learner starts, for good. It keeps a good prediction (Lemma 4.4), and at a constant ρ it
    has no regret with a bad one (Lemma 4.1).

    Args:
        mixture: the predicted mixture, whose last entry is the null arm.
        prices: the predicted price of each resource, in the model's units. If they sum to more than 1/ρ,
            which optimal prices never do, they are scaled down to that.
        primal, dual: the full-feedback learners that take over.

    >>> import bwk_ref as bwk
    >>> instance = bwk.instances.lognormal(500, 5000)
    >>> best = bwk.lp_bound(instance)
    >>> bwk.run(CheckAndSwitch(best.mixture, best.prices), instance, rng=0).reward > 0.9 * best.value
    True
    """

    mixture: ArrayLike
    prices: ArrayLike
    _: KW_ONLY
    primal: LearnerFactory = field(default=Hedge())
    dual: LearnerFactory = field(default=Hedge())

    def __post_init__(self) -> None:
        object.__setattr__(self, "mixture", frozen_mixture(self.mixture, "the predicted mixture"))
        object.__setattr__(self, "prices", validation.prices(self.prices))

    def __call__(self, problem: Problem, rng: np.random.Generator) -> MixtureLagrangian:
        n, d, T, rho = problem.n_arms, problem.n_resources, problem.horizon, min(problem.rho, 1.0)
        y = rho * np.array(self.prices, np.float64)
        if len(y) != d:
            raise InputError(f"there are {len(y)} predicted prices for {d} resources")
        y = np.append(y, max(1 - y.sum(), 0))

        def checked(prediction: Array, learner: LearnerFactory, role: str, unit: float) -> Checked:
            fallback = start_full(learner, role, Game(len(prediction), T, rho), rng)
            allowance = threshold(1, T, rho) / unit
            return Checked(prediction, fallback, math.sqrt(T), allowance, np.zeros(len(prediction)))

        primal = checked(
            over_arms(self.mixture, "the predicted mixture", problem), self.primal, "primal", 1 + 1 / rho
        )
        dual = checked(y / y.sum(), self.dual, "dual", 1 / rho)
        return MixtureLagrangian(primal, dual, 1 / rho, np.full(d + 1, rho), np.zeros(n), np.zeros(n))
