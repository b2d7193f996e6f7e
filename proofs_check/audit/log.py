"""A log with one row a round, read a block at a time, with the checker's own ledger."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bwk_ref.errors import InputError
from bwk_ref.model import Array, Indices, Stop
from proofs_check.audit.digits import FEW, PRINTF, Digits
from proofs_check.tables import Block, Layout, Outcomes, Source, names, ordering

FOOTER = r"(?i)((grand )?totals?|sum):?"


@dataclass(frozen=True)
class Settings:
    """The options of `bwk-ref audit`, by the same names. `totals` and `remaining` map a column to its own."""

    layout: Layout
    stop: Stop | None = None
    horizon: int | None = None
    max_cost: Mapping[str, float] = field(default_factory=dict)
    max_reward: float | None = None
    null: str = "null"
    totals: Mapping[str, str] = field(default_factory=dict)
    remaining: Mapping[str, str] = field(default_factory=dict)
    probabilities: str | None = None
    first_arm: int = 0
    rounded_to: float | None = None
    claim: Literal["competitive", "no-regret"] | None = None
    bound: float | None = None
    opt: float | None = None


@dataclass(frozen=True, eq=False)
class Rounds:
    """Consecutive rows. The arrays of costs have shape (rows, d).

    Attributes:
        count: each row's number, from 1.
        rewards: 0 if the log has none.
        spent, before: the sums of the costs up to each row, with and without it.
        doubt: how much of `spent` may be due to the printing of the costs.
        blur: the same, if costs with few decimals are rounded too. It only ever excuses a stop.
        largest: the largest cost before each row.
    """

    block: Block
    count: Indices
    arms: pl.Series
    rewards: Array
    costs: Array
    spent: Array
    before: Array
    doubt: Array
    blur: Array
    largest: Array

    @property
    def active(self) -> NDArray[np.bool_]:
        """Whether a round earns or costs anything, which the null arm never does."""
        return np.asarray((self.rewards != 0) | self.costs.any(axis=1))

    def arm_numbers(self, number: Callable[[str], int]) -> Indices:
        labels = self.arms.unique()
        numbers = [number(arm_key(label)) for label in labels]
        return self.arms.replace_strict(labels, numbers, return_dtype=pl.Int64).to_numpy()


def arm_key(label: str) -> str:
    """The arm 1.0 is the arm 1."""
    try:
        return f"{float(label):.17g}" if math.isfinite(float(label)) else label
    except ValueError:
        return label


class Log:
    """Checks add the columns of numbers that they read to `numbers`, before `rounds` is called."""

    def __init__(self, source: Source, settings: Settings, table: Outcomes | None) -> None:
        self.source, self.settings, self.table = source, settings, table
        layout, usual = settings.layout, Layout({})
        self.arm, self.costs = source.column(layout.arm), [source.column(name) for name in layout.budget]
        if len({self.arm, *self.costs}) <= len(self.costs):
            raise InputError("--arm and --budget must name different columns, each once")
        self.reward = (source.optional if layout.reward == usual.reward else source.column)(layout.reward)
        find = source.optional if layout.round == usual.round else source.column
        self.keys = [k for name in layout.round if (k := find(name)) is not None]
        self.numbers = [*self.costs, *([] if self.reward is None else [self.reward])]
        self.resources = [source.columns[k] for k in self.costs]
        self.budget = np.array(list(layout.budget.values()), np.float64)
        self.max_cost = np.full(len(self.costs), np.nan)  # where the user states it
        for name, most in settings.max_cost.items():
            self.max_cost[names.find(name, self.resources, "--budget", "cost")] = most
        if table and len(table.resources) != len(self.costs):
            raise InputError(f"{table.name} has {len(table.resources)} resources: give each its --budget")
        self.digits: dict[int, Digits] = defaultdict(lambda: Digits(settings.rounded_to))
        self.rows, self.last_round = 0, 0
        """`last_round` counts the rounds that the log leaves out too, where the labels or the table tell."""

    def rounds(self) -> Iterator[Rounds]:
        zero, last, first = (
            np.zeros((1, len(self.costs))),
            [pl.Series([], dtype=pl.String)] * len(self.keys),
            "",
        )
        spent, doubt, blur, largest = zero.astype(np.longdouble), zero, zero, zero
        for block in self.source.blocks([self.arm, *self.keys], self.numbers):
            for k in (self.arm, *self.keys):
                if (
                    re.fullmatch(FOOTER, label := block.cells[k][-1])
                    and (same := block.cells[k] == label).sum() == 1
                ):
                    block.refuse(same, k, "marks a row of totals. Remove that row")
            costs = np.column_stack([block.amounts(k) for k in self.costs])
            rewards = np.zeros(len(block)) if self.reward is None else block.amounts(self.reward)
            for j, k in enumerate(self.costs):
                block.refuse(costs[:, j] > self.max_cost[j], k, f"is above --max-cost {self.max_cost[j]:g}")
            for k in self.numbers:
                self.digits[k].see(block.decimals(k))
            spent = np.cumsum(np.concatenate([spent[-1:], costs]), axis=0)
            doubt, blur = doubt[-1:] + self._errors(costs, PRINTF), blur[-1:] + self._errors(costs, FEW)
            largest = np.maximum.accumulate(np.concatenate([largest[-1:], costs]), axis=0)
            last, count = self._in_order(block, last), self.rows + 1 + np.arange(len(block))
            self.rows = self.last_round = int(count[-1])
            if len(last) == 1 and (first := first or block.cells[self.keys[0]][0]) in ("0", "1"):
                numbered = last[0].cast(pl.Int64, strict=False).fill_null(0)[0]
                self.last_round = max(self.rows, numbered + 1 - int(first))
            arms, sums = block.cells[self.arm].str.normalize("NFC"), spent.astype(np.float64)
            rounds = Rounds(
                block, count, arms, rewards, costs, sums[1:], sums[:-1], doubt, blur, largest[:-1]
            )
            block.refuse((arms == "").to_numpy() & rounds.active, self.arm, "")
            yield rounds

    def _errors(self, costs: Array, least: int) -> Array:
        errors = [self.digits[k].error(costs[:, j], least) for j, k in enumerate(self.costs)]
        return np.cumsum(np.column_stack(errors), axis=0)

    def _in_order(self, block: Block, last: list[pl.Series]) -> list[pl.Series]:
        """Refuses a round that does not come after the one above it. Returns the last round's labels."""
        cells = [pl.concat([above, block.labels(k)]) for above, k in zip(last, self.keys, strict=True)]
        rankings = [ordering.ranking(column) for column in cells]
        if rankings and all(ranking.evident for ranking in rankings):
            step = np.zeros(len(cells[0]) - 1, np.int64)
            for ranking in rankings:
                step = np.where(step == 0, np.diff(ranking.ranks), step)
            self.require_order(block, np.append(1, step)[-len(block) :])
        return [column.tail(1) for column in cells]

    def require_order(self, block: Block, steps: Indices) -> None:
        cause = (
            "does not come after the round above it. A log has one row a round, of one run: sort it by round"
        )
        block.refuse(steps <= 0, self.keys[-1], cause)

    def reserve(self, largest: Array) -> Array:
        """What a right policy may hold back: the stated max cost, or else the largest, or the model's 1."""
        return np.where(np.isnan(self.max_cost), np.maximum(largest, 1.0), self.max_cost)
