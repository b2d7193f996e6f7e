"""The frozen suite. An id always means the same instance: to change one, add another id.

No random generator builds a sequence, so none depends on NumPy's streams.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

import bwk_ref as bwk
from bwk_ref import instances
from proofs_check.framework import suite

T = 20_000


class Frozen(NamedTuple):
    summary: str
    build: Callable[[], bwk.Instance]


def _first_price() -> bwk.Stochastic:
    values, rivals = np.tile([0.5, 0.75, 1.0], 20), np.repeat(np.arange(1, 21) / 32, 3)
    return instances.bidding("first-price", np.arange(1, 6) / 8, values, rivals, T / 20, T)


def _many_arms() -> bwk.Bernoulli:
    arm = np.arange(20)
    costs = np.column_stack([(3 * arm % 10 + 1) / 10, (7 * arm % 9 + 1) / 10])
    return bwk.Bernoulli((11 * arm % 19 + 1) / 20, costs, T / 4, T)


def _drift() -> bwk.Adversarial:
    late = np.arange(T) / T
    rewards = np.column_stack([1 - late, late, np.full(T, 0.4)])
    return bwk.Adversarial(rewards, np.tile([0.8, 0.8, 0.3], (T, 1)), T / 4)


def _seasons(norm: float = np.inf) -> bwk.Adversarial:
    costs = [[[0.9, 0.1], [0.2, 0.4]], [[0.4, 0.2], [0.1, 0.9]]]
    return instances.phases([T // 20] * 20, [[0.9, 0.3], [0.4, 0.8]] * 10, costs * 10, T / 4, norm=norm)


def _features() -> bwk.Stochastic:
    z = np.column_stack([np.ones(49), *(np.indices((7, 7)).reshape(2, -1) / 6)])
    rewards = z @ np.array([[0.1, 0.8, 0], [0.1, 0, 0.8], [0.7, -0.3, -0.3]]).T
    costs = z @ np.array([[0.9, 0, -0.4], [0.9, -0.4, 0], [0.4, 0.2, 0.2]]).T
    return bwk.Stochastic(rewards, costs, T / 3, T, contexts=z)


def _second_price() -> bwk.Stochastic:
    value, rival = (np.indices((10, 10)).reshape(2, -1, 1) + 0.5) / 10
    won = value >= rival
    return bwk.Stochastic(won * (value - rival), won * rival, T / 20, T, preview=True)


def _trading() -> bwk.Stochastic:
    rewards, costs = [[1, 0.3, 0], [0.6, 0.5, 0]], [[0.9, 0.2, -0.2], [0.5, 0.4, -0.6]]
    return bwk.Stochastic(rewards, costs, 10, T, refill=0.05)


def _cover() -> bwk.Stochastic:
    rewards, costs = [[1, 0.2, 0.4], [0.8, 0.4, 0.8]], [[0, -1, -0.2], [-0.2, -0.8, -0.4]]
    return bwk.Stochastic(rewards, costs, -T / 2, T, soft=True)


def _waves() -> bwk.Adversarial:
    phase = abs(np.arange(T) % (T // 2) / (T // 4) - 1)
    return bwk.Adversarial(
        np.column_stack([phase, 1 - phase]) * np.linspace(0.5, 1, T)[:, None],
        np.ones((T, 2)),
        T / 2,
        plan=[0.5],
    )


MODELS = ("contexts", "preview", "refills", "soft", "drift")
"""The groups beyond the classical model."""

SUITE: dict[str, Frozen] = {
    "stochastic.slack": Frozen(
        "The budget never binds: a plain bandit",
        lambda: bwk.Bernoulli([0.7, 0.5, 0.3], [0.4, 0.3, 0.2], T / 2, T),
    ),
    "stochastic.thrift": Frozen(
        "The arm that pays most is the worst for its cost",
        lambda: bwk.Bernoulli([0.9, 0.5, 0.2], [0.9, 0.25, 0.2], T / 4, T),
    ),
    "stochastic.scarce": Frozen(
        "A budget of 2% of the horizon", lambda: bwk.Bernoulli([0.8, 0.4], [0.8, 0.1], T / 50, T)
    ),
    "stochastic.one-cheaper": Frozen(
        "Every arm pays 1, and one costs a little less",
        lambda: bwk.Bernoulli([1.0] * 5, [0.5, 0.5, 0.4, 0.5, 0.5], T / 4, T),
    ),
    "stochastic.disjoint": Frozen(
        "Each of four arms uses a resource of its own", lambda: bwk.Bernoulli([0.9] * 4, np.eye(4), T / 4, T)
    ),
    "stochastic.unequal": Frozen(
        "Three resources with unequal budgets",
        lambda: bwk.Bernoulli(
            [0.9, 0.7, 0.5], [[0.8, 0.2, 0.5], [0.1, 0.9, 0.5], [0.1, 0.1, 0.9]], [T / 5, T / 4, T / 2], T
        ),
    ),
    "stochastic.many-arms": Frozen("Twenty arms and two resources", _many_arms),
    "stochastic.pricing": Frozen(
        "Five prices for buyers of uniform value",
        lambda: instances.dynamic_pricing(np.arange(2, 7) / 8, np.arange(1, 17) / 16, T / 2, T),
    ),
    "stochastic.two-prices": Frozen(
        "A mixture of two prices nearly doubles either", lambda: instances.two_prices(0.1, 0.1, T)
    ),
    "stochastic.procurement": Frozen(
        "Five offers to sellers of uniform cost",
        lambda: instances.dynamic_procurement(1 / np.arange(1, 6), np.arange(1, 21) / 20, T / 10, T),
    ),
    "stochastic.auction": Frozen("Five bids in a first-price auction", _first_price),
    "stochastic.lognormal": Frozen(
        "The experiment of Drago, Celli and Eliáš, shorter", lambda: instances.lognormal(T / 10, T)
    ),
    "adversarial.cliff": Frozen(
        "An arm costs and pays nothing, then pays for free", lambda: instances.cliff(T // 2)
    ),
    "adversarial.spend-early": Frozen(
        "An arm pays 1/2, then nothing",
        lambda: instances.phases([T // 2] * 2, [[0.5], [0.0]], [[1], [1]], T / 2),
    ),
    "adversarial.spend-late": Frozen(
        "The same arm pays 1/2, then 1",
        lambda: instances.phases([T // 2] * 2, [[0.5], [1.0]], [[1], [1]], T / 2),
    ),
    "adversarial.late-reward": Frozen(
        "One arm pays a little, then another pays 1", lambda: instances.late_reward(T)
    ),
    "adversarial.late-switch": Frozen(
        "Stationary until the last quarter", lambda: instances.late_switch(0.25, 0.1, T)
    ),
    "adversarial.rising": Frozen(
        "Four phases, each paying twice the last", lambda: instances.rising_phases(4, 4, 0.5, T // 4)
    ),
    "adversarial.drift": Frozen("One arm fades as another grows", _drift),
    "adversarial.seasons": Frozen("Two arms and two resources trade places 19 times", _seasons),
    "norm.stochastic": Frozen(
        "A budget on the 2-norm of four resources, one for each arm",
        lambda: bwk.Bernoulli([0.9, 0.8, 0.6, 0.4], np.eye(4), T / 4, T, norm=2),
    ),
    "norm.adversarial": Frozen("The seasons, with a budget on the 2-norm", lambda: _seasons(norm=2)),
    "contexts.two": Frozen("The best arm depends on one of two labels", lambda: instances.two_contexts(T)),
    "contexts.greedy-trap": Frozen("One label, and the first arm is worse", lambda: instances.greedy_trap(T)),
    "contexts.features": Frozen("Rewards and costs are linear in two features", _features),
    "preview.allocation": Frozen("A fifth of the offers can be taken", lambda: instances.allocation(T)),
    "preview.auction": Frozen("Utility in second-price auctions", _second_price),
    "refills.income": Frozen("No budget at first, and an income", lambda: instances.refilling(T)),
    "refills.trading": Frozen("A small income, and an arm that earns budget", _trading),
    "soft.roi": Frozen("Two arms must balance, at a high price", lambda: instances.roi(T)),
    "soft.cover": Frozen("At least T/2 of something that the best arm hardly gives", _cover),
    "soft.late-cost": Frozen("The cost doubles in the last tenth", lambda: instances.late_cost(False, T)),
    "soft.bidding": Frozen(
        "A budget and an ROI target, with a preview", lambda: instances.auto_bidding(0.25, 1.75, T)
    ),
    "soft.routing": Frozen(
        "A cost limit and a quality floor, with contexts", lambda: instances.routing(0.1, 0.8, T)
    ),
    "drift.switch": Frozen("The best arm changes at T/2; an even plan", lambda: instances.drifting([0.5], T)),
    "drift.planned": Frozen(
        "The same, with a plan that saves for it", lambda: instances.drifting([0.1, 0.9], T)
    ),
    "drift.waves": Frozen("Two arms take turns, and grow; an even plan", _waves),
}


def select(patterns: str | Iterable[str], names: Iterable[str], kind: str) -> list[str]:
    """The names that equal a pattern, match it as a wildcard or have it as a dotted prefix."""
    names, chosen = list(names), set()
    for pattern in [patterns] if isinstance(patterns, str) else patterns:
        found = {name for name in names if suite.names(pattern, name)}
        if not found:
            raise bwk.InputError(f"there is no {kind} {pattern!r}; there are: {', '.join(names)}")
        chosen |= found
    return [name for name in names if name in chosen]
