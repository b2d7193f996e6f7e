"""For each model, a small instance on which ignoring the model loses a constant share of the benchmark."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from bwk_ref.instances.adversarial import Adversarial
from bwk_ref.instances.ready_made.hard import phases
from bwk_ref.instances.stochastic import Stochastic
from bwk_ref.model import validation

NOISE = 0.1 * np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])
"""±0.1 for each of two arms, independently."""


def refilling(horizon: int = 100_000) -> Stochastic:
    """No budget, and 0.25 of income a round. The arms pay 0.9 and 0.6, ±0.1, and cost 1.25 and 0.5.

    >>> round(refilling(100).benchmark().value, 6)
    30.0
    """
    return Stochastic(np.add([0.9, 0.6], NOISE), [[1.25, 0.5]] * 4, 0, horizon, refill=0.25, max_cost=1.25)


def allocation(horizon: int = 100_000) -> Stochastic:
    """One arm costs 1 and pays 0.05, 0.15, … or 0.95, in a preview. ρ = 0.2, and blind play earns 0.1 T.

    >>> round(allocation(100).benchmark().value, 6)
    18.0
    """
    return Stochastic(
        np.arange(0.5, 10)[:, None] / 10, np.ones((10, 1)), 0.2 * horizon, horizon, preview=True
    )


def two_contexts(horizon: int = 100_000) -> Stochastic:
    """Arms of cost 1 pay (0.9, 0.1) or (0.1, 0.5), ±0.1, by context. ρ = 3/4, and blind play earns 0.375 T.

    >>> round(two_contexts(100).benchmark().value, 6)
    57.5
    """
    rewards = np.vstack([np.add([0.9, 0.1], NOISE), np.add([0.1, 0.5], NOISE)])
    return Stochastic(rewards, np.ones((8, 2)), 0.75 * horizon, horizon, contexts=np.repeat([0, 1], 4))


def greedy_trap(horizon: int = 100_000) -> Stochastic:
    """Arms of cost 1/2 pay 0.4 and 0.9, ±0.1, in one context. ρ = 3/4. A greedy policy stays with the first.

    >>> round(greedy_trap(100).benchmark().value, 6)
    90.0
    """
    return Stochastic(
        np.add([0.4, 0.9], NOISE), np.full((4, 2), 0.5), 0.75 * horizon, horizon, contexts=[0] * 4
    )


def roi(horizon: int = 100_000) -> Stochastic:
    """A soft budget of 0. The arms pay 1 and 0, and cost 0.1 and −0.1, ±0.1. The margin is 0.1, the price 5.

    >>> round(roi(100).benchmark().value, 6)
    50.0
    """
    return Stochastic([[1.0, 0.0]] * 4, np.add([0.1, -0.1], NOISE), 0, horizon, soft=True)


def late_cost(preview: bool = False, horizon: int = 100_000) -> Adversarial:
    """One arm pays 1. It costs 1/2, and 1 in the last tenth, under a soft ρ = 1/2. Slow learners overspend.

    >>> round(late_cost(horizon=100).benchmark().value, 6)
    95.0
    """
    late = validation.count(horizon, "horizon") // 10
    return phases([horizon - late, late], [[1], [1]], [[0.5], [1.0]], horizon / 2, soft=True, preview=preview)


def drifting(plan: ArrayLike | None = None, horizon: int = 1_000_000) -> Adversarial:
    """Arms of cost 1 at ρ = 1/2. One pays 0.5; the other 0.1, and 0.9 from T/2 on.

    The best fixed mixture earns 0.25 T, the even plan [0.5] 0.35 T, and OPT_dyn 0.45 T.

    >>> round(drifting([0.1, 0.9], 100).benchmark().value, 6)
    43.0
    """
    late = validation.count(horizon, "horizon") // 2
    return phases([horizon - late, late], [[0.5, 0.1], [0.5, 0.9]], np.ones((2, 2)), horizon / 2, plan=plan)
