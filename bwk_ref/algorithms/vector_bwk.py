"""BwK with the budget ‖spend‖_p ≤ B (Kesselheim and Singla, COLT 2020, §4 and Appendix A).

One learner is paid r − λ c·∇Ψ(Λ), where Λ is the spend so far. There is no dual learner. The p is the
instance's `norm`, and `opt` is in units of the largest reward.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bwk_ref.algorithms.lagrange import LagrangeBwK
from bwk_ref.algorithms.shared.potential import Potential, TimedPotential, ones_norm, smoothing
from bwk_ref.algorithms.shared.untimed import Untimed
from bwk_ref.learners import Exp3P, LearnerFactory
from bwk_ref.model import Problem, validation


@dataclass(frozen=True)
class VectorBwK:
    """For sequences: λ = G/(2B) and ε = 2A/B, for a guess G of OPT_FD (Theorem 5).

    On every run with G ≤ OPT_FD, ALG ≥ `share`·G − λN − the learner's regret on payoffs of range 1 + λN.
    That regret is the largest at any round up to the stop.

    Args:
        opt: G. By default a random power of 2 up to T (Appendix C), which costs a factor log₂ T + 1.
        learner: over the arms. Its kind of feedback is the algorithm's.

    >>> import bwk_ref as bwk
    >>> hard = bwk.instances.halving([0, 1], 500, norm=2)
    >>> bwk.run(VectorBwK(1000, bwk.Hedge()), hard, rng=0).reward > 1000 * VectorBwK.share(4, 2, 1000)
    True
    """

    opt: float | None = None
    learner: LearnerFactory = field(default=Exp3P())
    supports = ("norm",)

    def __post_init__(self) -> None:
        if self.opt is not None:
            validation.between(self.opt, "opt", 0, validation.MAX_HORIZON, closed=True)

    @staticmethod
    def share(d: int, p: float, B: float) -> float:
        """The constant of the proof, at least 1/(20 min(p, ln d)) if d ≥ 2. It is 0 unless B ≥ 2A."""
        if d == 1:
            return 1 / 2
        A = smoothing(d, p)
        return float(min(1 / (4 + 8 * A / B), 3 * ones_norm(d, p) / (40 * A))) if B >= 2 * A else 0.0

    def __call__(self, problem: Problem, rng: np.random.Generator) -> Any:
        d, p, B = problem.n_resources, problem.norm, problem.budget
        guess = 2.0 ** rng.integers(problem.horizon.bit_length()) if self.opt is None else self.opt
        psi, lam = Potential(p, min(2 * smoothing(d, p) / B, 1.0)), guess / (2 * B)
        return LagrangeBwK(self.learner, Untimed(psi), multiplier=lam * ones_norm(d, p))(problem, rng)


@dataclass(frozen=True)
class StochasticVectorBwK:
    """For i.i.d. input: λ = OPT_LP/B, and time is one more coordinate of Ψ_{p,r} (Proposition 7).

    The paper gives r up to a constant. We take ⌈(B/N)^(1/3)⌉, and ε = √((p + r)N/B); the guarantee covers
    every r. For p = ∞ we take Ψ over the d + 1 coordinates, at ε = √(ln(d + 1)/B) (derived).

    Args:
        opt: OPT_LP.
        learner: over the arms. Its kind of feedback is the algorithm's.

    >>> import bwk_ref as bwk
    >>> round_budget = bwk.Bernoulli([0.9, 0.8], [[1, 0], [0, 1]], budget=1000, horizon=4000, norm=2)
    >>> opt = bwk.lp_bound(round_budget).value
    >>> bwk.run(StochasticVectorBwK(opt, bwk.Hedge()), round_budget, rng=0).reward > 0.9 * opt
    True
    """

    opt: float
    learner: LearnerFactory = field(default=Exp3P())
    supports = ("norm",)

    def __post_init__(self) -> None:
        validation.between(self.opt, "opt", 0, validation.MAX_HORIZON, closed=True)

    @staticmethod
    def rates(d: int, p: float, B: float) -> tuple[float, float]:
        """r and ε."""
        if p == math.inf:
            return math.inf, math.sqrt(math.log(d + 1) / B)
        N = ones_norm(d, p)
        r = math.ceil(math.cbrt(B / N))
        return r, math.sqrt((p + r) * N / B)

    def bound(self, regret: Any, problem: Problem) -> Any:
        """On E[OPT_LP − ALG], given the learner's regret against the optimal mixture on gains in [0, 1]."""
        d, p, B = problem.n_resources, problem.norm, problem.budget
        r, epsilon = self.rates(d, p, B)
        heaviest = ones_norm(2, r) * ones_norm(d, p) * self.opt / B
        lost = (1 + max(problem.rho, 1)) * epsilon + ones_norm(2, r) - 1
        return lost * self.opt + heaviest + (1 + heaviest) * regret

    def __call__(self, problem: Problem, rng: np.random.Generator) -> Any:
        d, p, B = problem.n_resources, problem.norm, problem.budget
        r, epsilon = self.rates(d, p, B)
        psi, width = TimedPotential(p, epsilon, float(r)), ones_norm(2, r) * ones_norm(d, p)
        return LagrangeBwK(self.learner, psi, multiplier=self.opt / B * width)(problem, rng)
