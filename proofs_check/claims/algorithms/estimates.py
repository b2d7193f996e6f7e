"""The confidence bounds survive the round-off of unequal budgets."""

from collections.abc import Callable

import numpy as np

import bwk_ref as bwk
from proofs_check.framework.claim import Claim, Inequality


def average_in_range(
    counted: Callable[..., float], rng: np.random.Generator, budget: list[int]
) -> Inequality:
    instance = bwk.Adversarial(np.ones((100, 1)), np.ones((100, 1, 2)), budget)
    policy, cost = bwk.UCBBwK()(instance.problem, rng), instance.costs[0, 0]
    policy.observe(0, 1.0, cost)
    overshoots = cost[1] > policy.max_cost[1]
    return Inequality(counted(policy, cost), 1, "the average", vacuous=not overshoots)


CLAIMS = [
    Claim(
        "ucb-bwk.largest-cost",
        "A cost that the change of units rounds above its largest value is averaged as that value, so the "
        "confidence radius is defined. The control takes the plain quotient.",
        average_in_range,
        subject=lambda policy, cost: float(policy.costs[0, 1]),
        control=lambda policy, cost: cost[1] / policy.max_cost[1],
        evidence="exact",
        cases=[{"budget": budget} for budget in ([3, 29], [5, 13], [5, 49])],
    )
]
