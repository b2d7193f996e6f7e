"""Which rounds are free, from the arms played and the user's numbers; and ledgers that are wrong."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

import bwk_ref as bwk
from bwk_ref.model import Array, Indices
from proofs_check.claims.models import cases
from proofs_check.faults import altered

Change = Callable[[bwk.Instance], bwk.Instance]


def free_rounds(setting: cases.Setting, rows: Indices, arms: Indices) -> Any:
    """Whether each round is free, after these arms: no cost in it can overdraw a hard resource."""
    costs, t = setting.tables[1][rows, arms], np.arange(setting.horizon)[:, None]
    left = setting.budget + np.multiply(setting.refill, t) - (costs.cumsum(axis=0) - costs)
    return ((left + setting.refill >= setting.max_cost) | setting.soft).all(axis=1)


def _opened(ledger: Callable[[Any], Any]) -> Change:
    def change(instance: bwk.Instance) -> bwk.Instance:
        changed = copy.copy(instance)
        vars(changed)["constraint"] = lambda: ledger(instance.constraint())
        return changed if instance.problem.limits else instance

    return change


def with_ledger(**changes: Callable[[Any], Any]) -> Change:
    """Gives an instance whose ledger, if it has one, has these fields changed."""
    return _opened(lambda ledger: altered(lambda *_: ledger, **changes)(None, None))


class _Amended:
    """A ledger in which `after(ledger, was_forced)` follows each round."""

    def __init__(self, after: Callable[[Any, bool], None], ledger: Any) -> None:
        self.after, self.ledger = after, ledger

    def __getattr__(self, name: str) -> Any:
        return getattr(self.ledger, name)

    def charge(self, cost: Array) -> None:
        forced = bool(self.ledger.status)
        self.ledger.charge(cost)
        self.after(self.ledger, forced)


def _lose_income(ledger: Any, forced: bool) -> None:
    ledger.base -= ledger.rate * forced


def _forget_peak(ledger: Any, forced: bool) -> None:
    ledger.peak *= ledger.rounds == ledger.horizon - 1


INCOME_LOST = _opened(functools.partial(_Amended, _lose_income))
PEAK_FORGOTTEN = _opened(functools.partial(_Amended, _forget_peak))
