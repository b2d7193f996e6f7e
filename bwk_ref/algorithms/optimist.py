"""Optimism about the Lagrangian, by a margin that follows each arm's own outcomes (ours; a heuristic)."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np

from bwk_ref.learners.duals import DualFactory, constraints_of, start_dual
from bwk_ref.learners.forecasts import ByFeatures, ByLabel
from bwk_ref.learners.scale_free import ScaleFree
from bwk_ref.model import Array, Problem, validation
from bwk_ref.model.rule import Algorithm

DOUBT = 0.1
"""What z gains in each round in a row in which no forecast of r − q·(c − pace) is positive.

If the constraints can be kept, the best mean of that is at least the LP's value, so some forecast is wrong.
"""
POOR, SPARE = 4.0, 1.25
"""An arm is poor if it pays under POOR/T^(1/3). It leaves time to spare if it costs SPARE times the pace."""


@dataclass(frozen=True)
class OptimisticLagrange(Algorithm):
    """Try each arm, and then play the largest r̂ − q·ĉ + √(2zws²) + zwR + a bonus for waiting. Null's is 0.

    w is the forecast's relative variance, s² the variance of the arm's payoff, and R how far that payoff
    can be above its average. z = c ln(1 + Hw/(Km)), for the H pulls that the rounds left can pay for and a
    forecast with m parameters. See docs/algorithms/default.md.

    Args:
        dual: any that sets prices.
        explore: c.
        revisit: v. An arm gains v/(K√T) of the average reward in each round that it waits, so that one which
            was unlucky, or has improved, is tried again. That costs about v/√T of the reward.
        change: s. An arm is forgotten once its rewards, each less the average before it, sum to more than s
            standard deviations and s²/3. Contexts move those rewards too, so it is meant for play without.
        wait: so many idle rounds follow each other one, while `can_wait`. On i.i.d. input they would come
            anyway, and on a sequence they keep budget for better rounds. It is meant for the classical model.

    >>> import bwk_ref as bwk
    >>> instance = bwk.Stochastic([[1, 0], [0, 1]], [[1, 1], [1, 1]], 3000, 4000, contexts=["day", "night"])
    >>> bwk.run(OptimisticLagrange(), instance, rng=0).reward > 2950
    True
    """

    dual: DualFactory | None = field(default=ScaleFree())
    explore: float = 0.25
    revisit: float = 0.25
    change: float | None = None
    wait: int = 0

    @property
    def supports(self) -> tuple[str, ...]:
        return constraints_of(self.dual)

    def __post_init__(self) -> None:
        validation.between(self.explore, "explore")
        validation.between(self.revisit, "revisit")
        validation.positive_or_none(change=self.change)
        validation.between(self.wait, "wait", closed=True)

    def begin(self, problem: Problem, rng: np.random.Generator) -> None:
        K, d, self.T = problem.null_arm, problem.n_resources, problem.horizon
        self.dual_learner, self.pace = start_dual(self.dual, problem, rng), problem.pace
        self.forecast = (ByLabel() if problem.labelled else ByFeatures())(problem, rng)
        self.parameters = K * self.forecast.size
        self.c, self.v = float(self.explore), self.revisit / (K * math.sqrt(self.T))
        self.s, self.poor = float(self.change or math.inf), POOR / self.T ** (1 / 3)
        self.N, self.last, self.U, self.surprise = np.zeros((4, K))
        self.mean, self.squares = np.zeros((2, K, d + 1))  # an outcome is the costs, and then the reward
        (self.y, self.step), (self.q, self.least) = np.zeros((2, d + 1)), np.zeros((2, d))
        self.t = self.free = self.idle = 0
        self.left = float(problem.budget * d)
        self.earned = self.hope = self.doubt = 0.0

    def act(self, context: Array) -> int:
        q, U, mean = self.dual_learner.act(), self.U, self.mean
        self.q[:] = q
        self.forecast.predict(context, self.N, mean)
        if self.N.min() == 0:
            return int(self.N.argmin())
        if self.idle > 0:
            return len(U)
        usual, sober = (1 + self.earned) / (1 + self.free), 0.0  # sober: the best payoff with no bonus
        share = (self.T - self.t) * usual / self.parameters
        for i in range(len(U)):
            w, price, payoff = self.forecast.w[i], float(q @ mean[i, :-1]), self.forecast.y_hat[i, len(q)]
            variance = self.squares[i, -1]
            for j in range(len(q)):
                payoff -= q[j] * self.forecast.y_hat[i, j]
                variance += q[j] * q[j] * self.squares[i, j]
            zw = (self.c * math.log(1 + share * w / (usual + max(price, 0.0))) + self.doubt) * w
            bonus = math.sqrt(2 * zw * variance / self.N[i]) + zw * (1 + price - q @ self.least)
            U[i], sober = payoff + bonus, max(sober, payoff)
        self.hope = max(U.max(), 0.0)
        U += self.v * usual * (self.free - self.last)
        best = int(U.argmax())
        self.doubt = 0.0 if sober + q @ self.pace > 0 else self.doubt + DOUBT
        return best if U[best] > 0 else len(U)

    def observe(self, arm: int, reward: float, cost: Array) -> None:
        if self.idle > 0 and arm == len(self.N):
            self.idle -= 1
            self.forced(cost)
            return
        if arm < len(self.N):
            y, step = self.y, self.step
            y[:-1] = cost
            y[-1] = reward
            self.surprise[arm] += reward - self.mean[arm, -1] if self.N[arm] > 0 else 0.0
            if abs(self.surprise[arm]) > self.s * (math.sqrt(self.squares[arm, -1]) + self.s / 3):
                self.N[arm] = self.surprise[arm] = 0.0
                self.squares[arm] = 0.0
                self.forecast.forget(arm)
            self.forecast.update(arm, y)
            self.N[arm] += 1
            step[:] = y - self.mean[arm]
            self.mean[arm] += step / self.N[arm]
            self.squares[arm] += step * step * (1 - 1 / self.N[arm])
            self.least[:] = np.minimum(self.least, cost)
            if reward - self.q @ cost < self.hope:  # or else it keeps its bonus, and is tried again
                self.last[arm] = self.free
        self.dual_learner.observe(cost)
        self.t, self.free, self.earned = self.t + 1, self.free + 1, self.earned + reward
        self.left -= cost.sum()
        if self.wait > 0 and self.can_wait():
            self.idle = int(self.wait)

    def can_wait(self) -> bool:
        """Whether every arm is poor, and each that pays at all leaves time to spare."""
        r, spend = self.mean[:, -1], SPARE * self.left / max(self.T - self.t, 1)
        for i in range(len(r)):
            cost = self.mean[i, :-1].sum()
            if r[i] > self.poor or (r[i] > 0 and cost < spend):
                return False
        return self.earned > 0

    def forced(self, cost: Array) -> None:
        self.dual_learner.forced()
        self.t += 1
