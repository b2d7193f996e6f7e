"""Forced rounds, budget safety and the reported violations, from the arms played and the user's numbers."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from hypothesis import strategies as st

import bwk_ref as bwk
from bwk_ref.model import Array, Indices
from bwk_ref.model.constraints import OVER
from proofs_check.claims.models import cases
from proofs_check.faults import altered
from proofs_check.framework.claim import Claim, Inequality, halve, round_off


class Spender:
    """Plays a fixed distribution, whatever is left, and notes each call."""

    def __init__(self, p: Array) -> None:
        self.p, self.calls = p, ""

    def act(self) -> Array:
        self.calls += "a"
        return self.p

    def observe(self, arm: int, reward: float, cost: Array) -> None:
        self.calls += "o"

    def forced(self, cost: Array) -> None:
        self.calls += "f" if not cost.any() else "?"


def free_rounds(setting: cases.Setting, rows: Indices, arms: Indices) -> Any:
    """Whether each round is free, after these arms: no cost in it can overdraw a hard resource."""
    costs, t = setting.tables[1][rows, arms], np.arange(setting.horizon)[:, None]
    left = setting.budget + np.multiply(setting.refill, t) - (costs.cumsum(axis=0) - costs)
    return ((left + setting.refill >= setting.max_cost) | setting.soft).all(axis=1)


def accounts(
    loop: Callable[[bwk.Instance], bwk.Instance], rng: np.random.Generator, **case: Any
) -> Iterator[Inequality]:
    setting = cases.Setting(**case)
    instance, (rewards, costs), T = loop(setting.instance), setting.tables, setting.horizon
    spender = Spender(rng.dirichlet([2] * (rewards.shape[1] - 1) + [0.25]))
    trace = bwk.run(lambda *_: spender, instance, rng)
    rows, arms, tolerance = setting.rows(trace), trace.arms, round_off(T, setting.max_cost)
    free, tau = free_rounds(setting, rows, arms), trace.rounds
    calls = "".join(np.where(free, "ao", "f")[:tau])
    yield Inequality.true(spender.calls == calls, "the policy plays the free rounds, and hears of the others")
    yield Inequality.true(not free[tau:].any(), "a run ends only if no round can be free again")
    yield Inequality.true((arms[~free] == rewards.shape[1] - 1).all(), "a forced round plays null")
    spent, income = costs[rows, arms].cumsum(axis=0), np.multiply(setting.refill, np.arange(T)[:, None] + 1)
    beyond = spent - income - np.where(setting.soft, setting.plan[setting.stretch].cumsum(0), setting.budget)
    overdraft = np.where(setting.soft, 0, beyond).max()
    yield Inequality(overdraft, 0, "no hard resource is ever overdrawn", gauge=False)
    totals = {
        "reward": rewards[rows, arms].sum(),
        "spent": spent[-1],
        "violation": np.maximum(beyond[-1], 0),
        "worst_violation": beyond.max(axis=0, initial=0),
    }
    for name, total in totals.items():
        yield Inequality.equal(getattr(trace, name), total, f"the reported {name}", tolerance=tolerance)


def with_ledger(**changes: Callable[[Any], Any]) -> Callable[[bwk.Instance], bwk.Instance]:
    """Gives an instance whose ledger, if it has one, has these fields changed."""

    def change(instance: bwk.Instance) -> bwk.Instance:
        changed, opened = copy.copy(instance), altered(lambda *_: instance.constraint(), **changes)
        vars(changed)["constraint"] = lambda: opened(None, None)
        return changed if instance.problem.limits else instance

    return change


CLAIMS = [
    Claim(
        "refills.ledger",
        "Under any mix of the features, a round is forced exactly when its largest cost could overdraw a "
        "hard resource, none is ever overdrawn, and the reward, the spend and both violations are as "
        "recomputed in the user's units. The control stops for good.",
        accounts,
        subject=lambda instance: instance,
        control=with_ledger(blocked=lambda blocked: np.full_like(blocked, OVER)),
        evidence="pathwise",
        cases=[
            {**table, "horizon": 256}
            for table in (
                {**cases.REFILLING, "rho": [0.125]},
                cases.REFILLING,
                {**cases.COVERING, "shape": [1.5, 0.5, 1]},
                {**cases.COVERING, "rho": [0.125, -0.125], "soft": [False, True]},
                {**cases.ROI, "rewards": [[1], [1]], "costs": [[[1]], [[-1]]], "sequence": True},
            )
        ],
        search=lambda: cases.settings(3, 3, 3, horizon=st.integers(3, 100)),
        examples=100,
        shrink=halve(),
    )
]
