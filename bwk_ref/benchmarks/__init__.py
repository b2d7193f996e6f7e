"""What a policy is compared with: the LP bound, the best fixed mixture, and the best for each round."""

from bwk_ref.benchmarks.dynamic import best_dynamic
from bwk_ref.benchmarks.fixed import best_fixed, fixed_value
from bwk_ref.benchmarks.lp import lp_bound
from bwk_ref.model.instance import Instance, Optimum

__all__ = ["Optimum", "benchmark", "best_dynamic", "best_fixed", "fixed_value", "lp_bound"]


def benchmark(instance: Instance) -> Optimum:
    """The instance's own: `lp_bound` if it is stochastic, and `best_fixed` if it is a classical sequence.

    Any other sequence has `best_dynamic`, under its plan if it has one.
    """
    return instance.benchmark()
