"""What a policy is compared with."""

from bwk_ref.benchmarks.fixed import best_fixed, fixed_value
from bwk_ref.benchmarks.lp import Optimum, lp_bound
from bwk_ref.instances import Adversarial, Instance, Stochastic

__all__ = ["Optimum", "benchmark", "best_fixed", "fixed_value", "lp_bound"]


def benchmark(instance: Instance) -> Optimum:
    """`lp_bound` of a stochastic instance, and `best_fixed` of a sequence."""
    if isinstance(instance, Stochastic):
        return lp_bound(instance)
    assert isinstance(instance, Adversarial)
    return best_fixed(instance)
