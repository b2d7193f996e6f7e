"""The baselines to compare with: one strong configuration for each setting. See docs/guide/baselines.md.

>>> import bwk_ref as bwk
>>> instance = bwk.instances.lognormal(500, 5000)
>>> bwk.run(bwk.recommended.stochastic, instance, rng=0).reward > 0.85 * bwk.lp_bound(instance).value
True
"""

from bwk_ref.algorithms.bernstein import BernsteinUCB
from bwk_ref.algorithms.lagrange import LagrangeBwK
from bwk_ref.algorithms.scaled import ScaledLagrangeBwK
from bwk_ref.learners import AdaHedge, GradientDescent

stochastic = BernsteinUCB()
"""Bandit feedback on i.i.d. input. At a constant ρ it has no regret, with high probability."""

adversarial = ScaledLagrangeBwK(rate=8, dual=GradientDescent(scale=0.25))
"""Bandit feedback on any input. At a constant ρ it expects OPT_LP − o(T) if i.i.d., else ρ OPT_FD − o(T)."""

full = LagrangeBwK(AdaHedge(), GradientDescent(scale=0.5))
"""Full feedback on any input. The same two guarantees, with high probability."""
