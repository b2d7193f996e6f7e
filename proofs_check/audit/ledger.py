"""The checks that need only the logged costs: the budget, the stop, the end, and the log's own totals."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from bwk_ref.model import Array
from bwk_ref.model.errors import InputError
from proofs_check.audit.check import Check
from proofs_check.audit.digits import could_be_single, single_step
from proofs_check.audit.log import ALONE_LEFT, EPSILON, LEFT, Log, Rounds, arm_key
from proofs_check.framework.claim import Inequality
from proofs_check.tables import names

LAGGING = "needs the costs, or a stock that is surely written after its round"
NO_BUDGET = "needs --budget or --refill"


def _excuse_gaps(check: Check) -> None:
    """Rounds that a log leaves out bring their refills too."""
    log = check.log
    gaps = not log.numbered and (log.rows < log.horizon if log.horizon else bool(log.keys))
    if check.found and log.refill.any() and gaps:
        check.found, check.outcome = None, "inconclusive"
        check.detail = "null rounds may be left out, whose refills would explain it: log or number them"


class Budget(Check):
    id = "audit.budget"
    statement = "Each resource's costs sum to at most its budget."
    last: Rounds

    def __init__(self, log: Log) -> None:
        super().__init__(log)
        self.overdraw = log.settings.stop == "overdraw"
        if log.refill.any():
            self.statement = (
                "After each round, each resource's costs sum to at most its budget and its refills."
            )
        self.needs = "" if log.costs else NO_BUDGET
        if self.overdraw:
            self.statement = "Each resource's costs sum to at most its budget and one round's cost."

    def _allowed(self, rounds: Rounds) -> Array:
        return np.asarray(self.log.budget + self.overdraw * np.maximum(rounds.largest, rounds.costs))

    def feed(self, rounds: Rounds) -> None:
        self.last, allowed = rounds, self._allowed(rounds)
        for t, j in np.argwhere(rounds.spent > allowed + rounds.noise + rounds.doubt)[:1]:
            left, income = self.log.budget[j] - rounds.before[t, j], rounds.income[t, j]
            cause = '. The guard may ask "anything left?", not "enough left?"; --stop overdraw allows that'
            self.fail(
                rounds,
                t,
                f"{self.log.resources[j]} reaches {rounds.spent[t, j] + income:.12g} of "
                f"{self.log.budget[j] + income:.12g}: the round costs {rounds.costs[t, j]:g} "
                f"with {left:.6g} left{cause * bool(left > 0 and not income)}",
            )

    def finish(self) -> None:
        log, last = self.log, self.last
        spent, allowed = last.spent[-1] + last.income[-1], self._allowed(last)[-1] + last.income[-1]
        slack = last.noise[-1]
        for j, name in enumerate(log.resources):
            self.weigh(Inequality(spent[j], allowed[j], name, tolerance=slack[j] + last.doubt[-1, j]))
        spends = zip(log.resources, spent, log.budget + last.income[-1], strict=True)
        self.detail = "spent " + ", ".join(
            f"{used:,.12g} of {most:,.12g} {name}" for name, used, most in spends
        )
        excess = spent - allowed - slack
        if log.settings.rounded_to is None and (excess > 0).any() and (excess <= last.blur[-1]).all():
            self.outcome = "inconclusive"
            self.detail += (
                ". Rounded costs could explain the excess: give --rounded-to, or 0 if they are exact"
            )
        _excuse_gaps(self)


class Stopping(Check):
    id = "audit.stopping"
    statement = "No round earns or costs anything once a resource is used up."

    def __init__(self, log: Log) -> None:
        super().__init__(log)
        self.strict, self.needs = log.settings.stop == "strict", "" if log.costs else NO_BUDGET
        if self.strict:
            self.statement = (
                "A round earns or costs something only while every resource can pay its max cost."
            )
            known = abs(log.table.costs).max(axis=(0, 1)) if log.table else np.nan
            self.reserve = np.where(np.isnan(log.max_cost), known, log.max_cost)
            if np.isnan(self.reserve).any():
                raise InputError("--stop strict needs --max-cost for each resource, or --table")

    def feed(self, rounds: Rounds) -> None:
        budget, surely = self.log.budget, rounds.before - rounds.doubt
        if self.strict:
            closed = surely + self.reserve > budget + rounds.noise
        else:
            single = rounds.noise > EPSILON * (rounds.count[:, None] + 17) * budget  # such a sum may lag
            closed = (surely - rounds.noise * single >= budget * (1 - 8 * EPSILON)) & (self.log.refill == 0)
        for t, j in np.argwhere(closed & rounds.active[:, None])[:1]:
            income = rounds.income[t, j]
            spent = (
                f"{rounds.before[t, j] + income:.12g} of {budget[j] + income:.12g} {self.log.resources[j]}"
            )
            self.fail(
                rounds, t, f"the arm {names.shown(rounds.arms[int(t)])} is played after {spent} is spent"
            )

    def finish(self) -> None:
        _excuse_gaps(self)


class Horizon(Check):
    id = "audit.horizon"
    statement = (
        "The log has at most T rounds, and ends earlier only with a resource within one round of its end."
    )
    last: Rounds

    def __init__(self, log: Log) -> None:
        super().__init__(log)
        self.horizon = log.horizon
        if log.table and self.horizon != len(log.table.rewards):
            raise InputError(
                f"--horizon is {self.horizon:,}, but the table has {len(log.table.rewards):,} rounds"
            )
        self.needs = "" if self.horizon else "needs --horizon or --table"

    def feed(self, rounds: Rounds) -> None:
        log, self.last = self.log, rounds
        numbers = rounds.number
        log.last_round = int(numbers[-1])
        numbers = rounds.count if log.timed else numbers  # a time only ever excuses a gap
        for t in np.flatnonzero(numbers > self.horizon)[:1]:
            self.fail(rounds, t, f"this is round {numbers[t]:,} of {self.horizon:,}")

    def finish(self) -> None:
        log, last = self.log, self.last
        largest = log.table.costs.max(axis=(0, 1)) if log.table else np.maximum(last.largest, last.costs)[-1]
        left = log.budget - last.spent[-1] + log.refill * max(self.horizon - log.last_round, 0)
        usable = left - last.blur[-1] - last.noise[-1] - log.lagging * np.fmax(largest, log.max_cost)
        digits = [log.digits[k] for k in log.costs]
        usable -= [log.rows * d.hidden_error(d.slips) for d in digits]
        if log.last_round >= self.horizon or (usable <= np.fmax(largest, log.max_cost)).any():
            return
        amounts = ", ".join(f"{amount:.6g} {name}" for amount, name in zip(left, log.resources, strict=True))
        end = f"the log ends after {log.last_round:,} of {self.horizon:,} rounds"
        end += f", with {amounts} left. " if amounts else ". "
        thirds = [log.rows * d.hidden_error(d.significant == 2 and not d.whole) for d in digits]  # as 0.33
        if (usable - thirds > log.reserve(largest)).all() and (log.numbered or not log.refill.any()):
            advice = "Look for a cap on rounds, or a ledger that charges too much. Log the null rounds too"
            self.fail(last, -1, end + advice)
        else:
            self.outcome, self.detail = (
                "inconclusive",
                end + "Give --max-cost or --rounded-to, which may explain that",
            )


class Null(Check):
    id = "audit.null"
    statement = "The null arm earns and costs nothing."
    seen = False

    def feed(self, rounds: Rounds) -> None:
        wanted = arm_key(self.log.settings.null).casefold()
        null = rounds.arm_numbers(lambda arm: int(arm_key(arm).casefold() == wanted)) == 1
        self.seen |= bool(null.any())
        for t in np.flatnonzero(null & rounds.active)[:1]:
            outcome = f"the reward {rounds.rewards[t]:g} and the costs {rounds.costs[t].tolist()}"
            self.fail(rounds, t, f"the null arm has {outcome}: another arm's outcome may be booked to it")

    def finish(self) -> None:
        if self.log.lagging:
            self.needs = LAGGING
        elif not self.seen:
            self.needs = f"no row has the arm {self.log.settings.null!r}; --null gives it another name"


_Reading = tuple[int, int]
"""The rounds by which a total lags, and the refills by which it is ahead."""


@dataclass
class _Running:
    """One column of running totals, counting up from 0, or down from a budget and its refills."""

    of: int
    column: int
    start: float
    sign: int
    refill: float = 0.0
    guessed: bool = False
    slips: bool = False
    total: float = 0.0  # by the checker's ledger
    allowance: float = 0.0  # for the printing of the terms so far
    gap: dict[_Reading, float] = field(default_factory=dict)  # in the last row
    error: float = 0.0
    number: int = 0
    broken: dict[_Reading, tuple[Rounds, int, str]] = field(default_factory=dict)

    @property
    def readings(self) -> list[_Reading]:
        """A balance may be written before or after a refill, and its rounds may count from 0 or from 1."""
        return [(lag, extra) for extra in ((0, -1, 1, -2) if self.refill else (0,)) for lag in (0, 1)]


class Totals(Check):
    """A total may be written after its round or before it, but in the same way throughout.

    A column that is found by a name such as `total_tokens` may mean something else. It is judged only if it
    behaves as a running total of one of the log's amounts.
    """

    id = "audit.totals"
    statement = "Each running total moves by its row's cost or reward, and equals the sum so far."
    UP = ("cum_{}", "cumulative_{}", "{}_cumulative", "{}_spent", "spent_{}", "{}_total", "total_{}")
    ALONE_UP = ("spent", "total_spent", "total_cost", "cum_cost", "cumulative_cost")

    def __init__(self, log: Log) -> None:
        super().__init__(log)
        self.running: list[_Running] = []
        self.unrelated: list[str] = []
        self.amounts = [k for k in log.amounts if k not in log.stocks]
        alone = len(log.costs) == 1
        self._find(
            [_Running(k, k, 0.0, 1) for k in self.amounts],
            log.settings.totals,
            self.UP,
            self.ALONE_UP * alone,
        )
        stocks = [name for name, k in zip(log.resources, log.costs, strict=True) if k in log.stocks]
        given = {of: column for of, column in log.settings.remaining.items() if of not in stocks}
        costs = zip(log.costs, log.budget, log.refill, strict=True)
        left = [_Running(k, k, budget, -1, refill) for k, budget, refill in costs if k in self.amounts]
        self._find(left, given, LEFT, ALONE_LEFT * alone)
        log.numbers += [running.column for running in self.running]

    def _find(
        self, kinds: list[_Running], given: Mapping[str, str], forms: tuple[str, ...], alone: tuple[str, ...]
    ) -> None:
        source = self.log.source
        named = {source.column(of): source.column(column) for of, column in given.items()}
        for k in named.keys() - {kind.of for kind in kinds}:
            raise InputError(f"{source.columns[k]!r} cannot have that total: it needs a --budget or --refill")
        for k, kind in ((kind.of, kind) for kind in kinds):
            usual = [form.format(source.columns[k]) for form in forms] + [*alone] * (k in self.log.costs)
            found = [named[k]] if k in named else dict.fromkeys(map(source.optional, usual))
            for column in found:
                if column is not None and column not in self.log.numbers:
                    guessed = k not in named and not re.search(r"(?i)^cum|cumulative", source.columns[column])
                    self.running.append(_Running(k, column, kind.start, kind.sign, kind.refill, guessed))

    def _confirmed(self, guess: _Running, rounds: Rounds) -> bool:
        """Whether the column follows an amount for two paying rounds, or mostly moves by its own."""
        try:
            logged = rounds.block.numbers(guess.column).clip(-1e300, 1e300)
        except InputError:
            return False
        steps = guess.sign * np.diff(logged - guess.refill * rounds.number)
        for k in self.amounts:
            trial, terms = _Running(k, guess.column, guess.start, guess.sign, guess.refill), rounds.amounts[k]
            self._follow(trial, rounds)
            ends = {r: trial.broken[r][1] if r in trial.broken else len(terms) for r in trial.readings}
            followed = np.count_nonzero(terms[: max(end - lag for (lag, _), end in ends.items())])
            if followed >= 2:
                return True
            moved = terms[1:][np.isclose(steps, terms[1:], rtol=0.01, atol=0) & (terms[1:] != 0)]
            mostly = len(moved) >= max(2, np.count_nonzero(terms) / 2) and (followed or np.ptp(moved))
            if k == guess.of and (mostly or len(terms) in ends.values()):
                return True
        return False

    def feed(self, rounds: Rounds) -> None:
        for running in [*self.running]:
            if running.guessed and rounds.count[0] == 1 and not self._confirmed(running, rounds):
                self.running.remove(running)
                self.unrelated.append(self.log.source.columns[running.column])
                continue
            self._follow(running, rounds)
            self.log.digits[running.of].slips |= running.slips
            if len(running.broken) == len(running.readings):  # report the one that lasted longest
                self.fail(*max(running.broken.values(), key=lambda found: found[0].count[found[1]]))

    def finish(self) -> None:
        checked = [self.log.source.columns[running.column] for running in self.running]
        usual = "needs a column such as spent, remaining or total_reward; or --total or --remaining"
        self.detail = f"checked {names.listed(checked)}" if checked else usual
        if self.unrelated:
            self.detail += f". Not followed, as no running total of the rows: {names.listed(self.unrelated)}"
        self.needs = "" if checked else self.detail
        if any(running.refill and len(running.broken) == len(running.readings) for running in self.running):
            _excuse_gaps(self)

    def _slips(self, running: _Running, terms: Array, logged: Array) -> bool:
        """Terms of one or two digits are exact, unless the total moves by slightly different amounts."""
        own, of = self.log.digits[running.column], self.log.digits[running.of]
        with np.errstate(invalid="ignore"):
            steps, noise = running.sign * np.diff(logged), 1e-12 * (running.start + abs(logged[1:]))
            off = min(np.sum((abs(steps - t) > noise) & (steps * t != 0)) for t in (terms[1:], terms[:-1]))
        off += own.decimals > of.decimals
        often = off > max(2, np.count_nonzero(terms) / 10) and terms.max() > 3 * of.unit(terms)[0]
        return bool(not of.whole and (often or (off and (of.decimals >= 2 or own.padded))))

    def _follow(self, running: _Running, rounds: Rounds) -> None:
        log, block = self.log, rounds.block
        terms, logged, refill = rounds.amounts[running.of], block.numbers(running.column), running.refill
        income = refill * (rounds.number + log.offset)
        own, of = log.digits[running.column], log.digits[running.of]
        running.slips = running.slips or self._slips(running, terms, logged - income)
        rounded = running.slips or of.likely
        alike = own.floating and own.significant == of.significant
        each = of.error(terms, rounded or alike)
        sums = np.cumsum(np.append(running.total, terms))
        allowance = np.cumsum(np.append(running.allowance, each * ((terms != 0) | (not of.floating))))
        size = np.maximum.accumulate(abs(sums))[1:]
        noise = 8 * EPSILON * (running.start + income + size)
        single = own.single or (running.start and could_be_single(running.start - logged, own.unit(logged)))
        if single and (not of.whole or refill % 1 or max(running.start, sums[-1]) > 2**24):
            noise += single_step(np.maximum(running.start + income, size)) * (1.5 if refill else 0.75)
        number = rounds.number if refill else rounds.count  # a refill is added in a round left out too
        coarser = of.decimals > own.decimals and (own.likely or not of.whole)
        coarser |= round(refill, own.decimals) != refill
        error = own.error(logged, rounded or own.floating or coarser)
        error += noise * np.diff(number, prepend=running.number)
        step_error = error + np.append(running.error, error[:-1]) + each.max()
        for reading in (reading for reading in running.readings if reading not in running.broken):
            lag, extra = reading
            part = slice(1 - lag, len(sums) - lag)
            expected = running.start + income + extra * refill + running.sign * sums[part]
            with np.errstate(invalid="ignore"):
                gap = logged - expected
                step = np.diff(gap, prepend=running.gap.get(reading, 0.0))
            fine = (abs(step) <= step_error) & (abs(gap) <= error + allowance[part] + noise * number)
            running.gap[reading] = gap[-1]
            if not fine.all():
                t, title = int(fine.argmin()), log.source.columns
                running.broken[reading] = (
                    rounds,
                    t,
                    f"{title[running.column]} is {logged[t]:.12g}, but the rows' {title[running.of]} gives "
                    f"{expected[t]:.12g}. A round may not be booked, or another quantity may be",
                )
        running.total, running.allowance = sums[-1], allowance[-1]
        running.error, running.number = error[-1], number[-1]
