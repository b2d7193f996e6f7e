"""The families behind the published lower bounds. No algorithm does well on every member of one."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Unpack

import numpy as np

from bwk_ref.instances.adversarial import Adversarial
from bwk_ref.instances.ready_made.hard import phases
from bwk_ref.instances.stochastic import Bernoulli
from bwk_ref.model import validation
from bwk_ref.model.errors import InputError
from bwk_ref.model.units import Options

MAX_COINS = 9
"""`halving` has 2 to the power of this many resources."""


def rising_rewards(n: int, last: int, budget: int, **options: Unpack[Options]) -> Adversarial:
    """n phases of B rounds. The one arm costs 1, and pays k/n in phase k ≤ `last` and nothing later.

    Over last = 1, ..., n the best competitive ratio tends to (1 + H_n)/2 as B grows, or 5/4 for n = 2 (the
    constructions of Immorlica, Sankararaman, Schapire and Slivkins; the exact ratio is derived).
    """
    k = np.arange(1, validation.count(n, "n", validation.MAX_ARMS) + 1)[:, None]
    live = k <= validation.count(last, "last", n)
    return phases([validation.count(budget, "budget")] * n, live * k / n, np.ones((n, 1)), budget, **options)


def halving(coins: Sequence[int], length: int, **options: Unpack[Options]) -> Adversarial:
    """Kesselheim and Singla, Appendix B: k phases of this length, 2^k arms that pay 1, and 2^k resources.

    In phase i, an arm's i-th bit says which half of the active resources it loads, and then coins[i] retires
    that half or the other. The budget is ‖1‖_p·length, and the arm that spells `coins` loads no resource
    beyond `length`. Played in every round it trips the stopping rule, for p = ∞ after one phase. Mixed with
    null at the weight 1/length, it lasts, and is worth k(length − 1). Over fair coins, no algorithm expects
    more than 2^(1 + k/p) phases, and two rounds more under overdraw.
    """
    k = validation.count(len(coins), "the number of coins", MAX_COINS)
    if not set(coins) <= {0, 1}:
        raise InputError(f"every coin must be 0 or 1, not {coins!r}")
    bits = np.arange(2**k)[:, None] >> np.arange(k - 1, -1, -1) & 1
    active = [(bits[:, :i] != np.array(coins[:i])).all(axis=1) for i in range(k)]
    costs = [(bits[:, i, None] == bits[:, i]) & active[i] for i in range(k)]
    norm = options.get("norm", math.inf)
    validation.between(norm, "norm", 1, math.inf, closed=True)
    length = validation.count(length, "length")
    return phases([length] * k, np.ones((k, 2**k)), costs, length * 2 ** (k / norm), **options)


def one_cheap_arm(arms: int, cheap: int, budget: float, horizon: int, cost: float = 0.5) -> Bernoulli:
    """Every arm pays 1 and costs 1 with probability `cost`, less ε for one (Badanidiyuru et al., §6).

    ε = (cost/16) min(1, √(K/B)) is too small to find in time. If the horizon is long enough for the budget
    to bind, some position of the cheap arm forces regret Ω(OPT min(1, √(K/B))).
    """
    arms = validation.count(arms, "arms", validation.MAX_ARMS)
    validation.between(budget, "budget")
    if cheap not in range(arms):
        raise InputError(f"cheap must be an arm from 0 to {arms - 1}, not {cheap!r}")
    epsilon = cost / 16 * min(1, math.sqrt(arms / budget))
    return Bernoulli(np.ones(arms), cost - epsilon * (np.arange(arms) == cheap), budget, horizon)
