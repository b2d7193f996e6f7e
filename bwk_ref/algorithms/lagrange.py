"""LagrangeBwK: a primal learner picks arms, and a dual learner weighs the resources."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from bwk_ref.learners import Exp3P, Game, Hedge, LearnerFactory, start_learner
from bwk_ref.learners.protocol import start_full
from bwk_ref.model import Array, Matrix, Problem, validation
from bwk_ref.model.contract import wants_full_feedback
from bwk_ref.model.rule import Algorithm


@dataclass(frozen=True)
class LagrangeBwK(Algorithm):
    """The algorithm of Kesselheim's lecture, §3, and the worst-case algorithm of Drago, Celli and Eliáš.

    Time is resource d + 1, and λ = T/B. The primal is paid R_t(i) = r_t(i) − λ Σ_j y_{t,j} c_{t,j}(i),
    and the dual is paid c_t(I_t). On every run, with the two learners' regrets,

        stochastic:   ALG ≥ OPT_LP − Reg_P − λ Reg_D − T/B + M,  M a martingale  (Theorem 25.3)
        adversarial:  ALG ≥ ρ OPT_FD − Reg_P − λ Reg_D − T/B.

    Args:
        primal: a learner over the arms. Its kind of feedback is the algorithm's.
        dual: a full-feedback learner over the d + 1 resources.
        multiplier: replaces λ, for the algorithms that are built on this one. The bounds above need T/B.

    >>> import bwk_ref as bwk
    >>> half = bwk.Bernoulli([1.0], [[1.0]], budget=500, horizon=1000)
    >>> bwk.run(LagrangeBwK(primal=bwk.Hedge()), half, rng=0).reward > 450
    True
    """

    primal: LearnerFactory = field(default=Exp3P())
    dual: LearnerFactory = field(default=Hedge())
    multiplier: float | None = field(default=None, kw_only=True)
    supports = ("norm",)

    def __post_init__(self) -> None:
        if self.multiplier:
            validation.between(self.multiplier, "multiplier")

    def begin(self, problem: Problem, rng: np.random.Generator) -> None:
        n, d, T, rho = problem.n_arms, problem.n_resources, problem.horizon, problem.rho
        rho = min(rho, 1.0) if self.multiplier is None else rho  # an ℓ_p budget can exceed T
        self.lam = 1 / rho if self.multiplier is None else float(self.multiplier)
        self.dual_learner = start_full(self.dual, "dual", Game(d + 1, T, rho), rng)
        self.primal_learner = start_learner(self.primal, Game(n, T, rho), rng)
        self.full = wants_full_feedback(self.primal_learner)
        self.c, self.R = np.full(d + 1, rho), np.zeros(n)  # every arm uses ρ of time

    def act(self) -> Array:
        return self.primal_learner.act()

    def observe(self, arm: int, reward: float, cost: Array) -> None:
        y, c, lam = self.dual_learner.act(), self.c, self.lam
        c[:-1] = cost
        R = reward - lam * (y @ c)
        self.primal_learner.observe(arm, (R + lam) / (1 + lam))  # from [−λ, 1] to [0, 1]
        self.dual_learner.observe_all(c)

    def observe_all(self, arm: int, rewards: Array, costs: Matrix) -> None:
        y, c, lam, R = self.dual_learner.act(), self.c, self.lam, self.R
        c[:-1] = costs[arm]
        R[:] = rewards - lam * (costs @ y[:-1] + y[-1] * c[-1])
        R[:] = (R + lam) / (1 + lam)
        self.primal_learner.observe_all(R)
        self.dual_learner.observe_all(c)
