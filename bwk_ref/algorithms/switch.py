"""Check-and-switch (Drago, Celli and Eliáš, UAI 2024, Algorithms 4 and 5): predictions on i.i.d. input."""

from __future__ import annotations

import math
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bwk_ref.learners import Game, Hedge, LearnerFactory
from bwk_ref.learners.protocol import FullLearner, start_full
from bwk_ref.model import Array, Matrix, Problem, validation
from bwk_ref.model.errors import InputError
from bwk_ref.model.rule import Algorithm, Rule


def threshold(t: Any, T: Any, rho: Any, m: Any = math) -> Any:
    """h(t), in the units of the Lagrangian."""
    return 3 / rho * m.sqrt(2 * t * m.log(8 * T**2))


@dataclass(frozen=True)
class Checked(Rule):
    """Algorithm 4: plays a prediction until its regret is too large. A gain of 1 is a payoff of `unit`."""

    prediction: Array
    fallback: LearnerFactory
    unit: float

    def begin(self, game: Game, rng: np.random.Generator) -> None:
        self.learner = start_full(self.fallback, "primal or dual", game, rng)
        self.grace, self.h_1 = math.sqrt(game.horizon), threshold(1, game.horizon, game.rho) / self.unit
        self.regrets, self.t, self.switched = np.zeros(game.n_actions), 0, False

    def act(self) -> Array:
        return self.learner.act() if self.switched else self.prediction

    def observe_all(self, gains: Array) -> None:
        if self.switched:
            self.learner.observe_all(gains)
            return
        self.regrets += gains - self.prediction @ gains
        self.t += 1
        if self.t >= self.grace:
            self.switched = self.regrets.max() > self.h_1 * math.sqrt(self.t)


@dataclass(frozen=True)
class CheckAndSwitch(Algorithm):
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
    supports = ("norm",)

    def __post_init__(self) -> None:
        object.__setattr__(self, "mixture", validation.frozen_mixture(self.mixture, "the predicted mixture"))
        object.__setattr__(self, "prices", validation.prices(self.prices))

    def begin(self, problem: Problem, rng: np.random.Generator) -> None:
        n, d, T, rho = problem.n_arms, problem.n_resources, problem.horizon, min(problem.rho, 1.0)
        y = rho * np.array(self.prices, np.float64)
        if len(y) != d:
            raise InputError(f"there are {len(y)} predicted prices for {d} resources")
        y = np.append(y, max(1 - y.sum(), 0))
        x, self.lam = validation.over_arms(self.mixture, "the predicted mixture", n), 1 / rho
        self.primal_learner: FullLearner = Checked(x, self.primal, 1 + self.lam)(Game(n, T, rho), rng)
        self.dual_learner: FullLearner = Checked(y / y.sum(), self.dual, self.lam)(Game(d + 1, T, rho), rng)
        self.x, self.R, self.c = np.zeros(n), np.zeros(n), np.full(d + 1, rho)

    def act(self) -> Array:
        self.x[:] = self.primal_learner.act()
        return self.x

    def observe_all(self, arm: int, rewards: Array, costs: Matrix) -> None:
        y, c, lam, R = self.dual_learner.act(), self.c, self.lam, self.R
        c[:-1] = self.x @ costs  # Algorithm 5 pays the dual the mixture's costs, not those of the arm drawn
        R[:] = rewards - lam * (costs @ y[:-1] + y[-1] * c[-1])
        R[:] = (R + lam) / (1 + lam)
        self.primal_learner.observe_all(R)
        self.dual_learner.observe_all(c)
