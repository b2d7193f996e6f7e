"""Which rounds are free, from the arms played and the user's numbers; and ledgers that are wrong."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any

import numpy as np

import bwk_ref as bwk
from bwk_ref.model import Indices
from proofs_check.claims.models import cases
from proofs_check.faults import altered


def free_rounds(setting: cases.Setting, rows: Indices, arms: Indices) -> Any:
    """Whether each round is free, after these arms: no cost in it can overdraw a hard resource."""
    costs, t = setting.tables[1][rows, arms], np.arange(setting.horizon)[:, None]
    left = setting.budget + np.multiply(setting.refill, t) - (costs.cumsum(axis=0) - costs)
    return ((left + setting.refill >= setting.max_cost) | setting.soft).all(axis=1)


def with_ledger(**changes: Callable[[Any], Any]) -> Callable[[bwk.Instance], bwk.Instance]:
    """Gives an instance whose ledger, if it has one, has these fields changed."""

    def change(instance: bwk.Instance) -> bwk.Instance:
        changed, opened = copy.copy(instance), altered(lambda *_: instance.constraint(), **changes)
        vars(changed)["constraint"] = lambda: opened(None, None)
        return changed if instance.problem.limits else instance

    return change
