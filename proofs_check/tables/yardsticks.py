"""What puts a table's benchmark in perspective: simpler plans, and what the stopping rule holds back."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

import bwk_ref as bwk
from proofs_check.tables.outcomes import Outcomes

FEW = 50
"""A budget of fewer maximal costs than this loses over 2% to the stopping rule."""


def best_single_arm(table: Outcomes, instance: bwk.Instance) -> tuple[str, float] | None:
    """The arm that earns most at the table's averages, if it is played as often as the budgets let it be."""
    r, c = (instance.horizon * each.mean(axis=0) for each in (table.rewards, table.all_costs))
    allowed, norm = instance.allowed, instance.problem.norm
    with np.errstate(divide="ignore", invalid="ignore"):
        share = allowed / c if norm == np.inf else 1 / np.linalg.norm(c / allowed, norm, axis=1)[:, None]
    most = np.where(c > 0, share, 1.0).min(axis=1, initial=1.0)
    fits = (most >= 0) & (most[:, None] * c <= allowed + 1e-12 * abs(allowed)).all(axis=1)
    arm = int(np.argmax(np.where(fits, most * r, -1)))
    return (table.arms[arm], float(most[arm] * r[arm])) if fits.any() else None


def lp(table: Outcomes, instance: bwk.Instance, contexts: Any = None) -> float | None:
    """The LP bound of the table's rounds in random order, with no preview, if it is feasible."""
    options = instance.options.copy()
    options["preview"], options["contexts"] = False, contexts
    iid = bwk.Stochastic(table.rewards, table.all_costs, instance.budget, instance.horizon, **options)
    with contextlib.suppress(bwk.InputError):
        return bwk.lp_bound(iid).value
    return None


def cautions(table: Outcomes, instance: bwk.Instance) -> Iterator[str]:
    """For each hard budget that is only a few maximal costs, the row that makes it so."""
    for j, name in enumerate(table.resources):
        costs, most, allowed = abs(table.costs[:, :, j]), instance.max_cost[j], instance.allowed[j]
        if allowed >= FEW * most or allowed >= instance.horizon * most:
            continue
        t, i = divmod(int(costs.argmax()), costs.shape[1])
        source = f"which is that of {table.place(t, i)}" if costs[t, i] == most else "given by --max-cost"
        text = f"The budget for {name} is only {allowed / most:.3g} times the max cost, {most:g}, {source}."
        if instance.problem.stop == "strict":
            text += f" The strict rule can hold back up to {max(most - instance.refill[j], 0) / allowed:.0%}."
        if 0 < 2 * (usual := float(np.quantile(costs, 0.99))) < most:
            text += f" 99% of the costs are at most {usual:g}."
        yield text
