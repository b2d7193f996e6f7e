"""A log with one row a round, read a block at a time, with the checker's own ledger."""

from __future__ import annotations

import contextlib
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bwk_ref.model import Array, Indices, Stop
from bwk_ref.model.errors import InputError
from proofs_check.audit.digits import Digits, single_step
from proofs_check.audit.index import Index
from proofs_check.tables import Block, Columns, Outcomes, Source, contexts, names, ordering

EPSILON = sys.float_info.epsilon
LEFT = ("{}_remaining", "remaining_{}", "{}_left")
ALONE_LEFT = ("remaining", "budget_left", "remaining_budget", "budget_remaining")
TIME_TITLE = r"(?i)time|date|stamp|epoch|day|hour|minute|second|^ts$|_at$"
TIME_LABEL = r"\d[:/-]\d|\d{8}|\.\d*[1-9]|\w \d{4}$"
MAX_FIRST = 10**6
"""With no horizon, whole labels that start above this are ids or times, and do not count the rounds."""


@dataclass(frozen=True)
class Settings:
    """The options of `bwk-ref audit`, by the same names. `totals` and `remaining` map a column to its own."""

    columns: Columns
    stop: Stop | None = None
    horizon: int | None = None
    max_cost: Mapping[str, float] = field(default_factory=dict)
    max_reward: float | None = None
    preview: bool = False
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
        count, number: each row's number, from 1; and its round's, where the labels tell.
        rewards: 0 if the log has none.
        amounts: the rewards, costs and soft amounts as logged, by column.
        spent, before: the sums of the costs up to each row, with and without it, less the `income`.
        active: whether a round earns or costs anything, which the null arm never does.
        income: the refills up to each row's round.
        errors: of the costs, by their printing.
        noise: what the program's own sums can be off by.
        doubt: how much of `spent` may be due to the printing of the costs.
        blur: the same, if costs with few digits are rounded too. It only ever excuses a stop.
        largest: the largest cost before each row.
    """

    block: Block
    count: Indices
    number: Indices
    arms: pl.Series
    active: NDArray[np.bool_]
    amounts: dict[int, Array]
    rewards: Array
    costs: Array
    spent: Array
    before: Array
    income: Array
    errors: Array
    noise: Array
    doubt: Array
    blur: Array
    largest: Array

    def arm_numbers(self, number: Callable[[str], int]) -> Indices:
        labels = self.arms.unique()
        numbers = [number(label) for label in labels]
        return self.arms.replace_strict(labels, numbers, return_dtype=pl.Int64).to_numpy()


def _columns(block: Block, columns: Iterable[Array]) -> Array:
    return np.column_stack([np.empty((len(block), 0)), *columns])


def arm_key(label: str) -> str:
    """The arms 1.0 and 1.000e+00 are the arm 1. Any other label is text."""
    if re.fullmatch(r"-?\d+\.\d*(e[+-]\d\d)?", label):
        whole, _, fraction = f"{Decimal(label):f}".partition(".")
        return f"{whole}.{fraction}".rstrip("0").rstrip(".")
    return label


class Log:
    """Checks add the columns that they read to `numbers` or `labels`, before `rounds` is called.

    Attributes:
        stocks: the columns among `costs` that hold what is left, whose falls are the costs.
        lagging: whether a stock may be written before its round, so that each cost shows one row late.
        numbered: whether each row's round is known, even if null rounds are left out.
        last_round: counts the rounds that the log leaves out too, where the labels or the table tell.
    """

    def __init__(self, source: Source, settings: Settings, table: Outcomes | None) -> None:
        self.source, self.settings, self.table = source, settings, table
        columns, self.stocks = settings.columns, set[int]()
        self.arm, self.costs = source.column(columns.arm), [self._cost(name) for name in columns.budget]
        if len({self.arm, *self.costs}) <= len(self.costs):
            raise InputError("--arm and --budget must name different columns, each once")
        self.reward = (source.optional if columns.reward == Columns.reward else source.column)(columns.reward)
        self.keys = columns.keys(source)
        given = [*self.costs, *([] if self.reward is None else [self.reward])]
        self.soft = {name: source.column(name) for name in columns.soft_amounts}
        self.amounts = list(dict.fromkeys([*given, *self.soft.values()]))
        self.numbers, self.labels = [*self.amounts], [self.arm]
        named = zip(columns.budget, self.costs, strict=True)
        self.resources = [name if k in self.stocks else source.columns[k] for name, k in named]
        self.budget = np.array(list(columns.budget.values()), np.float64)
        self.refill, self.horizon = columns.refills, settings.horizon or (len(table.rewards) if table else 0)
        if self.refill.any() and settings.stop == "overdraw":
            raise InputError("--refill needs the strict stopping rule, or none")
        for k, refill in zip(self.costs, self.refill, strict=True):
            if refill and k in self.stocks:
                raise InputError(
                    f"--refill needs a column of costs, not only {names.shown(source.columns[k])}"
                )
        for name in columns.context if not table else ():
            contexts.column(source, name)
        self.max_cost = np.full(len(self.costs), np.nan)  # where the user states it
        for name, most in settings.max_cost.items():
            self.max_cost[names.find(name, self.resources, "--budget", "cost")] = most
        if table and len(table.resources) != len(self.costs):
            raise InputError(f"{table.name} has {len(table.resources)} resources: give each its --budget")
        self.digits: dict[int, Digits] = defaultdict(lambda: Digits(settings.rounded_to))
        self.rows, self.last_round, self.lagging, self.timed = 0, 0, False, False
        self.index = Index(table.keys) if table and table.keys and self.keys else None
        self.numbered, self.reached, self.offset = bool(table), 0, 0

    def _cost(self, name: str) -> int:
        """The column of this cost, or else that of its stock."""
        source, left = self.source, self.settings.remaining.get(name)
        column = source.optional(name)
        if column is None:
            alone = len(self.settings.columns.budget) == 1
            usual = [form.format(name) for form in LEFT] + [*ALONE_LEFT] * alone
            column = source.column(left) if left else source.optional(*usual)
            if column is None:
                return source.column(name)
        elif left != name and not re.search(r"(^|_)remaining(_|$)|_left$", names.folded(name)):
            return column
        self.stocks.add(column)
        source.notes.append(
            f"The costs are the falls of {names.shown(source.columns[column])} from the budget."
        )
        return column

    def rounds(self) -> Iterator[Rounds]:
        zero, last = np.zeros((1, len(self.costs))), [pl.Series([], dtype=pl.String)] * len(self.keys)
        spent, doubt, blur, largest, volume = zero.astype(np.longdouble), zero, zero, zero, zero
        digits, stock = [self.digits[k] for k in self.costs], np.isin(self.costs, list(self.stocks))
        unsigned = {self.reward, *np.array(self.costs)[~stock & (self.refill == 0)]}
        for block in self.source.blocks(self.keys, self.labels, self.numbers):
            arms = block.cells[self.arm].str.normalize("NFC")
            amounts = {k: block.amounts(k, signed=k not in unsigned) for k in self.amounts}
            cells = _columns(block, (amounts[k] for k in self.costs))
            rewards = np.zeros(len(block)) if self.reward is None else amounts[self.reward]
            for k in self.numbers:
                with contextlib.suppress(InputError):  # a guessed column may hold anything
                    self.digits[k].see(block.decimals(k))
            errors = _columns(block, map(Digits.error, digits, cells.T))
            evident = _columns(block, map(Digits.evident_error, digits, cells.T))
            likely = [d.likely or bool(d.stated) for d in digits]
            doubt, blur = (
                np.where(stock, e, before[-1:] + np.cumsum(e, axis=0))
                for before, e in ((doubt, evident), (blur, errors * likely))
            )
            spent, costs = np.cumsum(np.concatenate([spent[-1:], cells]), axis=0), cells
            if self.stocks:
                spent[1:, stock] = (self.budget - cells)[:, stock]
                costs = np.where(stock, np.diff(spent.astype(np.float64), axis=0), cells)
                errors = np.where(stock, 2 * errors.max(axis=0) + 4 * EPSILON * self.budget, errors)
                self.lagging |= not self.rows and not costs[0, stock].any()
            for j, k in enumerate(self.costs):
                most, slack = self.max_cost[j], errors[:, j] * stock[j] + evident[:, j]
                block.refuse(
                    (costs[:, j] < -slack) & stock[j], k, "is more than the budget, or than was left before"
                )
                above = f"{'gives a cost that ' if stock[j] else ''}is above --max-cost {most:g}"
                block.refuse(costs[:, j] > most * (1 + 2**-23) + slack, k, above)
            largest = np.maximum.accumulate(np.concatenate([largest[-1:], costs]), axis=0)
            count = self.rows + 1 + np.arange(len(block))
            last, sums = self._in_order(block, last), spent.astype(np.float64)
            self.rows = int(count[-1])
            self.last_round = max(self.rows, self.last_round)
            number = self._numbers(block, count)
            others = (amounts[k] for k in self.amounts if k not in self.costs)
            active = np.count_nonzero(_columns(block, [costs, *others]), axis=1) > 0
            if count[0] == 1 and self.refill.any() and not self.table:
                self._settle_first_round(number, ~active)
            income = self.refill * (number[:, None] + self.offset)
            volume = volume[-1:] + np.cumsum(abs(costs), axis=0) * (self.refill > 0)
            net = sums[1:] - income, sums[:-1] - income, income
            slacks = errors, self._noise(count[:, None], self.budget + income + volume), doubt, blur
            logged = arms, active, amounts, rewards, costs
            rounds = Rounds(block, count, number, *logged, *net, *slacks, largest[:-1])
            block.refuse((arms == "").to_numpy() & rounds.active, self.arm, "")
            yield rounds

    def _numbers(self, block: Block, count: Indices) -> Indices:
        if self.index and self.table:
            t = self.index.find(tuple(block.labels(k) for k in self.keys), self.reached)
            block.refuse(t < 0, self.keys[-1], f"is not a round of {self.table.name}")
            self.require_order(block, np.diff(t + 1, prepend=self.reached))
            self.reached = int(t[-1]) + 1
            return t + 1
        if self.table or not (self.horizon or self.refill.any()):
            return count
        return self.round_numbers(block, count, self.horizon or (1 if self.timed else MAX_FIRST))

    def _settle_first_round(self, number: Indices, idle: NDArray[np.bool_]) -> None:
        """A log that shows null rounds starts with the first. Another may start late, from 0 or 1."""
        if idle[:-1].any():
            self.numbered, self.offset = True, 1 - int(number[0])
        elif number[-1] > len(number) and ordering.number(self.first)[0]:
            self.offset = 1
            self.source.notes.append("The rounds may count from 0 or from 1, so one more refill is allowed.")

    def _noise(self, count: Indices, size: Array) -> Array:
        """Adding doubles one by one; or singles, whose errors pass 8√n half-steps with chance 2e^−32."""
        digits = [self.digits[k] for k in self.costs]
        single = [d.single and d.significant > 6 and not d.whole for d in digits]
        noise = EPSILON * (count + 16) * size
        if any(single):
            noise = noise + np.minimum(count, 8 * np.sqrt(count)) * single_step(size) / 2 * single
        return np.asarray(noise)

    def _in_order(self, block: Block, last: list[pl.Series]) -> list[pl.Series]:
        """Refuses a round that surely does not come after the one above it. Returns the last one's labels."""
        if not self.keys:
            return []
        cells = [pl.concat([above, block.labels(k)]) for above, k in zip(last, self.keys, strict=True)]
        if not self.rows:
            title, self.first = self.source.columns[self.keys[-1]], cells[-1].head(1)
            self.timed = bool(re.search(TIME_TITLE, title) or re.search(TIME_LABEL, self.first[0]))
        step = np.zeros(len(cells[0]) - 1, np.int64)
        for column in cells:
            if (ranks := ordering.sure_ranks(ordering.readings(column))) is None:
                break
            step = np.where(step == 0, np.diff(ranks), step)
        else:
            self.require_order(block, np.append(1, step + self.timed)[-len(block) :])  # times may tie
        return [column.tail(1) for column in cells]

    def require_order(self, block: Block, steps: Indices) -> None:
        cause = (
            "does not come after the round above it. A log has one row a round, of one run: sort it by round"
        )
        block.refuse(steps <= 0, self.keys[-1], cause)

    def round_numbers(self, block: Block, count: Indices, horizon: int) -> Indices:
        """From 1. The labels give them if they count rounds: whole numbers that start within the horizon."""
        if len(self.keys) == 1:
            labels = ordering.number(pl.concat([self.first, block.cells[self.keys[0]]]))
            numbers = labels.cast(pl.Int64, strict=False)
            if not numbers.has_nulls() and (numbers == labels).all() and 0 <= numbers[0] <= horizon:
                self.numbered = True
                return np.asarray(np.maximum(count, numbers.to_numpy()[1:] + (numbers[0] == 0)))
        return count

    def reserve(self, largest: Array) -> Array:
        """The most that a right policy may hold back. Its max cost, if not stated, may exceed those seen."""
        return np.where(np.isnan(self.max_cost), np.maximum(4 * largest, self.budget / 10), self.max_cost)
