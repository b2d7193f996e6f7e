"""The totals of a run over time, and their plots."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bwk_ref.display import Figure, Series, shown
from bwk_ref.model import Array, Indices
from bwk_ref.model.instance import Instance, Optimum


class Curve(NamedTuple):
    """The totals after each of `rounds`: shapes (points,), (points,) and (points, d)."""

    rounds: Indices
    reward: Array
    spent: Array


def reward_figure(
    curves: Mapping[str, Curve],
    best: Optimum | None,
    bound: float | None = None,
    bands: Sequence[Array | None] = (),
) -> Figure:
    """The regret so far against `best`, or without one the reward so far. `bands` are half-widths."""
    lines = [
        Series(name, c.rounds, c.reward if best is None else best.earned(c.rounds) - c.reward, band)
        for (name, c), band in zip(curves.items(), bands or [None] * len(curves), strict=True)
    ]
    if best is None:
        return Figure("reward", "Reward", "round", "reward so far", lines)
    if bound is not None:
        lines.append(Series("bound at T", [0, best.instance.horizon], [bound, bound], style="bound"))
    return Figure("regret", "Regret against the benchmark", "round", "regret so far", lines)


def spend_figure(curves: Mapping[str, Curve], instance: Instance) -> Figure:
    """Each resource of a single curve; of several curves, each one's load on the budget."""
    allowed, norm, lines = instance.allowed, instance.problem.norm, []
    if instance.problem.soft.any():  # a share of a budget that is 0 or negative says nothing
        for name, (rounds, _, spent) in curves.items():
            lead = (spent - rounds[:, None] * allowed / instance.horizon) / instance.max_cost
            for j in shown(lead.max(axis=0)):
                lines.append(Series(f"{name}: {instance.resource_names[j]}", rounds, lead[:, j]))
        lines.append(Series("even pace", [0, instance.horizon], [0, 0], style="bound"))
        return Figure("spend", "Spend against pace", "round", "lead over the pace, in largest costs", lines)
    budget = np.where(allowed > 0, allowed, np.inf)
    for name, curve in curves.items():
        used = curve.spent / budget
        if len(curves) == 1:
            lines += [Series(instance.resource_names[j], curve.rounds, used[:, j]) for j in shown(used[-1])]
        if len(curves) > 1 or norm < np.inf:
            label = name if len(curves) > 1 else f"their {norm:g}-norm"
            load = np.linalg.norm(used, norm, axis=1) if norm < np.inf else used.max(axis=1)  # keeps a sign
            lines.append(Series(label, curve.rounds, load))
    lines.append(Series("even pace", [0, instance.horizon], [0, 1], style="bound"))
    return Figure("spend", "Spend against pace", "round", "share of the budget spent", lines)
