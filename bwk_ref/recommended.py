"""The baselines to compare with: one strong configuration for each setting. See docs/guide/baselines.md.

>>> import bwk_ref as bwk
>>> instance = bwk.instances.lognormal(500, 5000)
>>> bwk.run(bwk.recommended.stochastic, instance, rng=0).reward > 0.85 * bwk.lp_bound(instance).value
True
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bwk_ref.algorithms.bernstein import BernsteinUCB
from bwk_ref.algorithms.dual_descent import DualDescent
from bwk_ref.algorithms.handover import Handover
from bwk_ref.algorithms.lagrange import LagrangeBwK
from bwk_ref.algorithms.optimist import OptimisticLagrange
from bwk_ref.algorithms.scaled import ScaledLagrangeBwK
from bwk_ref.learners import AdaHedge, GradientDescent
from bwk_ref.learners.scale_free import NormPrices, ScaleFree
from bwk_ref.model import Problem
from bwk_ref.model.rule import Algorithm

stochastic = BernsteinUCB()
"""Bandit feedback on i.i.d. input. At a constant ρ it has no regret, with high probability."""

adversarial = ScaledLagrangeBwK(rate=8, dual=GradientDescent(scale=0.25))
"""Bandit feedback on any input. At a constant ρ it expects OPT_LP − o(T) if i.i.d., else ρ OPT_FD − o(T)."""

full = LagrangeBwK(AdaHedge(), GradientDescent(scale=0.5))
"""Full feedback on any input. The same two guarantees, with high probability."""


@dataclass(frozen=True)
class Default:
    """Plays any model with bandit feedback, by the algorithm that `choose` names."""

    supports = ("refills", "soft", "norm")

    def choose(self, problem: Problem) -> Algorithm:
        dual, features = NormPrices() if problem.normed else ScaleFree(), problem.features
        if "preview" in features:
            return DualDescent(dual)
        policy = OptimisticLagrange(dual)
        if "contexts" not in features:
            policy = replace(policy, explore=1, revisit=0.5, change=4)
        if "plan" in features:  # it foretells a drift, so look again more often
            return replace(policy, revisit=3)
        return policy if features or problem.normed else Handover(replace(policy, wait=15), adversarial)

    def __call__(self, problem: Problem, rng: np.random.Generator) -> Any:
        return self.choose(problem)(problem, rng)


default = Default()
"""Any model, at any scale of costs. In the classical one it has both guarantees of `adversarial`."""
