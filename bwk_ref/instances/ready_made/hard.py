"""Sequences on which the adversarial guarantees are tight, or on which a shortcut fails. One resource."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from bwk_ref.instances.adversarial import Adversarial
from bwk_ref.model import validation
from bwk_ref.model.units import Options, order_of


def phases(
    lengths: Sequence[int],
    rewards: ArrayLike,
    costs: ArrayLike,
    budget: ArrayLike,
    **options: Unpack[Options],
) -> Adversarial:
    """Phase k repeats the outcomes rewards[k] and costs[k] for lengths[k] rounds."""
    r, c = validation.table(rewards, costs, order := order_of(options))
    lengths = order.align(np.asarray(lengths), lengths, "lengths", "row").tolist()
    validation.between(min(lengths), "the length of every phase", closed=True)
    return Adversarial(np.repeat(r, lengths, axis=0), np.repeat(c, lengths, axis=0), budget, **options)


def cliff(budget: int) -> Adversarial:
    """ρ = 1/2. The arm costs 1 and pays nothing for B − 2 rounds, then pays 1 for free.

    Without skipping, a share of the budget dies before the pay-off in about half of all runs.
    """
    return phases([budget - 2, budget + 2], [[0], [1]], [[1], [0]], budget)


def double_cliff(budget: int) -> Adversarial:
    """ρ = 1/4. Arm 0 costs 1 for B − 2 rounds, then arm 1 does, then both pay 1 for free.

    Predict arm 0 and fix the worst-case policy on arm 1: this is the cliff for virtual budgets.
    """
    lengths = [budget - 2, budget - 2, 2 * budget + 4]
    return phases(lengths, [[0, 0], [0, 0], [1, 1]], [[1, 0], [0, 1], [0, 0]], budget)


def late_reward(horizon: int) -> Adversarial:
    """ρ = 1/2. Arm 0 pays 0.05 for 0.55 T rounds, then arm 1 pays 1, each at cost 1.

    A learner that holds a share of the budget, and keeps the pace of the whole, burns it early.
    """
    early = round(0.55 * horizon)
    return phases([early, horizon - early], np.diag([0.05, 1]), [[1, 0], [0, 1]], horizon / 2)


def rising_phases(k: int, last: int, epsilon: float, budget: int) -> Adversarial:
    """ρ = 1/k. In phase j ≤ `last`, only arm j pays, ε^(k − j) at cost 1. Phases count from 1.

    As ε → 0, no algorithm beats the trade-off of Theorem 3.1 on all k of these. Predict the first arm.
    """
    live = np.diag(np.arange(1, k + 1) <= last)
    return phases([budget] * k, live * epsilon ** np.arange(k - 1, -1, -1.0), live, budget)


def late_switch(rho: float, epsilon: float, horizon: int, switch: bool = True) -> Adversarial:
    """Arm 0 pays ε at cost ρ. If `switch`, only arm 1 pays in the last ρT rounds, 1 at cost 1.

    A policy with no regret when there is no switch has little budget left when there is one.
    """
    late = round(rho * horizon) if switch else 0
    return phases([horizon - late, late], np.diag([epsilon, 1]), np.diag([rho, 1]), rho * horizon)
